"""`Detector`: a model and its settings, applied to pictures."""

import functools
import math
import os
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from typing import Any

import numpy as np

from vj.cascade import vj_file
from vj.cascade.checks import check
from vj.cascade.model import Cascade
from vj.cascade.storage import BUNDLED, DEFAULT_MODEL, load
from vj.detection.detections import Detections
from vj.detection.non_maximum_suppression import MergedBoxes
from vj.detection.pipeline import WHOLE, Part, prepared
from vj.detection.rotation import at_angles
from vj.detection.scores import scores
from vj.errors import Error, number, whole_number
from vj.files.images.reading import COLOR_ORDERS, Picture, to_grey
from vj.files.paths import PathLike
from vj.runtime.threads import ordered_map, thread_count

Model = PathLike | Cascade
Extent = float | tuple[float, float]  # a height, or width and height

MOST_ENLARGEMENT = 4  # time grows with its square, and an object that small has too few pixels to judge

_bundled, _checked = functools.cache(load), functools.lru_cache(8)(check)


def resolve(model: Model) -> Cascade:
    """The cascade that a name or path stands for, known to be safe to run."""
    if isinstance(model, Cascade):
        return _checked(model)
    return _bundled(model) if isinstance(model, str) and model in BUNDLED else load(model)


def _scales(name: str, size: Extent, window: tuple[int, int]) -> list[float]:
    """How many times the window each given side of `size` is."""
    sides = list(size) if isinstance(size, tuple | list | np.ndarray) else [size]
    if len(sides) not in (1, 2):
        raise Error(f"{name} must be a height or (width, height), not {size!r}")
    return [number(name, side, 1, 1e9) / own for side, own in zip(sides[::-1], window[::-1], strict=False)]


def _tilts(angles: Iterable[float] | None) -> list[float]:
    """Upright, then each other tilt once, above -180 and up to 180 degrees."""
    if angles is not None and (not isinstance(angles, Iterable) or isinstance(angles, str)):
        raise Error(f"angles must be a list of degrees, such as [-40, 40], not {angles!r}")
    listed = [] if angles is None else [180 - (180 - number("an angle", angle, -360, 360)) % 360 for angle in angles]
    return list(dict.fromkeys([0.0, *listed]))


class Detector:
    """Finds objects with one model. Any number of threads may share a detector.

    `model` is a bundled model's name, the path of a `.vj` or `.xml` file, or a `Cascade`.
    `threshold` is the least score to report: None takes the model's own, and 0 gives all that the cascade passes.
    `min_size` and `max_size` are a height in pixels or (width, height). The default is from the model's window up;
    a lower `min_size`, down to a quarter of the window, enlarges the image.
    `threads` defaults to all cores, and never changes the result.
    `color` is the order of an array's channels, "bgr" or "rgb".
    `angles` are tilts to scan besides the upright one, in degrees anticlockwise. Each costs one more scan.

    >>> from skimage.data import astronaut
    >>> len(Detector(color="rgb", min_size=40).detect(astronaut()))
    1
    """

    def __init__(
        self,
        model: Model = DEFAULT_MODEL,
        threshold: float | None = None,
        min_size: Extent | None = None,
        max_size: Extent | None = None,
        threads: int | None = None,
        color: str = "bgr",
        angles: Iterable[float] | None = None,
    ) -> None:
        self.name = "cascade" if isinstance(model, Cascade) else os.path.basename(str(model))
        self.cascade = model = resolve(model)
        self._sizes = {"min_size": min_size, "max_size": max_size}
        self.threshold = model.scoring.threshold if threshold is None else number("threshold", threshold, 0, 1)
        self.threads = thread_count(threads)
        if not isinstance(color, str) or color.lower() not in COLOR_ORDERS:
            raise Error(f"color must be 'bgr' or 'rgb', not {color!r}")
        self.color = color.lower()
        self.angles = _tilts(angles)
        self._smallest = 1.0 if min_size is None else max(_scales("min_size", min_size, model.window))
        self._largest = math.inf if max_size is None else min(_scales("max_size", max_size, model.window))
        if self._smallest * MOST_ENLARGEMENT < 1:
            raise Error(
                f"min_size must be at least {model.window[1] / MOST_ENLARGEMENT:g} for this model, not {min_size}"
            )
        if self._largest < self._smallest:
            raise Error(
                f"max_size {max_size} is below the smallest size, a height of {self._smallest * model.window[1]:g}"
            )
        self._pipeline = prepared(model)

    def _options(self) -> dict[str, Any]:
        return self._sizes | {name: getattr(self, name) for name in ("threshold", "threads", "color", "angles")}

    def with_options(self, **changes: Any) -> "Detector":
        """A detector with the same model, and the same options but for `changes`."""
        other = Detector(self.cascade, **(self._options() | changes))
        other.name = self.name
        return other

    def __reduce__(self) -> tuple[object, ...]:
        return _restored, (_encoded(self.cascade), self.name, self._options())

    def detect(self, image: Picture) -> Detections:
        """The objects in a picture: a path, an array (grey, or 3 or 4 channels) or a PIL image."""
        return self.counted(to_grey(image, self.color))[0]

    def detect_many(
        self,
        inputs: Iterable[Picture],
        executor: Executor | None = None,
        *,
        workers: int | None = None,
        keep_going: bool = False,
    ) -> Iterator[Any]:
        """The `Detections` of each picture, in order. Only a few pictures are read ahead, on other threads.

        With an `executor`, such as a process pool or a Dask client's, its workers read and scan them; `workers` says
        how many to keep busy. A bad picture raises its `Error`; with `keep_going`, that is yielded in its place.

        >>> from skimage.data import astronaut, rocket
        >>> [len(faces) for faces in Detector(color="rgb").detect_many([astronaut(), rocket()])]
        [1, 0]
        """
        if isinstance(inputs, str | bytes) or not isinstance(inputs, Iterable):
            raise Error("inputs must be a list or other iterable of pictures; for one picture, use detect")
        if executor is not None:
            inputs = (os.path.abspath(own) if isinstance(own, str | os.PathLike) else own for own in inputs)
        count = (
            (max(self.threads, 4) if executor else self.threads)
            if workers is None
            else whole_number("workers", workers, 1)
        )
        for result in ordered_map(self.with_options(threads=1)._tried, inputs, count, executor):
            if isinstance(result, Error) and not keep_going:
                raise result
            yield result

    def _tried(self, image: Picture) -> Detections | Error:
        try:
            return self.detect(image)
        except Error as error:
            return error

    def search(
        self, grey: np.ndarray, heights: tuple[float, float] = (0, math.inf), part: Part = WHOLE
    ) -> tuple[MergedBoxes, np.ndarray]:
        """The groups in a part of the scan, within the detector's sizes and `heights`; and their angles."""
        smallest, largest = (height / self.cascade.window[1] for height in heights)
        smallest, largest = max(smallest, self._smallest), min(largest, self._largest)

        def find(turned: np.ndarray) -> MergedBoxes:
            return self._pipeline.find(turned, smallest, largest, self.threads, part)

        return at_angles(find, grey, self.angles if grey.size else [0])

    def score(self, groups: MergedBoxes, pixels: int) -> np.ndarray:
        return scores(self.cascade.scoring, groups.boxes, groups.strengths, pixels)

    def counted(self, grey: np.ndarray) -> tuple[Detections, np.ndarray]:
        """The detections, and the number of windows behind each."""
        groups, angles = self.search(grey)
        chances = self.score(groups, grey.size)
        shown = (-chances).argsort(kind="stable")[: np.count_nonzero(chances >= self.threshold)]
        found = Detections.within(grey, groups.boxes[shown], chances[shown], angles[shown], np.arange(len(shown)))
        return found, groups.counts[shown]


# A worker gets the detector with every task, and must not prepare its model anew each time.
_encoded, _decoded = functools.lru_cache(8)(vj_file.encode), functools.lru_cache(8)(vj_file.decode)


def _restored(content: bytes, name: str, options: dict[str, Any]) -> Detector:
    detector = Detector(_decoded(content), **options)
    detector.name = name
    return detector


def detect(image: Picture, model: Model = DEFAULT_MODEL, **options: Any) -> Detections:
    """The faces in a picture, or with `model` other objects. It takes the options of `Detector`.

    >>> from skimage.data import astronaut
    >>> faces = detect(astronaut(), color="rgb")
    >>> faces.boxes.shape, faces.scores.shape
    ((1, 4), (1,))
    """
    return Detector(model, **options).detect(image)

"""`Detector`: a model and its settings, applied to pictures."""

import functools
import math
import pickle
import zlib
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from typing import Any, Unpack

import numpy as np

from vj.cascade.cascade import Cascade, load_shared
from vj.cascade.checks import check_model
from vj.cascade.model_files import DEFAULT_MODEL
from vj.detection.detections import Detections
from vj.detection.non_maximum_suppression import MergedBoxes
from vj.detection.options import DetectorOptions, Extent, distinct_angles, window_multiples
from vj.detection.pipeline import cached_pipeline
from vj.detection.rotation import find_at_angles
from vj.detection.scores import score_boxes
from vj.errors import Error, number, whole_number
from vj.features.colour.luma_chroma import LumaChroma, to_luma_chroma
from vj.files.images.decoding import is_file_content
from vj.files.images.reading import COLOR_ORDERS, Picture, for_another_process
from vj.files.paths import PathLike
from vj.runtime.threads import ordered_map, thread_count
from vj.scan.pyramid import WHOLE_SCAN, Shard

ModelSource = PathLike | Cascade

MAX_ENLARGEMENT = 4  # time grows with its square, and an object that small has too few pixels to classify

_check_once = functools.lru_cache(8)(check_model)


def resolve_model(model: ModelSource) -> Cascade:
    """The cascade that a name or path stands for, known to be safe to run."""
    if isinstance(model, Cascade):
        _check_once(model)
        return model
    return load_shared(model)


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
        model: ModelSource = DEFAULT_MODEL,
        threshold: float | None = None,
        min_size: Extent | None = None,
        max_size: Extent | None = None,
        threads: int | None = None,
        color: str = "bgr",
        angles: Iterable[float] | None = None,
    ) -> None:
        self.cascade = cascade = resolve_model(model)
        self.threshold = cascade.scoring.threshold if threshold is None else number("threshold", threshold, 0, 1)
        self.threads = thread_count(threads)
        if not isinstance(color, str) or color.lower() not in COLOR_ORDERS:
            raise Error(f"color must be 'bgr' or 'rgb', not {color!r}")
        self.color = color.lower()
        self.angles = distinct_angles(angles)
        self._sizes = {"min_size": min_size, "max_size": max_size}
        window = cascade.window
        self._window_height = window[1]
        self._smallest = 1.0 if min_size is None else max(window_multiples("min_size", min_size, window))
        self._largest = math.inf if max_size is None else min(window_multiples("max_size", max_size, window))
        if self._smallest * MAX_ENLARGEMENT < 1:
            raise Error(f"min_size must be at least {window[1] / MAX_ENLARGEMENT:g} for this model, not {min_size}")
        if self._largest < self._smallest:
            raise Error(f"max_size {max_size} is below the smallest size, a height of {self._smallest * window[1]:g}")
        self._pipeline = cached_pipeline(cascade)
        self._landmark_names = cascade.landmark_names
        self.class_names = np.array(cascade.class_names)

    @property
    def name(self) -> str:
        return self.cascade.name

    def _options(self) -> dict[str, Any]:
        return self._sizes | {name: getattr(self, name) for name in ("threshold", "threads", "color", "angles")}

    def with_options(self, **changes: Unpack[DetectorOptions]) -> Detector:
        """A detector with the same model, and the same options but for `changes`."""
        return Detector(self.cascade, **{**self._options(), **changes})

    def __reduce__(self) -> tuple[object, ...]:
        return _unpickle_detector, (_pickle_cascade(self.cascade), self._options())

    def detect(self, image: Picture) -> Detections:
        """The objects in a picture: a path, a file's bytes, an open file, an array or a PIL image."""
        picture = self.read(image)
        merged, scores, angles = self._best_boxes(picture)
        landmarks = self.find_landmarks(picture, merged.boxes, angles)
        ids, names = np.arange(len(scores)), self._landmark_names
        classes, named = self.class_names[merged.classes], self.cascade.classes
        return Detections.within(picture.grey, merged.boxes, scores, angles, ids, landmarks, names, classes, named)

    def read(self, image: Picture) -> LumaChroma:
        """The picture as the model sees it."""
        cascade = self.cascade
        return to_luma_chroma(image, self.color, cascade.sees_colour, True, self.threads, cascade.true_colour)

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
        if isinstance(inputs, str) or is_file_content(inputs) or not isinstance(inputs, Iterable):
            raise Error("inputs must be a list or other iterable of pictures; for one picture, use detect")
        if executor is not None:
            inputs = map(for_another_process, inputs)
        if workers is None:
            workers = max(self.threads, 4) if executor else self.threads
        task = self.with_options(threads=1)._detections_or_error
        for result in ordered_map(task, inputs, whole_number("workers", workers, 1), executor):
            if isinstance(result, Error) and not keep_going:
                raise result
            yield result

    def _detections_or_error(self, image: Picture) -> Detections | Error:
        try:
            return self.detect(image)
        except Error as error:
            return error

    def search(
        self, picture: LumaChroma, heights: tuple[float, float] = (0, math.inf), shard: Shard = WHOLE_SCAN
    ) -> tuple[MergedBoxes, np.ndarray]:
        """The unscored boxes in a shard of the scan, within the detector's sizes and `heights`; and their angles."""
        smallest = max(heights[0] / self._window_height, self._smallest)
        if self._sizes["min_size"] is None and self.cascade.search.smallest_side:
            usual = self.cascade.smallest_scale(picture.size)
            smallest = max(smallest, usual if usual <= self._largest else 1)
        largest = min(heights[1] / self._window_height, self._largest)

        def find(rotated: LumaChroma) -> MergedBoxes:
            return self._pipeline.find(rotated, smallest, largest, self.threads, shard)

        return find_at_angles(find, picture, self.angles if picture.grey.size else [0], self.cascade.suppression)

    def score(self, merged: MergedBoxes, pixels: int) -> np.ndarray:
        return score_boxes(self.cascade.scoring, merged.boxes, merged.strengths, pixels)

    def find_landmarks(self, picture: LumaChroma, boxes: np.ndarray, angles: np.ndarray) -> np.ndarray:
        """float32 (n, landmarks, 2), for unclipped float64 boxes. Their float32 `angles` become the objects' tilts."""
        regressor = self._pipeline.landmark_regressor
        if regressor is None or not len(boxes):
            return np.zeros((len(boxes), len(self._landmark_names), 2), np.float32)
        return regressor.find(picture.to_octaves(min(picture.size).bit_length()), boxes, angles)

    def _best_boxes(self, picture: LumaChroma) -> tuple[MergedBoxes, np.ndarray, np.ndarray]:
        """Those that reach the threshold, best first, with their scores and the angles of their scans."""
        merged, angles = self.search(picture)
        scores = self.score(merged, picture.grey.size)
        best_first = (-scores).argsort(kind="stable")
        kept = best_first[scores[best_first] >= self.threshold]
        return merged.pick(kept), scores[kept], angles[kept]

    def detect_with_counts(self, picture: LumaChroma) -> tuple[Detections, np.ndarray]:
        """The detections without landmarks, and the number of windows behind each."""
        merged, scores, angles = self._best_boxes(picture)
        return Detections.within(picture.grey, merged.boxes, scores, angles, np.arange(len(scores))), merged.counts


# A worker process gets the detector with every task. From these caches it gets the same `Cascade` object each time,
# whose pipeline is then prepared only once.
@functools.lru_cache(8)
def _pickle_cascade(cascade: Cascade) -> bytes:
    return zlib.compress(pickle.dumps(cascade))


@functools.lru_cache(8)
def _unpickle_cascade(content: bytes) -> Cascade:
    return pickle.loads(zlib.decompress(content))


def _unpickle_detector(cascade: bytes, options: dict[str, Any]) -> Detector:
    return Detector(_unpickle_cascade(cascade), **options)


def detect(image: Picture, model: ModelSource = DEFAULT_MODEL, **options: Unpack[DetectorOptions]) -> Detections:
    """The faces in a picture, or with `model` other objects. It takes the options of `Detector`.

    >>> from skimage.data import astronaut
    >>> faces = detect(astronaut(), color="rgb")
    >>> faces.boxes.shape, faces.scores.shape, faces.landmarks.shape
    ((1, 4), (1,), (1, 5, 2))
    """
    return Detector(model, **options).detect(image)

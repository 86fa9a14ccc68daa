"""`cv2.CascadeClassifier`."""

import functools
import math
import os
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from vj.cascade.cascade import FILES_KEPT, Cascade
from vj.cascade.model_files import decode_model
from vj.cascade.xml.file_storage import node_as_xml
from vj.cascade.xml.writer import why_not_for_opencv
from vj.detection.detector import Detector, ModelSource, resolve_model
from vj.detection.non_maximum_suppression import MergedBoxes
from vj.detection.pipeline import cached_pipeline
from vj.errors import Error, number, whole_number
from vj.features.colour.luma_chroma import LumaChroma, to_luma_chroma
from vj.features.colour.octaves import first_octave
from vj.features.feature_types import FeatureType
from vj.files.images.pixels import Size
from vj.files.images.reading import Picture, to_grey
from vj.files.paths import PathLike
from vj.opencv.errors import fails_as_opencv
from vj.opencv.group_rectangles import ArrayOrEmpty, array_or_empty, group_as_opencv
from vj.runtime.threads import thread_count
from vj.scan.opencv_pyramid import plan_opencv_pyramid, round_as_opencv
from vj.scan.section_runners import Scanner

# OpenCV 4 accepts these and ignores them, and so does vj.
CASCADE_DO_CANNY_PRUNING = 1
CASCADE_SCALE_IMAGE = 2
CASCADE_FIND_BIGGEST_OBJECT = 4
CASCADE_DO_ROUGH_SEARCH = 8

_USUAL_NEIGHBOURS = 3

_NOTHING = MergedBoxes.of_one_class(np.empty((0, 4), np.int32), np.empty(0, np.int32), np.empty(0))

OptionalSize = Size | None


@functools.lru_cache(FILES_KEPT)
def _scanner_of(cascade: Cascade) -> Scanner[Any]:
    return cached_pipeline(cascade).scanner


def _size(name: str, size: Any) -> Size:
    if size is None:
        return 0, 0
    try:
        width, height = size
        return int(width), int(height)
    except (TypeError, ValueError, OverflowError) as error:
        raise Error(f"{name} must be (width, height), not {size!r}") from error


class CascadeClassifier:
    """OpenCV 4's class of this name: the same arguments, defaults, results and boxes.

    `filename` is one of OpenCV's cascade files, a `.vj` file, or a bundled model's name. Unlike OpenCV's, one
    classifier may be shared by threads. It uses as many threads as `cv2.setNumThreads` allows.

    >>> from skimage.data import astronaut
    >>> CascadeClassifier("face").detectMultiScale(astronaut()[..., ::-1], 1.1, 3).shape
    (1, 4)
    """

    def __init__(self, filename: ModelSource | bytes | None = None) -> None:
        self._cascade: Cascade | None = None
        self._scanner: Scanner[Any] | None = None  # of a cascade that OpenCV could run, once it has been used
        self._problem = "no cascade has been loaded"
        if filename is not None:
            self.load(filename)

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_scanner": None}

    def load(self, filename: ModelSource | bytes) -> bool:
        """Whether the file could be loaded. If not, `empty()` is true, and any use of the classifier says why."""
        return self._take(lambda: resolve_model(os.fsdecode(filename) if isinstance(filename, bytes) else filename))

    def read(self, node: cv2.FileNode) -> bool:
        """Like `load`, from the first top-level node of a `cv2.FileStorage`."""
        return self._take(lambda: Cascade(**vars(decode_model(node_as_xml(node), "the node"))))

    def _take(self, cascade: Callable[[], Cascade]) -> bool:
        self._cascade = self._scanner = None
        try:
            self._cascade = cascade()
        except Error as error:
            self._problem = f"the cascade did not load: {error}"
        return not self.empty()

    @staticmethod
    def convert(oldcascade: PathLike, newcascade: PathLike) -> bool:
        """Whether a cascade could be saved anew, which is in the layout of `opencv_traincascade`."""
        try:
            resolve_model(oldcascade).save(newcascade)
        except Error:
            return False
        return True

    def empty(self) -> bool:
        return self._cascade is None

    @fails_as_opencv
    def getOriginalWindowSize(self) -> tuple[int, int]:
        return self._loaded().window

    @fails_as_opencv
    def getFeatureType(self) -> int:
        """0 for Haar features, 1 for local binary patterns."""
        return int(self._loaded().sections[0].feature_type == FeatureType.LBP)

    @fails_as_opencv
    def isOldFormatCascade(self) -> bool:
        """Always false: as in OpenCV 4, the old layout is converted on loading."""
        self._loaded()
        return False

    @fails_as_opencv
    def detectMultiScale(
        self, image: Picture | None, scaleFactor: float = 1.1, minNeighbors: int = 3, flags: int = 0,
        minSize: OptionalSize = None, maxSize: OptionalSize = None,
    ) -> ArrayOrEmpty:  # fmt: skip
        """int32 (n, 4): x, y, width and height of each object."""
        return array_or_empty(self._detect(image, scaleFactor, minNeighbors, minSize, maxSize).boxes)

    @fails_as_opencv
    def detectMultiScale2(
        self, image: Picture | None, scaleFactor: float = 1.1, minNeighbors: int = 3, flags: int = 0,
        minSize: OptionalSize = None, maxSize: OptionalSize = None,
    ) -> tuple[ArrayOrEmpty, ArrayOrEmpty]:  # fmt: skip
        """The boxes, and the number of windows behind each."""
        merged = self._detect(image, scaleFactor, minNeighbors, minSize, maxSize)
        return array_or_empty(merged.boxes), array_or_empty(merged.counts)

    @fails_as_opencv
    def detectMultiScale3(
        self, image: Picture | None, scaleFactor: float = 1.1, minNeighbors: int = 3, flags: int = 0,
        minSize: OptionalSize = None, maxSize: OptionalSize = None, outputRejectLevels: bool = False,
    ) -> tuple[ArrayOrEmpty, ArrayOrEmpty, ArrayOrEmpty]:  # fmt: skip
        """The boxes, the number of stages that each passed, and its best window's sum in the last one.

        OpenCV fails unless `outputRejectLevels` is set; here it makes no difference.
        """
        merged = self._detect(image, scaleFactor, minNeighbors, minSize, maxSize)
        reject_levels = np.full(len(merged.boxes), self._loaded().stage_count, np.int32)
        return array_or_empty(merged.boxes), array_or_empty(reject_levels), array_or_empty(merged.strengths)

    def _loaded(self) -> Cascade:
        if self._cascade is None:
            raise Error(self._problem)
        return self._cascade

    def _detect(
        self,
        image: Any,
        factor: float | None,
        min_neighbours: int | None,
        min_size: OptionalSize,
        max_size: OptionalSize,
    ) -> MergedBoxes:
        cascade = self._loaded()
        factor = 1.1 if factor is None else number("scaleFactor", factor, 1, math.inf)
        if factor == 1:
            raise Error("scaleFactor must be over 1")
        min_neighbours = (
            _USUAL_NEIGHBOURS
            if min_neighbours is None
            else whole_number("minNeighbors", min_neighbours, -(2**31), 2**31)
        )
        smallest, largest = _size("minSize", min_size), _size("maxSize", max_size)
        threads = 1 if cv2.getNumThreads() <= 1 else min(cv2.getNumThreads(), thread_count(None))
        pixels = image.get() if isinstance(image, cv2.UMat) else image
        if pixels is None or (isinstance(pixels, np.ndarray) and pixels.ndim == 1):  # OpenCV sees no room for a window
            return _NOTHING
        if self._scanner is None and not why_not_for_opencv(cascade):
            self._scanner = _scanner_of(cascade)
        if self._scanner is None:
            picture = to_luma_chroma(pixels, with_colour=cascade.sees_colour, true_colour=cascade.true_colour)
            merged = _detect_by_score(cascade, picture, min_neighbours, smallest, largest, threads)
            return _clipped(merged, picture.size)

        grey = to_grey(pixels)
        size = grey.shape[1], grey.shape[0]
        window = cascade.sections[0].window
        pyramid = plan_opencv_pyramid(size, window, factor, smallest, largest)
        if not pyramid.windows or not len(candidates := self._scanner.scan(first_octave(grey), pyramid, threads)):
            return _NOTHING
        boxes = round_as_opencv(pyramid.boxes(candidates, window))
        return _clipped(group_as_opencv(boxes, self._scanner.sums(candidates), min_neighbours), size)


def _clipped(merged: MergedBoxes, size: Size) -> MergedBoxes:
    """OpenCV clips the boxes only after grouping."""
    if len(merged.boxes):
        sizes = merged.boxes[:, 2:]
        np.minimum(sizes, size - merged.boxes[:, :2], out=sizes, casting="unsafe")
    return merged


def _threshold_for(neighbours: int, default: float) -> float:
    """The model's default threshold for the usual `minNeighbors`. Its odds grow with the square of that number."""
    if neighbours <= 0 or default == 0:
        return 0
    weight = (neighbours / _USUAL_NEIGHBOURS) ** 2 * default
    return weight / (weight + 1 - default)


def _detect_by_score(
    cascade: Cascade, picture: LumaChroma, neighbours: int, smallest: Size, largest: Size, threads: int
) -> MergedBoxes:
    """A model that OpenCV could not run keeps its own search, and `minNeighbors` moves its threshold."""
    width, height = cascade.window
    min_height = height * max(1, smallest[0] / width, smallest[1] / height)
    max_height = max(min_height, min(largest[0] * height / width, largest[1])) if all(largest) else None
    threshold = _threshold_for(neighbours, cascade.scoring.threshold)
    detector = Detector(cascade, threshold, min_height if any(smallest) else None, max_height, threads)
    detections, counts = detector.detect_with_counts(picture)
    return MergedBoxes.of_one_class(detections.boxes, counts, detections.scores)

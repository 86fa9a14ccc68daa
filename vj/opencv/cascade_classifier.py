"""`cv2.CascadeClassifier` and `cv2.groupRectangles`, for programs that were written against OpenCV 4."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

from vj.cascade.model import Cascade
from vj.cascade.xml_writer import why_not_for_opencv
from vj.detection.detector import Detector, Model, resolve
from vj.detection.neighbour_grouping import EPS, group_neighbours
from vj.detection.non_maximum_suppression import MergedBoxes
from vj.detection.pipeline import prepared
from vj.errors import Error, number, whole_number
from vj.files.images.reading import Picture, to_grey
from vj.runtime.threads import MOST_THREADS
from vj.scan import opencv_pyramid

# OpenCV 4 accepts these and ignores them, and so does vj.
CASCADE_DO_CANNY_PRUNING = 1
CASCADE_SCALE_IMAGE = 2
CASCADE_FIND_BIGGEST_OBJECT = 4
CASCADE_DO_ROUGH_SEARCH = 8

_USUAL_NEIGHBOURS = 3

Found = np.ndarray | tuple[()]  # as in OpenCV, an empty tuple stands for no results
Size = tuple[int, int] | None


def _grouped(boxes: np.ndarray, weights: np.ndarray, least: int, eps: float = EPS) -> MergedBoxes:
    return (
        group_neighbours(boxes, weights, least, eps)
        if least > 0
        else MergedBoxes(boxes, np.ones(len(boxes), np.int32), weights)
    )


def _size(name: str, size: Any) -> tuple[int, int]:
    if size is None:
        return 0, 0
    try:
        width, height = size
        return int(width), int(height)
    except (TypeError, ValueError, OverflowError) as error:
        raise Error(f"{name} must be (width, height), not {size!r}") from error


def _found(array: np.ndarray) -> Found:
    return array if len(array) else ()


class CascadeClassifier:
    """OpenCV 4's class of this name: the same arguments, defaults, results and boxes.

    `filename` is one of OpenCV's XML files, a `.vj` file, or a bundled model's name. Unlike OpenCV's, one
    classifier may be shared by threads. It uses as many threads as `cv2.setNumThreads` allows.

    >>> from skimage.data import astronaut
    >>> CascadeClassifier("face").detectMultiScale(astronaut()[..., ::-1], 1.1, 3).shape
    (1, 4)
    """

    def __init__(self, filename: Model | None = None) -> None:
        self._cascade: Cascade | None = None
        self._problem = "no cascade has been loaded"
        if filename is not None:
            self.load(filename)

    def load(self, filename: Model) -> bool:
        """Whether the file could be loaded. If not, `empty()` is true, and any use of the classifier says why."""
        try:
            self._cascade = resolve(filename)
        except Error as error:
            self._cascade, self._problem = None, f"the cascade did not load: {error}"
        return not self.empty()

    def empty(self) -> bool:
        return self._cascade is None

    def getOriginalWindowSize(self) -> tuple[int, int]:
        return self._loaded().window

    def getFeatureType(self) -> int:
        """0 for Haar features, 1 for local binary patterns."""
        return int(self._loaded().sections[0].patterns)

    def isOldFormatCascade(self) -> bool:
        """Always false: as in OpenCV 4, the old layout is converted on loading."""
        self._loaded()
        return False

    def detectMultiScale(
        self, image: Picture, scaleFactor: float = 1.1, minNeighbors: int = 3, flags: int = 0,
        minSize: Size = None, maxSize: Size = None,
    ) -> Found:  # fmt: skip
        """int32 (n, 4): x, y, width and height of each object."""
        return _found(self._detect(image, scaleFactor, minNeighbors, minSize, maxSize).boxes)

    def detectMultiScale2(
        self, image: Picture, scaleFactor: float = 1.1, minNeighbors: int = 3, flags: int = 0,
        minSize: Size = None, maxSize: Size = None,
    ) -> tuple[Found, Found]:  # fmt: skip
        """The boxes, and the number of windows behind each."""
        groups = self._detect(image, scaleFactor, minNeighbors, minSize, maxSize)
        return _found(groups.boxes), _found(groups.counts)

    def detectMultiScale3(
        self, image: Picture, scaleFactor: float = 1.1, minNeighbors: int = 3, flags: int = 0,
        minSize: Size = None, maxSize: Size = None, outputRejectLevels: bool = False,
    ) -> tuple[Found, Found, Found]:  # fmt: skip
        """The boxes, the number of stages that each passed, and its best window's sum in the last one.

        OpenCV fails unless `outputRejectLevels` is set; here it makes no difference.
        """
        groups = self._detect(image, scaleFactor, minNeighbors, minSize, maxSize)
        stages = sum(len(section.stage_sizes) for section in self._loaded().sections)
        return _found(groups.boxes), _found(np.full(len(groups.boxes), stages, np.int32)), _found(groups.strengths)

    def _loaded(self) -> Cascade:
        if self._cascade is None:
            raise Error(self._problem)
        return self._cascade

    def _detect(
        self, image: Any, factor: float | None, least: int | None, min_size: Size, max_size: Size
    ) -> MergedBoxes:
        cascade, grey = self._loaded(), to_grey(image.get() if isinstance(image, cv2.UMat) else image)
        factor = 1.1 if factor is None else number("scaleFactor", factor, 1, math.inf)
        if factor == 1:
            raise Error("scaleFactor must be over 1")
        least = _USUAL_NEIGHBOURS if least is None else whole_number("minNeighbors", least, -(2**31), 2**31)
        limits, threads = (
            (_size("minSize", min_size), _size("maxSize", max_size)),
            min(max(cv2.getNumThreads(), 1), MOST_THREADS),
        )
        if why_not_for_opencv(cascade):
            groups = _by_score(cascade, grey, least, *limits, threads)
        else:
            windows = opencv_pyramid.scan(prepared(cascade).scanner, grey, cascade.window, factor, *limits, threads)
            groups = _grouped(*windows, least)
        if len(groups.boxes):
            sizes = groups.boxes[:, 2:]
            np.minimum(sizes, grey.shape[::-1] - groups.boxes[:, :2], out=sizes, casting="unsafe")
        return groups


def _by_score(
    cascade: Cascade, grey: np.ndarray, least: int, smallest: tuple[int, int], largest: tuple[int, int], threads: int
) -> MergedBoxes:
    """A model that OpenCV could not run keeps its own search, and `minNeighbors` moves its threshold."""
    odds = (max(least, 0) / _USUAL_NEIGHBOURS) ** 2 * cascade.scoring.threshold
    threshold = odds and odds / (odds + 1 - cascade.scoring.threshold)
    scale = max(1, *(wanted / side for wanted, side in zip(smallest, cascade.window, strict=True)))
    lowest = cascade.window[1] * scale
    highest = max(lowest, min(largest[0] * cascade.window[1] / cascade.window[0], largest[1])) if all(largest) else None
    found, counts = Detector(cascade, threshold, lowest, highest, threads).counted(grey)
    return MergedBoxes(found.boxes, counts, found.scores)


def groupRectangles(rectList: ArrayLike, groupThreshold: int, eps: float = EPS) -> tuple[Found, Found]:
    """Merge similar boxes as OpenCV does: the mean and the size of each set of more than `groupThreshold`.

    >>> groupRectangles([[10, 10, 40, 40], [12, 10, 40, 40], [90, 90, 40, 40]], 1)
    (array([[11, 10, 40, 40]], dtype=int32), array([2], dtype=int32))
    """
    try:
        boxes = np.array(rectList, np.float64)
        boxes = boxes.reshape(-1, 4) if boxes.shape[-1:] == (4,) or not boxes.size else np.array(np.nan)
    except (TypeError, ValueError):
        boxes = np.array(np.nan)
    if not (np.abs(boxes) < 2**30).all():
        raise Error("rectList must be a list of boxes, each four numbers: x, y, width, height")
    least, eps = whole_number("groupThreshold", groupThreshold, -(2**31), 2**31), number("eps", eps, 0, math.inf)
    groups = _grouped(np.ascontiguousarray(np.rint(boxes), np.int32), np.zeros(len(boxes)), least, eps)
    return _found(groups.boxes), _found(groups.counts)

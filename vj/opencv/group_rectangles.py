"""`cv2.groupRectangles`."""

import math

import numpy as np
from numpy.typing import ArrayLike

from vj.detection.non_maximum_suppression import MergedBoxes
from vj.detection.opencv_min_neighbours import EPS, group_neighbours
from vj.errors import Error, number, whole_number
from vj.opencv.errors import fails_as_opencv

ArrayOrEmpty = np.ndarray | tuple[()]


def array_or_empty(array: np.ndarray) -> ArrayOrEmpty:
    """In OpenCV, an empty tuple stands for no results."""
    return array if len(array) else ()


def group_as_opencv(boxes: np.ndarray, weights: np.ndarray, min_neighbours: int, eps: float = EPS) -> MergedBoxes:
    """With a threshold of 0 or less, OpenCV returns every box as it is."""
    if min_neighbours <= 0:
        return MergedBoxes.of_one_class(boxes, np.ones(len(boxes), np.int32), weights)
    return group_neighbours(boxes, weights, min_neighbours, eps)


def _checked_boxes(rectangles: ArrayLike) -> np.ndarray:
    problem = "rectList must be a list of boxes, each four numbers: x, y, width, height"
    try:
        boxes = np.array(rectangles, np.float64)
    except (TypeError, ValueError) as error:
        raise Error(problem) from error
    if (boxes.size and boxes.shape[-1:] != (4,)) or not (np.abs(boxes) < 2**30).all():
        raise Error(problem)
    return np.ascontiguousarray(np.rint(boxes.reshape(-1, 4)), np.int32)


@fails_as_opencv
def groupRectangles(
    rectList: ArrayLike | None, groupThreshold: int | None, eps: float | None = EPS
) -> tuple[ArrayOrEmpty, ArrayOrEmpty]:
    """Merge similar boxes as OpenCV does: the mean and the size of each set of more than `groupThreshold`.

    >>> groupRectangles([[10, 10, 40, 40], [12, 10, 40, 40], [90, 90, 40, 40]], 1)
    (array([[11, 10, 40, 40]], dtype=int32), array([2], dtype=int32))
    """
    boxes = _checked_boxes([] if rectList is None else rectList)
    min_neighbours = whole_number("groupThreshold", 0 if groupThreshold is None else groupThreshold, -(2**31), 2**31)
    eps = EPS if eps is None else number("eps", eps, -math.inf, math.inf)
    merged = group_as_opencv(boxes, np.zeros(len(boxes)), min_neighbours, eps)
    return array_or_empty(merged.boxes), array_or_empty(merged.counts)

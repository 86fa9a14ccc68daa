"""How much boxes overlap. A box is x, y, width and height."""

import numpy as np

from vj.runtime.jit import inline, kernel

Box = tuple[float, float, float, float]


@inline
def _intersection_and_union(a: Box, b: Box) -> tuple[float, float]:
    intersection = intersection_area(a, b)
    return intersection, a[2] * a[3] + b[2] * b[3] - intersection


@kernel
def _fill_ious(first: np.ndarray, second: np.ndarray, ious: np.ndarray) -> None:
    for row, a in enumerate(first):
        for column, b in enumerate(second):
            intersection, union = _intersection_and_union(a, b)
            ious[row, column] = intersection / union


def clipped(boxes: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The part of each box that is inside an image of this size. One that is all outside stays a speck."""
    corners = boxes[:, :2].clip(0, size)
    return np.hstack([corners, np.maximum((boxes[:, :2] + boxes[:, 2:]).clip(0, size) - corners, 1e-3)])


def in_shape_of(boxes: np.ndarray, window: tuple[int, int]) -> np.ndarray:
    """The windows that fit the boxes best. Each keeps its centre and area."""
    sides = np.sqrt(boxes[:, 2:].prod(axis=1, keepdims=True) / (window[0] * window[1])) * window
    return np.hstack([boxes[:, :2] + (boxes[:, 2:] - sides) / 2, sides])


def pairwise_iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The intersection over union of every pair, as (len(first), len(second))."""
    ious = np.empty((len(first), len(second)))
    _fill_ious(np.array(first, float, order="C"), np.array(second, float, order="C"), ious)
    return ious


@inline
def intersection_area(a: Box, b: Box) -> float:
    width = min(a[0] + a[2], b[0] + b[2]) - max(a[0], b[0])
    height = min(a[1] + a[3], b[1] + b[3]) - max(a[1], b[1])
    return max(width, 0.0) * max(height, 0.0)


@inline
def iou_exceeds(a: Box, b: Box, least: float) -> bool:
    intersection, union = _intersection_and_union(a, b)
    return intersection > least * union

"""How much boxes overlap. A box is x, y, width and height."""

import numpy as np

from vj.runtime.jit import inline


def pairwise_iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The intersection over union of every pair, as (len(first), len(second))."""
    a, b = first[:, None], second[None]
    sides = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    intersection = np.maximum(sides[..., 0], 0) * np.maximum(sides[..., 1], 0)
    return intersection / (a[..., 2] * a[..., 3] + b[..., 2] * b[..., 3] - intersection)


@inline
def intersection_area(a: np.ndarray, b: np.ndarray) -> float:
    width = min(a[0] + a[2], b[0] + b[2]) - max(a[0], b[0])
    height = min(a[1] + a[3], b[1] + b[3]) - max(a[1], b[1])
    return max(width, 0.0) * max(height, 0.0)


@inline
def iou_exceeds(a: np.ndarray, b: np.ndarray, least: float) -> bool:
    intersection = intersection_area(a, b)
    return intersection > least * (a[2] * a[3] + b[2] * b[3] - intersection)

"""From the many windows that pass around an object to one box."""

from typing import NamedTuple

import numpy as np

from vj.runtime.jit import inline, kernel

SAME_OBJECT = 0.35  # intersection over union from which a window joins a better one
SAME_PLACE = 0.5  # and from which two windows vie for one place
COVERED = 0.65  # the share of the smaller box from which only the stronger of two boxes stays
LEAST_VOTE = 1.0  # added to each window's margin, so that one that only just passes still counts


class MergedBoxes(NamedTuple):
    """Boxes that each stand for several windows."""

    boxes: np.ndarray  # (n, 4): x, y, width, height
    counts: np.ndarray  # int32 (n,): of windows
    strengths: np.ndarray  # float64 (n,)

    def pick(self, chosen: np.ndarray | slice) -> "MergedBoxes":
        return MergedBoxes(self.boxes[chosen], self.counts[chosen], self.strengths[chosen])


def overlaps(windows: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Intersection over union, (windows, boxes)."""
    a, b = windows[:, None], boxes[None]
    sides = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    shared = np.maximum(sides[..., 0], 0) * np.maximum(sides[..., 1], 0)
    return shared / (a[..., 2] * a[..., 3] + b[..., 2] * b[..., 3] - shared)


@inline
def shared_area(a: np.ndarray, b: np.ndarray) -> float:
    width, height = min(a[0] + a[2], b[0] + b[2]) - max(a[0], b[0]), min(a[1] + a[3], b[1] + b[3]) - max(a[1], b[1])
    return max(width, 0.0) * max(height, 0.0)


@inline
def _overlap(boxes: np.ndarray, a: int, b: int) -> tuple[float, float, float]:
    """The area that two boxes share, and the area of each."""
    return shared_area(boxes[a], boxes[b]), boxes[a, 2] * boxes[a, 3], boxes[b, 2] * boxes[b, 3]


@kernel
def _join(boxes: np.ndarray, near: np.ndarray, weights: np.ndarray, best_first: np.ndarray, totals: np.ndarray) -> int:
    """Fill a row of `totals` for each group: its weighted box, weight and count. Weights are used up."""
    groups = 0
    for leader in best_first:
        if weights[leader]:
            for other in range(near[leader, 0], near[leader, 1]):
                if weights[other]:
                    shared, area, other_area = _overlap(boxes, leader, other)
                    if shared > SAME_OBJECT * (area + other_area - shared):
                        for side in range(4):
                            totals[groups, side] += weights[other] * boxes[other, side]
                        totals[groups, 4] += weights[other]
                        totals[groups, 5] += 1
                        weights[other] = 0
            groups += 1
    return groups


@kernel
def _mark_covered(boxes: np.ndarray, near: np.ndarray, strengths: np.ndarray, covered: np.ndarray) -> None:
    for box in range(len(boxes)):
        for other in range(near[box, 0], near[box, 1]):
            shared, area, other_area = _overlap(boxes, box, other)
            if other != box and shared > COVERED * min(area, other_area):
                weaker = strengths[other] < strengths[box] or (strengths[other] == strengths[box] and other < box)
                covered[other if weaker else box] = True


@kernel
def _mark_best(boxes: np.ndarray, near: np.ndarray, best_first: np.ndarray, most: int, rivals: np.ndarray) -> None:
    """Count, for each box, the better ones in its place that stay. One that stays is set to -1."""
    for box in best_first:
        if rivals[box] < most:
            for other in range(near[box, 0], near[box, 1]):
                shared, area, other_area = _overlap(boxes, box, other)
                rivals[other] += (rivals[other] >= 0) & (shared > SAME_PLACE * (area + other_area - shared))
            rivals[box] = -1


def _from_left(boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The order of the boxes' centres, the boxes in it, and for each the range of those within its width."""
    centres = boxes[:, 0] + boxes[:, 2] / 2
    order = centres.argsort(kind="stable")
    centres, boxes = centres[order], boxes[order]
    return order, boxes, centres.searchsorted(centres[:, None] + boxes[:, 2:3] * (-1, 1))


def uncovered(boxes: np.ndarray, strengths: np.ndarray) -> np.ndarray:
    """The indices of the float64 boxes that no stronger one largely covers or lies within."""
    order, boxes, near = _from_left(boxes)
    covered = np.zeros(len(boxes), bool)
    _mark_covered(boxes, near, strengths[order], covered)
    return order[~covered]


def best_few(windows: np.ndarray, sums: np.ndarray, most: int) -> np.ndarray:
    """The indices of the float64 windows that have fewer than `most` better ones left in their place."""
    order, windows, near = _from_left(windows)
    rivals = np.zeros(len(order), np.int64)
    _mark_best(windows, near, (-sums[order]).argsort(kind="stable"), most, rivals)
    return order[rivals < 0]


def group(windows: np.ndarray, margins: np.ndarray) -> MergedBoxes:
    """Group float64 windows, given how far each passed the last stage.

    The best window that is left takes in those that overlap it. Their box is the mean, weighted by
    squared margin, and its strength is the root of the sum of those weights.
    """
    order, windows, near = _from_left(windows)
    weights, totals = (margins[order] + LEAST_VOTE) ** 2, np.zeros((len(windows), 6))
    totals = totals[: _join(windows, near, weights, (-weights).argsort(kind="stable"), totals)]
    groups = MergedBoxes(totals[:, :4] / totals[:, 4:5], totals[:, 5].astype(np.int32), np.sqrt(totals[:, 4]))
    return groups.pick(uncovered(groups.boxes, groups.strengths))

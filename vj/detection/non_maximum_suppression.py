"""Non-maximum suppression: from the many windows that pass around an object to a few, or to one box."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vj.cascade.model import Suppression
from vj.detection.box_overlap import Box, intersection_area, iou_exceeds
from vj.runtime.jit import inline, kernel, non_literal

_KEPT = -1  # in place of a count of rivals


class MergedBoxes(NamedTuple):
    """Boxes that each stand for several windows."""

    boxes: np.ndarray  # (n, 4): x, y, width, height
    counts: np.ndarray  # int32 (n,): of windows
    strengths: np.ndarray  # float64 (n,): the evidence for each box, by the rule of whatever merged its windows

    @staticmethod
    def join(parts: Sequence[MergedBoxes]) -> MergedBoxes:
        return MergedBoxes(*map(np.concatenate, zip(*parts, strict=True)))

    def pick(self, chosen: np.ndarray | slice) -> MergedBoxes:
        return MergedBoxes(self.boxes[chosen], self.counts[chosen], self.strengths[chosen])


def _sort_from_left(boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The order of the boxes by their centres; and in that order the centres, and the boxes as (4, n)."""
    centres = boxes[:, 0] + boxes[:, 2] / 2
    order = centres.argsort(kind="stable")
    return order, centres[order], boxes.T.take(order, axis=1)


@inline
def _box(boxes: np.ndarray, index: int) -> Box:
    return boxes[0, index], boxes[1, index], boxes[2, index], boxes[3, index]


@inline
def _neighbours(centres: np.ndarray, boxes: np.ndarray, index: int) -> range:
    """The boxes whose centre is within a box's width of its own. Only those are compared with it."""
    centre, width = centres[index], boxes[2, index]
    return range(np.uintp(np.searchsorted(centres, centre - width)), np.uintp(np.searchsorted(centres, centre + width)))


@kernel
def _count_rivals(
    centres: np.ndarray, boxes: np.ndarray, best_first: np.ndarray, k: int, iou: float, rivals: np.ndarray
) -> None:
    """Count for each box the better ones that overlap it and are kept. One with fewer than `k` is kept itself."""
    for index in best_first:
        if rivals[index] < k:
            box = _box(boxes, index)
            for other in _neighbours(centres, boxes, index):
                rivals[other] += (rivals[other] != _KEPT) & iou_exceeds(box, _box(boxes, other), iou)
            rivals[index] = _KEPT


def top_k(windows: np.ndarray, sums: np.ndarray, k: int, settings: Suppression) -> np.ndarray:
    """The indices of the float64 windows that are among the best `k` in their place."""
    order, centres, windows = _sort_from_left(windows)
    rivals = np.zeros(len(order), np.int64)
    _count_rivals(centres, windows, (-sums[order]).argsort(kind="stable"), k, settings.top_k_iou, rivals)
    return order[rivals == _KEPT]


@kernel
def _mark_covered(
    centres: np.ndarray, boxes: np.ndarray, strengths: np.ndarray, share: float, covered: np.ndarray
) -> None:
    for index in range(len(centres)):
        box = _box(boxes, index)
        for neighbour in _neighbours(centres, boxes, index):
            other = non_literal(neighbour)
            smaller_area = min(box[2] * box[3], boxes[2, other] * boxes[3, other])
            if other != index and intersection_area(box, _box(boxes, other)) > share * smaller_area:
                is_tie = strengths[other] == strengths[index]
                is_weaker = strengths[other] < strengths[index] or (is_tie and other < index)
                covered[other if is_weaker else index] = True


def not_covered(merged: MergedBoxes, settings: Suppression) -> np.ndarray:
    """The indices of the float64 boxes that no stronger one largely covers or lies within."""
    order, centres, boxes = _sort_from_left(merged.boxes)
    covered = np.zeros(len(order), bool)
    _mark_covered(centres, boxes, merged.strengths[order], settings.covered_share, covered)
    return order[~covered]


@kernel
def _merge(
    centres: np.ndarray, boxes: np.ndarray, weights: np.ndarray, best_first: np.ndarray, iou: float, out: np.ndarray
) -> int:
    """Fill a row of the zeroed `out` with each cluster's box, count and strength. Returns the number of clusters.

    A window that has been merged gets the weight 0.
    """
    clusters = 0
    for best in best_first:
        if weights[best]:
            cluster = out[clusters]
            total = 0.0
            for other in _neighbours(centres, boxes, best):
                if weights[other] and iou_exceeds(_box(boxes, best), _box(boxes, other), iou):
                    for coordinate in range(4):
                        cluster[coordinate] += weights[other] * boxes[coordinate, other]
                    cluster[4] += 1
                    total += weights[other]
                    weights[other] = 0
            for coordinate in range(4):
                cluster[coordinate] /= total
            cluster[5] = np.sqrt(total)
            clusters += 1
    return clusters


def merge_windows(windows: np.ndarray, margins: np.ndarray, settings: Suppression) -> MergedBoxes:
    """Greedy suppression with box voting. `margins` say by how much each float64 window passed the last stage.

    The best window that is left takes in those that overlap it. Their box is the mean, weighted by the squared
    margins, and its strength is the root of the sum of those weights.
    """
    order, centres, windows = _sort_from_left(windows)
    weights = np.square(margins[order] + settings.margin_offset)
    clusters = np.zeros((len(order), 6))
    count = _merge(centres, windows, weights, (-weights).argsort(kind="stable"), settings.merge_iou, clusters)
    merged = MergedBoxes(clusters[:count, :4], clusters[:count, 4].astype(np.int32), clusters[:count, 5])
    return merged.pick(not_covered(merged, settings)) if count > 1 else merged

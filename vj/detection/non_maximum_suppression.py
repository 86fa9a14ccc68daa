"""Non-maximum suppression: from the many windows that pass around an object to a few, or to one box."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vj.cascade.model import Suppression
from vj.detection.box_overlap import intersection_area, iou_exceeds
from vj.runtime.jit import kernel

_KEPT = -1  # in place of a count of rivals


class MergedBoxes(NamedTuple):
    """Boxes that each stand for several windows."""

    boxes: np.ndarray  # (n, 4): x, y, width, height
    counts: np.ndarray  # int32 (n,): of windows
    strengths: np.ndarray  # float64 (n,): the evidence for each box, by the rule of whatever merged its windows

    @staticmethod
    def join(parts: "Sequence[MergedBoxes]") -> "MergedBoxes":
        return MergedBoxes(*map(np.concatenate, zip(*parts, strict=True)))

    def pick(self, chosen: np.ndarray | slice) -> "MergedBoxes":
        return MergedBoxes(self.boxes[chosen], self.counts[chosen], self.strengths[chosen])


def _sort_from_left(boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The order of the boxes by their centres, the boxes in that order, and each one's neighbours.

    The neighbours are the range of the boxes whose centre is within a box's width of its own. Only those are compared.
    """
    centres = boxes[:, 0] + boxes[:, 2] / 2
    order = centres.argsort(kind="stable")
    centres, boxes = centres[order], boxes[order]
    return order, boxes, centres.searchsorted(centres[:, None] + boxes[:, 2:3] * (-1, 1))


@kernel
def _count_rivals(
    boxes: np.ndarray, neighbours: np.ndarray, best_first: np.ndarray, k: int, iou: float, rivals: np.ndarray
) -> None:
    """Count for each box the better ones that overlap it and are kept. One with fewer than `k` is kept itself."""
    for box in best_first:
        if rivals[box] < k:
            for other in range(neighbours[box, 0], neighbours[box, 1]):
                rivals[other] += (rivals[other] != _KEPT) & iou_exceeds(boxes[box], boxes[other], iou)
            rivals[box] = _KEPT


def top_k(windows: np.ndarray, sums: np.ndarray, k: int, settings: Suppression) -> np.ndarray:
    """The indices of the float64 windows that are among the best `k` in their place."""
    order, windows, neighbours = _sort_from_left(windows)
    rivals = np.zeros(len(order), np.int64)
    _count_rivals(windows, neighbours, (-sums[order]).argsort(kind="stable"), k, settings.top_k_iou, rivals)
    return order[rivals == _KEPT]


@kernel
def _mark_covered(
    boxes: np.ndarray, neighbours: np.ndarray, strengths: np.ndarray, share: float, covered: np.ndarray
) -> None:
    for box in range(len(boxes)):
        for other in range(neighbours[box, 0], neighbours[box, 1]):
            smaller_area = min(boxes[box, 2] * boxes[box, 3], boxes[other, 2] * boxes[other, 3])
            if other != box and intersection_area(boxes[box], boxes[other]) > share * smaller_area:
                is_weaker = strengths[other] < strengths[box] or (strengths[other] == strengths[box] and other < box)
                covered[other if is_weaker else box] = True


def not_covered(merged: MergedBoxes, settings: Suppression) -> np.ndarray:
    """The indices of the float64 boxes that no stronger one largely covers or lies within."""
    order, boxes, neighbours = _sort_from_left(merged.boxes)
    covered = np.zeros(len(boxes), bool)
    _mark_covered(boxes, neighbours, merged.strengths[order], settings.covered_share, covered)
    return order[~covered]


@kernel
def _merge(
    boxes: np.ndarray, neighbours: np.ndarray, weights: np.ndarray, best_first: np.ndarray, iou: float, out: MergedBoxes
) -> int:
    """Add up each cluster's weighted boxes, count and weights in the zeroed `out`, and return the number of clusters.

    A window that has been merged gets the weight 0.
    """
    cluster = 0
    for best in best_first:
        if weights[best]:
            for other in range(neighbours[best, 0], neighbours[best, 1]):
                if weights[other] and iou_exceeds(boxes[best], boxes[other], iou):
                    for coordinate in range(4):
                        out.boxes[cluster, coordinate] += weights[other] * boxes[other, coordinate]
                    out.counts[cluster] += 1
                    out.strengths[cluster] += weights[other]
                    weights[other] = 0
            cluster += 1
    return cluster


def merge_windows(windows: np.ndarray, margins: np.ndarray, settings: Suppression) -> MergedBoxes:
    """Greedy suppression with box voting. `margins` say by how much each float64 window passed the last stage.

    The best window that is left takes in those that overlap it. Their box is the mean, weighted by the squared
    margins, and its strength is the root of the sum of those weights.
    """
    order, windows, neighbours = _sort_from_left(windows)
    weights = (margins[order] + settings.margin_offset) ** 2
    totals = MergedBoxes(np.zeros((len(windows), 4)), np.zeros(len(windows), np.int32), np.zeros(len(windows)))
    count = _merge(windows, neighbours, weights, (-weights).argsort(kind="stable"), settings.merge_iou, totals)
    weighted_boxes, counts, total_weights = totals.pick(slice(count))
    merged = MergedBoxes(weighted_boxes / total_weights[:, None], counts, np.sqrt(total_weights))
    return merged.pick(not_covered(merged, settings))

"""Non-maximum suppression: from the many windows that pass around an object to a few, or to one box."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vj.cascade.model import Suppression
from vj.detection.box_overlap import Box, intersection_area, iou_exceeds
from vj.runtime.jit import inline, kernel, subkernel, to_int64
from vj.runtime.sorting import stable_order
from vj.runtime.vector_operations import view_as

_SCRATCH_ROWS = 13  # see `_sort_boxes`
_KEPT = -1  # in place of a count of rivals


class MergedBoxes(NamedTuple):
    """Boxes that each stand for several windows."""

    boxes: np.ndarray  # (n, 4): x, y, width, height
    counts: np.ndarray  # int32 (n,): of windows
    strengths: np.ndarray  # float64 (n,): the evidence for each box, by the rule of whatever merged its windows
    classes: np.ndarray  # int32 (n,): each one's number among the model's

    @staticmethod
    def of_one_class(boxes: np.ndarray, counts: np.ndarray, strengths: np.ndarray) -> MergedBoxes:
        return MergedBoxes(boxes, counts, strengths, np.zeros(len(counts), np.int32))

    @staticmethod
    def join(parts: Sequence[MergedBoxes]) -> MergedBoxes:
        return MergedBoxes(*map(np.concatenate, zip(*parts, strict=True)))

    def pick(self, chosen: np.ndarray | slice) -> MergedBoxes:
        return MergedBoxes(self.boxes[chosen], self.counts[chosen], self.strengths[chosen], self.classes[chosen])


class _SortedBoxes(NamedTuple):
    """Boxes from left to right, each with a value."""

    order: np.ndarray  # int64: where each was before
    centres: np.ndarray  # x
    boxes: np.ndarray  # (4, n)
    values: np.ndarray
    best_first: np.ndarray  # int64: the boxes by their values
    marks: np.ndarray  # int64 zeros, for the caller's use
    chosen: np.ndarray  # int64: the first row of the scratch memory, for the caller's result


@subkernel
def _sort_boxes(boxes: np.ndarray, values: np.ndarray, scratch: np.ndarray) -> _SortedBoxes:
    """`boxes` are float64 (n, 4). The result lies in `scratch`, which is int64 (_SCRATCH_ROWS, n)."""
    floats = view_as(scratch, np.float64)
    result = _SortedBoxes(scratch[1], floats[2], floats[3:7], floats[7], scratch[8], scratch[9], scratch[0])
    keys, spare = floats[10], scratch[11:]
    for index, box in enumerate(boxes):
        keys[index] = box[0] + box[2] / 2
    stable_order(keys, result.order, spare)
    for place, index in enumerate(result.order):
        result.centres[place] = keys[index]
        result.values[place] = values[index]
        for coordinate in range(4):
            result.boxes[coordinate, place] = boxes[index, coordinate]
    for place, value in enumerate(result.values):
        keys[place] = -value
    stable_order(keys, result.best_first, spare)
    result.marks[:] = 0
    return result


def _make_scratch(count: int) -> np.ndarray:
    return np.empty((_SCRATCH_ROWS, count), np.int64)


@inline
def _box(boxes: np.ndarray, index: int) -> Box:
    return boxes[0, index], boxes[1, index], boxes[2, index], boxes[3, index]


@inline
def _count_below(centres: np.ndarray, x: float) -> int:
    """A binary search with no branch that the processor could mispredict."""
    first, count = 0, len(centres)
    while count > 1:
        half = count >> 1
        first += half & -to_int64(centres[np.uintp(first + half - 1)] < x)
        count -= half
    return first + to_int64(centres[first] < x)


@inline
def _neighbours(row: _SortedBoxes, index: int, reach: float) -> range:
    """The boxes whose centre is within `reach` times a box's width of its own. Only those are compared with it."""
    centre, distance = row.centres[index], reach * row.boxes[2, index]
    first, end = _count_below(row.centres, centre - distance), _count_below(row.centres, centre + distance)
    return range(np.uintp(first), np.uintp(end))


@inline
def _choose_marked(row: _SortedBoxes, mark: int) -> int:
    """List the former places of the boxes that have this mark, and return their number."""
    count = 0
    for place, index in enumerate(row.order):
        row.chosen[count] = index
        count += row.marks[place] == mark
    return count


@kernel
def _top_k(windows: np.ndarray, sums: np.ndarray, k: int, iou: float, scratch: np.ndarray) -> int:
    """Count for each box the better ones that overlap it and are kept. One with fewer than `k` is kept itself."""
    row = _sort_boxes(windows, sums, scratch)
    rivals, boxes = row.marks, row.boxes
    reach = 0.5 if iou >= 0.5 else 1.0  # two boxes that share half of their union hold each other's centres
    for index in row.best_first:
        if rivals[index] < k:
            box = _box(boxes, index)
            for other in _neighbours(row, index, reach):
                rivals[other] += (rivals[other] != _KEPT) & iou_exceeds(box, _box(boxes, other), iou)
            rivals[index] = _KEPT
    return _choose_marked(row, _KEPT)


def top_k(windows: np.ndarray, sums: np.ndarray, k: int, settings: Suppression) -> np.ndarray:
    """The indices of the float64 windows that are among the best `k` in their place."""
    scratch = _make_scratch(len(sums))
    return scratch[0, : _top_k(windows, sums, k, settings.top_k_iou, scratch)]


@inline
def _hides(strong: Box, weak: Box, strength_ratio: float, same_class: bool, limits: np.ndarray) -> bool:
    """`limits` are as from `_limits`."""
    covered_share, same_class_iou, other_class_iou, part_share, part_strength = limits
    if not same_class:
        return iou_exceeds(strong, weak, other_class_iou)
    shared = intersection_area(strong, weak)
    weak_area = weak[2] * weak[3]
    is_covered = shared > covered_share * min(strong[2] * strong[3], weak_area)
    is_a_part = shared > part_share * weak_area and strength_ratio < part_strength
    return is_covered or is_a_part or iou_exceeds(strong, weak, same_class_iou)


@functools.lru_cache(16)
def _limits(settings: Suppression) -> np.ndarray:
    names = "covered_share", "same_class_iou", "other_class_iou", "part_share", "part_strength"
    return np.array([getattr(settings, name) for name in names], float)


@kernel
def _not_covered(
    unsorted: np.ndarray, unsorted_strengths: np.ndarray, classes: np.ndarray, limits: np.ndarray, scratch: np.ndarray
) -> int:
    row = _sort_boxes(unsorted, unsorted_strengths, scratch)
    boxes, strengths = row.boxes, row.values
    for index in range(len(strengths)):
        for neighbour in _neighbours(row, index, 1.0):
            other = to_int64(neighbour)
            is_tie = strengths[other] == strengths[index]
            is_weaker = strengths[other] < strengths[index] or (is_tie and other < index)
            strong, weak = (index, other) if is_weaker else (other, index)
            same_class = classes[row.order[other]] == classes[row.order[index]]
            ratio = strengths[weak] / strengths[strong]
            if other != index and _hides(_box(boxes, strong), _box(boxes, weak), ratio, same_class, limits):
                row.marks[weak] = 1
    return _choose_marked(row, 0)


def not_covered(merged: MergedBoxes, settings: Suppression) -> np.ndarray:
    """The indices of the float64 boxes that no stronger one of their class largely covers or lies within.

    A box of another class counts only if the two nearly coincide: a number plate lies within its car.
    """
    scratch = _make_scratch(len(merged.boxes))
    return scratch[0, : _not_covered(merged.boxes, merged.strengths, merged.classes, _limits(settings), scratch)]


@kernel
def _merge(
    windows: np.ndarray,
    weights: np.ndarray,
    window_classes: np.ndarray,
    iou: float,
    scratch: np.ndarray,
    boxes: np.ndarray,
    counts: np.ndarray,
    strengths: np.ndarray,
    classes: np.ndarray,
) -> int:
    """Fill the zeroed arrays of `MergedBoxes` for each cluster, and return the number of clusters."""
    row = _sort_boxes(windows, weights, scratch)
    left = row.values  # a window that has been merged gets the weight 0
    clusters = 0
    for best in row.best_first:
        if left[best]:
            box = boxes[clusters]
            classes[clusters] = window_classes[row.order[best]]
            total = 0.0
            for other in _neighbours(row, best, 1.0):
                is_free = left[other] and window_classes[row.order[other]] == classes[clusters]
                if is_free and iou_exceeds(_box(row.boxes, best), _box(row.boxes, other), iou):
                    for coordinate in range(4):
                        box[coordinate] += left[other] * row.boxes[coordinate, other]
                    counts[clusters] += 1
                    total += left[other]
                    left[other] = 0
            for coordinate in range(4):
                box[coordinate] /= total
            strengths[clusters] = np.sqrt(total)
            clusters += 1
    return clusters


def merge_windows(windows: np.ndarray, margins: np.ndarray, classes: np.ndarray, settings: Suppression) -> MergedBoxes:
    """Greedy suppression with box voting. `margins` say by how much each float64 window passed the last stage.

    The best window that is left takes in those of its class that overlap it. Their box is the mean, weighted by the
    squared margins, and its strength is the root of the sum of those weights.
    """
    most = len(margins)
    weights = np.square(margins + settings.margin_offset)
    room = MergedBoxes.of_one_class(np.zeros((most, 4)), np.zeros(most, np.int32), np.zeros(most))
    merged = room.pick(slice(_merge(windows, weights, classes, settings.merge_iou, _make_scratch(most), *room)))
    return merged.pick(not_covered(merged, settings)) if len(merged.counts) > 1 else merged

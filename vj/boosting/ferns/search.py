"""The best next question of a fern: the one that separates the classes best in all its leaves together.

The samples are drawn by weight, and a heavy one several times, so that a class's weight in a leaf is a count of rows.
Rows are sorted by leaf and then by class: those of class c in leaf l start at `bounds[2 * l + c]`.
"""

from typing import NamedTuple

import numpy as np

from vj.boosting.binning import GROUP_WIDTH
from vj.boosting.ferns.table import CANDIDATES
from vj.runtime.byte_operations import BYTE_LANES, cast_lanes, load_lanes
from vj.runtime.jit import inline, subkernel, to_int64
from vj.runtime.vector_operations import Vector, aligned, prefetch, store, where

_PREFETCH_DISTANCE = 24  # rows
_MOST_IN_A_BYTE = 255
_PRIOR_ROWS = 8.0  # added to each branch, so that a few rows of one class do not make a question look good


class FernWorkspace(NamedTuple):
    """The memory in which one thread grows a fern."""

    rows: np.ndarray  # int32 (2, rows and some spare): the samples' indices, and as much scratch memory
    bounds: np.ndarray  # int64 (2, 2 ** depth + 1), likewise
    above: np.ndarray  # float32 (2, CANDIDATES, BYTE_LANES): each class's rows in one leaf that answer yes
    gains: np.ndarray  # float32 (CANDIDATES, GROUP_WIDTH)


def make_fern_workspace(rows: int, depth: int) -> FernWorkspace:
    return FernWorkspace(
        rows=np.zeros((2, rows + _PREFETCH_DISTANCE + 2), np.int32),
        bounds=np.zeros((2, 2**depth + 1), np.int64),
        above=aligned((2, CANDIDATES, BYTE_LANES), np.float32),
        gains=aligned((CANDIDATES, GROUP_WIDTH), np.float32),
    )


@inline
def _counted(count: Vector, values: Vector, threshold: Vector) -> Vector:
    return where(values > threshold, count + 1, count)


@inline
def _count_above(
    group: np.ndarray, column: int, thresholds: np.ndarray, rows: np.ndarray, span: range, above: np.ndarray
) -> None:
    """The seven thresholds and counts are written out, so that they stay in registers."""
    t0, t1 = load_lanes(thresholds[0], column), load_lanes(thresholds[1], column)
    t2, t3 = load_lanes(thresholds[2], column), load_lanes(thresholds[3], column)
    t4, t5 = load_lanes(thresholds[4], column), load_lanes(thresholds[5], column)
    t6 = load_lanes(thresholds[6], column)
    for candidate in range(CANDIDATES):
        store(above, candidate * BYTE_LANES, cast_lanes(0, np.float32))
    for first in range(span.start, span.stop, _MOST_IN_A_BYTE):
        c0 = c1 = c2 = c3 = c4 = c5 = c6 = cast_lanes(0, np.uint8)
        for row in range(first, min(first + _MOST_IN_A_BYTE, span.stop)):
            prefetch(group, rows[np.uintp(row + _PREFETCH_DISTANCE)] * GROUP_WIDTH)
            values = load_lanes(group, rows[np.uintp(row)] * GROUP_WIDTH + column)
            c0, c1, c2 = _counted(c0, values, t0), _counted(c1, values, t1), _counted(c2, values, t2)
            c3, c4, c5 = _counted(c3, values, t3), _counted(c4, values, t4), _counted(c5, values, t5)
            c6 = _counted(c6, values, t6)
        for candidate, count in enumerate((c0, c1, c2, c3, c4, c5, c6)):
            at = candidate * BYTE_LANES
            store(above, at, load_lanes(above, at) + cast_lanes(count, np.float32))


@inline
def _gain(negatives: Vector, positives: Vector) -> Vector:
    """By how much a branch's vote reduces the squared error."""
    lead = positives - negatives
    return lead * lead / (positives + negatives + _PRIOR_ROWS)


@subkernel
def best_question(
    group: np.ndarray, thresholds: np.ndarray, leaves: int, workspace: FernWorkspace
) -> tuple[float, int, int]:
    """Of one group of features: the greatest gain, and its feature and threshold."""
    rows, bounds, above, gains = workspace.rows[0], workspace.bounds[0], workspace.above, workspace.gains
    for at in range(0, gains.size, BYTE_LANES):
        store(gains, at, cast_lanes(0, np.float32))
    for leaf in range(leaves):
        start, middle, end = bounds[2 * leaf], bounds[2 * leaf + 1], bounds[2 * leaf + 2]
        for column in range(0, GROUP_WIDTH, BYTE_LANES):
            _count_above(group, column, thresholds, rows, range(start, middle), above[0])
            _count_above(group, column, thresholds, rows, range(middle, end), above[1])
            for candidate in range(CANDIDATES):
                negatives, positives = load_lanes(above[0, candidate], 0), load_lanes(above[1, candidate], 0)
                gain = _gain(negatives, positives) + _gain(middle - start - negatives, end - middle - positives)
                store(gains[candidate], column, load_lanes(gains[candidate], column) + gain)
    best = -1.0, 0, 0
    for candidate in range(CANDIDATES):
        for feature in range(GROUP_WIDTH):
            if gains[candidate, feature] > best[0]:
                best = np.float64(gains[candidate, feature]), feature, to_int64(thresholds[candidate, feature])
    return best


@subkernel
def split_leaves(group: np.ndarray, feature: int, threshold: int, leaves: int, workspace: FernWorkspace) -> None:
    """Sort the rows by one more question. Leaf l keeps those that answer no, and leaf l + `leaves` gets the others."""
    rows, yes_rows = workspace.rows[0], workspace.rows[1]
    bounds, yes_bounds = workspace.bounds[0], workspace.bounds[1]
    noes = yeses = np.uintp(0)
    for segment in range(2 * leaves):
        start = bounds[segment]
        bounds[segment] = noes
        yes_bounds[segment] = yeses
        for index in rows[start : bounds[segment + 1]]:  # each is written to both, to save a mispredicted jump
            rows[noes] = yes_rows[yeses] = index
            is_above = group[np.uint32(index), np.uint32(feature)] > threshold
            noes += np.uintp(not is_above)
            yeses += np.uintp(is_above)
    for row in range(np.intp(yeses)):
        rows[noes + np.uintp(row)] = yes_rows[row]
    for segment in range(2 * leaves):
        bounds[2 * leaves + segment] = np.intp(noes) + yes_bounds[segment]
    bounds[4 * leaves] = noes + yeses

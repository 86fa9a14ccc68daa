"""The best split of a set of samples, from histograms of their bins."""

from typing import NamedTuple

import numpy as np

from vj.runtime.jit import inline, subkernel
from vj.runtime.vectors import aligned, prefetch

# What a split minimises, summed over its two sides, which hold the weights p, q and so on of the classes.
ERROR = 0  # all but the heaviest class: the weighted error
NORMALISER = 1  # sqrt(p q), for two classes: half of AdaBoost's Z
SQUARES = 2  # the squared error, or Gini's impurity

TIE = 1e-12  # times a node's weight: costs that differ by less are equal, and the earlier split wins

_AHEAD = 8  # rows between asking for one and needing it

SPLIT = np.dtype([("cost", "f8"), ("weight", "f8"), ("feature", "i4"), ("cut", "i4")])  # cut: the last bin to go left


class Rows(NamedTuple):
    """The samples that a search looks at."""

    indices: np.ndarray  # int32, ascending within a node
    labels: np.ndarray  # int32
    weights: np.ndarray  # float32 or float64, which the histograms follow


class Bench(NamedTuple):
    """The memory that one thread searches in. The last axes run over a group's features."""

    histogram: np.ndarray  # (classes, levels, width)
    sums: np.ndarray  # (2, classes, width): each class's weight in all, and left of the cut
    sides: np.ndarray  # (5, width): the weight and the purity of either side, and the least cost
    cuts: np.ndarray  # int32 (width,)
    present: np.ndarray  # bool (classes,)


def make_bench(classes: int, levels: int, width: int, dtype: type) -> Bench:
    histogram, sums, sides = (aligned((*shape, width), dtype) for shape in [(classes, levels), (2, classes), (5,)])
    return Bench(histogram, sums, sides, np.zeros(width, np.int32), np.ones(classes, bool))


@subkernel
def count(group: np.ndarray, rows: Rows, start: int, end: int, histogram: np.ndarray) -> None:
    """Add the weights of some rows to the bins of a group's features."""
    width, flat, cells = np.uintp(group.shape[1]), histogram.reshape(-1), np.uintp(histogram[0].size)
    for row in range(start, end):
        prefetch(group, np.int64(rows.indices[min(row + _AHEAD, end - 1)]) * group.shape[1])
        bins, weight = group[np.uint32(rows.indices[row])], rows.weights[row]
        own = flat[np.uintp(rows.labels[row]) * cells :]
        for first in range(0, len(bins), 4):
            for feature in range(4):
                at = np.uintp(first + feature)
                own[np.uintp(bins[at]) * width + at] += weight


@inline
def _purity(criterion: int, purity: float, weight: float) -> float:
    """Fold one more class into a side's measure."""
    if criterion == ERROR:
        return max(purity, weight)
    return purity * weight if criterion == NORMALISER else purity + weight * weight


@inline
def _impurity(criterion: int, weight: float, purity: float) -> float:
    if criterion == ERROR:
        return weight - purity
    return np.sqrt(purity) if criterion == NORMALISER else weight - purity / weight


@inline
def _scan(criterion: int, histogram: np.ndarray, bench: Bench, tie: np.float32) -> None:
    """For each feature, the least cost and the cut that has it."""
    width, sides, cuts = histogram.shape[2], bench.sides, bench.cuts
    left, left_purity, right, right_purity, least = sides[0], sides[1], sides[2], sides[3], sides[4]
    for level in range(histogram.shape[1] - 1):
        for feature in range(width):
            left[feature] = right[feature] = 0
            left_purity[feature] = right_purity[feature] = criterion == NORMALISER
        for label in range(len(histogram)):
            if bench.present[label]:
                bins, total, running = histogram[label, level], bench.sums[0, label], bench.sums[1, label]
                for feature in range(width):
                    running[feature] += bins[feature]
                for feature in range(width):
                    left[feature] += running[feature]
                    left_purity[feature] = _purity(criterion, left_purity[feature], running[feature])
                for feature in range(width):
                    right[feature] += total[feature] - running[feature]
                    right_purity[feature] = _purity(criterion, right_purity[feature], total[feature] - running[feature])
        for feature in range(width):
            cost = _impurity(criterion, left[feature], left_purity[feature])
            cost += _impurity(criterion, right[feature], right_purity[feature])
            better = (cost + tie < least[feature]) & (left[feature] > 0) & (right[feature] > 0)
            least[feature] = cost if better else least[feature]
            cuts[feature] = level if better else cuts[feature]


@subkernel
def best_split(criterion: int, histogram: np.ndarray, bench: Bench, splits: np.ndarray, slot: int) -> None:
    """Fill in a `SPLIT` among the histogram's features. Its cost is infinite if none separates the rows."""
    split, least = splits[slot], bench.sides[4]
    split.cost, split.weight = np.inf, 0.0
    for label in range(len(histogram)):
        if bench.present[label]:
            total, running = bench.sums[0, label], bench.sums[1, label]
            for feature in range(len(total)):
                total[feature] = running[feature] = 0
            for level in range(histogram.shape[1]):
                bins = histogram[label, level]
                for feature in range(len(total)):
                    total[feature] += bins[feature]
            split.weight += total[0]
    for feature in range(len(least)):
        least[feature] = np.inf
    tie = np.float32(TIE * split.weight)
    if criterion == ERROR:  # each constant criterion gets a loop of its own
        _scan(int(ERROR), histogram, bench, tie)
    elif criterion == NORMALISER:
        _scan(int(NORMALISER), histogram, bench, tie)
    else:
        _scan(int(SQUARES), histogram, bench, tie)
    for feature in range(len(least)):
        if least[feature] + tie < split.cost:
            split.cost, split.feature, split.cut = least[feature], feature, bench.cuts[feature]

"""The best split of a node, from the histograms of its samples; and the partition of the samples by it."""

from typing import NamedTuple

import numpy as np

from vj.boosting.histograms import Rows, set_row
from vj.runtime.jit import inline, subkernel, to_int64
from vj.runtime.vector_operations import aligned

# The criteria that a split can minimise, summed over its two branches. A branch holds the class weights p, q and so on.
WEIGHTED_ERROR = 0  # the weight of all but the heaviest class
NORMALISER = 1  # sqrt(p q), for two classes: half of real AdaBoost's Z
GINI = 2  # Gini's impurity, which is also the squared error

TIE = 1e-12  # times a node's weight: costs that differ by less are equal, and the earlier split wins

# `feature` counts within its group, `threshold` is the highest bin that goes left, and `weight` is the node's.
SPLIT = np.dtype([("cost", "f8"), ("weight", "f8"), ("feature", "i4"), ("threshold", "i4")])


class SplitWorkspace(NamedTuple):
    """The memory in which one thread searches. The last axes run over the features of a group."""

    histogram: np.ndarray  # (classes, bins, width)
    totals: np.ndarray  # (classes, width): each class's weight
    left_totals: np.ndarray  # (classes, width): the part of it that is left of the threshold
    left: np.ndarray  # (2, width): the weight and the purity of the left branch
    right: np.ndarray
    min_costs: np.ndarray  # (width,)
    best_thresholds: np.ndarray  # int32 (width,)
    present: np.ndarray  # bool (classes,): those that the node holds


def make_split_workspace(classes: int, bins: int, width: int, dtype: type) -> SplitWorkspace:
    return SplitWorkspace(
        histogram=aligned((classes, bins, width), dtype),
        totals=aligned((classes, width), dtype),
        left_totals=aligned((classes, width), dtype),
        left=aligned((2, width), dtype),
        right=aligned((2, width), dtype),
        min_costs=aligned(width, dtype),
        best_thresholds=np.zeros(width, np.int32),
        present=np.ones(classes, bool),
    )


@inline
def _add_class(criterion: int, purity: float, class_weight: float) -> float:
    """A branch's purity is the maximum, the product or the sum of squares of its class weights. Count one more in."""
    if criterion == WEIGHTED_ERROR:
        return max(purity, class_weight)
    if criterion == NORMALISER:
        return purity * class_weight
    return purity + class_weight * class_weight


@inline
def _cost(criterion: int, weight: float, purity: float) -> float:
    if criterion == WEIGHTED_ERROR:
        return weight - purity
    if criterion == NORMALISER:
        return np.sqrt(purity)
    return weight - purity / weight


@inline
def _try_thresholds(criterion: int, histogram: np.ndarray, workspace: SplitWorkspace, tie: np.float32) -> None:
    """Find each feature's least cost, and its threshold. The loops over features are kept simple, to be vectorised."""
    classes, bins, width = histogram.shape
    left, left_purity = workspace.left[0], workspace.left[1]
    right, right_purity = workspace.right[0], workspace.right[1]
    initial_purity = 1 if criterion == NORMALISER else 0  # a product starts from 1
    min_costs = workspace.min_costs
    best_thresholds = workspace.best_thresholds
    for threshold in range(bins - 1):
        for feature in range(width):
            left[feature] = right[feature] = 0
            left_purity[feature] = right_purity[feature] = initial_purity
        for label in range(classes):
            if workspace.present[label]:
                in_bin = histogram[label, threshold]
                total = workspace.totals[label]
                below = workspace.left_totals[label]
                for feature in range(width):
                    below[feature] += in_bin[feature]
                for feature in range(width):
                    left[feature] += below[feature]
                    left_purity[feature] = _add_class(criterion, left_purity[feature], below[feature])
                for feature in range(width):
                    above = total[feature] - below[feature]
                    right[feature] += above
                    right_purity[feature] = _add_class(criterion, right_purity[feature], above)
        for feature in range(width):
            cost = _cost(criterion, left[feature], left_purity[feature])
            cost += _cost(criterion, right[feature], right_purity[feature])
            better = (cost + tie < min_costs[feature]) & (left[feature] > 0) & (right[feature] > 0)
            min_costs[feature] = cost if better else min_costs[feature]
            best_thresholds[feature] = threshold if better else best_thresholds[feature]


@inline
def _total_classes(histogram: np.ndarray, workspace: SplitWorkspace) -> float:
    """Fill in `totals`, clear `left_totals`, and return the node's weight."""
    classes, bins, width = histogram.shape
    node_weight = 0.0
    for label in range(classes):
        if workspace.present[label]:
            total = workspace.totals[label]
            below = workspace.left_totals[label]
            for feature in range(width):
                total[feature] = below[feature] = 0
            for index in range(bins):
                in_bin = histogram[label, index]
                for feature in range(width):
                    total[feature] += in_bin[feature]
            node_weight += total[0]
    return node_weight


@subkernel
def find_best_split(
    criterion: int, histogram: np.ndarray, workspace: SplitWorkspace, splits: np.ndarray, slot: int
) -> None:
    """Write the best `SPLIT` of the histogram's features to `splits[slot]`. If there is none, its cost is infinite."""
    split = splits[slot]
    split.cost = np.inf
    split.weight = _total_classes(histogram, workspace)
    min_costs = workspace.min_costs
    for feature in range(len(min_costs)):
        min_costs[feature] = np.inf
    tie = np.float32(TIE * split.weight)
    # With a constant, each criterion is compiled into a loop without conditional jumps.
    if criterion == WEIGHTED_ERROR:
        _try_thresholds(int(WEIGHTED_ERROR), histogram, workspace, tie)
    elif criterion == NORMALISER:
        _try_thresholds(NORMALISER, histogram, workspace, tie)
    else:
        _try_thresholds(GINI, histogram, workspace, tie)
    for feature in range(len(min_costs)):
        if min_costs[feature] + tie < split.cost:
            split.cost = min_costs[feature]
            split.feature = feature
            split.threshold = workspace.best_thresholds[feature]


@subkernel
def partition(group: np.ndarray, feature: int, threshold: int, rows: Rows, spare: Rows, span: range) -> tuple[int, int]:
    """Bring the rows of `span` that go left to its front, in their order.

    Returns where they end, and the lowest bin among those that go right. Each row is written to both branches, and only
    one branch's count moves on, because a jump would be mispredicted half of the time.
    """
    left_end = np.uintp(span.start)
    right_count = np.uintp(0)
    lowest_right = 1 << 30
    for row in span:
        index, label, weight = rows.indices[row], rows.labels[row], rows.weights[row]
        value = group[np.uint32(index), np.uint32(feature)]
        set_row(rows, left_end, index, label, weight)
        set_row(spare, right_count, index, label, weight)
        left_end += np.uintp(value <= threshold)
        right_count += np.uintp(value > threshold)
        lowest_right = min(lowest_right, value if value > threshold else lowest_right)
    for row in range(np.intp(right_count)):
        set_row(rows, left_end + np.uintp(row), spare.indices[row], spare.labels[row], spare.weights[row])
    return to_int64(left_end), lowest_right

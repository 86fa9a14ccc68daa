"""The weak learner: a decision tree that is grown level by level on the weighted samples.

The work is cut into tasks that any thread may do. While a level is searched, a task is one node and one group of
features. When the tree is complete, a task sends a run of samples down it.
"""

from typing import NamedTuple

import numpy as np

from vj.boosting.histograms import Rows, add_to_histogram, draw_rows, scale_histogram, set_row
from vj.boosting.predictor import find_leaves
from vj.boosting.sample_weights import WeightedSamples, weight_factor
from vj.boosting.splitting import TIE, SplitWorkspace, find_best_split, partition
from vj.boosting.trees import Trees
from vj.runtime.jit import inline, kernel, subkernel
from vj.runtime.vector_operations import fetch_and_increment

_IDLE, _SEARCHING, _DESCENDING = range(3)  # the phases of a tree
_SAMPLES_IN_A_TASK = 16384

GROWER_STATE = np.dtype([
    ("phase", "i8"), ("depth", "i8"), ("open_nodes", "i8"),
    ("tasks", "i8"), ("work", "i8"),  # of the phase; the work counts the cells of the binned table that are read
    ("random", "u8"),
    ("decay", "f8"), ("changed_rows", "i8"),  # see `prepare_histogram_update`
])  # fmt: skip
# A node that waits to be split: its range of rows, and the branch of its parent that it hangs on.
OPEN_NODE = np.dtype([("start", "i8"), ("end", "i8"), ("parent_branch", "i8")])


class GrowthSettings(NamedTuple):
    criterion: int
    depth: int
    quantum: float  # see `draw_rows`
    groups_searched: int  # for each split
    min_shared_work: int


class TreeGrower(NamedTuple):
    settings: GrowthSettings
    state: np.ndarray  # GROWER_STATE (1,)
    tree: Trees  # the one that is being grown
    node_weights: np.ndarray  # float64: the weight of the rows that each of its nodes splits
    column_starts: np.ndarray  # int64 (features,): where each starts in the flat binned table
    rows: Rows
    spare_rows: Rows
    open_nodes: np.ndarray  # OPEN_NODE (2, any): those of even depths, and those of odd ones
    shuffled_groups: np.ndarray  # int64 (groups,)
    task_groups: np.ndarray  # int64 (tasks,): the group of features that each searches
    task_splits: np.ndarray  # SPLIT (tasks,): the best that each found
    next_task: np.ndarray  # int64 (1,)
    kept_histograms: np.ndarray  # (groups, classes, bins, width), or empty: see `prepare_histogram_update`


@subkernel
def grow_tree(grower: TreeGrower, samples: WeightedSamples, workspace: SplitWorkspace) -> bool:
    """Grow `grower.tree`, and fill in `samples.branches`. Returns whether that is complete.

    If it is not, there are tasks that are worth sharing: call `do_tasks` on several threads, and then this again.
    """
    state = grower.state[0]
    while True:
        if state.phase == _IDLE:
            _open_root(grower, samples)
        elif state.phase == _SEARCHING:
            _split_open_nodes(grower, samples.binned)

        if state.open_nodes:
            _plan_search(grower, samples.binned.shape[2])
        elif state.phase == _SEARCHING and grower.tree.sizes[0]:
            _plan_descent(grower, len(samples.branches))
        else:
            state.phase = _IDLE
            return True

        grower.next_task[0] = 0
        if state.tasks > 1 and state.work >= grower.settings.min_shared_work:
            return False
        do_tasks(grower, samples, workspace)


@inline
def _random(grower: TreeGrower) -> float:
    """From 0 up to 1: the high bits of a linear congruential generator, with Knuth's constants."""
    state = grower.state[0]
    state.random = state.random * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return (state.random >> np.uint64(11)) * 2.0**-53


@inline
def _open_root(grower: TreeGrower, samples: WeightedSamples) -> None:
    state = grower.state[0]
    root = grower.open_nodes[0, 0]
    root.start = 0
    if state.decay:  # the histograms of the last round are reused
        root.end = state.changed_rows
    else:
        root.end = draw_rows(samples.labels, samples.weights, grower.settings.quantum, _random(grower), grower.rows)
    grower.tree.sizes[0] = 0
    state.depth = 0
    state.open_nodes = 1


@inline
def _plan_search(grower: TreeGrower, width: int) -> None:
    """Give each open node its groups of features: all of them, or some from a partial Fisher–Yates shuffle."""
    state = grower.state[0]
    searched = grower.settings.groups_searched
    groups = grower.shuffled_groups
    state.phase = _SEARCHING
    state.tasks = state.open_nodes * searched
    state.work = 0
    for index in range(state.open_nodes):
        node = grower.open_nodes[state.depth % 2, index]
        state.work += (node.end - node.start) * searched * width
        for slot in range(searched):
            other = slot + int(_random(grower) * (len(groups) - slot))
            if searched < len(groups):
                groups[slot], groups[other] = groups[other], groups[slot]
            grower.task_groups[index * searched + slot] = groups[slot]


@inline
def _plan_descent(grower: TreeGrower, sample_count: int) -> None:
    state = grower.state[0]
    state.phase = _DESCENDING
    state.tasks = (sample_count + _SAMPLES_IN_A_TASK - 1) // _SAMPLES_IN_A_TASK
    state.work = 8 * state.depth * sample_count  # a step down a tree takes about as long as eight cells


@kernel
def do_tasks(grower: TreeGrower, samples: WeightedSamples, workspace: SplitWorkspace) -> None:
    """Do the planned tasks until none is left. Any number of threads may, each with a workspace of its own."""
    state = grower.state[0]
    binned = samples.binned
    while True:
        task = fetch_and_increment(grower.next_task)
        if task >= state.tasks:
            return
        if state.phase == _SEARCHING:
            _search(grower, binned, task, workspace)
        else:
            first = task * _SAMPLES_IN_A_TASK
            branches = samples.branches[first : first + _SAMPLES_IN_A_TASK]
            root = 0
            find_leaves(binned.reshape(-1), binned.shape[2], grower.column_starts, grower.tree, root, first, branches)


@inline
def _search(grower: TreeGrower, binned: np.ndarray, task: int, workspace: SplitWorkspace) -> None:
    state = grower.state[0]
    node = grower.open_nodes[state.depth % 2, task // grower.settings.groups_searched]
    group = grower.task_groups[task]
    histogram = grower.kept_histograms[group] if len(grower.kept_histograms) else workspace.histogram
    skips_absent_classes = len(histogram) > 2 and state.depth > 0  # a deep node holds few of many classes
    for label in range(len(histogram)):
        workspace.present[label] = not skips_absent_classes
    if skips_absent_classes:
        for row in range(node.start, node.end):
            workspace.present[grower.rows.labels[row]] = True
    scale_histogram(histogram, workspace.present, state.decay)  # which is 0 unless histograms are reused
    add_to_histogram(binned[group], grower.rows, node.start, node.end, histogram)
    find_best_split(grower.settings.criterion, histogram, workspace, grower.task_splits, task)


@inline
def _best_task(splits: np.ndarray, first: int, count: int) -> int:
    """A tie goes to the earlier task, so the result does not depend on the threads."""
    best = first
    for task in range(first + 1, first + count):
        if splits[task].cost + TIE * splits[task].weight < splits[best].cost:
            best = task
    return best


@inline
def _is_impure(labels: np.ndarray) -> bool:
    for label in labels:  # noqa: SIM110 - Numba has no generator expressions
        if label != labels[0]:
            return True
    return False


@subkernel
def _split_open_nodes(grower: TreeGrower, binned: np.ndarray) -> None:
    """Add the nodes that were searched to the tree, and open those of their children that can be split further."""
    state = grower.state[0]
    tree = grower.tree
    searched = grower.settings.groups_searched
    opened = 0
    for index in range(state.open_nodes):
        task = _best_task(grower.task_splits, index * searched, searched)
        split = grower.task_splits[task]
        if split.cost == np.inf:
            continue
        current = grower.open_nodes[state.depth % 2, index]
        group = grower.task_groups[task]
        node = tree.sizes[0]
        tree.sizes[0] += 1
        if state.depth:
            parent, branch = divmod(current.parent_branch, 2)
            tree.children[parent, branch] = node - parent
        tree.features[node] = group * binned.shape[2] + split.feature
        tree.thresholds[node] = split.threshold
        tree.children[node, 0] = tree.children[node, 1] = 0
        grower.node_weights[node] = split.weight
        if grower.settings.depth == 1:
            continue
        span = range(current.start, current.end)
        middle, lowest = partition(binned[group], split.feature, split.threshold, grower.rows, grower.spare_rows, span)
        tree.thresholds[node] = (split.threshold + lowest - 1) // 2  # the middle of the gap between the two branches
        for branch, (start, end) in enumerate(((current.start, middle), (middle, current.end))):
            if state.depth + 1 < grower.settings.depth and _is_impure(grower.rows.labels[start:end]):
                child = grower.open_nodes[1 - state.depth % 2, opened]
                child.start, child.end = start, end
                child.parent_branch = 2 * node + branch
                opened += 1
    state.depth += 1
    state.open_nodes = opened


@subkernel
def prepare_histogram_update(
    grower: TreeGrower, samples: WeightedSamples, factors: np.ndarray, alpha: float, normaliser: float
) -> None:
    """A shortcut for discrete stumps, which keep their histograms from round to round. Call it before reweighting.

    Every sample that a discrete stump gets right has its weight multiplied by one factor, the decay. So the next
    histograms are the last ones times the decay, plus the extra weight of the other samples, which this lists.
    """
    if not len(grower.kept_histograms):
        return
    state = grower.state[0]
    decay = np.exp(-2 * alpha * (1 - 1 / factors.shape[1])) / normaliser
    count = np.uintp(0)
    for index in range(len(samples.weights)):
        factor = weight_factor(samples, index, factors)
        set_row(grower.rows, count, index, samples.labels[index], samples.weights[index] * (factor - decay))
        count += np.uintp(factor > decay * (1 + TIE))
    state.decay = decay
    state.changed_rows = count

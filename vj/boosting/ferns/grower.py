"""The weak learner that grows ferns.

A few ferns choose their questions from the same weights, each on a thread of its own. The AdaBoost loop then takes
them one by one, and sets each one's votes from the weights that the one before has left.
"""

import math
from typing import NamedTuple

import numpy as np

from vj.boosting.binning import GROUP_WIDTH
from vj.boosting.ensemble import empty_trees
from vj.boosting.ferns.ferns import Ferns
from vj.boosting.ferns.search import FernWorkspace, best_question, split_leaves
from vj.boosting.ferns.table import FernTable, candidate_thresholds
from vj.boosting.sample_weights import WeightedSamples
from vj.boosting.trees import Trees
from vj.runtime.byte_operations import BYTE_LANES, cast_lanes, load_lanes
from vj.runtime.jit import inline, kernel, subkernel
from vj.runtime.vector_operations import aligned, fetch_and_increment, store, where

_STATE = np.dtype([("taken", "i8"), ("grown", "i8"), ("tasks", "i8")])  # counts of ferns


class FernGrowth(NamedTuple):
    depth: int
    rows: int  # that are drawn for each fern
    features: int  # that each fern chooses from
    rounds: int
    at_once: int
    soft_labels: bool  # each sample is listed twice: all as negatives, and then all again as positives


class FernGrower(NamedTuple):
    growth: FernGrowth
    table: FernTable
    thresholds: np.ndarray  # from `candidate_thresholds`
    shares_work: bool
    state: np.ndarray  # _STATE (1,)
    next_task: np.ndarray  # int64 (1,)
    offsets: np.ndarray  # float64 (rounds,): where each fern's sampling starts, from 0 to 1
    searched: np.ndarray  # int64 (rounds, some): the groups of features that each fern chooses from
    questions: np.ndarray  # int64 (ferns at once, depth, 2): the feature and the threshold
    leaves: np.ndarray  # uint8 (ferns at once, whole blocks of samples)
    # The newest fern, as the last level of a tree: each leaf is a branch, and the first nodes hold the questions.
    tree: Trees
    node_weights: np.ndarray


def make_fern_grower(
    samples: WeightedSamples, table: FernTable, growth: FernGrowth, rng: np.random.Generator, threads: int
) -> FernGrower:
    weights = np.abs(np.subtract(*samples.weights.reshape(2, -1))) + 1e-30 if growth.soft_labels else samples.weights
    groups = rng.permuted(np.tile(np.arange(len(table.groups)), (growth.rounds, 1)), axis=1)
    nodes = 2 ** (growth.depth - 1)
    return FernGrower(
        growth=growth,
        table=table,
        thresholds=candidate_thresholds(table, weights, rng),
        shares_work=threads > 1,
        state=np.zeros(1, _STATE),
        next_task=np.zeros(1, np.int64),
        offsets=rng.random(growth.rounds),
        searched=groups[:, : math.ceil(growth.features / GROUP_WIDTH)].copy(),
        questions=np.zeros((growth.at_once, growth.depth, 2), np.int64),
        leaves=aligned((growth.at_once, table.groups.shape[1]), np.uint8),
        tree=empty_trees(1, nodes, 2 * nodes, 2),
        node_weights=np.zeros(nodes),
    )


@inline
def _draw_rows(grower: FernGrower, samples: WeightedSamples, offset: float, workspace: FernWorkspace) -> None:
    """Systematic sampling by weight. Of a soft label's two weights, only their difference has anything to teach."""
    weights = samples.weights
    count = len(weights) // 2 if grower.growth.soft_labels else len(weights)
    total = 1.0
    if grower.growth.soft_labels:
        total = 1e-300
        for index in range(count):
            total += abs(weights[count + index] - weights[index])
    rows = workspace.rows
    drawn = workspace.bounds[1]  # of each class
    drawn[0] = drawn[1] = 0
    position = 0.0
    next_draw = offset * total / grower.growth.rows
    for index in range(count):
        weight = weights[np.uintp(count + index)] - weights[index] if grower.growth.soft_labels else weights[index]
        position += abs(weight)
        while position > next_draw:
            label = np.int64(weight > 0) if grower.growth.soft_labels else samples.labels[index]
            rows[label, drawn[label]] = index
            drawn[label] += 1
            next_draw += total / grower.growth.rows
    for row in range(drawn[1]):
        rows[0, drawn[0] + row] = rows[1, row]
    bounds = workspace.bounds[0]
    bounds[0], bounds[1], bounds[2] = 0, drawn[0], drawn[0] + drawn[1]


@inline
def _choose_questions(
    grower: FernGrower, searched: np.ndarray, questions: np.ndarray, workspace: FernWorkspace
) -> None:
    groups = grower.table.groups
    for level in range(len(questions)):
        best_gain = -1.0
        for group in searched:
            gain, feature, threshold = best_question(groups[group], grower.thresholds[group], 1 << level, workspace)
            if gain > best_gain:
                best_gain = gain
                questions[level, 0] = group * GROUP_WIDTH + feature
                questions[level, 1] = threshold
        if level + 1 < len(questions):
            group, feature = divmod(questions[level, 0], GROUP_WIDTH)
            split_leaves(groups[group], feature, questions[level, 1], 1 << level, workspace)


@inline
def _find_leaves(blocks: np.ndarray, questions: np.ndarray, leaves: np.ndarray) -> None:
    for block in range(len(blocks)):
        leaf = cast_lanes(0, np.uint8)
        for level in range(len(questions)):
            values = load_lanes(blocks[block], questions[level, 0] * BYTE_LANES)
            leaf = where(values > questions[level, 1], leaf | (1 << level), leaf)
        store(leaves, block * BYTE_LANES, leaf)


@kernel
def grow_planned_ferns(grower: FernGrower, samples: WeightedSamples, workspace: FernWorkspace) -> None:
    """Grow ferns until none is left. Any number of threads may, each with a workspace of its own."""
    state = grower.state[0]
    while True:
        task = fetch_and_increment(grower.next_task)
        if task >= state.tasks:
            return
        _draw_rows(grower, samples, grower.offsets[state.taken + task], workspace)
        _choose_questions(grower, grower.searched[state.taken + task], grower.questions[task], workspace)
        _find_leaves(grower.table.blocks, grower.questions[task], grower.leaves[task])


@subkernel
def grow_fern(grower: FernGrower, samples: WeightedSamples, workspace: FernWorkspace) -> bool:
    """Put the next fern into `grower.tree`, and fill in `samples.branches`. Returns whether that is done.

    If it is not, call `grow_planned_ferns` on several threads, and then this again.
    """
    state = grower.state[0]
    if state.taken == state.grown:
        state.tasks = min(len(grower.questions), len(grower.offsets) - state.taken)
        state.grown += state.tasks
        grower.next_task[0] = 0
        if grower.shares_work and state.tasks > 1:
            return False
        grow_planned_ferns(grower, samples, workspace)
    task = state.taken % len(grower.questions)
    state.taken += 1
    tree = grower.tree
    tree.sizes[0] = len(tree.features)
    for level, question in enumerate(grower.questions[task]):
        tree.features[level] = question[0]
        tree.thresholds[level] = question[1]
    leaves = grower.leaves[task]
    count = len(samples.branches) // 2 if grower.growth.soft_labels else len(samples.branches)
    for first in range(0, len(samples.branches), count):
        branches = samples.branches[first : first + count]
        for index in range(count):
            branches[index] = leaves[index]
    return True


def as_ferns(trees: Trees, depth: int, vote_step: float) -> Ferns:
    """The trees that the AdaBoost loop has recorded of a fern grower."""
    count = len(trees.sizes)
    features, thresholds = (array.reshape(count, -1)[:, :depth] for array in (trees.features, trees.thresholds))
    votes = np.rint(trees.branch_votes.reshape(count, -1) / vote_step)
    return Ferns(features, thresholds.astype(np.int8), votes.astype(np.int8))

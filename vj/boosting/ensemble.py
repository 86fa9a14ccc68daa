"""The rounds that boosting has made: their trees, and the record of each."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vj.boosting.trees import Trees
from vj.runtime.jit import subkernel

ROUND_RECORD = np.dtype([("error", "f8"), ("alpha", "f8"), ("normaliser", "f8"), ("training_error", "f8")])
_USED = np.dtype([("trees", "i8"), ("nodes", "i8"), ("vote_rows", "i8")])


class Ensemble(NamedTuple):
    """The result of some rounds. A tree's thresholds are bins: each is the highest that goes left."""

    trees: Trees
    node_weights: np.ndarray  # float64 (nodes,): the weight of the samples that each node splits
    record: np.ndarray  # ROUND_RECORD (trees,)

    @staticmethod
    def join(parts: Sequence[Ensemble]) -> Ensemble:
        trees, node_weights, records = zip(*parts, strict=True)
        return Ensemble(Trees.join(trees), np.concatenate(node_weights), np.concatenate(records))


class RoundBuffer(NamedTuple):
    """Room for the rounds of one call of the AdaBoost loop, which cannot allocate memory."""

    rounds: Ensemble
    used: np.ndarray  # _USED (1,): how much of that room is filled
    leaf_weights: np.ndarray  # float64 (branches of a tree, classes): the weight of each class in each leaf
    weight_factors: np.ndarray  # the same shape: what the weights of those samples are multiplied by


def empty_trees(trees: int, nodes: int, vote_rows: int, classes: int) -> Trees:
    """Room for so many trees, each of up to so many nodes and rows of votes."""
    return Trees(
        features=np.zeros(trees * nodes, np.int64),
        thresholds=np.zeros(trees * nodes, np.int32),
        children=np.zeros((trees * nodes, 2), np.int32),
        leaves=np.zeros((trees * nodes, 2), np.int32),
        votes=np.zeros((trees * vote_rows, classes - 1)),
        sizes=np.zeros(trees, np.int32),
    )


def make_round_buffer(trees: int, nodes: int, vote_rows: int, classes: int) -> RoundBuffer:
    room = Ensemble(
        empty_trees(trees, nodes, vote_rows, classes), np.zeros(trees * nodes), np.zeros(trees, ROUND_RECORD)
    )
    return RoundBuffer(room, np.zeros(1, _USED), np.zeros((2 * nodes, classes)), np.zeros((2 * nodes, classes)))


@subkernel
def append_round(
    buffer: RoundBuffer, tree: Trees, node_weights: np.ndarray, vote_rows: int, figures: tuple[float, ...]
) -> None:
    """`figures` are the fields of `ROUND_RECORD`."""
    used = buffer.used[0]
    trees = buffer.rounds.trees
    for node in range(tree.sizes[0]):
        at = used.nodes + node
        trees.features[at] = tree.features[node]
        trees.thresholds[at] = tree.thresholds[node]
        buffer.rounds.node_weights[at] = node_weights[node]
        for branch in range(2):
            trees.children[at, branch] = tree.children[node, branch]
            trees.leaves[at, branch] = used.vote_rows + tree.leaves[node, branch]
    for row in range(vote_rows):
        for column in range(tree.votes.shape[1]):
            trees.votes[used.vote_rows + row, column] = tree.votes[row, column]
    trees.sizes[used.trees] = tree.sizes[0]
    record = buffer.rounds.record[used.trees]
    record.error, record.alpha, record.normaliser, record.training_error = figures
    used.trees += 1
    used.nodes += tree.sizes[0]
    used.vote_rows += vote_rows


def take_rounds(buffer: RoundBuffer) -> Ensemble:
    """A copy of the rounds so far. The buffer is empty afterwards."""
    tree_count, node_count, vote_rows = buffer.used[0].tolist()
    buffer.used[0] = 0
    room, node_weights, record = buffer.rounds
    trees = Trees(
        features=room.features[:node_count].copy(),
        thresholds=room.thresholds[:node_count].copy(),
        children=room.children[:node_count].copy(),
        leaves=room.leaves[:node_count].copy(),
        votes=room.votes[:vote_rows].copy(),
        sizes=room.sizes[:tree_count].copy(),
    )
    return Ensemble(trees, node_weights[:node_count].copy(), record[:tree_count].copy())

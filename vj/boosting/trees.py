"""Decision trees as flat arrays: what boosting makes, and what a model holds. A stump is a tree of one node."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Trees(NamedTuple):
    """Trees, one after another, each with its parents before their children.

    A node compares one feature with its threshold, and sends low values to its left branch and high ones to its right.
    A branch is another node or a leaf. The left branch of node n has the number 2n, and its right branch 2n + 1.
    A value that equals the threshold goes left in boosting and on tables. In a cascade it goes right, as in OpenCV.
    """

    features: np.ndarray  # int64 (nodes,): the number of the feature that each node tests
    thresholds: np.ndarray  # (nodes,)
    children: np.ndarray  # int32 (nodes, 2): how many nodes ahead the left and right child are; 0 for a leaf
    leaves: np.ndarray  # int32 (nodes, 2): each leaf's row of `votes`. Leaves may share a row.
    votes: np.ndarray  # (rows, classes - 1): the vote for each class but the first, less the vote for the first
    sizes: np.ndarray  # int32 (trees,): the nodes in each tree

    @staticmethod
    def binary(thresholds: np.ndarray, children: np.ndarray, branch_votes: np.ndarray, sizes: np.ndarray) -> Trees:
        """Trees for two classes in which node n tests feature n. `branch_votes` is (nodes, 2)."""
        leaves = np.arange(branch_votes.size, dtype=np.int32).reshape(branch_votes.shape)
        return Trees(np.arange(thresholds.size), thresholds, children, leaves, branch_votes.reshape(-1, 1), sizes)

    @staticmethod
    def join(parts: Sequence[Trees]) -> Trees:
        first_rows = np.cumsum([0] + [len(part.votes) for part in parts[:-1]], dtype=np.int32)
        shifted = [part._replace(leaves=part.leaves + first) for part, first in zip(parts, first_rows, strict=True)]
        return Trees(*map(np.concatenate, zip(*shifted, strict=True)))

    @property
    def roots(self) -> np.ndarray:
        """The first node of each tree."""
        return self.sizes.cumsum() - self.sizes

    @property
    def branch_votes(self) -> np.ndarray:
        """For two classes, (nodes, 2): the vote of each branch that is a leaf, and 0 for the others."""
        return np.where(self.children == 0, self.votes[self.leaves, 0], 0)

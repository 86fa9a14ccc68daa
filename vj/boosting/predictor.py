"""Sending the rows of a table down trees."""

import numpy as np

from vj.boosting.trees import Trees
from vj.runtime.jit import inline, kernel, subkernel

_ROWS_AT_ONCE = 512  # they go down all trees together, and stay in the cache


@subkernel
def find_leaves(
    table: np.ndarray,
    pitch: int,
    column_starts: np.ndarray,
    trees: Trees,
    root: int,
    first_row: int,
    branches: np.ndarray,
) -> None:
    """Fill `branches` with the branch at which each row from `first_row` on leaves the tree at `root`.

    Feature f of row i is `table[column_starts[f] + i * pitch]`, and a value that equals a threshold goes left.
    All rows go down one level at a time and without conditional jumps, so that many cache misses are under way at once.
    """
    children = trees.children.reshape(-1)
    start = column_starts[trees.features[root]] + first_row * pitch
    threshold = trees.thresholds[root]
    for index in range(len(branches)):
        branches[index] = 2 * root + (table[np.uintp(start + index * pitch)] > threshold)
    any_inside = children[2 * root] != 0 or children[2 * root + 1] != 0
    while any_inside:
        any_inside = False
        for index in range(len(branches)):
            # A row that is at a leaf moves 0 nodes ahead, and takes the same branch again.
            node = np.uint32(branches[index] // 2 + children[np.uint32(branches[index])])
            value = table[np.uintp(column_starts[np.uintp(trees.features[node])] + (first_row + index) * pitch)]
            branch = np.uint32(2 * node + (value > trees.thresholds[node]))
            branches[index] = branch
            any_inside |= children[branch] != 0


@inline
def _add_leaf_votes(trees: Trees, branches: np.ndarray, outputs: int, sums: np.ndarray) -> None:
    leaves = trees.leaves.reshape(-1)
    votes = trees.votes.reshape(-1)
    for index in range(len(branches)):
        row = leaves[np.uint32(branches[index])]
        for output in range(outputs):
            sums[np.uintp(index * outputs + output)] += votes[np.uintp(row * outputs + output)]


@kernel
def _predict(
    table: np.ndarray, columns: np.ndarray, trees: Trees, roots: np.ndarray, sums: np.ndarray, scratch: np.ndarray
) -> None:
    outputs = trees.votes.shape[1]
    for first_row in range(0, len(table), len(scratch)):
        branches = scratch[: len(table) - first_row]
        cells = sums[first_row:].reshape(-1)
        for root in roots:
            find_leaves(table.reshape(-1), table.shape[1], columns, trees, root, first_row, branches)
            if outputs == 1:  # with a constant, two classes are compiled without the inner loop
                _add_leaf_votes(trees, branches, 1, cells)
            else:
                _add_leaf_votes(trees, branches, outputs, cells)


def add_predictions(table: np.ndarray, trees: Trees, roots: np.ndarray, sums: np.ndarray) -> None:
    """Add to `sums`, (rows, classes - 1), the votes of the trees at `roots` for each row of `table`."""
    _predict(table, np.arange(table.shape[1]), trees, roots, sums, np.empty(_ROWS_AT_ONCE, np.int32))

"""Decision trees: splitting their nodes, and sending samples down them. A stump is a tree of depth 1."""

from typing import NamedTuple

import numpy as np

from vj.boosting.splitting import Rows
from vj.runtime.jit import kernel, subkernel, variable

_BLOCK = 512  # samples that go down all trees together, to stay in the cache


class Nodes(NamedTuple):
    """Parents come first. The left side of node n is numbered 2n, and its right side 2n + 1."""

    places: np.ndarray  # int64: where in the flat table the first sample has the node's feature
    cuts: np.ndarray  # the highest value that goes left
    children: np.ndarray  # int32 (2 * nodes,): how far ahead each side's child is; 0 for a leaf


@subkernel
def partition(
    table: np.ndarray, pitch: int, place: int, cut: int, rows: Rows, spare: Rows, span: range
) -> tuple[int, int]:
    """Bring the rows that go left to the front, in order. Returns where they end, and the lowest bin of the others."""
    left, right, lowest = np.uintp(span.start), np.uintp(0), 1 << 30
    for row in span:
        index, label, weight = rows.indices[row], rows.labels[row], rows.weights[row]
        code = table[np.uintp(place + index * pitch)]
        rows.indices[left], rows.labels[left], rows.weights[left] = index, label, weight
        spare.indices[right], spare.labels[right], spare.weights[right] = index, label, weight
        left, right = left + np.uintp(code <= cut), right + np.uintp(code > cut)
        lowest = min(lowest, code if code > cut else lowest)
    for row in range(np.intp(right)):
        at = left + np.uintp(row)
        rows.indices[at], rows.labels[at], rows.weights[at] = spare.indices[row], spare.labels[row], spare.weights[row]
    return variable(left), lowest


@subkernel
def descend(table: np.ndarray, pitch: int, nodes: Nodes, root: int, first: int, sides: np.ndarray) -> None:
    """The side at which each sample from `first` on leaves a tree. Samples are `pitch` apart in the flat `table`.

    It goes a level at a time and without branches, so that many cache misses are under way at once.
    """
    place, cut = nodes.places[root] + first * pitch, nodes.cuts[root]
    for index in range(len(sides)):
        sides[index] = 2 * root + (table[np.uintp(place + index * pitch)] > cut)
    inside = nodes.children[2 * root] != 0 or nodes.children[2 * root + 1] != 0
    while inside:
        inside = False
        for index in range(len(sides)):
            node = np.uint32(sides[index] // 2 + nodes.children[np.uint32(sides[index])])
            side = np.uint32(
                2 * node + (table[np.uintp(nodes.places[node] + (first + index) * pitch)] > nodes.cuts[node])
            )
            sides[index] = side
            inside |= nodes.children[side] != 0


@kernel
def _add_votes(
    table: np.ndarray, nodes: Nodes, roots: np.ndarray, outputs: np.ndarray, votes: np.ndarray,
    sums: np.ndarray, scratch: np.ndarray,
) -> None:  # fmt: skip
    for first in range(0, len(table), len(scratch)):
        sides, own = scratch[: len(table) - first], sums[first:].reshape(-1)
        for root in roots:
            descend(table.reshape(-1), table.shape[1], nodes, root, first, sides)
            for column in range(votes.shape[1]):
                for index in range(len(sides)):
                    output = np.uint32(outputs[np.uint32(sides[index])])
                    own[np.uintp(index * votes.shape[1] + column)] += votes[output, column]


def add_votes(
    table: np.ndarray, nodes: Nodes, roots: np.ndarray, outputs: np.ndarray, votes: np.ndarray, sums: np.ndarray
) -> None:
    """Add to `sums` the row of `votes` that each of the trees at `roots` gives each row of `table`."""
    _add_votes(table, nodes, roots, outputs, votes, sums, np.empty(_BLOCK, np.int32))

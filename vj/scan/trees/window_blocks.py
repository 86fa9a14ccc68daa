"""Blocks of `LANES` windows, which are classified together: neighbours in an image, or separate patches."""

from typing import NamedTuple

import numpy as np

from vj.runtime.jit import inline, subkernel
from vj.runtime.vector_operations import LANES, aligned, load, store
from vj.scan.trees.compiled_section import MAX_TRAVERSED_NODES

# A node that some lanes of a block have reached: those lanes as bits, and the lanes that go left there.
_VISIT = np.dtype([("node", "u4"), ("lanes", "u2"), ("left_lanes", "u2")], align=True)


class Blocks(NamedTuple):
    """The blocks in which some window is still alive."""

    origins: np.ndarray  # int64 (blocks,): where in the integral image the first lane's window starts
    alive: np.ndarray  # int64 (blocks,): a bit for each lane
    inverse_contrasts: np.ndarray  # float32 (blocks * LANES,): each window's factor of variance normalisation
    sums: np.ndarray  # int32 (blocks * LANES,): each window's sum of votes
    reached: np.ndarray  # int32 (blocks * LANES,): within a tree, the id of each window's node, or its leaf's vote
    queue: np.ndarray  # _VISIT: scratch memory for traversing deep trees


def make_blocks(count: int) -> Blocks:
    return Blocks(
        origins=np.zeros(count, np.int64),
        alive=np.zeros(count, np.int64),
        inverse_contrasts=aligned(count * LANES, np.float32),
        sums=aligned(count * LANES, np.int32),
        reached=aligned(count * LANES, np.int32),
        queue=np.zeros(2 * MAX_TRAVERSED_NODES + 2, _VISIT),
    )


@inline
def first_lanes(count: int) -> int:
    """The bits of the first `count` lanes, or of all."""
    return (1 << min(count, LANES)) - 1


@subkernel
def drop_dead_blocks(blocks: Blocks, count: int) -> int:
    """Move the blocks with a live window to the front, and return their number.

    This is a pass of its own, because many processors hold every load back until the stores before it have an address.
    """
    kept = 0
    for block in range(count):
        alive = blocks.alive[block]
        blocks.origins[np.uintp(kept)] = blocks.origins[block]
        blocks.alive[np.uintp(kept)] = alive
        store(blocks.inverse_contrasts, kept * LANES, load(blocks.inverse_contrasts, block * LANES))
        store(blocks.sums, kept * LANES, load(blocks.sums, block * LANES))
        kept += alive != 0
    return kept

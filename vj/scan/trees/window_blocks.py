"""Blocks of windows, which are classified together: `BLOCK` neighbours in an image, or `LANES` separate patches."""

from typing import NamedTuple

import numpy as np

from vj.runtime.jit import inline, subkernel
from vj.runtime.vector_operations import SHORT_LANES, aligned
from vj.scan.trees.compiled_section import MAX_TRAVERSED_NODES

BLOCK = SHORT_LANES  # the room for each block's windows. A block of patches uses the first half of it.

# A node that some lanes of a block have reached: those lanes as bits, and the lanes that go left there.
_VISIT = np.dtype([("node", "u4"), ("lanes", "u2"), ("left_lanes", "u2")], align=True)


class Tables(NamedTuple):
    """The integral images of the blocks. A block has as many windows as a register has entries of `main`."""

    main: np.ndarray  # a short table for the windows of an image; for patches, `full` again
    full: np.ndarray  # int32, in the same layout


class Blocks(NamedTuple):
    """Numbered blocks, and a list of those in which some window is still alive."""

    listed: np.ndarray  # uint32 (blocks,)
    origins: np.ndarray  # int64 (blocks,): where in the integral image the first lane's window starts
    alive: np.ndarray  # int64 (blocks,): a bit for each lane
    inverse_contrasts: np.ndarray  # float32 (blocks * BLOCK,): each window's factor of variance normalisation
    sums: np.ndarray  # int32 (blocks * BLOCK,): each window's sum of votes
    queue: np.ndarray  # _VISIT: scratch memory for traversing deep trees


def make_blocks(count: int) -> Blocks:
    return Blocks(
        listed=np.zeros(count, np.uint32),
        origins=np.zeros(count, np.int64),
        alive=np.zeros(count, np.int64),
        inverse_contrasts=aligned(count * BLOCK, np.float32),
        sums=aligned(count * BLOCK, np.int32),
        queue=np.zeros(2 * MAX_TRAVERSED_NODES + 2, _VISIT),
    )


@inline
def first_lanes(count: int, most: int) -> int:
    """The bits of the first `count` lanes, or of `most`."""
    return (1 << min(count, most)) - 1


@inline
def list_if_alive(blocks: Blocks, block: int, count: int) -> int:
    """Put the block on the list after `count` others if a window of it is alive, and return the list's length."""
    blocks.listed[np.uintp(count)] = block
    return count + (blocks.alive[np.uintp(block)] != 0)


@subkernel
def list_live_blocks(blocks: Blocks, count: int) -> int:
    """List those of the first `count` blocks that have a live window, and return their number."""
    listed = 0
    for block in range(count):
        listed = list_if_alive(blocks, block, listed)
    return listed

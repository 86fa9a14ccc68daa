"""Stages run over blocks of `LANES` windows: one node over all live blocks, then the next node.

This is the only code that evaluates a cascade, whether the lanes are neighbours in an image or separate patches.
"""

from typing import NamedTuple

import numpy as np

from vj.cascade.model import Section
from vj.features.integral_images import Layout
from vj.features.rectangles import GENERAL, HALVES, NESTED, PATTERN, haar_value, locate, pattern_in
from vj.runtime.jit import inline, subkernel
from vj.runtime.vectors import LANES, aligned, bits, full, load, mask_of, store, take, where

# Votes are whole multiples of `Program.unit`, so their sum is exact in any order. Sums stay within
# +-2**30, which leaves the lowest integers free to name the node that a window has reached in a tree.
_LARGEST_SUM = 2**30
_MARK = -(2**31)
HEADROOM = 128.0  # for the sum that a window brings along

_DEEP = 10  # nodes in a tree, from which most are reached by no lane of a block
_FOLLOWED = 512  # nodes, in trees that are followed together

_NODE = np.dtype([
    ("form", "i1"), ("root", "?"), ("final", "?"), ("mark", "i4"), ("threshold", "f4"),
    ("left", "i4"), ("right", "i4"), ("weight0", "i4"), ("weight1", "i4"), ("weight2", "i4"), ("size", "i4"),
    ("left_vote", "i4"), ("right_vote", "i4"), ("to_left", "u2"), ("to_right", "u2"),
], align=True)  # fmt: skip
_VISIT = np.dtype([("node", "u4"), ("lanes", "u2"), ("left", "u2")], align=True)


class CompiledSection(NamedTuple):
    """A section, ready to run on tables of several layouts."""

    nodes: np.ndarray  # _NODE (nodes,)
    corners: np.ndarray  # int32 (layouts, nodes + spare, loads)
    subsets: np.ndarray  # int32 (nodes + spare, 8), or empty
    stage_starts: np.ndarray  # int64 (stages + 1,), in nodes
    stage_thresholds: np.ndarray  # int32 (stages,), in units
    carry: bool
    follows: bool  # only the nodes that some lane reaches are run
    unit: float


class Blocks(NamedTuple):
    """The blocks in which some window is still alive. The last three arrays have an entry for each lane."""

    origins: np.ndarray  # int64: where in the table the first lane's window starts
    alive: np.ndarray  # int64: a bit for each lane
    gains: np.ndarray  # float32
    sums: np.ndarray  # int32
    reached: np.ndarray  # int32: inside a tree, the next node's mark or the leaf's vote
    queue: np.ndarray  # _VISIT: nodes to run, the lanes that reach each, and those that go left


def make_blocks(count: int) -> Blocks:
    gains, sums, reached = (aligned(count * LANES, dtype) for dtype in (np.float32, np.int32, np.int32))
    origins, alive = np.zeros((2, count), np.int64)
    return Blocks(origins, alive, gains, sums, reached, np.zeros(2 * _FOLLOWED + 2, _VISIT))


def assemble(section: Section, layouts: list[Layout]) -> CompiledSection:
    trees = section.trees
    located = [locate(trees.features, layout, section.patterns) for layout in layouts]
    tree_starts = np.append(0, np.cumsum(trees.sizes, dtype=np.int64))
    stage_starts = tree_starts[np.append(0, np.cumsum(section.stage_sizes, dtype=np.int64))]
    tree_of = np.repeat(np.arange(len(trees.sizes)), trees.sizes)
    stage_of = np.repeat(np.arange(len(section.stage_sizes)), np.diff(stage_starts))
    position = np.arange(len(tree_of)) - tree_starts[tree_of]

    largest = np.zeros(len(trees.sizes))
    np.maximum.at(largest, tree_of, np.abs(trees.votes).max(axis=1))
    reach = np.bincount(stage_of[tree_starts[:-1]], largest)
    reach = reach.sum() + HEADROOM if section.carry else reach.max(initial=1)
    unit = float(2 ** np.ceil(np.log2(reach)) / _LARGEST_SUM)

    nodes = np.zeros(len(tree_of), _NODE)
    nodes["form"], nodes["threshold"] = located[0].forms, trees.thresholds
    nodes["weight0"], nodes["weight1"], nodes["weight2"] = located[0].weights.T
    nodes["root"], nodes["final"], nodes["mark"] = position == 0, position == trees.sizes[tree_of] - 1, _MARK + position
    nodes["size"] = trees.sizes[tree_of]
    outcomes = np.where(
        trees.children > 0, _MARK + position[:, None] + trees.children, np.rint(trees.votes / np.float64(unit))
    )
    nodes["left"], nodes["right"] = outcomes.T
    nodes["left_vote"], nodes["right_vote"] = (outcomes * (trees.children == 0)).T
    nodes["to_left"], nodes["to_right"] = trees.children.T

    # Within a stage, stumps of one form run together, so that the choice of loop is predictable.
    order = np.lexsort((np.where(trees.sizes[tree_of] == 1, nodes["form"], -1), stage_of))
    spare = np.append(order, np.arange(len(order), len(located[0].corners)))
    corners = np.stack([each.corners[spare] for each in located])
    subsets = np.pad(trees.subsets[order], ((0, 1), (0, 0)))
    thresholds = np.clip(np.ceil(section.stage_thresholds / np.float64(unit)), _MARK, -1 - _MARK).astype(np.int32)
    differences = section.channels and (located[0].weights == (-1, 1, 0)).all()
    follows = differences and trees.sizes.max(initial=0) <= _FOLLOWED and len(nodes) > _DEEP * len(trees.sizes)
    return CompiledSection(nodes[order], corners, subsets, stage_starts, thresholds, section.carry, bool(follows), unit)


@inline
def _vote(
    form: int, program: CompiledSection, index: int, place: int, table: np.ndarray, blocks: Blocks, count: int
) -> None:
    """Run one node over `count` blocks. `place` is where its corners start."""
    node = program.nodes[index]
    root, final, mark, threshold, left, right = node.root, node.final, node.mark, node.threshold, node.left, node.right
    weights = node.weight0, node.weight1, node.weight2
    corners = take(program.corners, place)
    subset = take(program.subsets, 8 * index) if form == PATTERN else corners
    for block in range(count):
        at, lane = blocks.origins[block], block * LANES
        if form == PATTERN:
            goes_left = pattern_in(subset, table, at, corners)
        else:
            goes_left = haar_value(form, table, at, corners, weights) * load(blocks.gains, lane) < threshold
        outcome = where(goes_left, left, right)
        if not root:
            before = load(blocks.reached, lane)
            outcome = where(before == mark, outcome, before)
        if final:
            store(blocks.sums, lane, load(blocks.sums, lane) + outcome)
        else:
            store(blocks.reached, lane, outcome)


@subkernel
def _follow(program: CompiledSection, stage: int, table: np.ndarray, blocks: Blocks, block: int) -> None:
    """Send one block down a stage's trees, many at a time and level by level, so that nothing waits on a branch."""
    queue, at, sums = blocks.queue, blocks.origins[block], load(blocks.sums, block * LANES)
    root, end = program.stage_starts[stage], program.stage_starts[stage + 1]
    while root < end:
        head, tail, last = 0, 0, min(end, root + _FOLLOWED)
        while root < last:
            queue[np.uintp(tail)].node, queue[np.uintp(tail)].lanes = root, blocks.alive[block]
            tail, root = tail + 1, root + program.nodes[np.uintp(root)].size
        while head < tail:
            level, head = queue[head:tail], tail
            for visit in level:
                node, corners = program.nodes[visit.node], take(program.corners, visit.node * program.corners.shape[2])
                goes_left = haar_value(int(NESTED), table, at, corners, (0, 1, 0)) < node.threshold
                sums = sums + where(mask_of(visit.lanes), where(goes_left, node.left_vote, node.right_vote), 0)
                visit.left = bits(goes_left)
            for visit in level:
                index, left, right = visit.node, visit.lanes & visit.left, visit.lanes & ~visit.left
                for ahead, lanes in ((program.nodes[index].to_left, left), (program.nodes[index].to_right, right)):
                    queue[np.uintp(tail)].node, queue[np.uintp(tail)].lanes = index + ahead, lanes
                    tail += (ahead != 0) & (lanes != 0)
    store(blocks.sums, block * LANES, sums)


@subkernel
def add_votes(program: CompiledSection, layout: int, stage: int, table: np.ndarray, blocks: Blocks, count: int) -> None:
    """Bring the sums of `count` blocks up to the end of `stage`."""
    if not program.carry:
        for block in range(count):
            store(blocks.sums, block * LANES, full(0))
    if program.follows:
        for block in range(count):
            _follow(program, stage, table, blocks, block)
        return
    rows, loads = program.corners.shape[1], program.corners.shape[2]
    for index in range(program.stage_starts[stage], program.stage_starts[stage + 1]):
        form, place = program.nodes[index].form, (layout * rows + index) * loads
        if form == HALVES:  # each constant form gets a loop of its own
            _vote(int(HALVES), program, index, place, table, blocks, count)
        elif form == NESTED:
            _vote(int(NESTED), program, index, place, table, blocks, count)
        elif form == GENERAL:
            _vote(int(GENERAL), program, index, place, table, blocks, count)
        else:
            _vote(int(PATTERN), program, index, place, table, blocks, count)


@inline
def passing(program: CompiledSection, stage: int, blocks: Blocks, block: int) -> int:
    """The lanes whose sum reaches the stage's threshold, as bits."""
    return bits(load(blocks.sums, block * LANES) >= program.stage_thresholds[stage])


@subkernel
def close_gaps(blocks: Blocks, count: int) -> int:
    """Drop the blocks in which no window is alive, and return how many are left.

    This is a pass of its own, because many processors hold every load back until the stores before it have an address.
    """
    kept = 0
    for block in range(count):
        alive = blocks.alive[block]
        blocks.origins[np.uintp(kept)], blocks.alive[np.uintp(kept)] = blocks.origins[block], alive
        store(blocks.gains, kept * LANES, load(blocks.gains, block * LANES))
        store(blocks.sums, kept * LANES, load(blocks.sums, block * LANES))
        kept += alive != 0
    return kept


@subkernel
def reject(program: CompiledSection, stage: int, blocks: Blocks, count: int) -> int:
    """End the windows that fail `stage`, and return how many blocks live."""
    for block in range(count):
        blocks.alive[block] &= passing(program, stage, blocks, block)
    return close_gaps(blocks, count)

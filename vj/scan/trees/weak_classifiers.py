"""The kernels that run a stage's stumps and trees on blocks of windows, and add up their votes."""

from typing import Any, NamedTuple

import numpy as np

from vj.features.local_binary_patterns import pattern_in_subset
from vj.features.rectangles import GENERAL, HALVES, PAIR, PATTERN, QUARTERS, feature_value
from vj.runtime.jit import inline, subkernel
from vj.runtime.shuffle_operations import natural_order, widened_order
from vj.runtime.vector_operations import (
    LANES,
    Vector,
    bits_to_mask,
    full,
    lane_count,
    load,
    load_like,
    load_register,
    mask_to_bits,
    store,
    where,
)
from vj.scan.trees.compiled_section import DEEPER, LONG, MAX_TRAVERSED_NODES, CompiledSection
from vj.scan.trees.window_blocks import BLOCK, Blocks, Tables

_ANY_HAAR = -1  # in place of a form: that of each node


class _Windows(NamedTuple):
    """A register's worth of them."""

    table: np.ndarray
    origin: int
    factors: Vector  # of variance normalisation, for the values that this table gives


@inline
def _windows_at(table: np.ndarray, origin: int, blocks: Blocks, lane: int) -> _Windows:
    factors = load_like(blocks.inverse_contrasts, lane, load_register(table, origin))
    return _Windows(table, origin, widened_order(factors) * (1.0 if lane_count(factors) == LANES else 2.0**-16))


@inline
def _goes_left(form: int, section: CompiledSection, layout: int, index: int, windows: _Windows) -> Vector:
    """`form` is a constant, so that only its code is compiled into the caller's loop."""
    node = section.nodes[index]
    corners = section.corners[layout, index]
    if form == PATTERN:
        return pattern_in_subset(section.subsets[index], windows.table, windows.origin, corners)
    weights = node.weight0, node.weight1, node.weight2
    value = feature_value(node.form if form == _ANY_HAAR else form, windows.table, windows.origin, corners, weights)
    return value * windows.factors < node.threshold


@inline
def _add_stumps(
    form: int, section: CompiledSection, layout: int, stage: Any, windows: _Windows, sums: Vector
) -> Vector:
    """Add what the stage's stumps of one form vote beyond their right votes."""
    for index in range(np.uintp(stage.groups[form]), np.uintp(stage.groups[form + 1])):
        sums = sums + where(_goes_left(form, section, layout, index, windows), section.nodes[index].left_gain, 0)
    return sums


@inline
def _add_trees(
    form: int, section: CompiledSection, layout: int, stage: Any, group: int, windows: _Windows, sums: Vector
) -> Vector:
    """Every node is run on all lanes. Only those that have reached it keep its outcome."""
    reached = sums
    for index in range(np.uintp(stage.groups[group]), np.uintp(stage.groups[group + 1])):
        node = section.nodes[index]
        outcome = where(_goes_left(form, section, layout, index, windows), node.left, node.right)
        reached = outcome if node.is_root else where(reached == node.id, outcome, reached)
        if node.is_last:  # by now every lane is at a leaf
            sums = sums + reached
    return sums


@inline
def _add_short_votes(
    section: CompiledSection, layout: int, stage: Any, tables: Tables, blocks: Blocks, block: int
) -> None:
    lane = block * BLOCK
    windows = _windows_at(tables.main, blocks.origins[block], blocks, lane)
    before = load_like(blocks.sums, lane, windows.factors)
    sums = (before & 0) + stage.right_votes
    if section.subsets.size:
        sums = _add_stumps(PATTERN, section, layout, stage, windows, sums)
        sums = _add_trees(PATTERN, section, layout, stage, DEEPER, windows, sums)
    else:
        sums = _add_stumps(HALVES, section, layout, stage, windows, sums)
        sums = _add_stumps(PAIR, section, layout, stage, windows, sums)
        sums = _add_stumps(QUARTERS, section, layout, stage, windows, sums)
        sums = _add_stumps(GENERAL, section, layout, stage, windows, sums)
        sums = _add_trees(_ANY_HAAR, section, layout, stage, DEEPER, windows, sums)
    store(blocks.sums, lane, natural_order(sums) + (before & -np.int32(section.cumulative)))


@inline
def _add_long_votes(
    section: CompiledSection, layout: int, stage: Any, tables: Tables, blocks: Blocks, block: int
) -> None:
    for first in range(0, lane_count(load_register(tables.main, 0)), LANES):
        lane = block * BLOCK + first
        windows = _windows_at(tables.full, blocks.origins[block] + first, blocks, lane)
        sums = load(blocks.sums, lane)
        if section.subsets.size:
            sums = _add_trees(PATTERN, section, layout, stage, LONG, windows, sums)
        else:
            sums = _add_trees(_ANY_HAAR, section, layout, stage, LONG, windows, sums)
        store(blocks.sums, lane, sums)


@subkernel
def _traverse_trees(section: CompiledSection, stage: int, table: np.ndarray, blocks: Blocks, block: int) -> None:
    """Send one block down a stage's deep trees, visiting only the nodes that some lane reaches.

    Many trees are traversed together, breadth first, so that no load waits for a branch.
    """
    queue = blocks.queue
    origin = blocks.origins[block]
    sums = load(blocks.sums, block * BLOCK) if section.cumulative else full(0)
    root, end = np.int64(section.stages[stage].groups[0]), np.int64(section.stages[stage].groups[-1])
    while root < end:
        head = tail = 0
        roots_end = min(end, root + MAX_TRAVERSED_NODES)
        while root < roots_end:
            queue[np.uintp(tail)].node = root
            queue[np.uintp(tail)].lanes = blocks.alive[block]
            tail += 1
            root += section.nodes[np.uintp(root)].tree_size
        while head < tail:
            level = queue[head:tail]
            head = tail
            for visit in level:
                node = section.nodes[visit.node]
                corners = section.corners[0, visit.node]
                goes_left = feature_value(PAIR, table, origin, corners, (0, 1, 0)) < node.threshold
                votes = where(goes_left, node.left_vote, node.right_vote)
                sums = sums + where(bits_to_mask(visit.lanes), votes, 0)
                visit.left_lanes = mask_to_bits(goes_left)
            for visit in level:
                index = visit.node
                node = section.nodes[index]
                left_lanes, right_lanes = visit.lanes & visit.left_lanes, visit.lanes & ~visit.left_lanes
                for ahead, lanes in ((node.left_child, left_lanes), (node.right_child, right_lanes)):
                    queue[np.uintp(tail)].node = index + ahead
                    queue[np.uintp(tail)].lanes = lanes
                    tail += (ahead != 0) & (lanes != 0)  # it stays in the queue only if it is a node that is reached
    store(blocks.sums, block * BLOCK, sums)


@subkernel
def add_stage_votes(
    section: CompiledSection, layout: int, stage: int, tables: Tables, blocks: Blocks, count: int
) -> None:
    """Bring the sums of `count` blocks up to the end of `stage`."""
    if section.traverses:
        for block in blocks.listed[:count]:
            _traverse_trees(section, stage, tables.full, blocks, block)
        return
    record = section.stages[stage]
    for block in blocks.listed[:count]:
        _add_short_votes(section, layout, record, tables, blocks, block)
    if record.groups[LONG] < record.groups[LONG + 1]:
        for block in blocks.listed[:count]:
            _add_long_votes(section, layout, record, tables, blocks, block)

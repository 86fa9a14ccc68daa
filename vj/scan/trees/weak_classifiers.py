"""The kernels that run a stage's stumps and trees on blocks of windows, and add up their votes."""

import numpy as np

from vj.features.local_binary_patterns import pattern_in_subset
from vj.features.rectangles import GENERAL, HALVES, PAIR, PATTERN, feature_value
from vj.runtime.jit import inline, subkernel
from vj.runtime.vector_operations import LANES, bits_to_mask, full, load, load_tuple, mask_to_bits, store, where
from vj.scan.trees.compiled_section import MAX_TRAVERSED_NODES, CompiledSection
from vj.scan.trees.window_blocks import Blocks


@inline
def _run_node(
    form: int, section: CompiledSection, index: int, layout: int, table: np.ndarray, blocks: Blocks, count: int
) -> None:
    """Run one node on all lanes of `count` blocks. Only the lanes that have reached it keep its outcome."""
    # The node is read into locals first, so that it stays in registers while the loop stores to memory.
    node = section.nodes[index]
    is_root, is_last = node.is_root, node.is_last
    node_id = node.id
    threshold = node.threshold
    left, right = node.left, node.right
    weights = node.weight0, node.weight1, node.weight2
    _, rows, loads = section.corners.shape
    corners = load_tuple(section.corners, (layout * rows + index) * loads)
    subset = load_tuple(section.subsets, 8 * index) if form == PATTERN else corners
    for block in range(count):
        origin = blocks.origins[block]
        lanes = block * LANES
        if form == PATTERN:
            goes_left = pattern_in_subset(subset, table, origin, corners)
        else:
            value = feature_value(form, table, origin, corners, weights) * load(blocks.inverse_contrasts, lanes)
            goes_left = value < threshold
        outcome = where(goes_left, left, right)
        if not is_root:
            reached = load(blocks.reached, lanes)
            outcome = where(reached == node_id, outcome, reached)
        if is_last:  # by now every lane is at a leaf
            store(blocks.sums, lanes, load(blocks.sums, lanes) + outcome)
        else:
            store(blocks.reached, lanes, outcome)


@subkernel
def _traverse_trees(section: CompiledSection, stage: int, table: np.ndarray, blocks: Blocks, block: int) -> None:
    """Send one block down a stage's deep trees, visiting only the nodes that some lane reaches.

    Many trees are traversed together, breadth first, so that no load waits for a branch.
    """
    queue = blocks.queue
    origin = blocks.origins[block]
    sums = load(blocks.sums, block * LANES)
    root, end = section.stage_starts[stage], section.stage_starts[stage + 1]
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
                corners = load_tuple(section.corners, visit.node * section.corners.shape[2])
                goes_left = feature_value(int(PAIR), table, origin, corners, (0, 1, 0)) < node.threshold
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
    store(blocks.sums, block * LANES, sums)


@subkernel
def add_stage_votes(
    section: CompiledSection, layout: int, stage: int, table: np.ndarray, blocks: Blocks, count: int
) -> None:
    """Bring the sums of `count` blocks up to the end of `stage`: one node on all blocks, and then the next node."""
    if not section.cumulative:
        for block in range(count):
            store(blocks.sums, block * LANES, full(0))
    if section.traverses:
        for block in range(count):
            _traverse_trees(section, stage, table, blocks, block)
        return
    for index in range(section.stage_starts[stage], section.stage_starts[stage + 1]):
        form = section.nodes[index].form
        # With a constant, each form is compiled into a loop without branches.
        if form == HALVES:
            _run_node(int(HALVES), section, index, layout, table, blocks, count)
        elif form == PAIR:
            _run_node(int(PAIR), section, index, layout, table, blocks, count)
        elif form == GENERAL:
            _run_node(int(GENERAL), section, index, layout, table, blocks, count)
        else:
            _run_node(int(PATTERN), section, index, layout, table, blocks, count)

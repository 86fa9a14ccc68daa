"""Compaction within a tile: the windows that are still alive move into full blocks.

After a few stages, most lanes of a block of neighbours are dead. A window's entries of the short table are then
copied into a lane of a table of its own block, by transposing. Nothing is integrated again.
"""

from typing import NamedTuple

import numpy as np

from vj.features.rectangles import LOADS
from vj.runtime.jit import inline, subkernel
from vj.runtime.shuffle_operations import SHORT_RUN, gather, transpose
from vj.runtime.vector_operations import LANES, aligned, load, lowest_bit, store
from vj.scan.trees.attentional_cascade import passing_lanes
from vj.scan.trees.compiled_section import LONG, CompiledSection
from vj.scan.trees.weak_classifiers import add_stage_votes
from vj.scan.trees.window_blocks import BLOCK, Blocks, Tables, first_lanes, make_blocks

# Costs, in loads from a table.
_RUN_COST = 4 * LANES  # of transposing one run of every lane
_GATHER_COST = 0.75 * BLOCK  # of one entry of the full table for every lane


class CompactionPlan(NamedTuple):
    """For the tiles of one layout."""

    tile_layout: int  # among the section's
    block_layout: int
    runs: np.ndarray  # int32: from a window's origin in a tile, where each run of entries that features read starts
    least_blocks: np.ndarray  # float64 (stages,): for each full block, the tile's blocks from which compaction pays
    next_compactions: np.ndarray  # int64 (stages,): after one before this stage, the stage of the next


class Survivors(NamedTuple):
    """The live windows of a tile, and the one block in which they take turns."""

    origins: np.ndarray  # int32 (windows + BLOCK,): in the tile's tables
    inverse_contrasts: np.ndarray  # float32, the same shape
    sums: np.ndarray  # int32, the same shape
    tables: Tables
    blocks: Blocks


def compacted_corners(corners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The runs of entries that hold the `corners` of a tile's layout, and where those corners then are in a block."""
    run_numbers, within_run = np.divmod(corners, SHORT_RUN)
    is_read = np.bincount(run_numbers.ravel()) > 0
    places = is_read.cumsum(dtype=np.int32) - 1
    return np.flatnonzero(is_read).astype(np.int32) * SHORT_RUN, (places[run_numbers] * SHORT_RUN + within_run) * BLOCK


def plan_compaction(section: CompiledSection, tile_layout: int, block_layout: int, runs: np.ndarray) -> CompactionPlan:
    on_tile = section.stage_costs
    gathering = section.total_of(LOADS[section.nodes["form"]], LONG) * _GATHER_COST
    in_block = np.append(0, (on_tile + gathering).cumsum())
    transposing = len(runs) * _RUN_COST
    least_blocks = (np.diff(in_block) + transposing) / on_tile
    # About half of the windows are left by the time that the work on each has doubled.
    next_compactions = np.searchsorted(in_block, np.maximum(2 * in_block, in_block + transposing / 2)[:-1])
    return CompactionPlan(tile_layout, block_layout, runs, least_blocks, next_compactions.clip(max=len(least_blocks)))


def make_survivors(windows: int, runs: int) -> Survivors:
    entries = runs * SHORT_RUN * BLOCK
    return Survivors(
        origins=aligned(windows + BLOCK, np.int32),
        inverse_contrasts=aligned(windows + BLOCK, np.float32),
        sums=aligned(windows + BLOCK, np.int32),
        tables=Tables(aligned(entries, np.int16), aligned(entries, np.int32)),
        blocks=make_blocks(1),
    )


@subkernel
def list_survivors(blocks: Blocks, count: int, survivors: Survivors) -> int:
    """Those of `count` blocks of neighbours. Returns their number."""
    listed = 0
    for block in blocks.listed[:count]:
        alive = blocks.alive[block]
        while alive:
            lane = lowest_bit(alive)
            alive &= alive - 1
            place, source = np.uintp(listed), np.uintp(block * BLOCK + lane)
            survivors.origins[place] = blocks.origins[block] + lane
            survivors.inverse_contrasts[place] = blocks.inverse_contrasts[source]
            survivors.sums[place] = blocks.sums[source]
            listed += 1
    return listed


@inline
def _fill_block(plan: CompactionPlan, tile: Tables, survivors: Survivors, first: int, count: int) -> None:
    """Its spare lanes get whatever windows were listed there before, all of which lie in the tile's tables."""
    for run in range(len(plan.runs)):
        at = run * SHORT_RUN * BLOCK
        transpose(tile.main, survivors.origins, first, plan.runs[run], survivors.tables.main, at, BLOCK)
    blocks = survivors.blocks
    blocks.alive[0] = first_lanes(count - first, BLOCK)
    for half in range(0, BLOCK, LANES):
        store(blocks.inverse_contrasts, half, load(survivors.inverse_contrasts, first + half))
        store(blocks.sums, half, load(survivors.sums, first + half))


@inline
def _gather_full_entries(
    section: CompiledSection, plan: CompactionPlan, stage: int, tile: Tables, survivors: Survivors, first: int
) -> None:
    """Few features need the full table, so the block gets only the entries that those of one stage read."""
    for index in range(section.stages[stage].groups[LONG], section.stages[stage].groups[LONG + 1]):
        for corner in range(LOADS[section.nodes[index].form]):
            shifted = tile.full[section.corners[plan.tile_layout, index, corner] :]
            at = section.corners[plan.block_layout, index, corner]
            for half in range(0, BLOCK, LANES):
                store(survivors.tables.full, at + half, gather(shifted, survivors.origins, first + half))


@subkernel
def run_compacted(
    section: CompiledSection, plan: CompactionPlan, stage: int, tile: Tables, survivors: Survivors, count: int
) -> int:
    """Run the `count` listed survivors from `stage` to the last. Returns how many pass; the list then holds those."""
    stage_count = len(section.stages)
    blocks = survivors.blocks
    while count and stage < stage_count:
        end = plan.next_compactions[stage] if count > BLOCK else stage_count
        kept = 0
        for first in range(0, count, BLOCK):
            _fill_block(plan, tile, survivors, first, count)
            for own in range(stage, end):
                _gather_full_entries(section, plan, own, tile, survivors, first)
                add_stage_votes(section, plan.block_layout, own, survivors.tables, blocks, 1)
                blocks.alive[0] &= passing_lanes(section, own, blocks, 0)
                if not blocks.alive[0]:
                    break
            alive = blocks.alive[0]
            while alive:
                lane = lowest_bit(alive)
                alive &= alive - 1
                survivors.origins[kept] = survivors.origins[first + lane]
                survivors.inverse_contrasts[kept] = blocks.inverse_contrasts[lane]
                survivors.sums[kept] = blocks.sums[lane]
                kept += 1
        count = kept
        stage = end
    return count

"""The sliding-window kernel: bands of pyramid levels go in, and the windows that pass every stage come out.

A band is resized and integrated one tile at a time. The first stages run on the tile, with neighbouring windows in
the lanes of a vector. Once few of those are alive, compaction moves them into full blocks for the remaining stages.
"""

from typing import Any, NamedTuple

import numpy as np

from vj.features.integral_images import (
    SQUARES,
    TableLayout,
    integrate_squares,
    integrate_tile,
    integrate_tilted,
    rectangle_sum,
)
from vj.features.patches import UNNORMALISED
from vj.features.variance_normalisation import has_contrast, inverse_contrast
from vj.runtime.jit import inline, kernel, subkernel
from vj.runtime.packed_arguments import Packed, unpack
from vj.runtime.vector_operations import (
    LANES,
    bit_count,
    fetch_and_increment,
    full,
    load_like,
    load_register,
    mask_to_bits,
    store,
)
from vj.scan.resizing import ResizeWorkspace, resize_tile
from vj.scan.section_runners import CANDIDATES_IN_A_CALL, WINDOWS_IN_A_CALL
from vj.scan.trees.attentional_cascade import passing_lanes, reject
from vj.scan.trees.compaction import CompactionPlan, Survivors, list_survivors, run_compacted
from vj.scan.trees.compiled_section import CompiledSection
from vj.scan.trees.weak_classifiers import add_stage_votes
from vj.scan.trees.window_blocks import BLOCK, Blocks, Tables, first_lanes, list_live_blocks

_EVEN_LANES = 0x5555_5555_5555


class TilePlan(NamedTuple):
    """For one step between windows. Tiles have a fixed pitch, so a feature's offsets never change."""

    layout: TableLayout
    inner_corners: tuple[int, ...]  # those of the window without its outermost pixels
    compaction: CompactionPlan


class ScanPlan(NamedTuple):
    """How a compiled section slides."""

    width: int  # of its window
    height: int
    contrast_floor: float
    tilted: bool  # whether any feature is
    tilted_and_long: bool  # whether any such feature is read from the full table
    tile_columns: int  # of windows
    tiles: tuple[TilePlan, ...]  # for steps of 1 and 2 pixels


class ScanWorkspace(NamedTuple):
    """The memory in which one thread scans."""

    resizing: ResizeWorkspace
    pixels: np.ndarray  # uint8: a tile
    tables: Tables
    blocks: Blocks
    next_skips: np.ndarray  # int64: under OpenCV's rules, for each row of a band, the column to skip next
    survivors: Survivors
    candidates: np.ndarray  # CANDIDATE: the result


class ScanSetup(NamedTuple):
    section: CompiledSection
    plan: ScanPlan
    workspace: ScanWorkspace


@inline
def _integrate(plan: ScanPlan, layout: TableLayout, workspace: ScanWorkspace, width: int, height: int) -> None:
    tables = workspace.tables
    integrate_tile(workspace.pixels, width, height, tables.full, tables.main, layout)
    if plan.contrast_floor != UNNORMALISED:
        integrate_squares(workspace.pixels, width, height, tables.full, layout)
    if plan.tilted:
        integrate_tilted(tables.main, 0, width, height, layout)
    if plan.tilted_and_long:
        integrate_tilted(tables.full, 0, width, height, layout)


@subkernel
def _list_blocks(plan: ScanPlan, tile: TilePlan, workspace: ScanWorkspace, rows: int, columns: int) -> int:
    """List the tile's blocks, without the windows of too little contrast. Returns their number."""
    layout = tile.layout
    area = (plan.width - 2) * (plan.height - 2)
    table = workspace.tables.full
    blocks = workspace.blocks
    count = 0
    for row in range(rows):
        for column in range(0, columns, BLOCK):
            blocks.origins[count] = row * layout.phases * layout.row + column
            blocks.alive[count] = first_lanes(columns - column, BLOCK)
            count += 1
    for lane in range(0, count * BLOCK, LANES):
        store(blocks.sums, lane, full(0))
    if plan.contrast_floor != UNNORMALISED:
        # Roots and divisions are slow, and overlap best in a loop where nothing else waits for them.
        for block in range(count):
            for lane in range(0, BLOCK if blocks.alive[block] >> LANES else LANES, LANES):
                origin = blocks.origins[block] + lane
                total = rectangle_sum(table, origin, tile.inner_corners, 0)
                squares = rectangle_sum(table, origin + SQUARES * layout.plane, tile.inner_corners, 0)
                store(blocks.inverse_contrasts, block * BLOCK + lane, inverse_contrast(total, squares, area))
        for block in range(count):
            factors = load_like(blocks.inverse_contrasts, block * BLOCK, load_register(workspace.tables.main, 0))
            blocks.alive[block] &= mask_to_bits(has_contrast(factors, area, plan.contrast_floor))
    return list_live_blocks(blocks, count)


@subkernel
def _skip_as_opencv(
    section: CompiledSection, workspace: ScanWorkspace, count: int, row_pitch: int, first_column: int
) -> None:
    """OpenCV does not look at the window after one that the first stage rejects.

    So in a run of rejected windows, every second one is skipped, and perhaps the one after the run.
    """
    blocks = workspace.blocks
    for block in blocks.listed[:count]:
        row, column = divmod(np.uint32(blocks.origins[block]), np.uint32(row_pitch))
        first_is_skipped = int(workspace.next_skips[row] == first_column + column)
        rejected = blocks.alive[block] & ~passing_lanes(section, 0, blocks, block) & ~first_is_skipped
        after_a_rejection = (rejected << 1) | first_is_skipped
        odd_run_starts = rejected & ~_EVEN_LANES & ~after_a_rejection
        even_runs = rejected + odd_run_starts  # the carry clears each run that starts on an odd lane
        # A run that starts on an even lane skips the odd lanes after it, and any other run the even ones.
        skipped = after_a_rejection & (_EVEN_LANES ^ (even_runs << 1))
        blocks.alive[block] &= ~skipped
        workspace.next_skips[row] = first_column + column + BLOCK if skipped >> BLOCK else -1


@inline
def _compaction_pays(plan: CompactionPlan, stage: int, blocks: Blocks, count: int) -> bool:
    windows = 0
    for block in blocks.listed[:count]:
        windows += bit_count(blocks.alive[block])
    return count > (windows + BLOCK - 1) // BLOCK * plan.least_blocks[stage]


@subkernel
def _classify_tile(
    section: CompiledSection, tile: TilePlan, workspace: ScanWorkspace, count: int, skips: bool, first_column: int
) -> int:
    """Run `count` listed blocks through all stages. Returns the number of windows that pass: `workspace.survivors`."""
    blocks = workspace.blocks
    compaction = tile.compaction
    stage = 0
    while count and stage < len(section.stages):
        if stage and _compaction_pays(compaction, stage, blocks, count):
            break
        add_stage_votes(section, compaction.tile_layout, stage, workspace.tables, blocks, count)
        if skips and stage == 0:
            _skip_as_opencv(section, workspace, count, tile.layout.phases * tile.layout.row, first_column)
        count = reject(section, stage, blocks, count)
        stage += 1
    count = list_survivors(blocks, count, workspace.survivors)
    return run_compacted(section, compaction, stage, workspace.tables, workspace.survivors, count)


@inline
def _scan_band(source: np.ndarray, level: Any, band: np.ndarray, setup: ScanSetup, found: int) -> int:
    """Add the band's candidates to the `found` ones, and return their number."""
    section, plan, workspace = setup
    level_index, first_row, rows = band[0], band[1], band[2]
    step = level.step
    tile = plan.tiles[step - 1]
    pitch = tile.layout.row
    top = level.top + first_row * step
    height = (rows - 1) * step + plan.height
    for row in range(rows):
        workspace.next_skips[row] = -1

    for first_column in range(0, level.columns, plan.tile_columns):
        columns = min(level.columns - first_column, plan.tile_columns)
        left = level.left + first_column * step
        width = (columns - 1) * step + plan.width
        resize_tile(source, level, left, top, width, height, workspace.resizing, workspace.pixels, pitch)
        _integrate(plan, tile.layout, workspace, width, height)
        count = _list_blocks(plan, tile, workspace, rows, columns)
        for index in range(_classify_tile(section, tile, workspace, count, level.skips != 0, first_column)):
            y, column = divmod(workspace.survivors.origins[index], pitch)
            candidate = workspace.candidates[found]
            candidate.level, candidate.y, candidate.x = level_index, top + y, left + column * step
            candidate.sum = workspace.survivors.sums[index]
            found += 1
    return found


@kernel
def scan_bands(
    setup: Packed[ScanSetup], source: np.ndarray, levels: np.ndarray, bands: np.ndarray, next_band: np.ndarray
) -> int:
    """Scan bands, taking each from the counter `next_band` that threads share. Returns the number of candidates.

    It returns early after `CANDIDATES_IN_A_CALL`, so the workspace must hold that many, and a band's windows.
    """
    found = windows = 0
    while found <= CANDIDATES_IN_A_CALL and windows < WINDOWS_IN_A_CALL:
        index = fetch_and_increment(next_band)
        if index >= len(bands):
            break
        level = levels[bands[index, 0]]
        found = _scan_band(source, level, bands[index], unpack(setup), found)
        windows += level.columns * bands[index, 2]
    return found

"""The sliding-window kernel: bands of pyramid levels go in, and the windows that pass every stage come out.

A band is resized and integrated one tile at a time. The first stages run on the tile, with neighbouring windows in
the lanes of a vector. The survivors are then copied out as patches, which run through the remaining stages.
"""

from typing import Any, NamedTuple

import numpy as np

from vj.features.integral_images import SQUARES, TableLayout, integrate_tile, integrate_tilted, rectangle_sum
from vj.features.patches import UNNORMALISED
from vj.features.variance_normalisation import variance_normalisation
from vj.runtime.jit import kernel, non_literal, subkernel
from vj.runtime.vector_operations import (
    LANES,
    copy_32_bytes,
    fetch_and_increment,
    full,
    lowest_bit,
    mask_to_bits,
    store,
)
from vj.scan.resizing import ResizeWorkspace, resize_tile
from vj.scan.section_runners import WINDOWS_IN_A_CALL
from vj.scan.trees.attentional_cascade import passing_lanes, reject, run_stages
from vj.scan.trees.compiled_section import CompiledSection
from vj.scan.trees.patch_classifier import PatchPlan, PatchWorkspace, classify_patches
from vj.scan.trees.weak_classifiers import add_stage_votes
from vj.scan.trees.window_blocks import Blocks, drop_dead_blocks, first_lanes

TILE_COLUMNS = 8 * LANES  # of windows. Tiles have a fixed pitch, so a feature's offsets never change.
BLOCKS_AT_ONCE = 1024 // LANES  # they run through the stages together, and stay in the first-level cache

_EVEN_LANES = 0x5555_5555


SCAN_COUNTS = np.dtype([("waiting", "i8"), ("candidates", "i8")])


class ScanPlan(NamedTuple):
    """How a compiled section slides. Its first two layouts are those of tiles, for steps of 1 and 2 pixels."""

    tile_layouts: tuple[TableLayout, TableLayout]
    inner_corners: tuple[tuple[int, ...], ...]  # in each layout, those of the window without its outermost pixels
    patch_plan: PatchPlan  # for the stages that do not run on tiles


class ScanWorkspace(NamedTuple):
    """The memory in which one thread scans."""

    resizing: ResizeWorkspace
    pixels: np.ndarray  # uint8: a tile
    table: np.ndarray  # int32: its integral images
    blocks: Blocks
    next_skips: np.ndarray  # int64: under OpenCV's rules, for each row of a band, the column to skip next
    patch_workspace: PatchWorkspace
    patches: np.ndarray  # uint8: the survivors of the tiles, which wait for the remaining stages
    waiting: np.ndarray  # CANDIDATE: where each of those came from
    candidates: np.ndarray  # CANDIDATE: the result
    counts: np.ndarray  # SCAN_COUNTS (1,)


@subkernel
def _list_blocks(plan: ScanPlan, workspace: ScanWorkspace, step: int, rows: range, columns: int) -> int:
    """List the blocks in some rows of the tile, without the windows of too little contrast. Returns their number."""
    layout = plan.tile_layouts[step - 1]
    inner = plan.inner_corners[step - 1]
    patch = plan.patch_plan.patch
    blocks = workspace.blocks
    count = 0
    for row in rows:
        for column in range(0, columns, LANES):
            origin = row * step * layout.row + column
            alive = first_lanes(columns - column)
            if patch.contrast_floor != UNNORMALISED:
                total = rectangle_sum(workspace.table, origin, inner, 0)
                squares = rectangle_sum(workspace.table, origin + SQUARES * layout.plane, inner, 0)
                area = (patch.width - 2) * (patch.height - 2)
                inverse_contrasts, has_contrast = variance_normalisation(total, squares, area, patch.contrast_floor)
                store(blocks.inverse_contrasts, count * LANES, inverse_contrasts)
                alive &= mask_to_bits(has_contrast)
            store(blocks.sums, count * LANES, full(0))
            blocks.origins[count] = origin
            blocks.alive[count] = alive
            count += 1
    return drop_dead_blocks(blocks, count)


@subkernel
def _skip_as_opencv(
    section: CompiledSection, workspace: ScanWorkspace, count: int, row_pitch: int, first_column: int
) -> None:
    """OpenCV does not look at the window after one that the first stage rejects.

    So in a run of rejected windows, every second one is skipped, and perhaps the one after the run.
    """
    blocks = workspace.blocks
    for block in range(count):
        row, column = divmod(np.uint32(blocks.origins[block]), np.uint32(row_pitch))
        first_is_skipped = int(workspace.next_skips[row] == first_column + column)
        rejected = blocks.alive[block] & ~passing_lanes(section, 0, blocks, block) & ~first_is_skipped
        after_a_rejection = (rejected << 1) | first_is_skipped
        odd_run_starts = rejected & ~_EVEN_LANES & ~after_a_rejection
        even_runs = rejected + odd_run_starts  # the carry clears each run that starts on an odd lane
        # A run that starts on an even lane skips the odd lanes after it, and any other run the even ones.
        skipped = after_a_rejection & (_EVEN_LANES ^ (even_runs << 1))
        blocks.alive[block] &= ~skipped
        workspace.next_skips[row] = first_column + column + LANES if skipped >> LANES else -1


@subkernel
def _classify_waiting(section: CompiledSection, plan: PatchPlan, workspace: ScanWorkspace) -> None:
    """Run the waiting patches through the remaining stages, and add those that pass to the candidates."""
    counts = workspace.counts[0]
    survivors = workspace.patch_workspace
    for index in range(classify_patches(section, plan, survivors, workspace.patches, counts.waiting)):
        window = workspace.waiting[survivors.starts[index] // plan.patch.size]
        candidate = workspace.candidates[counts.candidates]
        candidate.level, candidate.y, candidate.x = window.level, window.y, window.x
        candidate.sum = survivors.sums[index]
        counts.candidates += 1
    counts.waiting = 0


@subkernel
def _copy_out_survivors(
    section: CompiledSection, plan: ScanPlan, workspace: ScanWorkspace, count: int, step: int, tile: tuple[int, ...]
) -> None:
    """Make waiting patches of the live windows of `count` blocks. `tile` is the tile's level, top and left."""
    level, top, left = tile
    patch = plan.patch_plan.patch
    pitch = plan.tile_layouts[step - 1].row
    blocks = workspace.blocks
    counts = workspace.counts[0]
    for block in range(count):
        alive = blocks.alive[block]
        y, column = divmod(blocks.origins[block], pitch)
        while alive:
            lane = lowest_bit(alive)
            alive &= alive - 1
            x = (column + lane) * step
            slot = counts.waiting
            window = workspace.waiting[slot]
            window.level, window.y, window.x = level, top + y, left + x
            workspace.patch_workspace.sums[slot] = blocks.sums[block * LANES + lane]
            for row in range(patch.height):
                for offset in range(0, patch.width, 32):
                    target = slot * patch.size + row * patch.pitch + offset
                    copy_32_bytes(workspace.pixels, (y + row) * pitch + x + offset, workspace.patches, target)
            counts.waiting += 1
            if counts.waiting == len(workspace.waiting):
                _classify_waiting(section, plan.patch_plan, workspace)


@subkernel
def _scan_band(
    source: np.ndarray, level: Any, band: np.ndarray, section: CompiledSection, plan: ScanPlan, workspace: ScanWorkspace
) -> None:
    level_index, first_row, row_count = band[0], band[1], band[2]
    patch = plan.patch_plan.patch
    tile_stages = plan.patch_plan.compactions[0]
    step = level.step
    layout = plan.tile_layouts[step - 1]
    table = workspace.table
    top = level.top + first_row * step
    height = (row_count - 1) * step + patch.height
    for row in range(row_count):
        workspace.next_skips[row] = -1

    for first_column in range(0, level.columns, TILE_COLUMNS):
        columns = min(level.columns - first_column, TILE_COLUMNS)
        left = level.left + first_column * step
        width = (columns - 1) * step + patch.width
        resize_tile(source, level, left, top, width, height, workspace.resizing, workspace.pixels, layout.row)
        integrate_tile(workspace.pixels, width, height, table, layout, patch.contrast_floor != UNNORMALISED)
        if patch.tilted:
            integrate_tilted(table, non_literal(0), width, height, layout)

        rows_at_once = BLOCKS_AT_ONCE // ((columns + LANES - 1) // LANES)
        for row in range(0, row_count, rows_at_once):
            count = _list_blocks(plan, workspace, step, range(row, min(row_count, row + rows_at_once)), columns)
            stage = non_literal(0)
            if level.skips and tile_stages:
                add_stage_votes(section, step - 1, stage, table, workspace.blocks, count)
                _skip_as_opencv(section, workspace, count, step * layout.row, first_column)
                count = reject(section, stage, workspace.blocks, count)
                stage += 1
            count = run_stages(section, step - 1, range(stage, tile_stages), table, workspace.blocks, count)
            _copy_out_survivors(section, plan, workspace, count, step, (level_index, top, left))


@kernel
def scan_bands(
    source: np.ndarray,
    levels: np.ndarray,
    bands: np.ndarray,
    next_band: np.ndarray,
    room: int,
    section: CompiledSection,
    plan: ScanPlan,
    workspace: ScanWorkspace,
) -> int:
    """Scan bands, taking each from the counter `next_band` that threads share. Returns the number of candidates.

    It returns early once there are more than `room`, so `workspace.candidates` must hold that many, a band's windows
    and the waiting patches.
    """
    counts = workspace.counts[0]
    counts.waiting = counts.candidates = 0
    windows = 0
    while counts.candidates <= room and windows < WINDOWS_IN_A_CALL:
        index = fetch_and_increment(next_band)
        if index >= len(bands):
            break
        level = levels[bands[index, 0]]
        _scan_band(source, level, bands[index], section, plan, workspace)
        windows += level.columns * bands[index, 2]
    _classify_waiting(section, plan.patch_plan, workspace)
    return counts.candidates

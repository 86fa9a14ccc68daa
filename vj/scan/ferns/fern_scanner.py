"""Sliding a section of ferns over an image, one tile of a pyramid level at a time.

A tile's rows of cells follow one another without gaps, so a block of windows may span several short rows. Each block
runs through the stages until none of its lanes is alive.
"""

from typing import Any, NamedTuple

import numpy as np

from vj.cascade.sections import MAX_SCANNED_CELLS, FernSection
from vj.features.cells.boxes import box_size_count
from vj.features.cells.channels import (
    CELL,
    FIRST_PLANE,
    PIXELS,
    RED_BLUE,
    CellLayout,
    Normalisation,
    fill_planes,
    plane_count,
)
from vj.features.colour.octaves import Octaves
from vj.features.warping import PatchPart, make_warp_scratch, warp
from vj.files.images.pixels import Size
from vj.runtime.byte_operations import BYTE_LANES, cast_lanes, load_pairs
from vj.runtime.jit import inline, kernel, subkernel, with_fixed_types
from vj.runtime.vector_operations import LANES, aligned, fetch_and_increment, load, lowest_bit, store
from vj.scan.ferns.compiled_ferns import CompiledFerns, compile_ferns, lane_bits, run_fern_stages
from vj.scan.pyramid import Pyramid
from vj.scan.section_runners import CANDIDATE, CANDIDATES_IN_A_CALL, WINDOWS_IN_A_CALL, Scanner

_BAND_ROWS = 128  # of windows
_TILE_CELLS = 160 * 144  # so that a tile's planes stay in the second-level cache
_PLANE = _TILE_CELLS + 29 * 64  # with room for the vectors that reach past the last row, and an odd number of lines
_WIDEST_TILE = 400  # cells
_TALLEST_TILE = CELL * (_BAND_ROWS + MAX_SCANNED_CELLS)  # pixels


class _TilePlan(NamedTuple):
    """The offsets of the ferns' boxes lack their rows, because a row's length differs from tile to tile."""

    box_rows: np.ndarray  # int32, like the offsets
    window: Size  # in cells
    box: Size  # of the object, in pixels
    box_sizes: int
    normalisation: Normalisation


class _TileWorkspace(NamedTuple):
    """The memory in which one thread scans."""

    warp_scratch: np.ndarray
    pixels: np.ndarray  # uint8: a tile's grey pixels
    planes: np.ndarray  # uint8
    offsets: np.ndarray  # int32: of the ferns' boxes in this tile
    sums: np.ndarray  # int16 (BYTE_LANES,)
    candidates: np.ndarray  # CANDIDATE: the result


@inline
def _fill_tile(
    octaves: Octaves, pose: tuple[complex, complex, complex], cells: Size, plan: _TilePlan, workspace: _TileWorkspace
) -> None:
    width, height = cells
    row = width + 1
    planes, scratch = workspace.planes, workspace.warp_scratch
    grey = PatchPart(0, CELL * row, CELL * (height + 1), CELL * row)
    warp(octaves, 0, 0, pose, grey, scratch, workspace.pixels)
    for plane in range(1, 3):
        colour = PatchPart((FIRST_PLANE + RED_BLUE + plane - 1) * _PLANE, width, height, row)
        warp(octaves, 0, plane, pose, colour, scratch, planes)
    for y in range(grey.height):
        start = (PIXELS + y % 2 * 2) * _PLANE + y // 2 * row
        for x in range(0, row, BYTE_LANES):
            even, odd = load_pairs(workspace.pixels, y * grey.pitch + 2 * x)
            store(planes, start + x, even)
            store(planes, start + _PLANE + x, odd)
    fill_planes(planes, CellLayout(_PLANE, row, 1, height, plan.box_sizes), plan.normalisation)


@subkernel
def _scan_tile(
    octaves: Octaves,
    level: Any,
    tile: tuple[int, int, int, int, int],
    ferns: CompiledFerns,
    plan: _TilePlan,
    workspace: _TileWorkspace,
    found: int,
) -> int:
    """`tile` is its level's number, its first column and row of windows, and their counts. Returns `found` anew."""
    level_index, first_column, first_row, columns, rows = tile
    left, top = level.left + CELL * first_column, level.top + CELL * first_row
    centre_x = (left + CELL * (columns - 1) / 2 + plan.box[0] / 2) * level.x_scale
    centre_y = (top + CELL * (rows - 1) / 2 + plan.box[1] / 2) * level.y_scale
    pose = complex(centre_x, centre_y), complex(level.x_scale, 0), complex(0, level.y_scale)
    cells = columns + plan.window[0] - 1, rows + plan.window[1] - 1
    _fill_tile(octaves, pose, cells, plan, workspace)

    row = cells[0] + 1
    for at in range(0, len(ferns.offsets), LANES):
        store(workspace.offsets, at, load(ferns.offsets, at) + load(plan.box_rows, at) * row)
    head_start = cast_lanes(round(level.head_start / ferns.vote_step), np.int16)
    end = (rows - 1) * row + columns
    first_of_row = 0  # the first window of the row in which the block starts
    for at in range(0, end, BYTE_LANES):
        while first_of_row + row <= at:
            first_of_row += row
        alive = 0
        for start in range(first_of_row, min(at + BYTE_LANES, end), row):
            alive |= lane_bits(start - at, start + columns - at)
        store(workspace.sums, 0, head_start)
        alive = run_fern_stages(ferns, (workspace.planes[at:], workspace.offsets, 1, False), alive, workspace.sums, 0)
        while alive:
            lane = lowest_bit(alive)
            alive &= alive - 1
            y, x = divmod(at + lane, row)
            candidate = workspace.candidates[found]
            candidate.level, candidate.y, candidate.x = level_index, top + CELL * y, left + CELL * x
            candidate.sum = workspace.sums[lane]
            found += 1
    return found


@kernel
def _scan_bands(
    octaves: Octaves,
    levels: np.ndarray,
    bands: np.ndarray,
    next_band: np.ndarray,
    room: int,
    ferns: CompiledFerns,
    plan: _TilePlan,
    workspace: _TileWorkspace,
) -> int:
    """Scan bands, taking each from the counter `next_band` that threads share. Returns the number of candidates."""
    found = windows = 0
    while found <= room and windows < WINDOWS_IN_A_CALL:
        index = fetch_and_increment(next_band)
        if index >= len(bands):
            break
        level_index, first_row, rows = bands[index, 0], bands[index, 1], bands[index, 2]
        level = levels[level_index]
        widest = min(_TILE_CELLS // (rows + plan.window[1]), _WIDEST_TILE) - plan.window[0]
        tiles = (level.columns + widest - 1) // widest
        columns = (level.columns + tiles - 1) // tiles
        for first in range(0, level.columns, columns):
            tile = level_index, first, first_row, min(columns, level.columns - first), rows
            found = _scan_tile(octaves, level, tile, ferns, plan, workspace, found)
        windows += level.columns * rows
    return found


class FernScanner(Scanner[_TileWorkspace]):
    band_rows = _BAND_ROWS

    def __init__(self, section: FernSection) -> None:
        box_sizes = box_size_count(section.ferns.features)
        self._compiled = compile_ferns(section, CellLayout(_PLANE, 0, 1, 0, box_sizes))
        box_rows = compile_ferns(section, CellLayout(0, 1, 0, 0, box_sizes)).offsets
        self._plan = _TilePlan(
            box_rows, section.window, section.scanned_box, box_sizes, section.patch_format.normalisation
        )
        self._scan_bands = with_fixed_types(_scan_bands)
        super().__init__(self._compiled.vote_step)

    def _make_workspace(self, candidates: int) -> _TileWorkspace:
        return _TileWorkspace(
            warp_scratch=make_warp_scratch(_TALLEST_TILE),
            pixels=aligned(CELL * CELL * _PLANE, np.uint8),
            planes=aligned((plane_count(self._plan.box_sizes) + 1) * _PLANE, np.uint8),
            offsets=np.zeros_like(self._compiled.offsets),
            sums=aligned(BYTE_LANES, np.int16),
            candidates=np.empty(candidates, CANDIDATE),
        )

    def _scan_some(
        self, octaves: Octaves, pyramid: Pyramid, next_band: np.ndarray, workspace: _TileWorkspace
    ) -> np.ndarray:
        room = CANDIDATES_IN_A_CALL
        count = self._scan_bands(
            octaves, pyramid.levels, pyramid.bands, next_band, room, self._compiled, self._plan, workspace
        )
        return workspace.candidates[:count]

"""Patches, and their planes.

Up to `BYTE_LANES` patches form a block, with one patch in each lane. A block of fewer is narrower: a vector then holds
several cells, and the planes are filled in less time and memory.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from vj.features.cells.channels import (
    CELL,
    FIRST_PLANE,
    GREEN_MAGENTA,
    PIXELS,
    RED_BLUE,
    CellLayout,
    Normalisation,
    fill_planes,
    plane_count,
)
from vj.features.warping import PatchPart
from vj.files.images.pixels import Size
from vj.runtime.byte_operations import BYTE_LANES, load_quadruples
from vj.runtime.jit import inline, subkernel
from vj.runtime.shuffle_operations import transpose
from vj.runtime.threads import per_thread
from vj.runtime.vector_operations import LANES, aligned, round_up, store

_WIDTH_STEP = 8  # lanes
_FEW_PATCHES = 4  # so many are copied sooner byte by byte than by transposing


class CellPatchFormat(NamedTuple):
    parts: tuple[PatchPart, PatchPart, PatchPart]  # without colour, the last two are empty
    size: int  # bytes from one patch to the next
    layout: CellLayout  # of a block of one lane
    normalisation: Normalisation
    # int32: for each byte of a patch, its place in that layout. Bytes that belong to no pixel go to a spare cell.
    places: np.ndarray
    width_step: int  # a block's width is a multiple of this


class BlockWorkspace(NamedTuple):
    starts: np.ndarray  # int32 (BYTE_LANES,): the byte at which each lane's patch starts
    words: np.ndarray  # int32: a slice of the patches, in words of four bytes
    planes: np.ndarray  # uint8


def _patch_parts(cells: Size, colour: bool) -> tuple[PatchPart, PatchPart, PatchPart]:
    """The grey pixels have a margin of one pixel, for the gradients. Colour has a pixel for each cell."""
    width, height = cells
    grey = PatchPart(0, CELL * width + 2, CELL * height + 2, CELL * width + 2)
    start = grey.height * grey.pitch
    rows = height * colour
    return grey, PatchPart(start, width, rows, width), PatchPart(start + width * rows, width, rows, width)


@functools.lru_cache(64)
def cell_patch_format(cells: Size, box_sizes: int, normalisation: Normalisation, colour: bool) -> CellPatchFormat:
    """Patches without colour are for landmarks. Those come a few at a time, so their blocks may have any width."""
    width, height = cells
    row = width + 1
    width_step = _WIDTH_STEP if colour else 1
    spare = 64 // width_step  # cells, for what the last vector of a plane spills
    plane = round_up((height + 2) * row + 2, _WIDTH_STEP) + spare | _WIDTH_STEP  # an odd multiple suits the cache
    parts = _patch_parts(cells, colour)
    grey = parts[0]
    y, x = np.mgrid[: grey.height, : grey.width]
    places = [(PIXELS + y % 2 * 2 + x % 2) * plane + y // 2 * row + x // 2]
    y, x = np.mgrid[: parts[1].height, :width]
    places += [(FIRST_PLANE + channel) * plane + y * row + x for channel in (RED_BLUE, GREEN_MAGENTA)]
    listed = np.concatenate(places, axis=None)
    size = round_up(len(listed) + LANES, BYTE_LANES)  # warping writes whole vectors
    padded = np.pad(listed, (0, size - len(listed)), constant_values=FIRST_PLANE * plane + height * row)
    layout = CellLayout(plane, row, 1, height, box_sizes)
    scales = Normalisation(*map(float, normalisation))
    return CellPatchFormat(parts, size, layout, scales, padded.astype(np.int32), width_step)


def _make_workspace(size: int) -> BlockWorkspace:
    return BlockWorkspace(np.zeros(BYTE_LANES, np.int32), aligned(4 * LANES * LANES, np.int32), aligned(size, np.uint8))


@functools.cache
def _workspaces(size: int) -> Callable[[], BlockWorkspace]:
    return per_thread(lambda: _make_workspace(size))


def block_workspaces(patch: CellPatchFormat) -> Callable[[], BlockWorkspace]:
    """Gives each thread its own. Sections of about one size share it, so that each finds it in the cache."""
    size = (plane_count(patch.layout.box_sizes) + 1) * patch.layout.plane * BYTE_LANES
    return _workspaces(max(1 << size.bit_length(), 1 << 21))


@inline
def _transpose_patches(block: np.ndarray, width: int, patch: CellPatchFormat, workspace: BlockWorkspace) -> None:
    for lane in range(BYTE_LANES):
        workspace.starts[lane] = min(lane, len(block) - 1) * patch.size
    words = workspace.words
    for start in range(0, patch.size, BYTE_LANES):  # each plane's places rise, so what a vector spills is overwritten
        for lane in range(0, len(block), LANES):
            transpose(block, workspace.starts, lane, start, words, lane, BYTE_LANES)
        for word in range(LANES):
            for byte, vector in enumerate(load_quadruples(words, word * BYTE_LANES)):
                store(workspace.planes, patch.places[np.uintp(start + 4 * word + byte)] * width, vector)


@inline
def _scatter_patches(block: np.ndarray, width: int, patch: CellPatchFormat, planes: np.ndarray) -> None:
    for lane, pixels in enumerate(block):
        own = planes[lane:]
        for start in range(0, patch.size, 8):
            for index in range(8):  # a loop of a fixed length is unrolled
                at = np.uintp(start + index)
                own[np.uintp(patch.places[at] * width)] = pixels[at]


@subkernel
def fill_block(patches: np.ndarray, first: int, patch: CellPatchFormat, workspace: BlockWorkspace) -> int:
    """Make the planes of the patches from `first` on. Returns the block's width, by which all offsets are multiplied.

    Lanes past the last patch hold anything.
    """
    block = patches[first : first + BYTE_LANES]
    width = (len(block) + patch.width_step - 1) // patch.width_step * patch.width_step
    if len(block) > _FEW_PATCHES:
        _transpose_patches(block, width, patch, workspace)
    else:
        _scatter_patches(block, width, patch, workspace.planes)
    plane, row, _, rows, box_sizes = patch.layout
    fill_planes(workspace.planes, CellLayout(plane * width, row * width, width, rows, box_sizes), patch.normalisation)
    return width

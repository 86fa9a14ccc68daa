"""Patches, which are windows that have been copied out of their image, and their integral images.

`LANES` patches are integrated side by side into one block, so that a vector holds the same entry of each.
"""

from typing import NamedTuple

import numpy as np

from vj.features.cells.channels import CELL
from vj.features.gradient_channels import ChannelScales, channel_layout, integrate_channels
from vj.features.integral_images import TableLayout, integrate_tilted, rectangle_sum
from vj.features.variance_normalisation import has_contrast, inverse_contrast
from vj.features.warping import PatchPart
from vj.files.images.pixels import Size
from vj.runtime.jit import subkernel
from vj.runtime.shuffle_operations import transpose
from vj.runtime.vector_operations import LANES, Vector, full, load, mask_to_bits, round_up, store, where

UNNORMALISED = -1.0  # as a contrast floor: features are left as they are, and no window is too flat

_COPY_SLACK = 32  # bytes by which the copy of a row may run past its end


class PatchFormat(NamedTuple):
    """The size of a patch, how its bytes are stored, and how it is integrated."""

    width: int
    height: int
    pitch: int  # bytes from one row to the next: whole words
    size: int  # bytes from one patch to the next: whole vectors of words
    layout: TableLayout
    block: int  # table entries in a block
    tilted: bool  # whether the block has the `TILTED` plane
    contrast_floor: float
    channels: bool  # whether the block holds gradient channels in place of grey pixels
    channel_scales: ChannelScales

    @property
    def parts(self) -> tuple[PatchPart, ...]:
        return (PatchPart(0, self.width, self.height, self.pitch),)


def _patch_size(pitch: int, height: int) -> int:
    return round_up(pitch * height + _COPY_SLACK, 4 * LANES)


def grey_format(window: Size, contrast_floor: float = 0.0, tilted: bool = False) -> PatchFormat:
    width, height = window
    pitch = round_up(width, 4)
    row = (pitch + 1) * LANES
    layout = TableLayout(plane=(height + 1) * row, row=row, phases=1, column=LANES)
    block = layout.plane * (2 if tilted else 1)
    size = _patch_size(pitch, height)
    return PatchFormat(width, height, pitch, size, layout, block, tilted, float(contrast_floor), False, ChannelScales())


def channel_format(window: Size, scales: ChannelScales) -> PatchFormat:
    """The window counts cells. The patch has one pixel of padding around them, for the gradients."""
    width, height = (CELL * side + 2 for side in window)
    pitch = round_up(width, 4)
    layout = channel_layout(window[0])
    block = (window[1] + 1) * layout.row
    size = _patch_size(pitch, height)
    scales = ChannelScales(*map(float, scales))  # one type for the kernels
    return PatchFormat(width, height, pitch, size, layout, block, False, UNNORMALISED, True, scales)


def pack(crops: np.ndarray, patch: PatchFormat) -> np.ndarray:
    """uint8 crops (n, height, width) as patches: rows of `patch.size` bytes."""
    patches = np.empty((len(crops), patch.size), np.uint8)
    unpack(patches, patch)[:] = crops
    return patches


def unpack(patches: np.ndarray, patch: PatchFormat) -> np.ndarray:
    """A view of patches as crops."""
    return patches[:, : patch.height * patch.pitch].reshape(-1, patch.height, patch.pitch)[..., : patch.width]


@subkernel
def _integrate_grey(words: np.ndarray, patch: PatchFormat, table: np.ndarray, origin: int) -> tuple[Vector, Vector]:
    """Returns the sums of the pixels and of their squares, without the outermost pixels."""
    row = patch.layout.row
    source = 0
    squares = full(0)
    for y in range(patch.height):
        row_sum = row_squares = full(0)
        above = origin + y * row + LANES
        for x in range(0, patch.pitch, 4):
            word = load(words, source)
            source += LANES
            for byte in range(4):
                pixel = (word >> (8 * byte)) & 255
                row_sum = row_sum + pixel
                store(table, above + row, load(table, above) + row_sum)
                above += LANES
                if 0 < x + byte < patch.width - 1:
                    row_squares = row_squares + pixel * pixel
        if 0 < y < patch.height - 1:
            squares = squares + row_squares
    if patch.tilted:
        integrate_tilted(table, origin, patch.width, patch.height, patch.layout)
    top = row + LANES
    bottom = (patch.height - 1) * row + LANES
    across = (patch.width - 2) * LANES
    return rectangle_sum(table, origin, (top, bottom + across, top + across, bottom), 0), squares


@subkernel
def integrate_block(
    patches: np.ndarray,
    starts: np.ndarray,
    first: int,
    patch: PatchFormat,
    words: np.ndarray,
    table: np.ndarray,
    origin: int,
) -> tuple[Vector, int]:
    """Integrate the patches that begin at `starts[first : first + LANES]` into the block at `origin`.

    Returns their factors of variance normalisation, and a bit for each lane that has enough contrast.
    `words` is scratch memory of `patch.size * LANES` bytes.
    """
    for start in range(0, patch.pitch * patch.height, 4 * LANES):
        transpose(patches, starts, first, start, words, start // 4 * LANES, LANES)
    if patch.channels:
        across, down = patch.width // CELL - 1, patch.height // CELL - 1
        integrate_channels(words, across, down, patch.pitch // 4, patch.channel_scales, table, origin)
    else:
        total, squares = _integrate_grey(words, patch, table, origin)
        if patch.contrast_floor != UNNORMALISED:
            area = (patch.width - 2) * (patch.height - 2)
            factors = inverse_contrast(total, squares, area)
            is_usable = has_contrast(factors, area, patch.contrast_floor)
            return where(is_usable, factors, 0.0), mask_to_bits(is_usable)
    return full(1.0), -1

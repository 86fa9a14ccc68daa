"""Patches cut from images at any place, size and tilt, with bilinear interpolation."""

import functools
from typing import Any

import numpy as np

from vj.features.patches import PatchFormat
from vj.runtime.jit import inline, kernel
from vj.runtime.vector_operations import (
    LANES,
    Vector,
    first_lane,
    gather,
    load,
    pick_pairs,
    round_up,
    store,
    to_floats,
    to_ints,
    where,
)

# An image within a flat array, and the affine map from a patch to it. The pixel that lies (u, v) from the patch's
# centre comes from centre + u * right + v * down, where x is the real part, and pixel centres are whole numbers.
WARP = np.dtype(
    [("source", "i8"), ("width", "i4"), ("height", "i4"), ("centre", "c8"), ("right", "c8"), ("down", "c8")]
)
SOURCE_SLACK = 2 * LANES + 4  # bytes that must follow the last image, because pixels are read a vector at a time

_FARTHEST_APART = 2  # source pixels between a patch's, for those of a vector to be within reach of `pick_pairs`


@inline
def _pixel_and_share(position: Vector, size: int) -> tuple[Vector, Vector]:
    """The pixel at or before a position, and the next one's share in 256ths. The edge repeats outwards."""
    position = where(position > 0, where(position < size - 1, position, size - 1), 0)
    pixel = to_ints(position)
    return pixel, to_ints((position - to_floats(pixel)) * 256 + 0.5)


@inline
def _gather_pairs(image: np.ndarray, indices: np.ndarray, first: int) -> Vector:
    """In each lane's halves, a listed pixel and its right neighbour."""
    word = gather(image, indices, first)
    return (word & 255) | ((word & 0xFF00) << 8)


@inline
def interpolate(pairs: Vector, shares: Vector) -> Vector:
    """A pixel from two, each times 256 in one half of a lane, and the second one's share in 256ths."""
    near = pairs & 0xFFFF
    return ((near << 8) + ((pairs >> 16) - near) * shares + 0x8000) >> 16


@inline
def _warp_upright(
    image: np.ndarray, mapping: Any, patch: PatchFormat, grid: np.ndarray, scratch: np.ndarray, pixels: np.ndarray
) -> None:
    """Each row of the patch comes from two rows of the image, so shuffles can take the place of gathers."""
    row_starts, row_shares = scratch[0], scratch[1]
    picks = scratch[2].view(np.uint16)
    width = mapping.width
    for row in range(0, patch.height, LANES):
        y, y_share = _pixel_and_share(load(grid[1], row) * mapping.down.imag + mapping.centre.imag, mapping.height)
        store(row_starts, row, y * width)
        store(row_shares, row, y_share)
    for column in range((patch.width - 1) // LANES * LANES, -1, -LANES):
        x, x_share = _pixel_and_share(load(grid[0], column) * mapping.right.real + mapping.centre.real, width)
        first = first_lane(x)
        store(picks, 0, (x - first) * 0x0101 + 0x0100)  # two bytes a lane: a pixel's index, and the next one's
        for row in range(patch.height):
            start = row_starts[row] + first
            share = row_shares[row]
            upper = pick_pairs(image, start, picks, 0)
            lower = pick_pairs(image, start + width * (share > 0), picks, 0)  # never read below the last row
            store(pixels, row * patch.pitch + column, interpolate(upper * (256 - share) + lower * share, x_share))


@inline
def _warp_any(
    image: np.ndarray, mapping: Any, patch: PatchFormat, grid: np.ndarray, scratch: np.ndarray, pixels: np.ndarray
) -> None:
    """All rows' indices are stored first and gathered afterwards, so that no load waits for the store before it."""
    centre, right, down = mapping.centre, mapping.right, mapping.down
    width, height = mapping.width, mapping.height
    for column in range((patch.width - 1) // LANES * LANES, -1, -LANES):
        u = load(grid[0], column)
        xs, ys = u * right.real + centre.real, u * right.imag + centre.imag
        for row in range(patch.height):
            x, x_share = _pixel_and_share(xs + grid[1, row] * down.real, width)
            y, y_share = _pixel_and_share(ys + grid[1, row] * down.imag, height)
            upper = y * width + x
            for part, vector in enumerate((upper, upper + where(y_share > 0, width, 0), x_share, y_share)):
                store(scratch, (4 * row + part) * LANES, vector)
        for row in range(patch.height):
            upper = _gather_pairs(image, scratch, 4 * row * LANES)
            lower = _gather_pairs(image, scratch, (4 * row + 1) * LANES)
            x_share, y_share = load(scratch, (4 * row + 2) * LANES), load(scratch, (4 * row + 3) * LANES)
            store(pixels, row * patch.pitch + column, interpolate((upper << 8) + (lower - upper) * y_share, x_share))


@kernel
def _warp(
    source: np.ndarray, warps: np.ndarray, patch: PatchFormat, grid: np.ndarray, scratch: np.ndarray, out: np.ndarray
) -> None:
    """Columns are written from right to left, because the last vector of a row spills into the start of the next."""
    for index in range(len(warps)):
        mapping = warps[index]
        image = source[mapping.source :]
        if mapping.right.imag == 0 and mapping.down.real == 0 and 0 < mapping.right.real < _FARTHEST_APART:
            _warp_upright(image, mapping, patch, grid, scratch, out[index])
        else:
            _warp_any(image, mapping, patch, grid, scratch, out[index])


@functools.cache
def _grid(width: int, height: int) -> np.ndarray:
    """float32 (2, whole vectors): u of each column of a patch, and v of each row."""
    centre = np.array([[width - 1], [height - 1]], np.float32) / 2
    return np.arange(round_up(max(width, height)), dtype=np.float32) - centre


def warp(source: np.ndarray, warps: np.ndarray, patch: PatchFormat) -> np.ndarray:
    """A patch for each `WARP` of the flat, read-only uint8 `source`, laid out as by `pack`."""
    patches = np.empty((len(warps), patch.size), np.uint8)
    grid = _grid(patch.width, patch.height)
    _warp(source, warps, patch, grid, np.empty((4 * LANES, grid.shape[1]), np.int32), patches)
    return patches

"""Patches cut from images at any place, size and tilt, with bilinear interpolation."""

from typing import NamedTuple

import numpy as np

from vj.features.colour.octaves import Octaves
from vj.runtime.jit import inline, subkernel
from vj.runtime.shuffle_operations import gather, pick_pairs
from vj.runtime.vector_operations import LANES, Vector, first_lane, load, round_up, store, to_floats, to_ints, where

_LANE_NUMBERS = np.arange(LANES, dtype=np.float32)
_WIDE_PIXEL = 1.4  # times its height
_FARTHEST_APART = 2  # source pixels between a patch's, for those of a vector to be within reach of `pick_pairs`


class PatchPart(NamedTuple):
    """The grey pixels of a patch, or one of its planes of colour. Up to a vector of bytes after it is overwritten."""

    start: int  # in the patch's bytes
    width: int
    height: int
    pitch: int


class _Mapping(NamedTuple):
    """The pixel that lies (u, v) from the patch's centre comes from centre + u * right + v * down on an octave.

    x is the real part, and pixel centres are whole numbers.
    """

    width: int
    height: int
    centre: np.complex64
    right: np.complex64
    down: np.complex64


@inline
def _from_centre(first: int, count: int) -> Vector:
    """How far the pixels from `first` on are from the middle of `count`."""
    return load(_LANE_NUMBERS, 0) + (first - (count - 1) / 2)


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
    image: np.ndarray, mapping: _Mapping, part: PatchPart, scratch: np.ndarray, pixels: np.ndarray
) -> None:
    """Each row of the patch comes from two rows of the image, so shuffles can take the place of gathers."""
    row_starts, row_shares = scratch[0], scratch[1]
    picks = scratch[2].view(np.uint16)
    width = mapping.width
    for row in range(0, part.height, LANES):
        ys = _from_centre(row, part.height) * mapping.down.imag + mapping.centre.imag
        y, y_share = _pixel_and_share(ys, mapping.height)
        store(row_starts, row, y * width)
        store(row_shares, row, y_share)
    for column in range((part.width - 1) // LANES * LANES, -1, -LANES):
        xs = _from_centre(column, part.width) * mapping.right.real + mapping.centre.real
        x, x_share = _pixel_and_share(xs, width)
        first = first_lane(x)
        store(picks, 0, (x - first) * 0x0101 + 0x0100)  # two bytes a lane: a pixel's index, and the next one's
        for row in range(part.height):
            start = row_starts[row] + first
            share = row_shares[row]
            upper = pick_pairs(image, start, picks, 0)
            lower = pick_pairs(image, start + width * (share > 0), picks, 0)  # never read below the last row
            mixed = interpolate(upper * (256 - share) + lower * share, x_share)
            store(pixels, part.start + row * part.pitch + column, mixed)


@inline
def _warp_any(image: np.ndarray, mapping: _Mapping, part: PatchPart, scratch: np.ndarray, pixels: np.ndarray) -> None:
    """All rows' indices are stored first and gathered afterwards, so that no load waits for the store before it."""
    width, height, centre, right, down = mapping
    for column in range((part.width - 1) // LANES * LANES, -1, -LANES):
        u = _from_centre(column, part.width)
        xs, ys = u * right.real + centre.real, u * right.imag + centre.imag
        for row in range(part.height):
            v = np.float32(row - (part.height - 1) / 2)
            x, x_share = _pixel_and_share(xs + v * down.real, width)
            y, y_share = _pixel_and_share(ys + v * down.imag, height)
            upper = y * width + x
            for index, vector in enumerate((upper, upper + where(y_share > 0, width, 0), x_share, y_share)):
                store(scratch, (4 * row + index) * LANES, vector)
        for row in range(part.height):
            upper = _gather_pairs(image, scratch, 4 * row * LANES)
            lower = _gather_pairs(image, scratch, (4 * row + 1) * LANES)
            x_share, y_share = load(scratch, (4 * row + 2) * LANES), load(scratch, (4 * row + 3) * LANES)
            mixed = interpolate((upper << 8) + (lower - upper) * y_share, x_share)
            store(pixels, part.start + row * part.pitch + column, mixed)


def make_warp_scratch(rows: int) -> np.ndarray:
    return np.empty((4 * LANES, round_up(rows)), np.int32)


@subkernel
def warp(
    octaves: Octaves,
    picture: int,
    plane: int,
    pose: tuple[complex, complex, complex],
    part: PatchPart,
    scratch: np.ndarray,
    pixels: np.ndarray,
) -> None:
    """Fill a part of a patch from the grey pixels (`plane` 0) or a plane of colour of one of the octaves' pictures.

    `pose` is the patch's centre, and the steps that cross one of its grey pixels to the right and down. It is read
    from the smallest octave that is as fine as the patch. Colour has half the resolution in both picture and patch.
    """
    centre, right, down = pose
    table = octaves.table[plane]
    # Of one pixel of the patch, on the picture. A wide one counts by its width, or it would skip pixels.
    pixel_area = max(down.real**2 + down.imag**2, (right.real**2 + right.imag**2) / _WIDE_PIXEL**2) + 1e-9
    index = 0
    while pixel_area >= 4 << (2 * index) and index + 1 < len(table) and table[index + 1].start > table[index].start:
        index += 1
    octave = table[index]
    shrink = 1 / (1 << index)
    centre = centre * (shrink / 2 if plane else shrink) - (0.5 + 0.5j)
    mapping = _Mapping(
        octave.width, octave.height, np.complex64(centre), np.complex64(right * shrink), np.complex64(down * shrink)
    )
    image = octaves.pixels[octave.start + picture * octave.width * octave.height :]
    # Columns are written from right to left, because the last vector of a row spills into the start of the next.
    if mapping.right.imag == 0 and mapping.down.real == 0 and 0 < mapping.right.real < _FARTHEST_APART:
        _warp_upright(image, mapping, part, scratch, pixels)
    else:
        _warp_any(image, mapping, part, scratch, pixels)

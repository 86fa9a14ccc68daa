"""Octaves: a picture at its own size, at half of it, at a quarter, and so on.

Pyramid levels and patches are resized from the nearest larger octave, which keeps fine detail from aliasing.
"""

import functools
from typing import NamedTuple

import numpy as np

from vj.features.colour.luma_chroma import NEUTRAL_CHROMA, LumaChroma
from vj.files.images.pixels import Size
from vj.runtime.byte_operations import BYTE_LANES, cast_lanes, load_pairs, store_lanes
from vj.runtime.jit import inline, kernel
from vj.runtime.vector_operations import Vector

OCTAVE_GAP = 2 * BYTE_LANES  # bytes after each octave, because pixels are read and written a vector at a time

OCTAVE = np.dtype([("start", "i8"), ("width", "i8"), ("height", "i8")])


class Octaves(NamedTuple):
    """Of one picture, or of a stack: then each octave has all the pictures, one after another."""

    pixels: np.ndarray  # uint8, flat and read-only
    table: np.ndarray  # OCTAVE (3, octaves): for the grey pixels and the two planes of colour


@functools.lru_cache(1024)
def _plan_octaves(size: Size, octaves: int, pictures: int, has_colour: bool) -> tuple[np.ndarray, int]:
    """The table, and the number of pixels. A grey picture's planes of colour have one pixel each."""
    table = np.zeros((3, octaves), OCTAVE)
    total = 0
    for plane, first in enumerate((0, 1, 1)):
        width, height = (side >> first if has_colour or not plane else 1 for side in size)
        for octave in range(octaves):
            if octave and min(width, height) < 2:  # it cannot be halved, and stands for the smaller ones too
                table[plane, octave] = table[plane, octave - 1]
                continue
            if octave:
                width, height = width // 2, height // 2
            table[plane, octave] = total, width, height
            total += pictures * width * height + OCTAVE_GAP
    return table, total


@inline
def _pair_sums(pixels: np.ndarray, at: int) -> Vector:
    even, odd = load_pairs(pixels, at)
    return cast_lanes(even, np.uint16) + cast_lanes(odd, np.uint16)


@kernel
def _halve(pixels: np.ndarray, table: np.ndarray, pictures: int) -> None:
    """Fill each octave with the means of 2x2 pixels of the one before. An odd last row or column is dropped."""
    for plane in table:
        for octave in range(1, len(plane)):
            large, small = plane[octave - 1], plane[octave]
            if small.start == large.start:
                break
            for picture in range(pictures):
                for y in range(small.height):
                    upper = large.start + (picture * large.height + 2 * y) * large.width
                    target = small.start + (picture * small.height + y) * small.width
                    for x in range(0, small.width, BYTE_LANES):
                        sums = _pair_sums(pixels, upper + 2 * x) + _pair_sums(pixels, upper + large.width + 2 * x)
                        store_lanes(pixels, target + x, cast_lanes((sums + 2) >> 2, np.uint8))


def make_octaves(picture: LumaChroma, octaves: int) -> Octaves:
    pictures = len(picture.grey) if picture.grey.ndim == 3 else 1
    table, total = _plan_octaves(picture.size, octaves, pictures, bool(picture.chroma))
    pixels = np.empty(total, np.uint8)
    starts = table["start"][:, 0].tolist()
    for start, plane in zip(starts, picture.planes, strict=False):
        pixels[start : start + plane.size].reshape(plane.shape)[:] = plane
    if not picture.chroma:
        for start, level in zip(starts[1:], NEUTRAL_CHROMA, strict=True):
            pixels[start : start + pictures] = level
    if octaves > 1:
        _halve(pixels, table, pictures)
    pixels.flags.writeable = False  # the kernels are then compiled for one type of array
    return Octaves(pixels, table)

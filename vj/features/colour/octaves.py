"""Octaves: a picture at its own size, at half of it, at a quarter, and so on.

Pyramid levels and patches are resized from the nearest larger octave, which keeps fine detail from aliasing.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vj.files.images.pixels import Size
from vj.runtime.byte_operations import BYTE_LANES, cast_lanes, load_pairs
from vj.runtime.jit import inline, kernel, subkernel, with_fixed_types
from vj.runtime.vector_operations import Vector, store

OCTAVE_GAP = 2 * BYTE_LANES  # bytes after each octave, because pixels are read and written a vector at a time

OCTAVE = np.dtype([("start", "i8"), ("width", "i8"), ("height", "i8")])


class Octaves(NamedTuple):
    """Of one picture, or of a stack: then each octave has all the pictures, one after another."""

    pixels: np.ndarray  # uint8, flat and read-only
    table: np.ndarray  # OCTAVE (3, octaves): for the grey pixels and the two planes of colour


def neutral_chroma(true_colour: bool) -> tuple[int, int]:
    """The two planes of colour of a grey picture. Their values are below 128."""
    return 64 if true_colour else 0, 64


@functools.lru_cache(1024)
def plan_octaves(size: Size, octaves: int, pictures: int, has_colour: bool) -> tuple[np.ndarray, int]:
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


@inline
def vector_start(x: int, width: int) -> int:
    """A row's last vector overlaps the one before. So only a row that is shorter than a vector spills into the next."""
    return max(min(x, width - BYTE_LANES), 0)


@subkernel
def halve_rows(pixels: np.ndarray, plane: np.ndarray, octave: int, picture: int, first: int, end: int) -> None:
    """Fill rows of an octave with the means of 2x2 pixels of the one before. An odd last row or column is dropped."""
    large, small = plane[octave - 1], plane[octave]
    if small.start == large.start:
        return
    width, large_width = small.width, large.width
    for y in range(first, min(end, small.height)):
        upper = large.start + (picture * large.height + 2 * y) * large_width
        target = small.start + (picture * small.height + y) * width
        for wanted in range(0, width, BYTE_LANES):
            x = vector_start(wanted, width)
            sums = _pair_sums(pixels, upper + 2 * x) + _pair_sums(pixels, upper + large_width + 2 * x)
            store(pixels, target + x, cast_lanes((sums + 2) >> 2, np.uint8))


@with_fixed_types
@kernel
def _halve(pixels: np.ndarray, table: np.ndarray, pictures: int, first_octave: int) -> None:
    for plane in table:
        for octave in range(first_octave, len(plane)):
            for picture in range(pictures):
                halve_rows(pixels, plane, octave, picture, 0, plane[octave].height)


def finish_octaves(pixels: np.ndarray, table: np.ndarray, pictures: int, done: int) -> Octaves:
    """Given the first octaves of each plane."""
    if table.shape[1] > done:
        _halve(pixels, table, pictures, done)
    pixels.setflags(write=False)  # the kernels are then compiled for one type of array
    return Octaves(pixels, table)


@functools.lru_cache(1024)
def _plan_first_octave(shape: tuple[int, int]) -> np.ndarray:
    return plan_octaves(shape[::-1], 1, 1, False)[0][:1]


def first_octave(grey: np.ndarray) -> Octaves:
    """The grey picture alone, without planes of colour. It is all that a scan by OpenCV's rules reads."""
    content = b"".join((np.ascontiguousarray(grey).data, bytes(OCTAVE_GAP)))
    return Octaves(np.frombuffer(content, np.uint8), _plan_first_octave(grey.shape))


def make_octaves(planes: Sequence[np.ndarray], octaves: int, true_colour: bool = False) -> Octaves:
    """From grey pixels, and two planes of colour or none."""
    grey = planes[0]
    pictures = len(grey) if grey.ndim == 3 else 1
    table, total = plan_octaves((grey.shape[-1], grey.shape[-2]), octaves, pictures, len(planes) > 1)
    pixels = np.empty(total, np.uint8)
    starts = table["start"][:, 0].tolist()
    for start, plane in zip(starts, planes, strict=False):
        pixels[start : start + plane.size].reshape(plane.shape)[:] = plane
    if len(planes) == 1:
        for start, level in zip(starts[1:], neutral_chroma(true_colour), strict=True):
            pixels[start : start + pictures] = level
    return finish_octaves(pixels, table, pictures, 1)

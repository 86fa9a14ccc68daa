"""Turning pixels of three channels into grey pixels and, at half their resolution, two planes of colour.

Grey is (R + 2G + B) / 4. In *true colour* the planes are R - B and 2G - R - B, each divided by that. Otherwise the
first is |R - B|. All three then stay the same when red and blue swap, so an RGB array that is taken for BGR loses
nothing, but red cannot be told from blue.

Threads take a band of rows at a time, and make its first octaves too, while it is in the cache.
"""

import numpy as np

from vj.features.colour.octaves import Octaves, finish_octaves, halve_rows, plan_octaves, vector_start
from vj.runtime.byte_operations import (
    BYTE_LANES,
    amplify,
    average,
    cast_lanes,
    load_lanes,
    load_pairs,
    load_triples,
    minimum,
    saturating_sub,
)
from vj.runtime.jit import inline, kernel, with_fixed_types
from vj.runtime.threads import run_together
from vj.runtime.vector_operations import Vector, fetch_and_increment, store

EITHER_ORDER, RED_LAST, RED_FIRST = 0, 1, -1  # of the channels; the last two give true colour

_DARKNESS = 16  # added to the brightness, so that noise in the shadows gives no strong colour
_BAND_ROWS = 32
_OCTAVES_OF_A_BAND = 3
_NARROWEST_SHARED = BYTE_LANES << _OCTAVES_OF_A_BAND  # pixels: a narrower band would spill into another thread's
_PIXELS_PER_THREAD = 400_000  # fewer are converted in less time than a thread takes to wake


@inline
def gains_for(levels: Vector, numerator: float, floor: float) -> Vector:
    """The gains with which `amplify` multiplies by numerator / 256 / (level + floor)."""
    quotients = numerator / (cast_lanes(levels, np.float32) + floor)
    return cast_lanes(cast_lanes(quotients, np.int32), np.uint16)


@inline
def amplify_difference(left: Vector, right: Vector, gains: Vector) -> Vector:
    """64 plus the amplified difference, from 0 to 127."""
    above = amplify(saturating_sub(left, right), gains)
    below = amplify(saturating_sub(right, left), gains)
    return minimum(saturating_sub(above + 64, below), 127)


@inline
def _halved(row: np.ndarray, x: int) -> Vector:
    even, odd = load_pairs(row, 2 * x)
    return average(even, odd)


@inline
def _fill_grey(pixels: np.ndarray, grey: np.ndarray) -> None:
    """Both are flat."""
    in_vectors = len(grey) // BYTE_LANES * BYTE_LANES
    for at in range(0, in_vectors, BYTE_LANES):
        first, green, last = load_triples(pixels, 3 * at)
        store(grey, at, average(average(first, last), green))
    for at in range(in_vectors, len(grey)):
        grey[at] = (((pixels[3 * at] + pixels[3 * at + 2] + 1) >> 1) + pixels[3 * at + 1] + 1) >> 1


@inline
def _fill_chroma(
    upper: np.ndarray,
    lower: np.ndarray,
    order: int,
    scratch: np.ndarray,
    red_blue: np.ndarray,
    green_magenta: np.ndarray,
) -> None:
    """A row of each plane of colour, from two flat rows of pixels."""
    width = len(upper) // 6
    mixed, first, green, last = scratch[0], scratch[1], scratch[2], scratch[3]
    if len(upper) < BYTE_LANES:
        for x in range(len(upper)):
            mixed[x] = (upper[x] + lower[x] + 1) >> 1
    else:
        for wanted in range(0, len(upper), BYTE_LANES):
            x = vector_start(wanted, len(upper))
            store(mixed, x, average(load_lanes(upper, x), load_lanes(lower, x)))
    for x in range(0, 2 * width, BYTE_LANES):
        channels = load_triples(mixed, 3 * x)
        store(first, x, channels[0])
        store(green, x, channels[1])
        store(last, x, channels[2])
    blue, red = (last, first) if order == RED_FIRST else (first, last)
    for wanted in range(0, width, BYTE_LANES):
        x = vector_start(wanted, width)
        b, g, r = _halved(blue, x), _halved(green, x), _halved(red, x)
        magenta = average(b, r)
        gains = gains_for(average(magenta, g), 32768.0, _DARKNESS)
        if order == EITHER_ORDER:
            store(red_blue, x, amplify(saturating_sub(r, b) | saturating_sub(b, r), gains))
        else:
            store(red_blue, x, amplify_difference(r, b, gains))
        store(green_magenta, x, amplify_difference(g, magenta, gains + gains))


@with_fixed_types
@kernel
def _convert_bands(
    source: np.ndarray, order: int, next_band: np.ndarray, scratch: np.ndarray, pixels: np.ndarray, table: np.ndarray
) -> None:
    """`source` is flat. Each band is taken from the counter `next_band` that threads share."""
    width, height = table[0, 0].width, table[0, 0].height
    pitch = 3 * width
    while True:
        top = fetch_and_increment(next_band) * _BAND_ROWS
        if top >= height:
            return
        bottom = min(top + _BAND_ROWS, height)
        _fill_grey(source[top * pitch : bottom * pitch], pixels[top * width : bottom * width])
        for y in range(top, bottom - 1, 2):
            upper, lower = source[y * pitch : (y + 1) * pitch], source[(y + 1) * pitch : (y + 2) * pitch]
            row = y // 2 * (width // 2)
            red_blue, green_magenta = pixels[table[1, 0].start + row :], pixels[table[2, 0].start + row :]
            _fill_chroma(upper, lower, order, scratch, red_blue, green_magenta)
        for plane in range(3):
            for octave in range(1, min(_OCTAVES_OF_A_BAND, table.shape[1])):
                halvings = octave + (plane > 0)
                first, end = top >> halvings, (top + _BAND_ROWS) >> halvings
                halve_rows(pixels, table[plane], octave, 0, first, end)


@with_fixed_types
@kernel
def has_colour(pixels: np.ndarray, table: np.ndarray, neutral_levels: tuple[int, int]) -> bool:
    """Whether the planes of colour among these octaves are anywhere other than neutral."""
    for plane, neutral in enumerate(neutral_levels):
        first = table[1 + plane, 0]
        for value in pixels[first.start : first.start + first.width * first.height]:
            if value != neutral:
                return True
    return False


def split_colours(pixels: np.ndarray, octaves: int, threads: int = 1, order: int = EITHER_ORDER) -> Octaves:
    """Of uint8 pixels (height, width, 3)."""
    height, width, _ = pixels.shape
    if pixels.strides[2] < 0:  # a view with red and blue swapped needs no copy
        pixels = pixels[..., ::-1]
        order = -order
    source = pixels.ravel()
    source.setflags(write=False)  # the kernel is then compiled for one type of array
    table, total = plan_octaves((width, height), octaves, 1, True)
    result = np.empty(total, np.uint8)
    next_band = np.zeros(1, np.int64)

    def work() -> None:
        _convert_bands(source, order, next_band, np.empty((4, 3 * (width + BYTE_LANES)), np.uint8), result, table)

    run_together(work, min(threads, 1 + width * height // _PIXELS_PER_THREAD) if width >= _NARROWEST_SHARED else 1)
    return finish_octaves(result, table, 1, _OCTAVES_OF_A_BAND)

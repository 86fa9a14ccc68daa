"""Gradient channels of a block of patches, as integral images over cells of 2x2 pixels.

They are a variant of Dollár's aggregate channel features (ACF). Two neighbouring cells are worked on at once, one in
each 16-bit half of a lane.
"""

from typing import NamedTuple

import numpy as np

from vj.features.cells.channels import CELL
from vj.features.integral_images import TableLayout
from vj.runtime.jit import inline, subkernel
from vj.runtime.vector_operations import (
    LANES,
    Vector,
    full,
    halves_min,
    halves_saturating_sub,
    load,
    sqrt,
    store,
    to_floats,
    to_ints,
)

CHANNELS = 10  # brightness, gradient magnitude, and eight directions from "brighter to the right", clockwise

LONGEST_CHANNEL_SIDE = 64  # of a window, in cells; it bounds the memory that the ten integral images take

_CELL_PIXELS = CELL * CELL
_ROOT_2 = 2**0.5
_COLUMN = CHANNELS * LANES  # table entries from one cell to the next
_LOW_BYTES = 0x00FF_00FF


class ChannelScales(NamedTuple):
    unit: float = 256.0  # a normalised channel is multiplied by this, and stored as a whole number
    noise: float = 2.0  # grey levels of noise that every patch is assumed to have, so that a flat one is not amplified


def channel_layout(across: int) -> TableLayout:
    """A cell's channels lie side by side."""
    return TableLayout(plane=LANES, row=(across + 1) * _COLUMN, phases=1, column=_COLUMN)


@inline
def _pixel_row(words: np.ndarray, word: int) -> tuple[Vector, Vector, Vector, Vector]:
    """Four pixels in a row for each of the two cells: the one to its left, its own two, and the one to its right."""
    near = load(words, word * LANES)
    far = (near >> 16) | (load(words, (word + 1) * LANES) << 16)
    return near & _LOW_BYTES, (near >> 8) & _LOW_BYTES, far & _LOW_BYTES, (far >> 8) & _LOW_BYTES


@inline
def _directions(west: Vector, east: Vector, north: Vector, south: Vector) -> tuple[Vector, ...]:
    """A pixel's gradient as a sum of steps in the two of the eight directions that it lies between.

    The diagonal gets the lesser of the gradient's two components, and the axis what the greater one has beyond that.
    Of two opposite components one is always 0, so `|` gives the other.
    """
    right, left = halves_saturating_sub(east, west), halves_saturating_sub(west, east)
    down, up = halves_saturating_sub(south, north), halves_saturating_sub(north, south)
    return (
        halves_saturating_sub(right, down | up),
        halves_min(right, down),
        halves_saturating_sub(down, right | left),
        halves_min(down, left),
        halves_saturating_sub(left, down | up),
        halves_min(left, up),
        halves_saturating_sub(up, right | left),
        halves_min(up, right),
    )


@inline
def _add(a: tuple[Vector, ...], b: tuple[Vector, ...]) -> tuple[Vector, ...]:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3], a[4] + b[4], a[5] + b[5], a[6] + b[6], a[7] + b[7]


@inline
def _both_cells(pair: Vector) -> tuple[Vector, Vector]:
    return to_floats(pair & 0xFFFF), to_floats(pair >> 16)


@inline
def _integrate_cells(table: np.ndarray, at: int, row: int, first: Vector, second: Vector, has_second: bool) -> None:
    """Write the integral image's entries for the two cells. The entry at the first one's top left corner is at `at`."""
    row_sum = load(table, at + row) - load(table, at) + to_ints(first)
    store(table, at + row + _COLUMN, load(table, at + _COLUMN) + row_sum)
    if has_second:
        store(table, at + row + 2 * _COLUMN, load(table, at + 2 * _COLUMN) + row_sum + to_ints(second))


@inline
def _mean_and_deviation(words: np.ndarray, across: int, down: int, pitch: int, noise: float) -> tuple[Vector, Vector]:
    """Those of each patch, estimated from the first pixel of every cell."""
    total = squares = full(0)
    for y in range(down):
        for x in range(across):
            word = load(words, ((CELL * y + 1) * pitch + (x >> 1)) * LANES)
            pixel = (word >> (8 + 16 * (x & 1))) & 255
            total = total + pixel
            squares = squares + pixel * pixel
    mean = to_floats(total) * (1 / (across * down))
    return mean, sqrt(to_floats(squares) * (1 / (across * down)) - mean * mean + noise**2)


@subkernel
def integrate_channels(
    words: np.ndarray, across: int, down: int, pitch: int, scales: ChannelScales, table: np.ndarray, origin: int
) -> None:
    """`words` holds patches of `across` by `down` cells and one pixel of padding, in rows of `pitch` words.

    Every channel is relative to the patch's own contrast. Gradients are divided by the root of their cell's
    magnitude, so that one hard edge does not drown faint structure.
    """
    mean, deviation = _mean_and_deviation(words, across, down, pitch, scales.noise)
    brightness_scale = (scales.unit / _CELL_PIXELS) / deviation
    cell_noise = _CELL_PIXELS * scales.noise
    cell_mean = mean * _CELL_PIXELS
    row = (across + 1) * _COLUMN
    for y in range(down):
        for x in range(0, across, 2):
            word = CELL * y * pitch + (x >> 1)
            above = _pixel_row(words, word)
            top = _pixel_row(words, word + pitch)
            bottom = _pixel_row(words, word + 2 * pitch)
            below = _pixel_row(words, word + 3 * pitch)
            steps = _directions(top[0], top[2], above[1], bottom[1])
            steps = _add(steps, _directions(top[1], top[3], above[2], bottom[2]))
            steps = _add(steps, _directions(bottom[0], bottom[2], top[1], below[1]))
            steps = _add(steps, _directions(bottom[1], bottom[3], top[2], below[2]))

            straight = _both_cells(steps[0] + steps[2] + steps[4] + steps[6])
            diagonal = _both_cells(steps[1] + steps[3] + steps[5] + steps[7])
            first_magnitude = straight[0] + diagonal[0] * _ROOT_2
            second_magnitude = straight[1] + diagonal[1] * _ROOT_2
            first_scale = scales.unit / sqrt((first_magnitude + cell_noise) * deviation)
            second_scale = scales.unit / sqrt((second_magnitude + cell_noise) * deviation)

            at = origin + y * row + x * _COLUMN
            has_second = x + 1 < across
            first, second = _both_cells(top[1] + top[2] + bottom[1] + bottom[2])
            first, second = (first - cell_mean) * brightness_scale, (second - cell_mean) * brightness_scale
            _integrate_cells(table, at, row, first, second, has_second)
            first, second = first_magnitude * first_scale, second_magnitude * second_scale
            _integrate_cells(table, at + LANES, row, first, second, has_second)
            for direction in range(8):
                first, second = _both_cells(steps[direction])
                channel_at = at + (2 + direction) * LANES
                _integrate_cells(table, channel_at, row, first * first_scale, second * second_scale, has_second)

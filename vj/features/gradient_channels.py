"""Gradient channels of a block of patches, as integral images over cells of 2x2 pixels."""

import numpy as np

from vj.features.integral_images import Layout
from vj.runtime.jit import inline, subkernel
from vj.runtime.vectors import LANES, Vector, full, halves_excess, halves_lesser, load, sqrt, store, to_floats, to_ints

CHANNELS = 10  # brightness, gradient magnitude, and eight directions from "brighter to the right", clockwise
CELL = 2

_UNIT = 256  # channels are stored as whole numbers of this fraction
_NOISE = 2.0  # grey levels: keeps normalisation from blowing up what is flat
_ROOT_2 = 2**0.5
_COLUMN = CHANNELS * LANES
_LOW_BYTES = 0x00FF_00FF


@inline
def _columns(words: np.ndarray, word: int) -> tuple[Vector, Vector, Vector, Vector]:
    """One row of two neighbouring cells, a cell in each half of a lane: its two pixels, and the one to either side."""
    near = load(words, word * LANES)
    far = near >> 16 | load(words, (word + 1) * LANES) << 16
    return near & _LOW_BYTES, near >> 8 & _LOW_BYTES, far & _LOW_BYTES, far >> 8 & _LOW_BYTES


@inline
def _directions(west: Vector, east: Vector, north: Vector, south: Vector) -> tuple[Vector, ...]:
    """A gradient as a sum of steps in the two of the eight directions that it lies between."""
    right, left = halves_excess(east, west), halves_excess(west, east)
    down, up = halves_excess(south, north), halves_excess(north, south)
    return (
        halves_excess(right, down | up), halves_lesser(right, down),
        halves_excess(down, right | left), halves_lesser(down, left),
        halves_excess(left, down | up), halves_lesser(left, up),
        halves_excess(up, right | left), halves_lesser(up, right),
    )  # fmt: skip


@inline
def _plus(a: tuple[Vector, ...], b: tuple[Vector, ...]) -> tuple[Vector, ...]:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3], a[4] + b[4], a[5] + b[5], a[6] + b[6], a[7] + b[7]


@inline
def _halves(pair: Vector) -> tuple[Vector, Vector]:
    return to_floats(pair & 0xFFFF), to_floats(pair >> 16)


@inline
def _put(table: np.ndarray, at: int, row: int, first: Vector, second: Vector, both: bool) -> None:
    """Make the entries of two cells. That of the first one's top left neighbour is at `at`."""
    running = load(table, at + row) - load(table, at) + to_ints(first)
    store(table, at + row + _COLUMN, load(table, at + _COLUMN) + running)
    if both:
        store(table, at + row + 2 * _COLUMN, load(table, at + 2 * _COLUMN) + running + to_ints(second))


@inline
def _contrast(words: np.ndarray, across: int, down: int, pitch: int) -> tuple[Vector, Vector]:
    """The mean and deviation of every cell's first pixel."""
    total = squares = full(0)
    for y in range(down):
        for x in range(across):
            pixel = load(words, ((CELL * y + 1) * pitch + (x >> 1)) * LANES) >> (8 + 16 * (x & 1)) & 255
            total, squares = total + pixel, squares + pixel * pixel
    mean = to_floats(total) * (1 / (across * down))
    return mean, sqrt(to_floats(squares) * (1 / (across * down)) - mean * mean + _NOISE**2)


@subkernel
def integrate_channels(words: np.ndarray, across: int, down: int, pitch: int, table: np.ndarray, origin: int) -> None:
    """`words` holds patches of that many cells and a rim of one pixel, in rows of `pitch` words.

    Every channel is relative to the patch's own contrast. Gradients count by the root of their cell's
    magnitude, so that faint structure is not drowned by one hard edge.
    """
    mean, deviation = _contrast(words, across, down, pitch)
    brightness, row = (_UNIT / 4) / deviation, (across + 1) * _COLUMN
    for y in range(down):
        for x in range(0, across, 2):
            word = CELL * y * pitch + (x >> 1)
            above, top = _columns(words, word), _columns(words, word + pitch)
            low, below = _columns(words, word + 2 * pitch), _columns(words, word + 3 * pitch)
            steps = _plus(_directions(top[0], top[2], above[1], low[1]), _directions(top[1], top[3], above[2], low[2]))
            steps = _plus(steps, _directions(low[0], low[2], top[1], below[1]))
            steps = _plus(steps, _directions(low[1], low[3], top[2], below[2]))
            straight = _halves(steps[0] + steps[2] + steps[4] + steps[6])
            diagonal = _halves(steps[1] + steps[3] + steps[5] + steps[7])
            first, second = straight[0] + diagonal[0] * _ROOT_2, straight[1] + diagonal[1] * _ROOT_2
            first_scale = _UNIT / sqrt((first + 4 * _NOISE) * deviation)
            second_scale = _UNIT / sqrt((second + 4 * _NOISE) * deviation)
            at, both = origin + y * row + x * _COLUMN, x + 1 < across
            grey = _halves(top[1] + top[2] + low[1] + low[2])
            _put(table, at, row, (grey[0] - mean * 4) * brightness, (grey[1] - mean * 4) * brightness, both)
            _put(table, at + LANES, row, first * first_scale, second * second_scale, both)
            for direction in range(8):
                first, second = _halves(steps[direction])
                _put(table, at + (2 + direction) * LANES, row, first * first_scale, second * second_scale, both)


def channel_layout(across: int) -> Layout:
    """A cell's channels lie side by side."""
    return Layout(plane=LANES, row=(across + 1) * _COLUMN, phases=1, column=_COLUMN)

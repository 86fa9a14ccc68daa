"""Thirteen channels with a 7-bit value for each cell of 2x2 pixels, and their means over boxes of cells.

A *plane* holds one channel's means over boxes of one size, for every place of the box. The same code fills the planes
of a tile of an image, where a vector holds neighbouring cells, and of a block of patches, where it holds the same cell
of different patches. Only the `CellLayout` differs.
"""

from typing import NamedTuple

import numpy as np

from vj.features.colour.conversion import amplify_difference, gains_for
from vj.runtime.byte_operations import (
    BYTE_LANES,
    amplify,
    average,
    cast_lanes,
    load_lanes,
    minimum,
    saturating_add,
    saturating_sub,
)
from vj.runtime.jit import inline, subkernel
from vj.runtime.vector_operations import Vector, store

CELL = 2  # pixels along a cell's side
BRIGHTNESS, LOCAL_BRIGHTNESS, RED_BLUE, GREEN_MAGENTA, MAGNITUDE, FIRST_DIRECTION = range(6)
CELL_CHANNELS = FIRST_DIRECTION + 8
CHANNEL_NAMES = (
    "brightness", "local brightness", "red or blue", "green", "edges", *(f"brighter {arrow}" for arrow in "→↘↓↙←↖↑↗")
)  # fmt: skip

# The planes of a workspace. Those of the box means follow the channels: all for boxes of 2x2 cells, then 4x4.
ZEROS = 0
PIXELS = 1  # four planes: the even pixels of the even rows, their odd pixels, and then those of the odd rows
_GREY = 5  # each cell's mean, in eight bits
_EDGES = 6
FIRST_PLANE = 7


class Normalisation(NamedTuple):
    """A gradient or a local brightness is multiplied by its gain / (the gradient magnitude nearby + noise)."""

    direction_gain: float = 64.0
    brightness_gain: float = 48.0
    noise: float = 6.0


class CellLayout(NamedTuple):
    """Cell (x, y) of plane p is at p * plane + y * row + x * column.

    Cell (0, 0) has the pixels 1 and 2 of the rows 1 and 2, because gradients need a pixel to each side. So there is a
    spare column after each row, and a spare row after the last.
    """

    plane: int
    row: int
    column: int
    rows: int
    box_sizes: int  # how many, doubling from one cell


def plane_count(box_sizes: int) -> int:
    return FIRST_PLANE + box_sizes * CELL_CHANNELS


@inline
def _directions(left: Vector, right: Vector, above: Vector, below: Vector) -> tuple[Vector, ...]:
    """A pixel's gradient as parts along the two nearest of eight directions, clockwise from the right."""
    east, west = saturating_sub(right, left), saturating_sub(left, right)
    south, north = saturating_sub(below, above), saturating_sub(above, below)
    across, down = east | west, south | north
    return (
        saturating_sub(east, down), minimum(east, south), saturating_sub(south, across), minimum(west, south),
        saturating_sub(west, down), minimum(west, north), saturating_sub(north, across), minimum(east, north),
    )  # fmt: skip


@inline
def _pixel(planes: np.ndarray, layout: CellLayout, at: int, x: int, y: int) -> Vector:
    phase = PIXELS + y % 2 * 2 + x % 2
    return load_lanes(planes, phase * layout.plane + at + y // 2 * layout.row + x // 2 * layout.column)


@inline
def _fill_gradients(planes: np.ndarray, layout: CellLayout, at: int) -> None:
    """Also the cells' mean grey level. The directions are not normalised yet."""
    a, b = _pixel(planes, layout, at, 1, 1), _pixel(planes, layout, at, 2, 1)
    c, d = _pixel(planes, layout, at, 1, 2), _pixel(planes, layout, at, 2, 2)
    at_a = _directions(_pixel(planes, layout, at, 0, 1), b, _pixel(planes, layout, at, 1, 0), c)
    at_b = _directions(a, _pixel(planes, layout, at, 3, 1), _pixel(planes, layout, at, 2, 0), d)
    at_c = _directions(_pixel(planes, layout, at, 0, 2), d, a, _pixel(planes, layout, at, 1, 3))
    at_d = _directions(c, _pixel(planes, layout, at, 3, 2), b, _pixel(planes, layout, at, 2, 3))
    magnitude = cast_lanes(0, np.uint8)
    for direction in range(8):
        upper = saturating_add(at_a[direction], at_b[direction])
        lower = saturating_add(at_c[direction], at_d[direction])
        strength = average(upper, lower)
        store(planes, (FIRST_PLANE + FIRST_DIRECTION + direction) * layout.plane + at, strength)
        magnitude = saturating_add(magnitude, strength)
    store(planes, _EDGES * layout.plane + at, magnitude)
    store(planes, _GREY * layout.plane + at, average(average(a, b), average(c, d)))


@inline
def _clear_surroundings(planes: np.ndarray, layout: CellLayout, plane: int) -> None:
    """Cells beyond the edge count as 0. Those above the first row are at the end of the plane before."""
    start = plane * layout.plane
    reach = layout.row + layout.column
    for first in (start - reach, start + layout.rows * layout.row):
        planes[first : first + reach] = 0
    for end in range(start + layout.row, start + (layout.rows + 1) * layout.row, layout.row):
        planes[end - layout.column : end] = 0


@inline
def _mean_of_neighbours(planes: np.ndarray, layout: CellLayout, at: int) -> Vector:
    column, row = layout.column, layout.row
    sides = average(load_lanes(planes, at - column), load_lanes(planes, at + column))
    ends = average(load_lanes(planes, at - row), load_lanes(planes, at + row))
    upper = average(load_lanes(planes, at - row - column), load_lanes(planes, at - row + column))
    lower = average(load_lanes(planes, at + row - column), load_lanes(planes, at + row + column))
    return average(average(sides, ends), average(upper, lower))


@inline
def _normalise(planes: np.ndarray, layout: CellLayout, scales: Normalisation, at: int) -> None:
    first = FIRST_PLANE * layout.plane + at
    grey = load_lanes(planes, _GREY * layout.plane + at)
    edges = load_lanes(planes, _EDGES * layout.plane + at)
    grey_around = _mean_of_neighbours(planes, layout, _GREY * layout.plane + at)
    edges_around = _mean_of_neighbours(planes, layout, _EDGES * layout.plane + at)
    contrast = average(edges_around, average(edges_around, edges))

    store(planes, first + BRIGHTNESS * layout.plane, grey >> 1)
    store(planes, first + MAGNITUDE * layout.plane, edges >> 1)
    gains = gains_for(contrast, 256 * scales.brightness_gain, scales.noise)
    store(planes, first + LOCAL_BRIGHTNESS * layout.plane, amplify_difference(grey, grey_around, gains))
    gains = gains_for(contrast, 256 * scales.direction_gain, scales.noise)
    for channel in range(FIRST_DIRECTION, CELL_CHANNELS):
        place = first + channel * layout.plane
        store(planes, place, amplify(load_lanes(planes, place), gains))


@inline
def _fill_box_means(planes: np.ndarray, layout: CellLayout, size: int) -> None:
    """From the means of boxes of half the size. Boxes that pass the edge hold anything."""
    half = 1 << (size - 1)
    across, down = half * layout.column, half * layout.row
    for plane in range(FIRST_PLANE + (size - 1) * CELL_CHANNELS, FIRST_PLANE + size * CELL_CHANNELS):
        start = plane * layout.plane
        for at in range(start, start + (layout.rows - 2 * half + 1) * layout.row, BYTE_LANES):
            upper = average(load_lanes(planes, at), load_lanes(planes, at + across))
            lower = average(load_lanes(planes, at + down), load_lanes(planes, at + down + across))
            store(planes, at + CELL_CHANNELS * layout.plane, average(upper, lower))


@subkernel
def fill_planes(planes: np.ndarray, layout: CellLayout, scales: Normalisation) -> None:
    """Fill all planes, given the `PIXELS` and the two channels of colour."""
    for at in range(0, layout.rows * layout.row, BYTE_LANES):
        _fill_gradients(planes, layout, at)
    for plane in (_GREY, _EDGES):
        _clear_surroundings(planes, layout, plane)
    for at in range(0, layout.rows * layout.row, BYTE_LANES):
        _normalise(planes, layout, scales, at)
    for size in range(1, layout.box_sizes):
        _fill_box_means(planes, layout, size)

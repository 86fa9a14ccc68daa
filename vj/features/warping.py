"""Patches cut from images at any place, size and tilt."""

import functools

import numpy as np

from vj.features.patches import PatchFormat
from vj.runtime.jit import inline, kernel
from vj.runtime.vectors import (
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

# An image within a flat array, and the map from a patch to it. The pixel that lies (u, v) from the patch's centre
# comes from centre + u * right + v * down, where x is the real part, and pixel centres are whole numbers.
VIEW = np.dtype(
    [("source", "i8"), ("width", "i4"), ("height", "i4"), ("centre", "c8"), ("right", "c8"), ("down", "c8")]
)
SLACK = 2 * LANES + 4  # bytes that must follow the last image, because pixels are read a vector at a time

_FARTHEST_APART = 2  # pixels, for those of a vector to be within reach of `pick_pairs`


@inline
def _split(place: Vector, size: int) -> tuple[Vector, Vector]:
    """The pixel at or before a place, and the next one's share in 256ths. The edge repeats outwards."""
    place = where(place > 0, where(place < size - 1, place, size - 1), 0)
    whole = to_ints(place)
    return whole, to_ints((place - to_floats(whole)) * 256 + 0.5)


@inline
def _scattered(image: np.ndarray, places: np.ndarray, first: int) -> Vector:
    """In each lane's halves, a listed pixel and its right neighbour."""
    word = gather(image, places, first)
    return word & 255 | (word & 0xFF00) << 8


@inline
def blend(pairs: Vector, shares: Vector) -> Vector:
    """A pixel from two that are each 256 times too bright, in a lane's halves, and the second one's share in 256ths."""
    near = pairs & 0xFFFF
    return ((near << 8) + ((pairs >> 16) - near) * shares + 0x8000) >> 16


@kernel
def _warp(
    source: np.ndarray, views: np.ndarray, shape: PatchFormat, grid: np.ndarray, rows: np.ndarray, patches: np.ndarray
) -> None:
    """`grid` holds u of each column and v of each row. `rows` is scratch: each row's start and share, and a vector."""
    picks = rows[2].view(np.uint16)
    for index in range(len(views)):
        view = views[index]
        image, width, height = source[view.source :], view.width, view.height
        centre, right, down = view.centre, view.right, view.down
        upright = right.imag == 0 and down.real == 0 and 0 < right.real < _FARTHEST_APART
        for row in range(0, shape.height * upright, LANES):
            y, y_share = _split(load(grid[1], row) * down.imag + centre.imag, height)
            store(rows[0], row, y * width)
            store(rows[1], row, y_share)
        for column in range((shape.width - 1) // LANES * LANES, -1, -LANES):  # the last spills into the next row
            u, at = load(grid[0], column), index * shape.size + column
            xs, ys = u * right.real + centre.real, u * right.imag + centre.imag
            if upright:
                x, x_share = _split(xs, width)
                first = first_lane(x)
                store(picks, 0, (x - first) * 0x0101 + 0x0100)
                for row in range(shape.height):
                    start, share = rows[0, row] + first, rows[1, row]
                    upper = pick_pairs(image, start, picks, 0)
                    lower = pick_pairs(image, start + width * (share > 0), picks, 0)
                    store(patches, at + row * shape.pitch, blend(upper * (256 - share) + lower * share, x_share))
                continue
            for row in range(shape.height):
                x, x_share = _split(xs + grid[1, row] * down.real, width)
                y, y_share = _split(ys + grid[1, row] * down.imag, height)
                upper = y * width + x
                for part, vector in enumerate((upper, upper + where(y_share > 0, width, 0), x_share, y_share)):
                    store(rows, (4 * row + part) * LANES, vector)
            for row in range(shape.height):
                upper, lower = _scattered(image, rows, 4 * row * LANES), _scattered(image, rows, (4 * row + 1) * LANES)
                x_share, y_share = load(rows, (4 * row + 2) * LANES), load(rows, (4 * row + 3) * LANES)
                store(patches, at + row * shape.pitch, blend((upper << 8) + (lower - upper) * y_share, x_share))


@functools.cache
def _grid(width: int, height: int) -> np.ndarray:
    return (
        np.arange(round_up(max(width, height)), dtype=np.float32)
        - np.array([[width - 1], [height - 1]], np.float32) / 2
    )


def warp(source: np.ndarray, views: np.ndarray, shape: PatchFormat) -> np.ndarray:
    """A bilinear patch for each `VIEW` of the flat, read-only uint8 `source`, laid out as by `pack`."""
    patches = np.empty((len(views), shape.size), np.uint8)
    grid = _grid(shape.width, shape.height)
    _warp(source, views, shape, grid, np.empty((4 * LANES, grid.shape[1]), np.int32), patches)
    return patches

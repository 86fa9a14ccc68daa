"""Integral images, laid out so that one vector load reads the same corner of `LANES` windows.

A table is a flat int32 array of planes. Its entries wrap around, which the differences that make
a rectangle's sum undo; for the same reason a plane's first row and column may hold anything.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from vj.errors import Error
from vj.runtime.jit import inline, kernel, subkernel
from vj.runtime.vectors import LANES, Vector, full, last, load, load_as, running_sum, sqrt, store, to_doubles, to_floats

# The planes of a table. Features read the first two; only a tile of a pyramid level has the third.
GREY, TILTED, SQUARES = range(3)
FIRST_CHANNEL = 2  # a feature names a gradient channel, which has a table of its own, by this plus its number

SHORTEST_SIDE = 3  # of a window: contrast is measured without the outermost pixels
LONGEST_SIDE = 256  # keeps a window's sum of squares within 32 bits


class Layout(NamedTuple):
    """Where a table keeps its entries. All distances count entries.

    In a tile of a pyramid level, the lanes are neighbouring windows. If they are two pixels apart,
    a row holds its even columns and then its odd ones. In a block of patches, each lane is a patch.
    """

    plane: int
    row: int
    phases: int  # the parts that a row's columns are dealt into
    column: int  # from one column of a part to the next

    def offsets(self, plane: np.ndarray | int, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        part = x % self.phases * (self.row // self.phases)
        return (plane * self.plane + y * self.row + part + x // self.phases * self.column).astype(np.int32)


def integral_image(image: ArrayLike) -> np.ndarray:
    """The summed-area table of a grey image: `result[y, x]` is `image[: y + 1, : x + 1].sum()`.

    `image` has the shape (height, width), or (n, height, width) for a stack. The result has the same
    shape, and is int64 for integer pixels and float64 for others.

    >>> integral_image([[1, 2], [3, 4]]).tolist()
    [[1, 3], [4, 10]]
    """
    pixels = np.asarray(image)
    if pixels.ndim not in (2, 3) or pixels.dtype.kind not in "buif":
        raise Error(f"an integral image needs numbers of shape (height, width), not {pixels.dtype} {pixels.shape}")
    table = np.empty(pixels.shape, np.float64 if pixels.dtype.kind == "f" else np.int64)
    pixels = np.ascontiguousarray(pixels, None if pixels.dtype == np.uint8 else table.dtype)
    _integrate(*(array if array.ndim == 3 else array[None] for array in (pixels, table)))
    return table


@kernel
def _integrate(images: np.ndarray, tables: np.ndarray) -> None:
    for index in range(len(images)):
        for y in range(images.shape[1]):
            pixels, row, above, total = images[index, y], tables[index, y], tables[index, y - 1], 0
            for x in range(len(row)):
                total += pixels[x]
                row[x] = total + above[x] if y else total


@inline
def _extend(table: np.ndarray, at: int, layout: Layout, before: Vector, even: Vector, odd: Vector) -> Vector:
    """Add one vector of a pixel row to the table row above. `before` is the row's sum so far, and is returned."""
    sums = running_sum(even + odd)
    left = before + sums - odd - even
    store(table, at + layout.row, load(table, at) + left)
    if layout.phases == 2:
        at += layout.row >> 1
        store(table, at + layout.row, load(table, at) + left + even)
    return before + last(sums)


@subkernel
def integrate_tile(
    pixels: np.ndarray, width: int, height: int, table: np.ndarray, layout: Layout, squares: bool
) -> None:
    """Fill the `GREY` plane, and `SQUARES` if asked. Rows of `pixels` are `layout.row` apart."""
    for y in range(height):
        total = square = full(0)
        start = y * layout.row
        for x in range(0, (width >> (layout.phases - 1)) + 1, LANES):
            if layout.phases == 2:
                pairs = load_as(pixels, start + 2 * x, np.uint16)
                even, odd = pairs & 255, pairs >> 8
            else:
                even, odd = load(pixels, start + x), full(0)
            total = _extend(table, start + x, layout, total, even, odd)
            if squares:
                square = _extend(table, SQUARES * layout.plane + start + x, layout, square, even * even, odd * odd)


@subkernel
def tilt(table: np.ndarray, origin: int, width: int, height: int, layout: Layout) -> None:
    """Fill the `TILTED` plane from the `GREY` one, for rectangles that stand on a corner.

    An entry is the sum of the triangle that opens upwards from it: the two triangles beside it in
    the row above, less their overlap, plus the two pixels that neither has.
    """
    row, part = layout.row, layout.row // layout.phases
    for y in range(2, height + 1):
        for phase in range(layout.phases):
            if layout.phases == 1:
                left, right = -layout.column, layout.column
            else:
                left, right = (part - 1, part) if phase == 0 else (-part, 1 - part)
            start = origin + y * row + phase * part
            for at in range(start, start + (width // layout.phases + 1) * layout.column, LANES):
                pixels = load(table, at) - load(table, at + left) - load(table, at - 2 * row)
                pixels = pixels + load(table, max(at - 2 * row + left, 0))
                above = TILTED * layout.plane + at - row
                beside = load(table, above + left) + load(table, above + right)
                store(table, above + row, beside - load(table, above - row) + pixels)


@inline
def quad(table: np.ndarray, at: int, corners: tuple[int, ...], first: int) -> Vector:
    """Two entries less two others: a rectangle's sum, from four of `corners`."""
    plus = load(table, at + corners[first]) + load(table, at + corners[first + 1])
    return plus - load(table, at + corners[first + 2]) - load(table, at + corners[first + 3])


@inline
def gain(total: Vector, squares: Vector, area: int, floor: float) -> tuple[Vector, Vector]:
    """The factor that normalises a window's features, 1 / (area * deviation), and whether the deviation tops `floor`.

    The sums cover the window without its outermost pixels. Precision and order are OpenCV's, to the bit.
    """
    sums = to_doubles(total)
    factor = to_floats(1.0 / sqrt(to_doubles(squares) * area - sums * sums))
    return factor, to_doubles(factor) * area < 1.0 / floor

"""Integral images, laid out so that one vector load reads the same corner of `LANES` windows.

A table is a flat int32 array of one or more integral images, its planes. A rectangle's sum is a difference of
entries, so it is right even where the entries have overflowed, and whatever a plane's first row and column hold.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from vj.errors import Error
from vj.runtime.jit import inline, kernel, subkernel
from vj.runtime.vector_operations import (
    LANES,
    Vector,
    broadcast_last,
    full,
    load,
    load_as,
    prefix_sum,
    store,
)

# The planes of a table. Features read the first two; only a tile of a pyramid level has the third.
GREY, TILTED, SQUARES = range(3)
# Gradient channels have tables of their own. In `Features.planes` they are numbered after the two grey planes.
FIRST_CHANNEL = TILTED + 1

SHORTEST_SIDE = 3  # of a window: contrast is measured without the outermost pixels
LONGEST_SIDE = 256  # keeps a window's sum of squares within 32 bits


class TableLayout(NamedTuple):
    """Where a table keeps its entries. All distances count entries.

    In a tile of a pyramid level, the lanes are neighbouring windows. If they are two pixels apart,
    a row holds its even columns and then its odd ones. In a block of patches, each lane is a patch.
    """

    plane: int
    row: int
    phases: int  # 2 if a row holds its even columns and then its odd ones, and else 1
    column: int  # from one column of a phase to the next

    def offsets(self, plane: np.ndarray | int, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        column, phase = np.divmod(x, self.phases)
        within_row = phase * (self.row // self.phases) + column * self.column
        return (plane * self.plane + y * self.row + within_row).astype(np.int32)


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
    if pixels.ndim == 2:
        _integrate(pixels[None], table[None])
    else:
        _integrate(pixels, table)
    return table


@kernel
def _integrate(images: np.ndarray, tables: np.ndarray) -> None:
    for index in range(len(images)):
        for y in range(images.shape[1]):
            pixels = images[index, y]
            row, above = tables[index, y], tables[index, y - 1]
            total = 0
            for x in range(len(row)):
                total += pixels[x]
                row[x] = total + above[x] if y else total


@inline
def _extend(table: np.ndarray, at: int, layout: TableLayout, before: Vector, even: Vector, odd: Vector) -> Vector:
    """Make one vector of a table's row from the row above, at `at`, and the pixels in its even and odd columns.

    `before` is the sum of the row's pixels to the left of these. The sum with these is returned.
    """
    sums = prefix_sum(even + odd)
    left = before + sums - odd - even
    store(table, at + layout.row, load(table, at) + left)
    if layout.phases == 2:
        at += layout.row >> 1
        store(table, at + layout.row, load(table, at) + left + even)
    return before + broadcast_last(sums)


@subkernel
def integrate_tile(
    pixels: np.ndarray, width: int, height: int, table: np.ndarray, layout: TableLayout, squares: bool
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
def integrate_tilted(table: np.ndarray, origin: int, width: int, height: int, layout: TableLayout) -> None:
    """Fill the `TILTED` plane from the `GREY` one, for rectangles that stand on a corner.

    An entry is the sum of the triangle that opens upwards from it: the two triangles beside it in
    the row above, less their overlap, plus the two pixels that neither has.
    """
    row = layout.row
    phase_length = row // layout.phases
    for y in range(2, height + 1):
        for phase in range(layout.phases):
            if layout.phases == 1:
                left, right = -layout.column, layout.column
            elif phase == 0:  # the neighbours of an even column are among the odd ones
                left, right = phase_length - 1, phase_length
            else:
                left, right = -phase_length, 1 - phase_length
            start = origin + y * row + phase * phase_length
            for at in range(start, start + (width // layout.phases + 1) * layout.column, LANES):
                pixels = load(table, at) - load(table, at + left) - load(table, at - 2 * row)
                pixels = pixels + load(table, max(at - 2 * row + left, 0))
                above = TILTED * layout.plane + at - row
                beside = load(table, above + left) + load(table, above + right)
                store(table, above + row, beside - load(table, above - row) + pixels)


@inline
def rectangle_sum(table: np.ndarray, at: int, corners: tuple[int, ...], first: int) -> Vector:
    """A rectangle's sum, from four of `corners`: the two at `first` less the two after them."""
    plus = load(table, at + corners[first]) + load(table, at + corners[first + 1])
    return plus - load(table, at + corners[first + 2]) - load(table, at + corners[first + 3])

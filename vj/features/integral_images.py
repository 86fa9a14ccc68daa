"""Integral images, laid out so that one vector load reads the same corner of `LANES` windows.

A table is a flat int32 array of one or more integral images, its planes. A rectangle's sum is a difference of
entries, so it is right even where the entries have overflowed, and whatever a plane's first row and column hold.
For the same reason a short table, which keeps only the low 16 bits of each entry, gives any value that fits into an
int16. One load from it serves twice as many windows.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from vj.errors import Error
from vj.runtime.jit import inline, kernel, subkernel
from vj.runtime.shuffle_operations import broadcast_last, prefix_sum
from vj.runtime.vector_operations import LANES, Vector, full, lane_count, load, load_as, load_register, store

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
def _row_sums(before: Vector, even: Vector, odd: Vector) -> tuple[Vector, Vector, Vector]:
    """A row's sums up to each even column, up to each odd one, and to the end. `before` is that left of these."""
    pairs = even + odd
    sums = prefix_sum(pairs)
    left = before + sums - pairs
    return left, left + even, before + broadcast_last(sums)


@inline
def _even_and_odd(pixels: np.ndarray, row_start: int, x: int, phases: int) -> tuple[Vector, Vector]:
    """The pixels of a vector of entries. With one phase, all columns count as even."""
    if phases == 2:
        pairs = load_as(pixels, row_start + 2 * x, np.uint16)
        return pairs & 255, pairs >> 8
    return load(pixels, row_start + x), full(0)


@inline
def _integrate_grey(
    phases: int, pixels: np.ndarray, width: int, height: int, table: np.ndarray, short: np.ndarray, row: int
) -> None:
    for start in range(0, height * row, row):
        total = full(0)
        for x in range(0, width // phases + 1, LANES):
            even, odd = _even_and_odd(pixels, start, x, phases)
            at_even, at_odd, total = _row_sums(total, even, odd)
            for phase in range(phases):
                above = start + x + phase * (row >> 1)
                entries = load(table, above) + (at_odd if phase else at_even)
                store(table, above + row, entries)
                store(short, above + row, entries)


@inline
def _integrate_squares(
    phases: int, rows_at_once: int, pixels: np.ndarray, width: int, height: int, table: np.ndarray, layout: TableLayout
) -> None:
    """Only from the second row on, and only every `rows_at_once` rows."""
    row = layout.row
    for start in range(row, (height - 1) * row, rows_at_once * row):
        total = full(0)
        for x in range(0, (width - 1) // phases + 1, LANES):
            even_squares = odd_squares = full(0)
            for y in range(rows_at_once):
                even, odd = _even_and_odd(pixels, start + y * row, x, phases)
                even_squares, odd_squares = even_squares + even * even, odd_squares + odd * odd
            at_even, at_odd, total = _row_sums(total, even_squares, odd_squares)
            for phase in range(phases):
                above = SQUARES * layout.plane + start + x + phase * (row >> 1)
                store(table, above + rows_at_once * row, load(table, above) + (at_odd if phase else at_even))


@subkernel
def integrate_tile(
    pixels: np.ndarray, width: int, height: int, table: np.ndarray, short: np.ndarray, layout: TableLayout
) -> None:
    """Fill the `GREY` plane of both tables. Rows of `pixels` are `layout.row` apart."""
    if layout.phases == 2:  # with a constant, the loop is compiled without branches
        _integrate_grey(2, pixels, width, height, table, short, layout.row)
    else:
        _integrate_grey(1, pixels, width, height, table, short, layout.row)


@subkernel
def integrate_squares(pixels: np.ndarray, width: int, height: int, table: np.ndarray, layout: TableLayout) -> None:
    """Fill as much of the `SQUARES` plane as the tile's windows need, without their outermost pixels.

    Windows that are two pixels apart and of an even height need the odd rows alone.
    """
    if layout.phases == 1:
        _integrate_squares(1, 1, pixels, width, height, table, layout)
    elif height % 2:
        _integrate_squares(2, 1, pixels, width, height, table, layout)
    else:
        _integrate_squares(2, 2, pixels, width, height, table, layout)


@subkernel
def integrate_tilted(table: np.ndarray, origin: int, width: int, height: int, layout: TableLayout) -> None:
    """Fill the `TILTED` plane from the `GREY` one, for rectangles that stand on a corner. The table may be short.

    An entry is the sum of the triangle that opens upwards from it: the two triangles beside it in
    the row above, less their overlap, plus the two pixels that neither has.
    """
    row = layout.row
    phase_length = row // layout.phases
    lanes = lane_count(load_register(table, 0))
    length = (width // layout.phases + 1) * layout.column
    for y in range(2, height + 1):
        for phase in range(layout.phases):
            if layout.phases == 1:
                left, right = -layout.column, layout.column
            elif phase == 0:  # the neighbours of an even column are among the odd ones
                left, right = phase_length - 1, phase_length
            else:
                left, right = -phase_length, 1 - phase_length
            start = origin + y * row + phase * phase_length
            for at in range(start, start + length, lanes):
                below = load_register(table, at) + load_register(table, max(at - 2 * row + left, 0))
                pixels = below - load_register(table, at + left) - load_register(table, at - 2 * row)
                above = TILTED * layout.plane + at - row
                beside = load_register(table, above + left) + load_register(table, above + right)
                store(table, above + row, beside - load_register(table, above - row) + pixels)


@inline
def rectangle_sum(table: np.ndarray, at: int, corners: tuple[int, ...] | np.ndarray, first: int) -> Vector:
    """A rectangle's sum, from four of `corners`: the two at `first` less the two after them. The table may be short."""
    plus = load_register(table, at + corners[first]) + load_register(table, at + corners[first + 1])
    return plus - load_register(table, at + corners[first + 2]) - load_register(table, at + corners[first + 3])

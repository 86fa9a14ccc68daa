"""Local binary patterns (LBP), as OpenCV's cascades use them: a grid of 3x3 cells, each compared with the centre."""

import numpy as np

from vj.runtime.jit import inline
from vj.runtime.vector_operations import Vector, load, where


@inline
def _cell_sum(table: np.ndarray, at: int, corners: tuple[int, ...], top_left: int) -> Vector:
    """`corners` are the 4x4 points of the grid, row by row."""
    top = load(table, at + corners[top_left + 1]) - load(table, at + corners[top_left])
    bottom = load(table, at + corners[top_left + 5]) - load(table, at + corners[top_left + 4])
    return bottom - top


@inline
def pattern_in_subset(subset: tuple[int, ...], table: np.ndarray, at: int, corners: tuple[int, ...]) -> Vector:
    """Whether each lane's pattern is in a set of 256 bits, which is given as eight words.

    Each outer cell that is at least as bright as the centre sets a bit of the pattern, from the highest at the top
    left, clockwise. The pattern is never formed: its three high bits choose the word, and the other five shift it.
    """
    centre = _cell_sum(table, at, corners, 5)
    bit_7 = _cell_sum(table, at, corners, 0) >= centre
    bit_6 = _cell_sum(table, at, corners, 1) >= centre
    bit_5 = _cell_sum(table, at, corners, 2) >= centre
    low = where(bit_6, where(bit_5, subset[3], subset[2]), where(bit_5, subset[1], subset[0]))
    high = where(bit_6, where(bit_5, subset[7], subset[6]), where(bit_5, subset[5], subset[4]))
    word = where(bit_7, high, low)
    word = where(_cell_sum(table, at, corners, 6) >= centre, word >> 16, word)
    word = where(_cell_sum(table, at, corners, 10) >= centre, word >> 8, word)
    word = where(_cell_sum(table, at, corners, 9) >= centre, word >> 4, word)
    word = where(_cell_sum(table, at, corners, 8) >= centre, word >> 2, word)
    word = where(_cell_sum(table, at, corners, 4) >= centre, word >> 1, word)
    return (word & 1) > 0

"""Local binary patterns (LBP), as OpenCV's cascades use them: a grid of 3x3 cells, each compared with the centre."""

import numpy as np

from vj.runtime.byte_operations import TABLE_SIZE, look_up
from vj.runtime.jit import inline
from vj.runtime.shuffle_operations import widen
from vj.runtime.vector_operations import Vector, load_register, where


@inline
def _cell_sum(table: np.ndarray, at: int, corners: np.ndarray, top_left: int) -> Vector:
    """`corners` are the 4x4 points of the grid, row by row."""
    top = load_register(table, at + corners[top_left + 1]) - load_register(table, at + corners[top_left])
    bottom = load_register(table, at + corners[top_left + 5]) - load_register(table, at + corners[top_left + 4])
    return bottom - top


@inline
def _bit(cell: Vector, centre: Vector, value: int) -> Vector:
    """`value` where the cell is at least as bright as the centre, and 0 elsewhere."""
    zero = centre & 0
    return where(cell < centre, zero, zero + value)


@inline
def pattern_in_subset(subset: np.ndarray, table: np.ndarray, at: int, corners: np.ndarray) -> Vector:
    """Whether each lane's pattern is in a set of 256 bits, which is given as 32 bytes. The lanes are in widened order.

    Each outer cell that is at least as bright as the centre sets a bit of the pattern, from the highest at the top
    left, clockwise. The pattern is never formed: its five high bits choose a byte, and the other three shift it.
    """
    centre = _cell_sum(table, at, corners, 5)
    index = _bit(_cell_sum(table, at, corners, 1), centre, 8)
    index = index | _bit(_cell_sum(table, at, corners, 2), centre, 4)
    index = index | _bit(_cell_sum(table, at, corners, 6), centre, 2)
    index = index | _bit(_cell_sum(table, at, corners, 10), centre, 1)
    low, high = look_up(subset, 0, index), look_up(subset, TABLE_SIZE, index)
    byte = where(_cell_sum(table, at, corners, 0) < centre, low, high)
    byte = where(_cell_sum(table, at, corners, 9) < centre, byte, byte >> 4)
    byte = where(_cell_sum(table, at, corners, 8) < centre, byte, byte >> 2)
    byte = where(_cell_sum(table, at, corners, 4) < centre, byte, byte >> 1)
    return widen(byte & 1) > 0

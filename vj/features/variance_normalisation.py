"""Variance normalisation, which makes a Haar feature independent of the window's contrast."""

import numpy as np

from vj.runtime.jit import inline
from vj.runtime.vector_operations import Vector, sqrt, to_doubles, to_floats

_NEXT_FLOAT = 1 + 0.75 * 2.0**-23  # a float32 times this rounds to the one after it


@inline
def inverse_contrast(total: Vector, squares: Vector, area: int) -> Vector:
    """The factor 1 / (area * standard deviation).

    `total` and `squares` are the sums of the pixels and of their squares, over the `area` of the window without its
    outermost pixels. The precision and the order of the operations are OpenCV's, so the result has the same bits.
    """
    sums = to_doubles(total)
    return to_floats(1.0 / sqrt(to_doubles(squares) * area - sums * sums))


@inline
def has_contrast(factors: Vector, area: int, contrast_floor: float) -> Vector:
    """Whether the deviation is above the floor, by OpenCV's test in float64: `factor * area < 1 / contrast_floor`."""
    nearest = np.float32(1 / contrast_floor / area)
    is_below = np.float64(nearest) * area < 1 / contrast_floor
    return factors < np.float32(nearest * (_NEXT_FLOAT if is_below else 1))

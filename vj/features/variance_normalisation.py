"""Variance normalisation, which makes a Haar feature independent of the window's contrast."""

from vj.runtime.jit import inline
from vj.runtime.vector_operations import Vector, sqrt, to_doubles, to_floats


@inline
def variance_normalisation(total: Vector, squares: Vector, area: int, contrast_floor: float) -> tuple[Vector, Vector]:
    """The factor 1 / (area * standard deviation), and whether that deviation is above `contrast_floor`.

    `total` and `squares` are the sums of the pixels and of their squares, over the `area` of the window without its
    outermost pixels. The precision and the order of the operations are OpenCV's, so the result has the same bits.
    """
    sums = to_doubles(total)
    factor = to_floats(1.0 / sqrt(to_doubles(squares) * area - sums * sums))
    return factor, to_doubles(factor) * area < 1.0 / contrast_floor

"""Sorting within a kernel. Numba's own `argsort` allocates memory, which kernels cannot do."""

import numpy as np

from vj.runtime.jit import inline, subkernel
from vj.runtime.vector_operations import view_as

_MAGNITUDE = 2**63 - 1  # all bits but the sign
_WIDEST_DIGIT = 8  # bits


@inline
def _sortable(bits: int) -> int:
    """A float's bits as a word that, read without a sign, rises with the float."""
    magnitude = bits & _MAGNITUDE
    return (-magnitude if bits < 0 else magnitude) ^ ~_MAGNITUDE


@subkernel
def stable_order(keys: np.ndarray, order: np.ndarray, spare: np.ndarray) -> None:
    """Fill `order` as `keys.argsort(kind="stable")` would for n float64 keys. `spare` is int64 (2, n).

    It is a radix sort from the lowest digit up, with no more values for a digit than there are keys.
    """
    words = view_as(keys, np.int64)
    varying = 0
    for index in range(len(keys)):
        order[index] = index
        varying |= _sortable(words[index]) ^ _sortable(words[0])
    width = 1
    while width < _WIDEST_DIGIT and 2 << width <= len(keys):
        width += 1
    mask = (1 << width) - 1
    before, starts = spare[0], spare[1, : mask + 1]
    for shift in range(0, 64, width):
        if varying >> shift & mask:
            starts[:] = 0
            for place in range(len(keys)):
                before[place] = order[place]
                starts[np.uintp(_sortable(words[place]) >> shift & mask)] += 1
            total = 0
            for digit in range(len(starts)):
                total += starts[digit]
                starts[digit] = total - starts[digit]
            for index in before:
                value = np.uintp(_sortable(words[np.uintp(index)]) >> shift & mask)
                order[np.uintp(starts[value])] = index
                starts[value] += 1

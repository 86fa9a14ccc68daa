import gc

import numba
import numpy as np

from vj.runtime.packed_arguments import pack, unpack


@numba.njit(_nrt=False)
def add_up(packed, target):
    (table, factor), flag, total = unpack(packed)
    total[0] += factor * table[1, 2] + flag
    target[0] = total[0]


def test_a_kernel_gets_the_very_arrays_that_were_packed_even_if_nothing_else_holds_them():
    packed = pack(((np.arange(6).reshape(2, 3), 0.5), True, np.zeros(1)))
    gc.collect()
    target = np.zeros(1)
    add_up(packed, target)
    add_up(packed, target)
    assert target[0] == packed.content[2][0] == 7

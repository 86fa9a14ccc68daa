import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from vj.runtime.jit import kernel
from vj.runtime.sorting import stable_order


@kernel
def sort(keys, order, spare):
    stable_order(keys, order, spare)


@given(
    st.lists(st.sampled_from([-np.inf, -0.0, 0.0, 1.0, 2.0]) | st.floats(allow_nan=False), max_size=70),
    st.integers(1, 9),
)
def test_the_order_is_that_of_numpys_stable_sort(keys, repeats):
    keys = keys * repeats
    order = np.empty(len(keys), np.int64)
    sort(np.array(keys, float), order, np.empty((2, len(keys)), np.int64))
    assert order.tolist() == np.argsort(keys, kind="stable").tolist()

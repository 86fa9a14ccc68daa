import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from vj.tabular.study import stratified_split


@given(st.lists(st.integers(1, 60), min_size=2, max_size=8), st.integers(0, 2**31))
def test_a_split_tests_on_about_a_fifth_and_trains_on_every_class(counts, seed):
    labels = np.repeat(np.arange(len(counts)), counts)
    training, test = stratified_split(labels, seed)
    assert sorted([*training, *test]) == list(range(len(labels)))
    assert set(labels[training]) == set(labels)
    assert len(test) > 0 or max(counts) == 1
    if min(counts) >= 5:
        assert np.abs(np.bincount(labels[test], minlength=len(counts)) - np.divide(counts, 5)).max() < 1.5

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import vj

from helpers import clustered_boxes


@given(st.integers(0, 2**32), st.integers(0, 80), st.integers(-1, 5), st.sampled_from([0, 0.1, 0.2, 0.5]))
def test_group_rectangles_equals_opencvs(opencv4, seed, count, least, eps):
    boxes = clustered_boxes(np.random.default_rng(seed), count).astype(np.int32).tolist()
    expected = opencv4.groupRectangles(boxes, least, eps)
    for ours, theirs in zip(vj.groupRectangles(boxes, least, eps), expected, strict=True):
        assert type(ours) is type(theirs)
        assert np.array_equal(ours, theirs)

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vj
from vj.cascade.model import Scoring
from vj.detection.non_maximum_suppression import COVERED, LEAST_VOTE, SAME_OBJECT, SAME_PLACE, best_few, group
from vj.detection.scores import scores

from helpers import iou

seeds = st.integers(0, 2**32)


def clusters(rng, count):
    centres = np.column_stack([rng.uniform(0, 200, (6, 2)), np.repeat(rng.uniform(20, 120, (6, 1)), 2, axis=1)])
    return centres[rng.integers(6, size=count)] + rng.normal(0, 4, (count, 4)).clip(-10, 10)


@given(seeds, st.integers(0, 80))
def test_groups_equal_those_of_a_slow_greedy_search(seed, count):
    rng = np.random.default_rng(seed)
    windows, margins = clusters(rng, count), rng.exponential(2, count)
    weights, left, groups = (margins + LEAST_VOTE) ** 2, list(np.argsort(-margins)), []
    while left:
        members = [index for index in left if iou(windows[left[0]], windows[index]) > SAME_OBJECT]
        groups.append(
            [np.sqrt(weights[members].sum()), len(members), *np.average(windows[members], 0, weights[members])]
        )
        left = [index for index in left if index not in members]

    def covers(a, b):
        areas = a[2] * a[3], b[2] * b[3]
        return iou(a, b) / (1 + iou(a, b)) * sum(areas) > COVERED * min(areas)

    expected = [
        each for each in groups if not any(other[0] > each[0] and covers(each[2:], other[2:]) for other in groups)
    ]
    boxes, counts, strengths = group(windows, margins)
    assert np.ravel(sorted(np.column_stack([strengths, counts, boxes]).tolist())) == pytest.approx(
        np.ravel(sorted(expected))
    )


@given(seeds, st.integers(0, 80), st.integers(-1, 5), st.sampled_from([0, 0.1, 0.2, 0.5]))
def test_group_rectangles_equals_opencvs(opencv4, seed, count, least, eps):
    boxes = clusters(np.random.default_rng(seed), count).astype(np.int32).tolist()
    for ours, theirs in zip(
        vj.groupRectangles(boxes, least, eps), opencv4.groupRectangles(boxes, least, eps), strict=True
    ):
        assert type(ours) is type(theirs)
        assert np.array_equal(ours, theirs)


def test_a_small_box_needs_more_strength_in_a_large_image_unless_it_has_company():
    scoring, box, strength = Scoring(5, 3, by_size=True), np.array([[0.0, 0, 30, 30]]), np.array([5.0])
    alone = scores(scoring, box, strength, 2000**2)[0]
    in_a_crowd = scores(scoring, box.repeat(20, axis=0), np.append(strength, [50] * 19), 2000**2)[0]
    assert scores(scoring, box, strength, 200**2)[0] == pytest.approx(0.5)
    assert alone < 0.05 < in_a_crowd


@given(seeds, st.integers(0, 80), st.integers(1, 4))
def test_the_best_few_in_each_place_stay(seed, count, most):
    rng, kept = np.random.default_rng(seed), []
    windows, sums = clusters(rng, count), rng.normal(size=count)
    for index in np.argsort(-sums):
        if sum(iou(windows[index], windows[other]) > SAME_PLACE for other in kept) < most:
            kept.append(index)
    assert sorted(best_few(windows, sums, most)) == sorted(kept)

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vj.cascade.model import Suppression
from vj.detection.non_maximum_suppression import merge_windows, top_k

from helpers import clustered_boxes, iou

seeds = st.integers(0, 2**32)
suppressions = st.sampled_from(
    [Suppression(), Suppression(0.7, 0.5, 0.2, 0.8), Suppression(0.5, 0.6, 1, 0.95, 1, 0.4, part_share=0.3)]
)


@given(seeds, st.integers(0, 80), suppressions, st.sampled_from([1, 3]))
def test_merged_boxes_equal_those_of_a_slow_greedy_search(seed, count, suppression, class_count):
    rng = np.random.default_rng(seed)
    windows = clustered_boxes(rng, count)
    margins = rng.exponential(2, count)
    classes = rng.integers(class_count, size=count, dtype=np.int32)
    weights = (margins + suppression.margin_offset) ** 2
    left = list(np.argsort(-margins))
    clusters = []  # strength, count, class and box
    while left:
        members = [index for index in left if iou(windows[left[0]], windows[index]) > suppression.merge_iou]
        members = [index for index in members if classes[index] == classes[left[0]]]
        box = np.average(windows[members], 0, weights[members])
        clusters.append([np.sqrt(weights[members].sum()), len(members), classes[left[0]], *box])
        left = [index for index in left if index not in members]

    def covers(a, b):
        areas = a[2] * a[3], b[2] * b[3]
        intersection = iou(a, b) / (1 + iou(a, b)) * sum(areas)
        return intersection > suppression.covered_share * min(areas)

    def hides(a, b):
        if a[2] == b[2]:
            shared = iou(a[3:], b[3:]) / (1 + iou(a[3:], b[3:])) * (a[5] * a[6] + b[5] * b[6])
            is_a_part = shared > suppression.part_share * a[5] * a[6] and a[0] < suppression.part_strength * b[0]
            return is_a_part or covers(a[3:], b[3:]) or iou(a[3:], b[3:]) > suppression.same_class_iou
        return iou(a[3:], b[3:]) > suppression.other_class_iou

    expected = [a for a in clusters if not any(b[0] > a[0] and hides(a, b) for b in clusters)]
    boxes, counts, strengths, their_classes = merge_windows(windows, margins, classes, suppression)
    merged = np.column_stack([strengths, counts, their_classes, boxes]).tolist()
    assert np.ravel(sorted(merged)) == pytest.approx(np.ravel(sorted(expected)))


@given(seeds, st.integers(0, 80), st.integers(1, 4), suppressions)
def test_the_best_k_in_each_place_stay(seed, count, k, suppression):
    rng = np.random.default_rng(seed)
    windows = clustered_boxes(rng, count)
    sums = rng.normal(size=count)
    kept = []
    for index in np.argsort(-sums):
        if sum(iou(windows[index], windows[other]) > suppression.top_k_iou for other in kept) < k:
            kept.append(index)
    assert sorted(top_k(windows, sums, k, suppression)) == sorted(kept)

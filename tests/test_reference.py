"""The reference is the other tests' oracle, so it is checked here against the definitions themselves."""

import itertools

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vj
from vj import reference

from helpers import FACE, PLACES, draw_object, iou, scene_with_objects, texture
from random_models import reference_stages

seeds = st.integers(0, 2**32)


@given(seeds)
def test_four_lookups_give_the_sum_of_a_rectangles_pixels(seed):
    rng = np.random.default_rng(seed)
    windows = rng.integers(0, 256, (3, 9, 12), np.uint8)
    (left, right), (top, bottom) = np.sort(rng.integers(0, 13, 2)), np.sort(rng.integers(0, 10, 2))
    sums = reference.rectangle_sums(reference.integral_images(windows), left, top, right - left, bottom - top)
    assert sums.tolist() == windows[:, top:bottom, left:right].sum(axis=(1, 2)).tolist()


def test_a_window_of_24_pixels_has_the_well_known_number_of_features():
    assert sum(1 for _ in reference.haar_pool(24, 24)) == 162_336


def test_its_features_are_those_of_the_fast_pool():
    crops = texture(np.random.default_rng(0), 3 * 6, 7).reshape(3, 6, 7)
    windows = reference.Windows(crops)
    slow = np.array([windows.values(feature) for feature in reference.haar_pool(7, 6)])
    fast = vj.haar_features(crops, vj.haar_pool((7, 6), ["two-x", "two-y", "three-x", "three-y", "four"])).T
    assert sorted(slow.tolist()) == sorted(fast.tolist())


@given(seeds)
def test_no_stump_has_a_lower_error_than_the_best(seed):
    rng = np.random.default_rng(seed)
    values = rng.integers(0, 6, (15, 3))
    labels = rng.choice([-1, 1], 15)
    weights = rng.dirichlet(np.ones(15))

    def error_of(stump):
        return weights[stump.predict(values[:, stump.feature]) != labels].sum()

    stump, error = reference.best_stump(values, labels, weights)
    every_stump = itertools.starmap(reference.Stump, itertools.product(range(3), range(7), (1, -1)))
    assert [error, error_of(stump)] == pytest.approx([min(map(error_of, every_stump))] * 2)


def test_it_trains_a_cascade_that_finds_the_objects_and_little_else():
    rng = np.random.default_rng(0)
    window = 12, 12
    objects = [draw_object(texture(rng, 36, 36), *rng.integers(-1, 2, 2), rng.uniform(33, 39), rng) for _ in range(150)]
    positives = np.array([cv2.resize(crop, window, interpolation=cv2.INTER_AREA) for crop in objects])
    backgrounds = [cv2.resize(texture(rng, side, side), (90, 90), interpolation=cv2.INTER_AREA) for side in (200, 600)]
    negatives = np.concatenate([reference.sliding_windows(image, window, 1)[1] for image in backgrounds])
    features = list(reference.haar_pool(*window))[::10]
    stages = reference.train_cascade(positives[:100], rng.permutation(negatives), features)

    assert len(stages) > 1
    assert np.isfinite(reference.run_cascade(stages, positives[100:])).mean() > 0.8
    boxes = 2 * reference.detect(
        stages, cv2.resize(scene_with_objects(1), (160, 120), interpolation=cv2.INTER_AREA), window
    )
    overlaps = np.array([[iou(box, (x, y, size, size)) for x, y, size in PLACES] for box in boxes])
    assert (overlaps.max(axis=0) > 0.6).all()
    assert (overlaps.max(axis=1) == 0).sum() < 40  # of some 40,000 windows


def test_it_finds_the_astronauts_face_with_the_bundled_classic_model(grey):
    [section] = vj.load("face-classic").sections
    small = cv2.resize(grey[:256, 100:356], (80, 80), interpolation=cv2.INTER_AREA)
    boxes = reference.detect(reference_stages(section), small, section.window) * 3.2 + (100, 0, 0, 0)
    assert len(boxes) > 3
    assert np.median([iou(box, FACE) for box in boxes]) > 0.6

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import feature, transform

import vj
from vj import reference

from helpers import texture

sides = st.integers(3, 21)
seeds = st.integers(0, 2**32)


@given(sides, sides, seeds)
def test_integral_image_equals_scikit_images(width, height, seed):
    image = texture(np.random.default_rng(seed), height, width)
    assert (vj.integral_image(image) == transform.integral_image(image)).all()
    assert np.allclose(vj.integral_image(np.stack([image, image]) / 255)[1], transform.integral_image(image / 255))


def test_integral_image_does_not_overflow():
    assert vj.integral_image(np.full((4200, 4200), 255, np.uint8))[-1, -1] == 255 * 4200**2


@pytest.mark.parametrize(
    ("family", "theirs"),
    [
        ("two-x", "type-2-x"),
        ("two-y", "type-2-y"),
        ("three-x", "type-3-x"),
        ("three-y", "type-3-y"),
        ("four", "type-4"),
    ],
)
def test_families_and_values_are_those_of_scikit_image(family, theirs):
    width = 11
    height = 8
    crop = texture(np.random.default_rng(1), height, width)
    pool = vj.haar_pool((width, height), [family])
    values = feature.haar_like_feature(vj.integral_image(crop), 0, 0, width, height, theirs)
    expected = {}
    for cells, value in zip(feature.haar_like_feature_coord(width, height, theirs)[0], values, strict=True):
        (top, left), (bottom, right) = np.min(cells, axis=(0, 1)), np.max(cells, axis=(0, 1))
        if len(cells) == 3:  # our middle cell counts twice, so that brightness cancels
            (y0, x0), (y1, x1) = cells[1]
            value += int(crop[y0 : y1 + 1, x0 : x1 + 1].sum())
        expected[left, top, right + 1 - left, bottom + 1 - top] = value
    ours = dict(
        zip(map(tuple, pool.rects[:, 0, :4].tolist()), vj.haar_features(crop, pool, normalize=False)[0], strict=True)
    )
    assert len(expected) > 200
    assert {place: ours[place] for place in expected} == expected


def test_a_pool_holds_every_placement_once():
    pool = vj.haar_pool((9, 7))
    cells = [(2, 1), (1, 2), (3, 1), (1, 3), (2, 2), (3, 3)]
    count = sum((10 - w) * (8 - h) for a, b in cells for w in range(a, 10, a) for h in range(b, 8, b))
    assert len(np.unique(pool.rects, axis=0)) == len(pool.rects) == count
    assert pool.fit_into((9, 7))


@given(sides, sides, st.integers(1, 40), seeds)
def test_values_are_weighted_sums_over_area_and_deviation(width, height, count, seed):
    rng = np.random.default_rng(seed)
    crops = rng.integers(0, 256, (count, height, width), np.uint8)
    pool = vj.haar_pool((width, height), count=30, seed=rng)
    windows = reference.Windows(crops)
    sums = np.column_stack([reference.weighted_sums(windows.integrals, rects) for rects in pool.rects])
    values = np.column_stack([windows.values(rects) for rects in pool.rects])
    assert (vj.haar_features(crops, pool, normalize=False) == sums).all()
    assert (vj.haar_features(crops, pool) == values).all()


def test_brightness_and_contrast_do_not_change_normalised_values():
    crop = texture(np.random.default_rng(2), 12, 16) // 4
    assert np.allclose(vj.haar_features(crop), vj.haar_features(3 * crop + 40), atol=1e-5)
    assert not vj.haar_features(np.full((8, 8), 77, np.uint8)).any()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: vj.haar_features([np.zeros((5, 5)), np.zeros((6, 6))]), "same size"),
        (lambda: vj.haar_features(np.zeros((2, 9, 9, 3))), "grey"),
        (lambda: vj.haar_features(np.zeros((9, 9)), vj.haar_pool((10, 10))), "do not fit"),
        (lambda: vj.haar_features(np.zeros((200, 200))), "over the limit"),
        (lambda: vj.haar_pool((9, 9), ["five"]), "families"),
        (lambda: vj.integral_image([1, 2]), "shape"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(vj.Error, match=message):
        call()

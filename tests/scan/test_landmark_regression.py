from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from plain_ferns import channels_of, random_landmarks, stage_sums

import vj
from vj.cascade.checks import check_model
from vj.features.colour.luma_chroma import LumaChroma
from vj.scan.ferns.landmark_regressor import LandmarkRegressor
from vj.scan.landmark_regression import Shapes, as_complex

from helpers import texture


def fitted_axis(points, axis, mean, height_weight=1.0):
    centred = mean - mean.mean()
    weighted = centred.real + 1j * height_weight * centred.imag
    return (0.01 * axis + np.vdot(weighted, points)) / (0.01 + np.vdot(weighted, centred).real)


def tiles_of(model, octaves, points, axis):
    """The last step's patch."""
    shapes = Shapes(points[None].copy(), np.array([axis]), np.zeros(1, np.int64))
    return LandmarkRegressor(model).cut_tiles(octaves, shapes)[0, : 256 * model.tiles].reshape(-1, 16)


def plain_landmarks(model, octaves, box, angle):
    """As `docs/format.md` describes it."""
    mean = as_complex(model.mean_shape)
    axis = np.sqrt(box[2] * box[3]) * np.exp(-1j * np.radians(float(angle)))
    points = complex(*(box[:2] + box[2:] / 2)) + axis * mean
    done = 0
    for index, step in enumerate(model.steps):
        grey = tiles_of(replace(model, steps=model.steps[: index + 1]), octaves, points, axis)
        channels = channels_of(grey, np.zeros((2, *model.section.window[::-1]), int), model.section.normalisation)
        sums = stage_sums(model.section, channels[None])[done : done + len(step.moves), 0]
        points = points + axis * np.tanh(sums) @ as_complex(step.moves)
        axis = fitted_axis(points, axis, mean)
        done += len(step.moves)
    return points, -np.angle(fitted_axis(points, axis, mean, 0.2), deg=True)


@pytest.mark.parametrize(
    ("objects", "count", "tiles", "depth"), [(1, 5, 5, 6), (3, 1, 1, 4), (7, 2, 2, 3), (19, 20, 16, 4)]
)
def test_the_kernel_equals_the_plain_version_for_any_number_of_objects(objects, count, tiles, depth):
    rng = np.random.default_rng(objects)
    model = random_landmarks(rng, count, tiles, depth)
    check_model(replace(vj.load("face"), landmarks=model))
    octaves = LumaChroma(texture(rng, 90, 120)).to_octaves(4)
    boxes = np.hstack([rng.uniform(-30, 100, (objects, 2)), rng.uniform(10, 90, (objects, 2))])
    angles = rng.choice([0, 0, 30, -170], objects).astype(np.float32)
    tilts = angles.copy()
    landmarks = LandmarkRegressor(model).find(octaves, boxes, tilts)
    for box, angle, points, tilt in zip(boxes, angles, landmarks, tilts, strict=True):
        expected_points, expected_tilt = plain_landmarks(model, octaves, box, angle)
        assert as_complex(points) == pytest.approx(expected_points, abs=1e-3)
        assert tilt == pytest.approx(expected_tilt, abs=1e-2)


@given(st.integers(0, 2**32))
def test_each_tile_lies_on_its_anchor_along_the_axis(seed):
    """The picture is a ramp, so a pixel's value tells where it was taken."""
    rng = np.random.default_rng(seed)
    model = random_landmarks(rng, 3, 2)
    y, x = np.mgrid[:120, :120]
    points = rng.uniform(45, 75, 3) + 1j * rng.uniform(45, 75, 3)
    axis = rng.uniform(15, 90) * np.exp(1j * rng.uniform(-3, 3))
    step = model.steps[-1]
    rows, columns = np.mgrid[:16, :16] - 7.5
    places = (step.anchors @ points)[:, None, None] + axis * step.span / 14 * (columns + 1j * rows) - (0.5 + 0.5j)
    for ramp, expected in [(x, places.real), (y, places.imag)]:
        tiles = tiles_of(model, LumaChroma((2 * ramp).astype(np.uint8)).to_octaves(3), points, axis)
        assert np.abs(tiles - 2 * expected.reshape(-1, 16)).max() <= 1

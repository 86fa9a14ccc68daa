"""Views of the positives as a landmark step meets them: after a detector's box, and the steps before it."""

import math
from typing import NamedTuple

import numpy as np

from vj.cascade.landmarks import LandmarkModel
from vj.dataset.positives import Positives
from vj.features.colour.luma_chroma import LumaChroma
from vj.scan.ferns.landmark_regressor import LandmarkRegressor
from vj.scan.landmark_regression import Shapes, as_complex
from vj.training.augmentation.positive_views import Augmentation, map_augmented, random_poses

_OCTAVES = 3


class LandmarkViews(NamedTuple):
    patches: np.ndarray  # uint8 (n, bytes)
    residuals: np.ndarray  # complex (n, landmarks): in sides, and NaN where the labels have no keypoint


def _centre_and_side(positives: Positives) -> tuple[complex, float]:
    return complex(*positives.format.size) / 2, math.sqrt(math.prod(positives.format.object_size))


def labelled_shapes(positives: Positives) -> np.ndarray:
    """complex (n, landmarks): the keypoints from the centre of each box, in sides."""
    centre, side = _centre_and_side(positives)
    return (as_complex(positives.keypoints.points) - centre) / side


def landmark_views(
    positives: Positives,
    model: LandmarkModel,
    count: int,
    amounts: Augmentation,
    noise: float,
    rng: np.random.Generator,
    threads: int,
) -> LandmarkViews:
    """About `count` views for the model's last step, which may still be without stages.

    Before that step, each landmark is moved at random by `noise` sides of standard deviation along each axis.
    """
    regressor = LandmarkRegressor(model)
    centre, side = _centre_and_side(positives)
    truth = as_complex(positives.keypoints.points)
    positives = positives._replace(canvases=LumaChroma(positives.canvases.grey))

    def make_views(canvases: LumaChroma, shown: np.ndarray, task_rng: np.random.Generator) -> LandmarkViews:
        keypoints = truth[shown]
        if model.mirror_order:
            canvases.grey[::2] = canvases.grey[::2, :, ::-1]
            keypoints[::2] = 2 * centre.real - keypoints[::2, model.mirror_order].conj()
        pictures = np.arange(len(shown)).repeat(amounts.views_of_a_canvas)
        centres, axes, _ = random_poses(len(pictures), centre, np.array([side, side]), amounts, task_rng)
        shapes = Shapes(centres[:, None] + axes[:, None] * as_complex(model.mean_shape), axes, pictures)
        octaves = canvases.to_octaves(_OCTAVES)
        regressor.run_earlier_steps(octaves, shapes)
        shapes.points[:] += side * as_complex(task_rng.normal(0, noise, (*shapes.points.shape, 2)))
        residuals = (keypoints[pictures] - shapes.points) / shapes.axes[:, None]
        return LandmarkViews(regressor.cut_tiles(octaves, shapes), residuals)

    parts = map_augmented(make_views, positives, count, amounts, rng, threads, eligible=np.isfinite(truth).any(axis=1))
    return LandmarkViews(*map(np.concatenate, zip(*parts, strict=True)))

"""Views of the positives as a landmark step meets them: after a detector's box, and the steps before it."""

import math
from typing import NamedTuple

import numpy as np

from vj.cascade.landmarks import LandmarkModel
from vj.dataset.positives import Positives
from vj.features.colour.luma_chroma import LumaChroma
from vj.runtime.threads import chunks, parallel_map
from vj.scan.ferns.landmark_regressor import LandmarkRegressor
from vj.scan.landmark_regression import Shapes, as_complex
from vj.training.augmentation.positive_views import CANVASES_IN_A_TASK, Augmentation, augmented_canvases, random_poses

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
    weights = np.where(positives.in_scene, amounts.scene_weight, amounts.crop_weight) * np.minimum(positives.sizes, 1)
    weights *= np.isfinite(truth).any(axis=1)
    canvas_count = math.ceil(count / amounts.views_of_a_canvas)
    objects = rng.choice(len(weights), canvas_count, p=weights / weights.sum())

    def make_views(task: tuple[slice, np.random.Generator]) -> LandmarkViews:
        span, task_rng = task
        canvases, shown = augmented_canvases(positives, objects[span], amounts, task_rng)
        keypoints = truth[shown]
        if model.mirror_order:
            for plane in canvases.planes:
                plane[::2] = plane[::2, :, ::-1]
            keypoints[::2] = 2 * centre.real - keypoints[::2, model.mirror_order].conj()
        pictures = np.arange(len(shown)).repeat(amounts.views_of_a_canvas)
        centres, axes, _ = random_poses(len(pictures), centre, np.array([side, side]), amounts, task_rng)
        shapes = Shapes(centres[:, None] + axes[:, None] * as_complex(model.mean_shape), axes, pictures)
        octaves = canvases.to_octaves(_OCTAVES)
        regressor.run_earlier_steps(octaves, shapes)
        shapes.points[:] += side * as_complex(task_rng.normal(0, noise, (*shapes.points.shape, 2)))
        residuals = (keypoints[pictures] - shapes.points) / shapes.axes[:, None]
        return LandmarkViews(regressor.cut_tiles(octaves, shapes), residuals)

    spans = chunks(len(objects), CANVASES_IN_A_TASK)
    parts = parallel_map(make_views, list(zip(spans, rng.spawn(len(spans)), strict=True)), threads)
    return LandmarkViews(*map(np.concatenate, zip(*parts, strict=True)))

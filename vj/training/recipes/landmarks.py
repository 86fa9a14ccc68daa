"""The landmark steps of the `accurate` recipe. The first ones see the whole object, and each later one looks closer."""

import math
from typing import NamedTuple

import numpy as np

from vj.boosting.driver import BoostingOptions
from vj.cascade.landmarks import MAX_TILES, LandmarkStep
from vj.cascade.sections import FernSection, Role, no_ferns
from vj.dataset.positives import Positives
from vj.training.augmentation.positive_views import Augmentation
from vj.training.learners.fern_learner import FernLearner
from vj.training.recipes.plans import LandmarkPlan

_TILE_SIDE = 7  # cells: with their margin, the pixels of a row fill whole vectors
_MOST_SAMPLES = 300_000
_FEWEST_SAMPLES = 20_000
_MOST_TILES_IN_ALL = 1_500_000  # in the samples of one step
_VIEWS_OF_EACH = 60
_BOOSTING = BoostingOptions("real", depth=4, shrinkage=0.3, rows=8000, features=768, smoothing=20)
_LEARNER = FernLearner(_BOOSTING, pool_size=1536, rounds_for_a_pool=24, at_once=2, largest_box=2)


class _Step(NamedTuple):
    span: float  # of a tile, in sides
    spread: float  # the tiles are this many times as far from the landmarks' centre as the landmarks are
    joint_moves: int  # 0 to move each landmark alone
    ferns: int  # for a large dataset
    # How much more often a crop is drawn than an object in a scene. A crop's edge gives its place away to a step that
    # sees that far, but crops tend to have the more exact keypoints.
    crop_weight: float


_STEPS = (
    _Step(0.8, 1.3, 4, 380, 3),
    _Step(0.6, 1.1, 7, 440, 15),
    _Step(0.48, 1, 0, 440, 50),
    _Step(0.38, 1, 0, 460, 50),
    _Step(0.3, 1, 0, 480, 50),
)


def _untrained(step: _Step, landmarks: int) -> LandmarkStep:
    with_tiles = np.linspace(0, landmarks - 1, min(landmarks, MAX_TILES)).round().astype(int)
    anchors = step.spread * np.eye(landmarks)[with_tiles] + (1 - step.spread) / landmarks
    return LandmarkStep(step.span, anchors.astype(np.float32), np.zeros((0, landmarks, 2), np.float32))


def landmark_plans(positives: Positives) -> tuple[FernSection, list[LandmarkPlan]]:
    """The section without stages, and the plan of each step."""
    landmarks = len(positives.keypoints.names)
    labelled = int(np.isfinite(positives.keypoints.points).any(axis=(1, 2)).sum())
    samples = int(np.clip(_VIEWS_OF_EACH * labelled, _FEWEST_SAMPLES, _MOST_SAMPLES))
    plenty = samples / _MOST_SAMPLES
    tiles = min(landmarks, MAX_TILES)
    window = positives.window
    augmentation = Augmentation(
        shift=math.sqrt(math.prod(window)) / 12,
        scale=0.18,
        roll=17 * math.sqrt(min(window) / max(window)),
        stretch=0,
        mirror=False,  # the canvases are mirrored instead, together with their keypoints
        max_blur=0.9,
        blurred=0.22,
        occluded=0.05,
        truncated=0.02,
        shaded=0.12,
        toned=0.35,
        noisy=0.2,
        in_scenes=0.7 * bool(positives.in_scene.any()),
        alone=0.1,
        views_of_a_canvas=3,
    )
    column = _TILE_SIDE, tiles * (_TILE_SIDE + 1) - 1
    tile = _TILE_SIDE, _TILE_SIDE
    section = FernSection(
        column, tile, no_ferns(_BOOSTING.depth), 1 / 256, role=Role.LANDMARK_REGRESSOR, cumulative=False
    )
    return section, [
        LandmarkPlan(
            _untrained(step, landmarks),
            step.joint_moves,
            round(step.ferns * math.sqrt(plenty)),
            _LEARNER,
            augmentation._replace(crop_weight=step.crop_weight),
            min(samples, _MOST_TILES_IN_ALL // tiles),
        )
        for step in _STEPS
    ]

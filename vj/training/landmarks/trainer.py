"""Training the landmark steps one after another, each on what those before it leave to do."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vj.cascade.landmarks import LandmarkModel
from vj.cascade.sections import FernSection
from vj.dataset.positives import Positives
from vj.runtime.progress import Progress
from vj.scan.box_regression import offsets_from_sums
from vj.scan.ferns.fern_classifier import FernClassifier
from vj.scan.landmark_regression import as_pairs
from vj.training.landmarks.moves import offsets_along, principal_directions, scaled_moves, single_directions
from vj.training.landmarks.views import LandmarkViews, labelled_shapes, landmark_views
from vj.training.learners.fern_learner import FernLearner
from vj.training.learners.regressor_training import train_regressor
from vj.training.recipes.plans import LandmarkPlan

_VALIDATION_SHARE = 0.1  # of a step's samples
_OTHER_TILES = 0.3  # how often a stage looks at all other tiles together, if it looks at its own landmark's once
_FEWEST_FERNS = 16  # in a stage


def _mean_error(residuals: np.ndarray) -> float:
    return float(np.nanmean(np.abs(residuals)))


def _mean_shape(positives: Positives, mirror_order: tuple[int, ...]) -> np.ndarray:
    shapes = labelled_shapes(positives)
    if mirror_order:
        shapes = np.concatenate([shapes, -shapes[:, mirror_order].conj()])
    known = np.isfinite(shapes)
    return as_pairs(np.where(known, shapes, 0).sum(axis=0) / known.sum(axis=0).clip(1)).astype(np.float32)


def _stage_plans(plan: LandmarkPlan, moves: np.ndarray) -> list[tuple[FernLearner, int]]:
    """A long move gets more of the ferns, and a move's own tiles get more of its features."""
    lengths = np.linalg.norm(moves, axis=1)
    counts = np.rint(plan.ferns * lengths / lengths.sum()).clip(_FEWEST_FERNS).astype(int)
    own_landmarks = plan.step.anchors.argmax(axis=1)
    shares = (np.abs(moves[:, own_landmarks]) / lengths[:, None]) ** 2 + _OTHER_TILES / len(own_landmarks)
    return [
        (plan.learner._replace(tile_shares=tuple(own)), count)
        for own, count in zip(shares.tolist(), counts.tolist(), strict=True)
    ]


class LandmarkTrainer:
    def __init__(self, training: Positives, validation: Positives, seed: int, threads: int, progress: Progress) -> None:
        self._training = training
        self._validation = validation
        self._seed = seed
        self._threads = threads
        self._progress = progress

    def _error_after(self, section: FernSection, moves: np.ndarray, views: LandmarkViews) -> float:
        """`moves` are those of the section's last stages."""
        sums = FernClassifier(section, (1, 1)).stage_sums(views.patches, self._threads)[-len(moves) :]
        return _mean_error(views.residuals - np.einsum("mv,ml->vl", offsets_from_sums(sums), moves))

    def _add_step(
        self, model: LandmarkModel, plan: LandmarkPlan, rng: np.random.Generator
    ) -> tuple[LandmarkModel, float]:
        """The model with the plan's step, if that helps on the validation set; and its mean error there."""
        untrained = replace(model, steps=(*model.steps, plan.step))

        def views(positives: Positives, share: float, rng: np.random.Generator, noise: float = 0) -> LandmarkViews:
            count = round(share * plan.samples)
            return landmark_views(positives, untrained, count, plan.augmentation, noise, rng, self._threads)

        validation = views(self._validation, _VALIDATION_SHARE, np.random.default_rng(self._seed))  # alike in each step
        error = _mean_error(validation.residuals)
        # The earlier steps do better on the objects that they have learned, so noise makes up the difference.
        training_error = error
        if model.steps:
            training_error = _mean_error(
                views(self._training, _VALIDATION_SHARE, np.random.default_rng(self._seed)).residuals
            )
        training = views(self._training, 1, rng, noise=math.sqrt(max(error**2 - training_error**2, 0) * 2 / math.pi))
        if plan.joint_moves:
            directions = principal_directions(training.residuals, plan.joint_moves)
        else:
            directions = single_directions(len(model.names))
        moves = scaled_moves(directions, training.residuals)
        offsets = offsets_along(moves, training.residuals)
        stages = _stage_plans(plan, moves)
        section = train_regressor(model.section, training.patches, offsets, stages, rng, self._threads, backfit=True)
        if section and (new_error := self._error_after(section, moves, validation)) < error:
            step = plan.step._replace(moves=as_pairs(moves).astype(np.float32))
            return replace(model, section=section, steps=(*model.steps, step)), new_error
        return model, error

    def train(
        self, names: tuple[str, ...], mirror_order: tuple[int, ...], section: FernSection, plans: Sequence[LandmarkPlan]
    ) -> tuple[LandmarkModel, float]:
        """The model, and its mean error on views of the validation set, in sides."""
        model = LandmarkModel(names, mirror_order, _mean_shape(self._training, mirror_order), section)
        error = math.inf
        for index, plan in enumerate(plans):
            started = time.perf_counter()
            name = f"landmarks {index + 1}"
            self._progress.begin(name, None, "")
            earlier = model
            model, error = self._add_step(earlier, plan, np.random.default_rng([self._seed, len(names), index, 1]))
            ferns = len(model.section.ferns.votes) - len(earlier.section.ferns.votes)
            size = f"{ferns} ferns" if ferns else "left out"
            self._progress.say(f"{name}: {size}  mean error {error:.1%}  {time.perf_counter() - started:.1f} s")
        return model, error

"""Training a regressor: a section with a stage for each offset, which moves a window or an object's landmarks."""

from collections.abc import Sequence

import numpy as np

from vj.boosting.ferns.ferns import Ferns
from vj.cascade.sections import FernSection
from vj.scan.box_regression import offsets_from_sums
from vj.scan.ferns.fern_classifier import FernClassifier
from vj.training.learners.backfitting import backfitted
from vj.training.learners.fern_learner import FernLearner

_LARGEST_OFFSET = 0.95  # an offset of 1 would need an infinite sum


def train_regressor[Regressor: FernSection](
    section: Regressor,
    patches: np.ndarray,
    offsets: np.ndarray,
    stages: Sequence[tuple[FernLearner, int]],
    rng: np.random.Generator,
    threads: int,
    backfit: bool = False,
) -> Regressor | None:
    """The section with a stage for each row of `offsets`; None if the patches say nothing about one of them.

    `stages` gives each one's learner and number of ferns. With `backfit`, each stage's votes are set anew at its end.
    """
    for targets, (learner, ferns) in zip(offsets.clip(-_LARGEST_OFFSET, _LARGEST_OFFSET), stages, strict=True):
        rounds = learner.regress(section, patches, targets, ferns, rng, threads)
        if not rounds:
            return None
        stage = Ferns.join(rounds)
        if backfit:
            stage = backfitted(section, stage, patches, targets, threads)
        section = section.with_stage(stage, threshold=0)
    return section


def train_box_regressor(
    section: FernSection,
    stage: tuple[FernLearner, int],
    training: tuple[np.ndarray, np.ndarray],
    validation: tuple[np.ndarray, np.ndarray],
    rng: np.random.Generator,
    threads: int,
) -> FernSection | None:
    """None if it does not help on `validation`. That and `training` are patches, and their offsets as rows."""
    patches, offsets = training
    if not len(patches) or not len(validation[0]):
        return None
    regressor = train_regressor(section, patches, offsets, [stage] * len(offsets), rng, threads)
    return regressor if regressor and _reduces_the_error(regressor, *validation, threads) else None


def _reduces_the_error(regressor: FernSection, patches: np.ndarray, offsets: np.ndarray, threads: int) -> bool:
    """Whether the windows of these patches are nearer to their objects with the regressor than without it."""
    predicted = offsets_from_sums(FernClassifier(regressor, regressor.scanned_box).stage_sums(patches, threads))
    return bool(np.abs(offsets - predicted).mean() < np.abs(offsets).mean())

"""Training a box regressor, which moves each surviving window onto its object."""

import numpy as np

from vj.cascade.sections import FernSection
from vj.scan.box_regression import offsets_from_sums
from vj.scan.ferns.fern_classifier import FernClassifier
from vj.training.learners.fern_learner import FernLearner

_LARGEST_OFFSET = 0.95  # an offset of 1 would need an infinite sum


def train_box_regressor(
    section: FernSection,
    patches: np.ndarray,
    offsets: np.ndarray,
    learner: FernLearner,
    fern_count: int,
    rng: np.random.Generator,
    threads: int,
) -> FernSection | None:
    """The section with a stage for each row of `offsets`; None if the patches say nothing about one of them."""
    for targets in offsets.clip(-_LARGEST_OFFSET, _LARGEST_OFFSET):
        rounds = learner.regress(section, patches, targets, fern_count, rng, threads)
        if not rounds:
            return None
        section = learner.add_stage(section, rounds, threshold=0)
    return section


def reduces_the_error(regressor: FernSection, patches: np.ndarray, offsets: np.ndarray, threads: int) -> bool:
    """Whether the windows of these patches are nearer to their objects with the regressor than without it."""
    predicted = offsets_from_sums(FernClassifier(regressor, regressor.scanned_box).stage_sums(patches, threads))
    return bool(np.abs(offsets - predicted).mean() < np.abs(offsets).mean())

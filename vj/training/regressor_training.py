"""Training the box regressor, which moves each surviving window onto its object.

It is AdaBoost with soft labels. A view that needs the offset t, from -1 to 1, counts as a positive of weight 1 + t and
as a negative of weight 1 - t. Boosting takes the sum to half the log odds, whose tanh is t.
"""

import numpy as np

from vj.boosting.driver import BoostingOptions, boost
from vj.cascade.sections import Section
from vj.detection.box_regression import predict_offsets
from vj.features.feature_extractor import FeatureExtractor
from vj.features.rectangles import Features
from vj.scan.patch_classifier import PatchClassifier
from vj.training.stage_boosting import bin_features, unbinned_trees

_LARGEST_OFFSET = 0.95  # an offset of 1 would need an infinite sum


def train_box_regressor(
    section: Section,
    patches: np.ndarray,
    offsets: np.ndarray,
    pool: Features,
    tree_count: int,
    options: BoostingOptions,
    rng: np.random.Generator,
    threads: int,
) -> Section | None:
    """The section with a stage for each row of `offsets`; None if the patches say nothing about one of them."""
    twice = np.repeat(patches, 2, axis=0)
    labels = np.tile(np.array([1, 0], np.uint8), len(patches))
    grid, binned = bin_features(twice, len(twice), FeatureExtractor(pool, section.patch_format), rng, threads)
    del twice  # it is large, and boosting needs only the bins
    for targets in offsets.clip(-_LARGEST_OFFSET, _LARGEST_OFFSET):
        weights = np.column_stack([1 + targets, 1 - targets]).ravel()
        sums = np.zeros(len(labels))
        seed = int(rng.integers(2**63))
        rounds = list(boost(binned, labels, weights, sums, options, tree_count, seed=seed, threads=threads))
        if not rounds:
            return None
        section = section.with_stage(unbinned_trees(rounds, grid), pool, threshold=0)
    return section


def reduces_the_error(regressor: Section, patches: np.ndarray, offsets: np.ndarray, threads: int) -> bool:
    """Whether the windows of these patches are nearer to their objects with the regressor than without it."""
    predicted = predict_offsets(PatchClassifier(regressor), patches.__getitem__, len(patches), threads)
    return bool(np.abs(offsets - predicted).mean() < np.abs(offsets).mean())

"""Training the section that moves each surviving window onto its object.

It is AdaBoost with soft labels. A view that needs a share t of a move's reach counts as a positive of weight
1 + t and a negative of weight 1 - t. Boosting takes the sum to half the log odds, whose tanh is t.
"""

import numpy as np

from vj.boosting.adaboost import Boosting, boost
from vj.cascade.model import Section
from vj.features.patches import FeatureExtractor
from vj.features.rectangles import Features
from vj.training.stage_boosting import as_trees, binned

_NEARLY = 0.95  # a share of 1 would need an infinite sum


def learn_moves(
    section: Section, patches: np.ndarray, moves: np.ndarray, pool: Features, trees: int, boosting: Boosting,
    rng: np.random.Generator, threads: int,
) -> Section | None:  # fmt: skip
    """The section with a stage for each row of `moves`; None if the patches do not show one of them."""
    grid, codes = binned(
        np.repeat(patches, 2, axis=0), 2 * len(patches), FeatureExtractor(pool, section.shape), rng, threads
    )
    labels = np.tile(np.array([1, 0], np.uint8), len(patches))
    for shares in moves.clip(-_NEARLY, _NEARLY):
        weights = np.column_stack([1 + shares, 1 - shares]).ravel()
        sums, seed = np.zeros(len(labels)), int(rng.integers(2**63))
        if not (kept := list(boost(codes, labels, weights, sums, boosting, trees, seed=seed, threads=threads))):
            return None
        section = section.with_stage(as_trees(kept, pool, grid), 0)
    return section

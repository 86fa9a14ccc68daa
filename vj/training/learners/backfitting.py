"""Backfitting: setting the votes of a regression stage anew, now that all its ferns are known.

Boosting sets each fern's votes once, before it has seen the ferns that follow. After backfitting, fewer ferns reach
the same error.
"""

import numpy as np

from vj.boosting.binning import GROUP_WIDTH
from vj.boosting.ferns.ferns import Ferns
from vj.boosting.ferns.table import empty_fern_table
from vj.cascade.sections import FernSection
from vj.runtime.threads import chunks
from vj.scan.box_regression import offsets_from_sums
from vj.training.learners.fern_learner import fill_table

_PASSES = 5
_PRIOR = 200.0  # samples of a vote of 0, in each leaf
_HUBER = 0.5  # times the mean error: a sample that errs more counts less, because its label may be wrong
_FERNS_AT_ONCE = 64


def _leaves(section: FernSection, ferns: Ferns, patches: np.ndarray, threads: int) -> np.ndarray:
    """uint8 (ferns, patches)."""
    leaves = np.zeros((len(ferns.votes), len(patches)), np.uint8)
    for span in chunks(len(leaves), _FERNS_AT_ONCE):
        features = ferns.features[span].reshape(-1, 2, 4)
        pool = np.pad(features, ((0, -len(features) % GROUP_WIDTH), (0, 0), (0, 0)))
        table = empty_fern_table(len(patches), len(pool))
        fill_table(section, pool, patches, table, threads)
        for index, threshold in enumerate(ferns.thresholds[span].ravel()):
            fern, bit = divmod(index, ferns.depth)
            answers = (table.blocks[:, index] > threshold).ravel()[: len(patches)]
            leaves[span.start + fern] |= answers.view(np.uint8) << bit
    return leaves


def backfitted(section: FernSection, ferns: Ferns, patches: np.ndarray, targets: np.ndarray, threads: int) -> Ferns:
    """The same questions, with votes that minimise Huber's loss. A patch whose target is NaN does not count."""
    leaves = _leaves(section, ferns, patches, threads)
    votes = ferns.votes * section.vote_step
    sums = np.zeros(len(patches))
    for own, its_leaves in zip(votes, leaves, strict=True):
        sums += own.take(its_leaves)
    known = np.isfinite(targets)
    for _ in range(_PASSES):
        offsets = offsets_from_sums(sums)
        slopes = 1 - offsets**2
        errors = np.where(known, targets - offsets, 0)
        scale = _HUBER * np.abs(errors[known]).mean() + 1e-9
        weights = known * slopes * scale / np.maximum(np.abs(errors), scale)
        weighted_errors = weights * errors / slopes.clip(0.1)  # in the units of the sums
        for own, its_leaves in zip(votes, leaves.astype(np.intp), strict=True):
            pull = np.bincount(its_leaves, weighted_errors, len(own)) - _PRIOR * own
            wanted = own + pull / (np.bincount(its_leaves, weights, len(own)) + _PRIOR)
            change = np.rint(wanted / section.vote_step).clip(-127, 127) * section.vote_step - own
            own += change
            changes = change.take(its_leaves)
            sums += changes
            weighted_errors -= weights * changes
    return ferns._replace(votes=np.rint(votes / section.vote_step).astype(np.int8))

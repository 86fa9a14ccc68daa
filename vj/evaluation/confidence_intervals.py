"""Bootstrap confidence intervals: how much the figures vary with the choice of images."""

from collections.abc import Sequence

import numpy as np

from vj.evaluation.curves import curve_of
from vj.evaluation.matching import Predictions
from vj.runtime.threads import parallel_map

_RESAMPLES = 200


def bootstrap(
    predictions: Predictions, matches: np.ndarray, objects: np.ndarray, budgets: Sequence[float], threads: int
) -> np.ndarray:
    """(resamples, 1 + budgets): average precision and the detection rates, on images drawn with replacement.

    The draws depend on the number of images alone, so two detectors' results can be compared row by row.
    """

    def figures(seed: int) -> list[float]:
        drawn = np.random.default_rng(seed).integers(len(objects), size=len(objects))
        curve = curve_of(predictions, matches, objects, np.bincount(drawn, minlength=len(objects)))
        return [curve.average_precision, *map(curve.rate_at, budgets)]

    return np.array(parallel_map(figures, range(_RESAMPLES), threads))


def intervals(resampled: np.ndarray) -> list[list[float]]:
    """The central 95% of each column."""
    return np.quantile(resampled, [0.025, 0.975], axis=0).T.tolist()

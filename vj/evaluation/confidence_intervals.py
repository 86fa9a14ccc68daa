"""Bootstrap confidence intervals: how much the figures vary with the choice of images."""

from collections.abc import Sequence

import numpy as np

from vj.evaluation.curves import Outcomes, mean_over_classes
from vj.runtime.threads import parallel_map

_RESAMPLES = 200


def bootstrap(
    pooled: Outcomes, by_class: list[Outcomes], budgets: Sequence[float], threads: int
) -> tuple[np.ndarray, np.ndarray]:
    """The figures on images that are drawn with replacement, with a row for each draw.

    The first array has the mean average precision and the detection rate at each budget. The second has each class's
    average precision, and NaN where none of its objects was drawn.
    The draws depend on the number of images alone, so two detectors' results can be compared row by row.
    """
    images = len(pooled.objects)

    def figures(seed: int) -> tuple[list[float], list[float]]:
        counts = np.bincount(np.random.default_rng(seed).integers(images, size=images), minlength=images)
        curve = pooled.curve(counts)
        if len(by_class) == 1:  # the same curve need not be made again
            return [curve.average_precision, *map(curve.rate_at, budgets)], [curve.average_precision]
        precisions = [outcomes.average_precision(counts) for outcomes in by_class]
        return [mean_over_classes(precisions), *map(curve.rate_at, budgets)], precisions

    overall, of_classes = zip(*parallel_map(figures, range(_RESAMPLES), threads), strict=True)
    return np.array(overall), np.array(of_classes)


def intervals(resampled: np.ndarray) -> list[list[float]]:
    """The central 95% of each column."""
    return np.nanquantile(resampled, [0.025, 0.975], axis=0).T.tolist()

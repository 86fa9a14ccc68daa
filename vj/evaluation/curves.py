"""Figures from matched detections, and how much they vary with the choice of images."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vj.evaluation.matching import FALSE, Predictions
from vj.runtime.threads import parallel_map

_RECALLS = np.linspace(0, 1, 101)  # COCO's
_RESAMPLES = 200


class Curve(NamedTuple):
    """What each threshold gives, from one above every score downwards. Tied scores stay or go together."""

    thresholds: np.ndarray
    hits: np.ndarray
    false_positives: np.ndarray
    objects: float

    @staticmethod
    def of(scores: np.ndarray, hits: np.ndarray, false: np.ndarray, objects: float) -> "Curve":
        """`scores` fall, and the other two arrays say how much each detection counts for either."""
        ends = np.flatnonzero(np.diff(scores, append=-np.inf))
        true, wrong = (np.append(0, counts.cumsum()[ends]) for counts in (hits, false))
        return Curve(np.append(np.inf, scores[ends]), true, wrong, max(objects, 1))

    @property
    def rates(self) -> np.ndarray:
        """The detection rate, or recall."""
        return self.hits / self.objects

    @property
    def precisions(self) -> np.ndarray:
        return self.hits / np.maximum(self.hits + self.false_positives, 1)

    @property
    def average_precision(self) -> float:
        """COCO's: the mean, over 101 recalls, of the best precision at that recall or above."""
        best = np.maximum.accumulate(self.precisions[::-1])[::-1]
        return float(np.append(best, 0)[self.rates.searchsorted(_RECALLS)].mean())

    def _within(self, false_positives: float) -> int:
        return int(self.false_positives.searchsorted(false_positives, "right")) - 1

    def rate_at(self, false_positives: float) -> float:
        """The detection rate with at most so many false positives on the whole set."""
        return float(self.hits[self._within(false_positives)] / self.objects)

    def threshold_for(self, false_positives: float) -> float:
        """The highest threshold that gives `rate_at(false_positives)`; infinity if that is 0."""
        return float(self.thresholds[self.hits.searchsorted(self.hits[self._within(false_positives)])])

    def rounded(self, threshold: float) -> float:
        """A threshold that gives the same as this one, in as few decimals as will do, and at least three."""
        lower = (math.floor(threshold * 10**decimals) / 10**decimals for decimals in range(3, 16))
        return next((own for own in lower if self.point(own) == self.point(threshold)), threshold)

    def point(self, threshold: float) -> int:
        """The index of what a threshold gives."""
        return int((self.thresholds >= threshold).sum()) - 1


def curve_of(found: Predictions, claims: np.ndarray, objects: np.ndarray, counts: np.ndarray | None = None) -> Curve:
    """`objects` are those of each image, and `counts` say how many times each image is in the set."""
    counts = np.ones(len(objects), np.int64) if counts is None else counts
    own = counts[found.images]
    return Curve.of(found.scores, own * (claims >= 0), own * (claims == FALSE), float((objects * counts).sum()))


def resampled(
    found: Predictions, claims: np.ndarray, objects: np.ndarray, budgets: Sequence[float], threads: int
) -> np.ndarray:
    """(resamples, 1 + budgets): average precision and the rates, on sets of images drawn with replacement.

    The draws depend on the number of images alone, so two detectors' results can be compared row by row.
    """

    def figures(seed: int) -> list[float]:
        drawn = np.random.default_rng(seed).integers(len(objects), size=len(objects))
        curve = curve_of(found, claims, objects, np.bincount(drawn, minlength=len(objects)))
        return [curve.average_precision, *map(curve.rate_at, budgets)]

    return np.array(parallel_map(figures, range(_RESAMPLES), threads))


def intervals(samples: np.ndarray) -> list[list[float]]:
    """The central 95% of each column."""
    return np.quantile(samples, [0.025, 0.975], axis=0).T.tolist()

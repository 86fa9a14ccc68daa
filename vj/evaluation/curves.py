"""The curve of hits against false positives, and its figures: detection rates and average precision."""

import math
from typing import NamedTuple

import numpy as np

from vj.evaluation.matching import FALSE_POSITIVE, Predictions

_RECALLS = np.linspace(0, 1, 101)  # COCO's


class Curve(NamedTuple):
    """What each threshold gives, from one above every score downwards. Tied scores stay or go together."""

    thresholds: np.ndarray
    hits: np.ndarray
    false_positives: np.ndarray
    objects: float

    @staticmethod
    def of(scores: np.ndarray, hits: np.ndarray, false: np.ndarray, objects: float) -> Curve:
        """`scores` fall, and the other two arrays say how much each detection counts for either."""
        last_of_each_score = np.flatnonzero(np.diff(scores, append=-np.inf))
        return Curve(
            thresholds=np.append(np.inf, scores[last_of_each_score]),
            hits=np.append(0, hits.cumsum()[last_of_each_score]),
            false_positives=np.append(0, false.cumsum()[last_of_each_score]),
            objects=max(objects, 1),
        )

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
        for decimals in range(3, 16):
            shorter = math.floor(threshold * 10**decimals) / 10**decimals
            if self.point(shorter) == self.point(threshold):
                return shorter
        return threshold

    def point(self, threshold: float) -> int:
        """The index of what a threshold gives."""
        return int((self.thresholds >= threshold).sum()) - 1


def curve_of(
    predictions: Predictions, matches: np.ndarray, objects: np.ndarray, counts: np.ndarray | None = None
) -> Curve:
    """`objects` are those of each image, and `counts` say how many times each image is in the set."""
    counts = np.ones(len(objects), np.int64) if counts is None else counts
    weights = counts[predictions.images]
    hits = weights * (matches >= 0)
    false = weights * (matches == FALSE_POSITIVE)
    return Curve.of(predictions.scores, hits, false, float((objects * counts).sum()))


class Outcomes(NamedTuple):
    """What became of some detections, and what there was to find."""

    predictions: Predictions
    matches: np.ndarray  # see `match`
    objects: np.ndarray  # the number in each image

    def curve(self, counts: np.ndarray | None = None) -> Curve:
        return curve_of(*self, counts)

    def average_precision(self, counts: np.ndarray | None = None) -> float:
        """NaN without objects."""
        objects = self.objects if counts is None else self.objects * counts
        return self.curve(counts).average_precision if objects.any() else math.nan


def mean_over_classes(average_precisions: list[float]) -> float:
    """As in COCO, a class without objects does not count."""
    known = [value for value in average_precisions if not math.isnan(value)]
    return sum(known) / max(len(known), 1)

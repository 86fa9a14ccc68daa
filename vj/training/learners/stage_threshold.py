"""A stage's targets, and the threshold that meets them on the validation samples."""

import math
from dataclasses import dataclass

import numpy as np

# Votes are multiples of this, and thresholds lie halfway between two. Sums are then exact in any arithmetic,
# OpenCV's included, and rounding never decides about a window.
VOTE_STEP = 2.0**-12

_ENOUGH_HITS = 0.998
_NEARLY_ALL_NEGATIVES = 0.99


@dataclass(frozen=True)
class StageTargets:
    hit_rate: float  # at least
    false_alarm_rate: float  # at most
    min_trees: int
    max_trees: int
    patience: float = math.inf  # rounds without a better false-alarm rate, after which the stage ends
    keeps_a_margin: bool = False  # for real windows that may differ from the views that the threshold is set on


def threshold_keeping(sums: np.ndarray, share: float) -> float:
    """The highest threshold that keeps `share` of the sums, less one step."""
    rank = int((1 - share) * len(sums) + 1e-9)
    return float(np.partition(sums, rank)[rank]) - VOTE_STEP


def choose_threshold(targets: StageTargets, positive_sums: np.ndarray, negative_sums: np.ndarray) -> float:
    """The lowest threshold that meets the false-alarm rate, but none that misses the hit rate.

    So a stage that beats its targets keeps more positives. Once it keeps nearly all, it rejects more negatives instead.
    With a margin, a stage that tells the two apart with room to spare puts its threshold near the negatives.
    """
    highest = threshold_keeping(positive_sums, targets.hit_rate)
    lowest = threshold_keeping(positive_sums, max(targets.hit_rate, _ENOUGH_HITS))
    if targets.keeps_a_margin:
        lowest = min(lowest, -threshold_keeping(-negative_sums, _NEARLY_ALL_NEGATIVES))
    meeting_false_alarms = -threshold_keeping(-negative_sums, 1 - targets.false_alarm_rate)
    threshold = min(max(meeting_false_alarms, lowest), highest)
    return float(np.float32((math.floor(threshold / VOTE_STEP) + 0.5) * VOTE_STEP))

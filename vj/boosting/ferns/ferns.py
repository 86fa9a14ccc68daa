"""Ferns as flat arrays: what boosting makes, and what a model holds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

MAX_FERN_DEPTH = 8


class Ferns(NamedTuple):
    """Ferns of one depth. Question j asks whether a feature is above a threshold, and a yes sets bit j of the leaf."""

    features: np.ndarray  # (ferns, depth, ...): from boosting, their numbers; in a model, the features themselves
    thresholds: np.ndarray  # int8 (ferns, depth)
    votes: np.ndarray  # int8 (ferns, 2 ** depth), in steps

    @staticmethod
    def join(parts: Sequence[Ferns]) -> Ferns:
        return Ferns(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def depth(self) -> int:
        return self.thresholds.shape[1]

    def pick(self, chosen: slice) -> Ferns:
        return Ferns(self.features[chosen], self.thresholds[chosen], self.votes[chosen])

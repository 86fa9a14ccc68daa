"""What a stage needs of its weak learner."""

from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np

from vj.cascade.sections import Section

_HEAVIEST = 8.0  # times the mean weight: a mislabelled sample must not take over a stage


class Learner(Protocol):
    @property
    def name(self) -> str:
        """Of its weak classifiers, in the plural."""

    def boost(
        self,
        section: Any,
        patches: np.ndarray,
        labels: np.ndarray,
        sums: np.ndarray,
        max_rounds: int,
        rng: np.random.Generator,
        threads: int,
    ) -> Iterator[Any]:
        """Yield weak classifiers for the section one by one, and add their votes to `sums`.

        Only the first patches have `labels`. The others are not learned from, but get their sums too.
        """

    def add_stage(self, section: Any, rounds: list[Any], threshold: float) -> Section:
        """The section with a stage of the weak classifiers that `boost` yielded."""


def sample_weights(labels: np.ndarray, sums: np.ndarray) -> np.ndarray:
    """The weights exp(-y F) that boosting would have left, with a total of 1 for each class; 0 without a label."""
    weights = np.zeros(len(sums))
    for label, sign in enumerate((-1, 1)):
        members = np.flatnonzero(labels == label)
        margins = sign * sums[members]
        own = np.exp(margins.min() - margins)
        own = np.minimum(own, _HEAVIEST * own.mean())
        weights[members] = own / own.sum()
    return weights

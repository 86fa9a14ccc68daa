"""What a stage learns from: the positive and negative patches that have passed every stage before it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vj.cascade.sections import Section


class Samples(NamedTuple):
    patches: np.ndarray  # uint8 (n, bytes), in the format of the section that is being trained
    sums: np.ndarray  # float64 (n,): of the votes so far

    @staticmethod
    def none(section: Section) -> Samples:
        return Samples(np.zeros((0, section.patch_format.size), np.uint8), np.zeros(0))

    @staticmethod
    def join(parts: Sequence[Samples]) -> Samples:
        return Samples(*map(np.concatenate, zip(*parts, strict=True)))

    def pick(self, chosen: np.ndarray | slice) -> Samples:
        return Samples(self.patches[chosen], self.sums[chosen])


class StageSamples(NamedTuple):
    positives: Samples
    negatives: Samples
    validation_positives: Samples
    validation_negatives: Samples

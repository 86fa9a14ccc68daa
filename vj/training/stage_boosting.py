"""Growing one stage until it meets its hit rate and false-alarm rate on held-back samples."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vj.boosting.adaboost import Boosting, Forest, boost
from vj.boosting.binning import Grid, empty_codes, encode, fit_grid
from vj.cascade.model import Trees
from vj.features.patches import FeatureExtractor
from vj.features.rectangles import Features
from vj.runtime.threads import parallel_map, spans
from vj.training.progress import Progress

_ENOUGH_HITS = 0.998
# Votes are multiples of this, and thresholds lie halfway between two. Sums are then exact in any
# arithmetic, OpenCV's included, and no window is left to rounding.
_GRAIN = 2.0**-12
_GRID_SAMPLES = 1024
_HEAVIEST = 1000  # times the mean weight: a mislabelled sample must not take over a stage


class Samples(NamedTuple):
    """Patches that have passed every stage so far, and their sums."""

    patches: np.ndarray
    sums: np.ndarray

    @staticmethod
    def join(parts: "Sequence[Samples]") -> "Samples":
        return Samples(*map(np.concatenate, zip(*parts, strict=True)))

    def pick(self, chosen: np.ndarray | slice) -> "Samples":
        return Samples(self.patches[chosen], self.sums[chosen])


class Pair(NamedTuple):
    positives: Samples
    negatives: Samples


@dataclass(frozen=True)
class Targets:
    hit_rate: float  # at least
    false_alarm_rate: float  # at most
    fewest: int  # trees
    most: int
    patience: float = math.inf  # rounds without a better false-alarm rate

    def threshold(self, positives: np.ndarray, negatives: np.ndarray) -> float:
        """The lowest threshold that meets the false-alarm rate, within the hit rate and `_ENOUGH_HITS`.

        What a stage can do beyond its targets thus goes to keeping positives first, and then to speed.
        """
        lowest, highest = _keeping(positives, max(self.hit_rate, _ENOUGH_HITS)), _keeping(positives, self.hit_rate)
        wanted = -_keeping(-negatives, 1 - self.false_alarm_rate)
        return (math.floor(min(max(wanted, lowest), highest) / _GRAIN) + 0.5) * _GRAIN


def _keeping(sums: np.ndarray, share: float) -> float:
    """The highest threshold that keeps `share` of the sums, less a grain."""
    rank = int((1 - share) * len(sums) + 1e-9)
    return float(np.partition(sums, rank)[rank]) - _GRAIN


def _weights(sums: np.ndarray, sign: int) -> np.ndarray:
    """The weights that boosting would have left these samples with, scaled to a total of 1."""
    exponents = -sign * sums
    weights = np.exp(exponents - exponents.max())
    weights = np.minimum(weights, _HEAVIEST * weights.mean())
    return weights / weights.sum()


def as_trees(rounds: list[Forest], pool: Features, grid: Grid) -> Trees:
    forest = Forest.join(rounds)
    votes = (np.rint(forest.votes[forest.outputs, 0] * (forest.children == 0) / _GRAIN) * _GRAIN + 0).astype(np.float32)
    thresholds, subsets = grid.thresholds(forest.features, forest.cuts), np.zeros((len(votes), 0), np.int32)
    return Trees(pool.pick(forest.features), thresholds, subsets, forest.children, votes, forest.sizes)


def binned(
    patches: np.ndarray, known: int, extractor: FeatureExtractor, rng: np.random.Generator, threads: int
) -> tuple[Grid, np.ndarray]:
    """The bins of every feature on every patch, from a grid that is fitted to the first `known` patches."""
    grid = fit_grid(extractor(patches[rng.choice(known, _GRID_SAMPLES)]))
    codes = empty_codes(len(patches), len(grid.lows))
    parallel_map(
        lambda span: encode(extractor.in_blocks(patches[span]), grid, codes, span),
        spans(len(patches), extractor.batch),
        threads,
    )
    return grid, codes


def grow_stage(
    training: Pair, validation: Pair, pool: Features, extractor: FeatureExtractor, targets: Targets, boosting: Boosting,
    rng: np.random.Generator, threads: int, progress: Progress,
) -> Trees | None:  # fmt: skip
    """The trees to add to the samples' sums; None if no feature of `pool` tells the two classes apart."""
    groups = [*training, *validation]
    patches, sums = Samples.join(groups)
    ends = np.cumsum([len(group.sums) for group in groups])
    labels = np.repeat(np.array([1, 0, 1, 0], np.uint8), np.diff(ends, prepend=0))
    weights = np.zeros(len(sums))
    weights[: ends[1]] = np.concatenate([_weights(training.positives.sums, 1), _weights(training.negatives.sums, -1)])

    grid, codes = binned(patches, ends[1], extractor, rng, threads)

    rounds, seed = [], int(rng.integers(2**63))
    best = 1.0, 1  # the least false-alarm rate, and its round
    held_positives, held_negatives = sums[ends[1] : ends[2]], sums[ends[2] :]
    for latest in boost(
        codes, labels, weights, sums, boosting, targets.most, seed=seed, threads=threads, one_by_one=True
    ):
        rounds.append(latest)
        progress.advance()
        if len(rounds) >= targets.fewest:
            rate = np.count_nonzero(held_negatives >= _keeping(held_positives, targets.hit_rate)) / len(held_negatives)
            best = min(best, (rate, len(rounds)))
            if rate <= targets.false_alarm_rate:
                break
            if len(rounds) > best[1] + targets.patience:  # it only overfits now
                return as_trees(rounds[: best[1]], pool, grid)
    return as_trees(rounds, pool, grid) if rounds else None

"""Stumps and trees on Haar features. Each stage chooses from a random pool of its own."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from vj.boosting.binning import BinGrid, bin_on_grid, empty_binned, fit_grid
from vj.boosting.driver import BoostingOptions, boost
from vj.boosting.trees import Trees
from vj.cascade.sections import TreeSection
from vj.features.feature_extractor import FeatureExtractor
from vj.features.haar import haar_pool
from vj.features.rectangles import Features
from vj.runtime.threads import chunks, parallel_map
from vj.training.learners.learner import sample_weights
from vj.training.learners.stage_threshold import VOTE_STEP

_GRID_SAMPLES = 1024  # that the bins are fitted to


def bin_features(
    patches: np.ndarray, training_count: int, extractor: FeatureExtractor, rng: np.random.Generator, threads: int
) -> tuple[BinGrid, np.ndarray]:
    """Every feature's bin on every patch, from a grid that is fitted to the first `training_count` patches."""
    grid = fit_grid(extractor(patches[rng.choice(training_count, _GRID_SAMPLES)]))
    binned = empty_binned(len(patches), len(grid.lows))

    def bin_chunk(span: slice) -> None:
        bin_on_grid(extractor.in_blocks(patches[span]), grid, binned, span)

    parallel_map(bin_chunk, chunks(len(patches), extractor.patches_at_once), threads)
    return grid, binned


def _unbinned(trees: Trees, grid: BinGrid) -> Trees:
    """The trees as a model holds them: with thresholds on the features' values, and votes in whole steps."""
    votes = np.rint(trees.branch_votes / VOTE_STEP) * VOTE_STEP + 0.0  # the addition turns -0 into 0
    thresholds = grid.thresholds(trees.features, trees.thresholds)
    unbinned = Trees.binary(thresholds, trees.children, votes.astype(np.float32), trees.sizes)
    return unbinned._replace(features=trees.features)


class HaarLearner(NamedTuple):
    options: BoostingOptions
    pool_size: int

    @property
    def name(self) -> str:
        return "stumps" if self.options.depth == 1 else "trees"

    def boost(
        self,
        section: TreeSection,
        patches: np.ndarray,
        labels: np.ndarray,
        sums: np.ndarray,
        max_rounds: int,
        rng: np.random.Generator,
        threads: int,
    ) -> Iterator[tuple[Trees, Features]]:
        pool = haar_pool(section.window, count=self.pool_size, seed=rng)
        grid, binned = bin_features(patches, len(labels), FeatureExtractor(pool, section.patch_format), rng, threads)
        weights = sample_weights(labels, sums)
        padded = np.pad(labels, (0, len(sums) - len(labels)))
        seed = int(rng.integers(2**63))
        for latest in boost(
            binned, padded, weights, sums, self.options, max_rounds, seed=seed, threads=threads, one_by_one=True
        ):
            yield _unbinned(latest.trees, grid), pool

    def add_stage(self, section: TreeSection, rounds: list[tuple[Trees, Features]], threshold: float) -> TreeSection:
        trees, pools = zip(*rounds, strict=True)
        return section.with_stage(Trees.join(trees), pools[0], threshold)

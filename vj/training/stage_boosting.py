"""Boosting one stage: adding trees until it can meet its hit rate and false-alarm rate on the validation samples."""

import numpy as np

from vj.boosting.binning import BinGrid, bin_on_grid, empty_binned, fit_grid
from vj.boosting.driver import BoostingOptions, boost
from vj.boosting.ensemble import Ensemble
from vj.boosting.trees import Trees
from vj.features.feature_extractor import FeatureExtractor
from vj.runtime.progress import Progress
from vj.runtime.threads import chunks, parallel_map
from vj.training.samples import Samples, StageSamples
from vj.training.stage_threshold import VOTE_STEP, StageTargets, threshold_keeping

_GRID_SAMPLES = 1024  # that the bins are fitted to
_HEAVIEST = 1000  # times the mean weight: a mislabelled sample must not take over a stage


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


def unbinned_trees(rounds: list[Ensemble], grid: BinGrid) -> Trees:
    """The trees as a model holds them: with thresholds on the features' values, and votes in whole steps."""
    trees = Ensemble.join(rounds).trees
    votes = np.rint(trees.branch_votes / VOTE_STEP) * VOTE_STEP + 0.0  # the addition turns -0 into 0
    thresholds = grid.thresholds(trees.features, trees.thresholds)
    unbinned = Trees.binary(thresholds, trees.children, votes.astype(np.float32), trees.sizes)
    return unbinned._replace(features=trees.features)


def _initial_weights(margins: np.ndarray) -> np.ndarray:
    """The weights exp(-y F) that boosting would have left one class with, scaled to a total of 1."""
    weights = np.exp(margins.min() - margins)
    weights = np.minimum(weights, _HEAVIEST * weights.mean())
    return weights / weights.sum()


def boost_stage(
    samples: StageSamples,
    extractor: FeatureExtractor,
    targets: StageTargets,
    options: BoostingOptions,
    rng: np.random.Generator,
    threads: int,
    progress: Progress,
) -> Trees | None:
    """The trees to add to the samples' sums; None if no feature of the extractor tells the two classes apart.

    The validation samples take part with the weight 0, so boosting keeps their sums up to date too.
    """
    counts = [len(group.sums) for group in samples]
    training_count = len(samples.positives.sums) + len(samples.negatives.sums)
    patches, sums = Samples.join(samples)
    labels = np.repeat(np.array([1, 0, 1, 0], np.uint8), counts)
    weights = np.zeros(len(sums))
    weights[:training_count] = np.append(
        _initial_weights(samples.positives.sums), _initial_weights(-samples.negatives.sums)
    )
    # These two are views of `sums`, to which each round adds its votes.
    validation_positives = sums[training_count : training_count + len(samples.validation_positives.sums)]
    validation_negatives = sums[training_count + len(validation_positives) :]
    grid, binned = bin_features(patches, training_count, extractor, rng, threads)
    seed = int(rng.integers(2**63))

    rounds = []
    best_rate = 1.0
    best_count = 1
    boosting = boost(
        binned, labels, weights, sums, options, targets.max_trees, seed=seed, threads=threads, one_by_one=True
    )
    for latest in boosting:
        rounds.append(latest)
        progress.advance()
        if len(rounds) < targets.min_trees:
            continue
        threshold = threshold_keeping(validation_positives, targets.hit_rate)
        false_alarm_rate = np.count_nonzero(validation_negatives >= threshold) / len(validation_negatives)
        if false_alarm_rate <= targets.false_alarm_rate:
            break
        if false_alarm_rate < best_rate:
            best_rate = false_alarm_rate
            best_count = len(rounds)
        if len(rounds) > best_count + targets.patience:  # it only overfits now
            return unbinned_trees(rounds[:best_count], grid)
    return unbinned_trees(rounds, grid) if rounds else None

"""`boost`: the options, the memory and the threads around the AdaBoost loop."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from vj.boosting.adaboost import NEEDS_THREADS, STOPPED, run_rounds
from vj.boosting.binning import GRID_BINS
from vj.boosting.ensemble import Ensemble, empty_trees, make_round_buffer, take_rounds
from vj.boosting.ferns.grower import FernGrower
from vj.boosting.histograms import make_rows
from vj.boosting.leaf_values import VARIANTS, VoteRule
from vj.boosting.sample_weights import WeightedSamples
from vj.boosting.splitting import GINI, NORMALISER, SPLIT, WEIGHTED_ERROR, make_split_workspace
from vj.boosting.tree_grower import GROWER_STATE, OPEN_NODE, GrowthSettings, TreeGrower, do_tasks
from vj.runtime.jit import with_fixed_types
from vj.runtime.threads import run_together

_MIN_SHARED_WORK = 400_000  # cells of the binned table: fewer are read before another thread has woken
_WORK_IN_A_CALL = 2e8  # cells: after about so many the loop returns to Python, so that Ctrl-C is heard
_MAX_ROUNDS_IN_A_CALL = 1024
_MAX_KEPT_CELLS = 1 << 21  # of the histograms that discrete stumps keep


@dataclass(frozen=True)
class BoostingOptions:
    """With the defaults, the textbook's discrete AdaBoost over stumps."""

    variant: str = "discrete"
    depth: int = 1
    shrinkage: float = 1.0  # every vote is multiplied by this
    rows: int | None = None  # about this many samples, drawn by weight, choose each tree; all of them set its votes
    features: int | None = None  # each split is chosen among this many, drawn at random
    smoothing: float = 0.5  # samples of each class that are added to every leaf of real AdaBoost

    @property
    def discrete_stumps(self) -> bool:
        return self.variant == "discrete" and self.depth == 1

    def criterion(self, classes: int) -> int:
        """The error is blind to a split that pays only further down, so deeper discrete trees use Gini's impurity."""
        if self.variant == "real" and classes == 2:
            return NORMALISER
        return WEIGHTED_ERROR if self.discrete_stumps else GINI


def _make_grower(samples: WeightedSamples, options: BoostingOptions, bins: int, seed: int, threads: int) -> TreeGrower:
    groups, sample_count, width = samples.binned.shape
    classes = samples.sums.shape[1] + 1
    weighted_count = int(np.count_nonzero(samples.weights))
    drawn_rows = options.rows if options.rows and options.rows < weighted_count else 0
    searched = min(groups, math.ceil(options.features / width)) if options.features else groups
    depth = min(options.depth, weighted_count)
    nodes = min(2 ** min(depth, 40) - 1, weighted_count)
    widest_level = nodes // 2 + 1
    dtype = np.float32 if drawn_rows else np.float64
    searches_everything = not drawn_rows and searched == groups
    histograms_fit = groups * classes * bins * width <= _MAX_KEPT_CELLS
    kept_groups = groups if options.discrete_stumps and searches_everything and histograms_fit else 0
    group_of, column_of = np.divmod(np.arange(groups * width), width)
    state = np.zeros(1, GROWER_STATE)
    state["random"] = seed
    settings = GrowthSettings(
        criterion=options.criterion(classes),
        depth=depth,
        quantum=1 / drawn_rows if drawn_rows else 0.0,
        groups_searched=searched,
        min_shared_work=_MIN_SHARED_WORK if threads > 1 else 1 << 62,
    )
    return TreeGrower(
        settings=settings,
        state=state,
        tree=empty_trees(1, nodes, classes if options.variant == "discrete" else 2 * nodes, classes),
        node_weights=np.zeros(nodes),
        column_starts=group_of * sample_count * width + column_of,
        rows=make_rows(drawn_rows or sample_count, dtype),
        spare_rows=make_rows(drawn_rows or sample_count, dtype),
        open_nodes=np.zeros((2, widest_level), OPEN_NODE),
        shuffled_groups=np.arange(groups),
        task_groups=np.zeros(widest_level * searched, np.int64),
        task_splits=np.zeros(widest_level * searched, SPLIT),
        next_task=np.zeros(1, np.int64),
        kept_histograms=np.zeros((kept_groups, classes, bins, width), dtype),
    )


def _rounds_in_a_call(samples: WeightedSamples, depth: int) -> int:
    work_in_a_round = (samples.binned.size + samples.sums.size * 2 ** min(depth, 8)) * min(depth, 32)
    return int(np.clip(_WORK_IN_A_CALL // work_in_a_round, 1, _MAX_ROUNDS_IN_A_CALL))


def weighted_samples(binned: np.ndarray, labels: np.ndarray, weights: np.ndarray, sums: np.ndarray) -> WeightedSamples:
    initial_weights = weights / weights.sum(dtype=np.float64)
    return WeightedSamples(
        binned=binned,
        labels=labels.astype(np.int32),
        weights=initial_weights.copy(),
        initial_weights=initial_weights,
        sums=sums.reshape(len(labels), -1),
        branches=np.zeros(len(labels), np.int32),
    )


def vote_rule(samples: WeightedSamples, options: BoostingOptions, step: float = 0.0) -> VoteRule:
    smoothing = options.smoothing / int(np.count_nonzero(samples.initial_weights))
    return VoteRule(VARIANTS[options.variant], float(options.shrinkage), smoothing, step)


def drive(
    samples: WeightedSamples,
    grower: TreeGrower | FernGrower,
    do_work: Callable[..., None],
    workspaces: Sequence[Any],
    rule: VoteRule,
    max_rounds: int,
    at_a_time: int,
) -> Iterator[Ensemble]:
    """Run the AdaBoost loop. When it asks for threads, each calls `do_work` with one of the workspaces."""
    buffer = make_round_buffer(at_a_time, len(grower.tree.features), len(grower.tree.votes), samples.sums.shape[1] + 1)
    run, work = with_fixed_types(run_rounds), with_fixed_types(do_work)

    def share_tasks() -> None:
        free = list(workspaces)
        run_together(lambda: work(grower, samples, free.pop()), min(len(workspaces), grower.state[0]["tasks"]))

    for done in range(0, max_rounds, at_a_time):
        wanted = min(at_a_time, max_rounds - done)
        while (status := run(samples, grower, workspaces[0], rule, buffer, wanted)) == NEEDS_THREADS:
            share_tasks()
        rounds = take_rounds(buffer)
        if len(rounds.record):
            yield rounds
        if status == STOPPED:
            return


def boost(
    binned: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    sums: np.ndarray,
    options: BoostingOptions,
    max_rounds: int,
    *,
    bins: int = GRID_BINS,
    seed: int = 0,
    threads: int = 1,
    one_by_one: bool = False,
) -> Iterator[Ensemble]:
    """Yield up to `max_rounds` rounds, a few at a time or `one_by_one`, and add their votes to the float64 `sums`.

    `binned` holds the samples' features as numbers below `bins`, laid out as by `empty_binned`. `labels` count from 0,
    and `sums` has a column for each class but the first. Samples of weight 0 get sums, but are not learned from.
    Boosting stops early when a tree does no better than guessing, or after one that makes no error.
    """
    samples = weighted_samples(binned, labels, weights, sums)
    classes = samples.sums.shape[1] + 1
    grower = _make_grower(samples, options, bins, seed, threads)
    dtype = grower.rows.weights.dtype.type
    workspaces = [make_split_workspace(classes, bins, binned.shape[2], dtype) for _ in range(threads)]
    at_a_time = 1 if one_by_one else min(_rounds_in_a_call(samples, options.depth), max_rounds)
    yield from drive(samples, grower, do_tasks, workspaces, vote_rule(samples, options), max_rounds, at_a_time)

"""`boost_ferns`: the AdaBoost loop with ferns as its weak learner."""

from collections.abc import Iterator

import numpy as np

from vj.boosting.driver import BoostingOptions, drive, vote_rule, weighted_samples
from vj.boosting.ferns.ferns import Ferns
from vj.boosting.ferns.grower import FernGrowth, as_ferns, grow_planned_ferns, make_fern_grower
from vj.boosting.ferns.search import make_fern_workspace
from vj.boosting.ferns.table import FernTable


def boost_ferns(
    table: FernTable,
    labels: np.ndarray | None,
    weights: np.ndarray,
    sums: np.ndarray,
    options: BoostingOptions,
    max_rounds: int,
    *,
    vote_step: float,
    at_once: int,
    rng: np.random.Generator,
    threads: int = 1,
) -> Iterator[Ferns]:
    """Yield up to `max_rounds` ferns, one by one, and add their votes to the float64 `sums`, as `boost` does.

    `labels` are 0 or 1. None stands for soft labels: `weights` and `sums` then list the table's samples twice, first
    as negatives and then as positives. `at_once` ferns choose their questions from the same weights, side by side.
    """
    soft_labels = labels is None
    samples = weighted_samples(
        table.groups, np.repeat([0, 1], len(sums) // 2) if labels is None else labels, weights, sums
    )
    rows = options.rows or len(sums)
    searched = options.features or table.blocks.shape[1]
    growth = FernGrowth(options.depth, rows, searched, max_rounds, at_once, soft_labels)
    grower = make_fern_grower(samples, table, growth, rng, threads)
    workspaces = [make_fern_workspace(rows, options.depth) for _ in range(min(threads, at_once))]
    rule = vote_rule(samples, options, vote_step)
    for latest in drive(samples, grower, grow_planned_ferns, workspaces, rule, max_rounds, at_a_time=1):
        yield as_ferns(latest.trees, options.depth, vote_step)

"""Boosting, in its discrete, real and gentle variants, for any number of classes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vj.boosting import rounds
from vj.boosting.binning import LEVELS
from vj.boosting.rounds import DISCRETE, GENTLE, REAL, RECORD, STATE
from vj.boosting.splitting import ERROR, NORMALISER, SPLIT, SQUARES, Rows, make_bench
from vj.boosting.trees import Nodes
from vj.runtime.threads import run_together

VARIANTS = {"discrete": DISCRETE, "real": REAL, "gentle": GENTLE}

_SHARED_FROM = 400_000  # table cells: fewer are counted before another thread wakes
_AT_ONCE = 2e8  # table cells that one call works through, so that Ctrl-C is heard
_KEPT_CELLS = 1 << 21


@dataclass(frozen=True)
class Boosting:
    """With the defaults, the textbook's discrete AdaBoost over stumps."""

    variant: str = "discrete"
    depth: int = 1
    shrinkage: float = 1.0  # every vote is multiplied by this
    rows: int | None = None  # about this many samples, drawn by weight, choose each tree; all of them set its votes
    features: int | None = None  # each split is chosen among this many, drawn at random

    def criterion(self, classes: int) -> int:
        """The error is blind to a split that pays only further down, so deeper discrete trees use Gini's impurity."""
        if self.variant == "real" and classes == 2:
            return NORMALISER
        return ERROR if self.variant == "discrete" and self.depth == 1 else SQUARES


class Forest(NamedTuple):
    """The trees of some rounds, one after another."""

    features: np.ndarray  # int64 (nodes,)
    cuts: np.ndarray  # int32 (nodes,): the highest bin that goes left
    children: np.ndarray  # int32 (nodes, 2): how far ahead the left and right child are; 0 for a leaf
    outputs: np.ndarray  # int32 (nodes, 2): each leaf's row of `votes`
    votes: np.ndarray  # float64 (any, classes - 1): for each class, less that for the first; +α or -α if discrete
    weights: np.ndarray  # float64 (nodes,): that of the rows that each splits
    sizes: np.ndarray  # int32 (trees,): nodes in each
    record: np.ndarray  # RECORD (trees,): ε, α, Z and the training error

    @staticmethod
    def join(parts: "Sequence[Forest]") -> "Forest":
        starts = np.cumsum([0] + [len(part.votes) for part in parts], dtype=np.int32)
        shifted = (part._replace(outputs=part.outputs + start) for part, start in zip(parts, starts, strict=False))
        return Forest(*map(np.concatenate, zip(*shifted, strict=True)))


def _make_loop(samples: rounds.Samples, options: Boosting, levels: int, batch: int, threads: int) -> rounds.Loop:
    (groups, count, width), classes = samples.codes.shape, samples.sums.shape[1] + 1
    learned = int(np.count_nonzero(samples.weights))
    drawn = options.rows if options.rows and options.rows < learned else 0
    searched = min(groups, -(-options.features // width)) if options.features else groups
    depth = min(options.depth, learned)
    nodes, dtype = min(2 ** min(depth, 40) - 1, learned), np.float32 if drawn else np.float64
    keeps = options.variant == "discrete" and depth == 1 and not drawn and searched == groups
    keeps = keeps and groups * classes * levels * width <= _KEPT_CELLS
    rows, spare = (
        Rows(*(np.zeros((drawn or count) + 3, own) for own in (np.int32, np.int32, dtype))) for _ in range(2)
    )
    opened, room = nodes // 2 + 1, batch * nodes
    level = rounds.Level(
        rows, spare, np.zeros((2, opened, 3), np.int64), np.zeros(opened * searched, np.int64), np.arange(groups),
        np.zeros(opened * searched, SPLIT), np.zeros((groups * keeps, classes, levels, width), dtype),
    )  # fmt: skip
    out = rounds.Output(
        Nodes(np.zeros(room, np.int64), np.zeros(room, np.int32), np.zeros(2 * room, np.int32)),
        np.zeros(2 * room, np.int32),
        np.zeros((batch * classes if options.variant == "discrete" else 2 * room, classes - 1)),
        np.zeros(room), np.zeros(batch, np.int32), np.zeros(batch, RECORD), np.zeros((2 * nodes, classes)),
    )  # fmt: skip
    settings = rounds.Settings(
        VARIANTS[options.variant], options.criterion(classes), depth, float(options.shrinkage),
        1 / drawn if drawn else 0.0, 0.5 / learned, searched, _SHARED_FROM if threads > 1 else 1 << 62,
    )  # fmt: skip
    return rounds.Loop(np.zeros(1, STATE), np.zeros(1, np.int64), settings, samples, level, out)


def boost(
    codes: np.ndarray, labels: np.ndarray, weights: np.ndarray, sums: np.ndarray, options: Boosting, most: int,
    *, levels: int = LEVELS, seed: int = 0, threads: int = 1, one_by_one: bool = False,
) -> Iterator[Forest]:  # fmt: skip
    """Yield up to `most` rounds, a few at a time or `one_by_one`, adding their votes to the float64 `sums`.

    `codes` are the samples' bins, below `levels`, as from `empty_codes`. `labels` count from 0, and `sums` has a
    column for each class but the first. Samples of weight 0 are scored but not learned from.
    It ends when a tree does no better than chance (ε ≥ 1 - 1/K), or after one that makes no error.
    """
    (_, count, width), shares = codes.shape, weights / weights.sum(dtype=np.float64)
    samples = rounds.Samples(
        codes, labels.astype(np.int32), shares.copy(), shares, sums.reshape(count, -1), np.zeros(count, np.int32)
    )
    cost = (codes.size + samples.sums.size * 2 ** min(options.depth, 8)) * min(options.depth, 32)
    batch = 1 if one_by_one else int(np.clip(_AT_ONCE // cost, 1, min(most, 1024)))
    loop = _make_loop(samples, options, levels, batch, threads)
    state, out, dtype = loop.state[0], loop.out, loop.level.rows.weights.dtype.type
    benches = [make_bench(samples.sums.shape[1] + 1, levels, width, dtype) for _ in range(threads)]
    state["random"] = seed
    while most and state["phase"] != rounds.ENDED:
        state["rounds"] = state["nodes"] = state["outputs"] = 0
        while rounds.run(loop, benches[0], min(batch, most)):
            free = benches.copy()
            run_together(lambda: rounds.work(loop, free.pop()), min(threads, state["tasks"]))  # noqa: B023
        trees, nodes = int(state["rounds"]), state["nodes"]
        if trees:
            group, feature = np.divmod(out.nodes.places[:nodes], count * width)
            children, outputs = (own[: 2 * nodes].reshape(-1, 2) for own in (out.nodes.children, out.outputs))
            arrays = out.nodes.cuts[:nodes], children, outputs, out.votes[: state["outputs"]], out.weights[:nodes]
            yield Forest(
                group * width + feature, *(own.copy() for own in (*arrays, out.sizes[:trees], out.record[:trees]))
            )
        most -= trees

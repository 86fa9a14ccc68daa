"""The AdaBoost loop. Cascade stages, box regression and `vj.AdaBoost` all run this one.

With two classes and the discrete variant it is the algorithm of Freund and Schapire. With K classes it is SAMME,
which adds ½ ln(K - 1) to α. The real and gentle variants split by other criteria, and in place of α h(x) each of their
leaves votes by the weights W₊ and W₋ in it: ½ ln(W₊ / W₋) if real, and (W₊ - W₋) / (W₊ + W₋) if gentle.
"""

from typing import Any

import numpy as np

from vj.boosting.ensemble import RoundBuffer, append_round
from vj.boosting.ferns.grower import FernGrower, grow_fern
from vj.boosting.ferns.search import FernWorkspace
from vj.boosting.leaf_values import DISCRETE, VoteRule, greatest_lead, set_votes, weighted_error
from vj.boosting.sample_weights import WeightedSamples, fill_weight_factors, update_sums, update_weights, weigh_leaves
from vj.boosting.splitting import SplitWorkspace
from vj.boosting.tree_grower import TreeGrower, grow_tree, prepare_histogram_update
from vj.runtime.jit import by_first_type, inline, kernel

ROUNDS_DONE, NEEDS_THREADS, STOPPED = range(3)  # why `run_rounds` returned

_TINY = 1e-10  # stands in for an error of 0, whose α would be infinite; and allows for rounding around chance


@inline
def _nothing_to_prepare(*_: object) -> None:
    pass


_fit_weak_learner: Any = by_first_type({TreeGrower: grow_tree, FernGrower: grow_fern})
_prepare_next_round: Any = by_first_type({TreeGrower: prepare_histogram_update, FernGrower: _nothing_to_prepare})


@kernel
def run_rounds(
    samples: WeightedSamples,
    grower: TreeGrower | FernGrower,
    workspace: SplitWorkspace | FernWorkspace,
    rule: VoteRule,
    buffer: RoundBuffer,
    rounds: int,
) -> int:
    """Add trees or ferns to `buffer` until it has `rounds` of them, or until boosting stops.

    A kernel cannot start threads. When the grower has work that is worth sharing, this returns `NEEDS_THREADS`;
    the caller shares the work and calls again, and the grower goes on with the same tree.
    """
    classes = samples.sums.shape[1] + 1
    tree = grower.tree
    while buffer.used[0].trees < rounds:
        # 1. Fit a weak learner h to the weighted samples.
        if not _fit_weak_learner(grower, samples, workspace):
            return NEEDS_THREADS
        if tree.sizes[0] == 0:  # no feature separates the samples
            return STOPPED

        # 2. Its error ε is the weight of the samples that it gets wrong. Stop if guessing would do as well.
        leaf_weights = buffer.leaf_weights[: 2 * tree.sizes[0]]
        weigh_leaves(samples, leaf_weights)
        error = weighted_error(leaf_weights)
        at_chance = error >= 1 - 1 / classes - _TINY
        if at_chance and (rule.variant == DISCRETE or greatest_lead(leaf_weights) <= _TINY):
            return STOPPED

        # 3. Give it the vote α = ½ ln((1 - ε) / ε).
        odds = (classes - 1) * (1 - error) / max(error, _TINY)
        alpha = rule.shrinkage * 0.5 * np.log(odds)
        vote_rows = set_votes(rule, leaf_weights, alpha, tree)

        # 4. Multiply each weight by exp(-α y h(x)) / Z, where the normaliser Z brings their sum back to 1.
        factors = buffer.weight_factors[: len(leaf_weights)]
        normaliser = fill_weight_factors(tree, leaf_weights, factors)
        _prepare_next_round(grower, samples, factors, alpha, normaliser)  # which only makes it faster
        update_weights(samples, factors)

        # 5. Add it to the strong classifier F(x) = Σ α h(x).
        training_error = update_sums(samples, tree)
        append_round(buffer, tree, grower.node_weights, vote_rows, (error, alpha, normaliser, training_error))
        if error == 0:
            return STOPPED
    return ROUNDS_DONE

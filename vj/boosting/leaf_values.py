"""A tree's weighted error, and the votes of its leaves in discrete, real and gentle AdaBoost.

`leaf_weights` is (branches, classes) throughout: the weight of each class in each leaf. Other branches hold zeros.
"""

from typing import NamedTuple

import numpy as np

from vj.boosting.splitting import TIE
from vj.boosting.trees import Trees
from vj.runtime.jit import inline, subkernel

DISCRETE, REAL, GENTLE = range(3)
VARIANTS = {"discrete": DISCRETE, "real": REAL, "gentle": GENTLE}


class VoteRule(NamedTuple):
    variant: int
    shrinkage: float  # every vote is multiplied by this
    smoothing: float  # a weight that is added to each class, so that a pure leaf's real vote is finite
    step: float = 0.0  # if it is not 0, each vote is a whole number of these that fits into a signed byte


@inline
def _heaviest_class(class_weights: np.ndarray) -> int:
    heaviest = 0
    for label in range(1, len(class_weights)):
        if class_weights[label] > class_weights[heaviest] * (1 + TIE):
            heaviest = label
    return heaviest


@subkernel
def weighted_error(leaf_weights: np.ndarray) -> float:
    """The share of the weight that is misclassified if each leaf predicts its heaviest class."""
    wrong = 0.0
    total = 0.0
    for class_weights in leaf_weights:
        predicted = _heaviest_class(class_weights)
        for label in range(len(class_weights)):
            total += class_weights[label]
            if label != predicted:
                wrong += class_weights[label]
    return wrong / total


@subkernel
def greatest_lead(leaf_weights: np.ndarray) -> float:
    """The most by which one class outweighs another in any leaf. Real and gentle votes can use any lead."""
    lead = 0.0
    for class_weights in leaf_weights:
        heaviest = class_weights[_heaviest_class(class_weights)]
        for weight in class_weights:
            lead = max(lead, heaviest - weight)
    return lead


@inline
def _vote(rule: VoteRule, class_weight: float, leaf_weight: float, is_heaviest: bool, alpha: float) -> float:
    """A leaf's vote for one class. Only the differences between the classes' votes count."""
    if rule.variant == DISCRETE:
        return alpha if is_heaviest else 0.0
    if rule.variant == REAL:
        return rule.shrinkage * 0.5 * np.log(class_weight + rule.smoothing)
    return rule.shrinkage * class_weight / max(leaf_weight, 1e-300)


@subkernel
def set_votes(rule: VoteRule, leaf_weights: np.ndarray, alpha: float, tree: Trees) -> int:
    """Fill in the tree's `leaves` and `votes`, and return how many rows of votes it uses.

    Discrete leaves that predict the same class share a row, which keeps deep trees over many classes small.
    """
    branches, classes = leaf_weights.shape
    for branch in range(branches):
        class_weights = leaf_weights[branch]
        heaviest = _heaviest_class(class_weights)
        leaf_weight = 0.0
        for weight in class_weights:
            leaf_weight += weight
        row = heaviest if rule.variant == DISCRETE else branch
        tree.leaves[branch // 2, branch % 2] = row
        first_vote = _vote(rule, class_weights[0], leaf_weight, heaviest == 0, alpha)
        for label in range(1, classes):
            vote = _vote(rule, class_weights[label], leaf_weight, heaviest == label, alpha)
            tree.votes[row, label - 1] = vote - first_vote
            if rule.step:
                tree.votes[row, label - 1] = min(max(np.rint((vote - first_vote) / rule.step), -127), 127) * rule.step
    return classes if rule.variant == DISCRETE else branches

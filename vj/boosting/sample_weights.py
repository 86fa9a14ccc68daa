"""The samples' weights and running sums, and how a round changes them."""

from typing import NamedTuple

import numpy as np

from vj.boosting.trees import Trees
from vj.runtime.jit import inline, subkernel


class WeightedSamples(NamedTuple):
    binned: np.ndarray  # uint8 or uint16 (groups, samples, width), as from `empty_binned`
    labels: np.ndarray  # int32 (samples,), from 0
    weights: np.ndarray  # float64 (samples,): they add up to 1
    initial_weights: np.ndarray  # float64 (samples,): the training error is measured with these
    sums: np.ndarray  # float64 (samples, classes - 1): the votes so far for each class, less those for the first
    branches: np.ndarray  # int32 (samples,): the leaf of the newest tree that each reaches, as the number of its branch


@subkernel
def weigh_leaves(samples: WeightedSamples, leaf_weights: np.ndarray) -> None:
    """Fill `leaf_weights`, (branches, classes), with the weight of each class in each leaf of the newest tree."""
    classes = leaf_weights.shape[1]
    cells = leaf_weights.reshape(-1)
    for cell in range(len(cells)):
        cells[cell] = 0
    for index in range(len(samples.branches)):
        cells[np.uintp(samples.branches[index] * classes + samples.labels[index])] += samples.weights[index]


@subkernel
def fill_weight_factors(tree: Trees, leaf_weights: np.ndarray, factors: np.ndarray) -> float:
    """Fill `factors` with exp(-α y h(x)) / Z for each leaf and class, and return Z.

    For any number of classes, α y h(x) is twice the lead of a sample's class over the leaf's mean vote.
    """
    branches, classes = leaf_weights.shape
    normaliser = 0.0
    for branch in range(branches):
        votes = tree.votes[tree.leaves[branch // 2, branch % 2]]
        mean_vote = 0.0
        for vote in votes:
            mean_vote += vote / classes
        for label in range(classes):
            factors[branch, label] = 0
            if leaf_weights[branch, label]:  # most classes are absent from a deep tree's leaf, and `exp` is slow
                vote = votes[label - 1] if label else 0.0
                factors[branch, label] = np.exp(-2 * (vote - mean_vote))
                normaliser += leaf_weights[branch, label] * factors[branch, label]
    cells = factors.reshape(-1)
    for cell in range(len(cells)):
        cells[cell] /= normaliser
    return normaliser


@inline
def weight_factor(samples: WeightedSamples, index: int, factors: np.ndarray) -> float:
    return factors[np.uint32(samples.branches[index]), np.uint32(samples.labels[index])]


@subkernel
def update_weights(samples: WeightedSamples, factors: np.ndarray) -> None:
    for index in range(len(samples.weights)):
        samples.weights[index] *= weight_factor(samples, index, factors)


@inline
def _update_sums(samples: WeightedSamples, tree: Trees, columns: int) -> float:
    leaves = tree.leaves.reshape(-1)
    votes = tree.votes.reshape(-1)
    sums = samples.sums.reshape(-1)
    wrong = 0.0
    for index in range(len(samples.branches)):
        row = leaves[np.uint32(samples.branches[index])]
        predicted = 0  # the first class's sum is always 0
        highest = 0.0
        for column in range(columns):
            total = sums[np.uintp(index * columns + column)] + votes[np.uintp(row * columns + column)]
            sums[np.uintp(index * columns + column)] = total
            predicted += (total > highest) * (column + 1 - predicted)  # a conditional jump would often be mispredicted
            highest = max(highest, total)
        wrong += samples.initial_weights[index] * (predicted != samples.labels[index])
    return wrong


@subkernel
def update_sums(samples: WeightedSamples, tree: Trees) -> float:
    """Add the newest tree's votes to the sums, and return the training error of all trees together."""
    columns = samples.sums.shape[1]
    if columns == 1:  # with a constant, two classes are compiled without the inner loop
        return _update_sums(samples, tree, 1)
    return _update_sums(samples, tree, columns)

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vj.boosting.binning import GROUP_WIDTH
from vj.boosting.driver import BoostingOptions
from vj.boosting.ferns.driver import boost_ferns
from vj.boosting.ferns.ferns import Ferns
from vj.boosting.ferns.search import best_question, make_fern_workspace, split_leaves
from vj.boosting.ferns.table import CANDIDATES, empty_fern_table
from vj.runtime.byte_operations import BYTE_LANES
from vj.runtime.jit import kernel

STEP = 1 / 64


def table_of(values):
    table = empty_fern_table(*values.shape)
    padded = np.pad(values, ((0, -len(values) % BYTE_LANES), (0, 0)))
    table.blocks[:] = padded.reshape(-1, BYTE_LANES, values.shape[1]).swapaxes(1, 2)
    table.groups[:] = padded.reshape(len(padded), -1, GROUP_WIDTH).swapaxes(0, 1)
    return table


def leaves_of(values, features, thresholds):
    return (values[:, features] > thresholds) @ 2 ** np.arange(len(features))


def boosted(values, labels, weights, options, rounds, threads=1):
    sums = np.zeros(len(weights))
    rng = np.random.default_rng(0)
    ferns = boost_ferns(
        table_of(values), labels, weights, sums, options, rounds, vote_step=STEP, at_once=2, rng=rng, threads=threads
    )
    return Ferns.join(list(ferns)), sums


def problem(count=3000):
    values = np.random.default_rng(0).integers(-127, 128, (count, 2 * GROUP_WIDTH), np.int8)
    return values, (values[:, 3].astype(int) + values[:, -5] > 20).astype(np.uint8)


@kernel
def _ask(group, thresholds, leaves, workspace):
    gain, feature, threshold = best_question(group, thresholds, leaves, workspace)
    split_leaves(group, feature, threshold, leaves, workspace)
    return gain, feature, threshold


@settings(max_examples=10)
@given(st.integers(0, 2**32), st.integers(1, 700), st.integers(1, 700))
def test_each_question_is_the_best_for_all_leaves_together(seed, negatives, positives):
    rng = np.random.default_rng(seed)
    labels = np.repeat([0, 1], [negatives, positives])
    values = rng.integers(-127, 128, (len(labels), GROUP_WIDTH), np.int8)
    thresholds = rng.integers(-99, 99, (CANDIDATES, GROUP_WIDTH), np.int8)
    workspace = make_fern_workspace(len(labels), 4)
    workspace.rows[0, : len(labels)] = range(len(labels))
    workspace.bounds[0, :3] = 0, negatives, len(labels)
    leaves = np.zeros(len(labels), int)

    def gain_of(feature, threshold):
        branches = 2 * leaves + (values[:, feature] > threshold)
        return (np.bincount(branches, 2 * labels - 1) ** 2 / (np.bincount(branches) + 8)).sum()

    for level in range(3):
        gain, feature, threshold = _ask(values, thresholds, 2**level, workspace)
        best = max(gain_of(column, each) for row in thresholds for column, each in enumerate(row))
        assert gain == pytest.approx(best, rel=1e-4) == gain_of(feature, threshold)
        leaves += (values[:, feature] > threshold) << level


@pytest.mark.parametrize("variant", ["real", "gentle", "discrete"])
@pytest.mark.parametrize("depth", [1, 3, 6])
def test_the_sums_are_the_ferns_votes_and_separate_the_classes(variant, depth):
    values, labels = problem()
    ferns, sums = boosted(values, labels, np.ones(len(labels)), BoostingOptions(variant, depth, 0.5), 40)
    votes = [table[leaves_of(values, *questions)] for *questions, table in zip(*ferns, strict=True)]
    assert (sums == STEP * np.sum(votes, axis=0)).all()
    assert np.mean((sums > 0) == labels) > 0.93


def test_threads_change_no_fern():
    values, labels = problem()
    options = BoostingOptions("real", 4, 0.5, rows=500, features=GROUP_WIDTH)
    one, three = (boosted(values, labels, np.ones(len(labels)), options, 9, threads)[0] for threads in (1, 3))
    assert all(map(np.array_equal, one, three, strict=True))


def test_with_soft_labels_the_tanh_of_the_sum_is_the_target():
    values, _ = problem()
    targets = values[:, 7] // 64 / 3
    _, sums = boosted(values, None, np.append(1 - targets, 1 + targets), BoostingOptions("real", 3, 0.5), 30)
    assert np.abs(np.tanh(sums[: len(targets)]) - targets).mean() < 0.2 * np.abs(targets).mean()

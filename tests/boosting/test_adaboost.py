import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vj import reference
from vj.boosting.binning import GRID_BINS, GROUP_WIDTH, bin_on_grid, empty_binned, fit_grid
from vj.boosting.driver import BoostingOptions, boost
from vj.boosting.ensemble import Ensemble
from vj.runtime.vector_operations import LANES

seeds = st.integers(0, 2**32)


def as_binned(table):
    binned = empty_binned(*table.shape)
    for feature, column in enumerate(table.T):
        binned[feature // GROUP_WIDTH, :, feature % GROUP_WIDTH] = column
    return binned


def noisy_table(rng, samples=120, features=70):
    table = rng.integers(0, GRID_BINS, (samples, features))
    return table, (table[:, 0] + table[:, -1] + rng.normal(0, 15, samples) > GRID_BINS).astype(np.uint8)


def run(table, labels, options, count, weights=None, threads=1):
    sums = np.zeros(len(labels))
    weights = np.ones(len(labels)) if weights is None else weights
    parts = list(boost(as_binned(table), labels, weights, sums, options, count, threads=threads))
    return Ensemble.join(parts) if parts else None, sums


@given(st.integers(1, 50), st.integers(1, 140), seeds)
def test_a_bin_is_the_number_of_thresholds_at_or_below_the_value(samples, features, seed):
    rng = np.random.default_rng(seed)
    grid = fit_grid(rng.normal(size=(300, features)))
    values = rng.normal(0, 2, (8, features, LANES)).astype(np.float32)
    binned = empty_binned(samples + 3, features)
    bin_on_grid(values[: -(-samples // LANES)], grid, binned, slice(2, samples + 2))
    table = values.transpose(0, 2, 1).reshape(-1, features)[:samples, :, None]
    thresholds = grid.thresholds(np.arange(features)[:, None], np.arange(GRID_BINS - 1))
    bins = np.hstack(binned)[2:-1, :features]
    assert ((table - 1e-5 >= thresholds).sum(axis=2) <= bins).all()
    assert ((table + 1e-5 >= thresholds).sum(axis=2) >= bins).all()
    assert not binned[:, [0, 1, -1]].any()


@pytest.mark.parametrize("variant", ["discrete", "real", "gentle"])
@given(seed=seeds)
def test_each_round_takes_the_best_stump_and_the_textbooks_votes(variant, seed):
    rng = np.random.default_rng(seed)
    table, labels = noisy_table(rng)
    weights = rng.uniform(0.5, 2, len(labels))
    rounds, sums = run(table, labels, BoostingOptions(variant), 4, weights)
    impurity = {
        "discrete": np.minimum,
        "real": lambda p, q: np.sqrt(p * q),
        "gentle": lambda p, q: p * q / (p + q + 1e-300),
    }[variant]
    lefts = table[:, :, None] <= np.arange(GRID_BINS - 1)
    signs = 2.0 * labels - 1
    expected = 0
    for index, latest in enumerate(rounds.record):
        weights = weights / weights.sum()
        p, q = (
            np.array([np.tensordot(weights * (labels == label), side, 1) for side in (lefts, ~lefts)])
            for label in (1, 0)
        )
        costs = impurity(p, q).sum(axis=0)
        chosen = (rounds.trees.features[index], rounds.trees.thresholds[index])
        assert costs[chosen] == pytest.approx(costs[lefts.any(0) & ~lefts.all(0)].min(), abs=1e-7)
        p, q = p[:, *chosen], q[:, *chosen]
        error = np.minimum(p, q).sum()
        smoothing = 0.5 / len(labels)
        votes = {
            "discrete": np.sign(p - q) * 0.5 * np.log((1 - error) / error),
            "real": 0.5 * np.log((p + smoothing) / (q + smoothing)),
            "gentle": (p - q) / (p + q),
        }[variant]
        assert latest["error"] == pytest.approx(error)
        assert rounds.trees.branch_votes[index] == pytest.approx(votes)
        outputs = np.where(lefts[:, *chosen], *votes)
        weights = weights * np.exp(-signs * outputs)
        expected = expected + outputs
        assert latest["normaliser"] == pytest.approx(weights.sum())
    assert len(rounds.record) == 4
    assert sums == pytest.approx(expected)


@given(seeds)
def test_discrete_stumps_give_the_votes_and_sums_of_the_reference(seed):
    rng = np.random.default_rng(seed)
    table, labels = noisy_table(rng, features=8)
    weights = rng.uniform(0.5, 2, len(labels))
    rounds, sums = run(table, labels, BoostingOptions(), 10, weights)
    expected = list(itertools.islice(reference.adaboost(table, 2 * labels.astype(int) - 1, weights), 10))
    assert rounds.record["alpha"] == pytest.approx([alpha for _, alpha in expected])
    assert sums == pytest.approx(sum(alpha * stump.predict(table[:, stump.feature]) for stump, alpha in expected))


@given(seeds, st.integers(1, 4))
def test_training_error_stays_under_the_product_of_the_normalisers(seed, depth):
    table, labels = noisy_table(np.random.default_rng(seed), features=5)
    rounds, sums = run(table, labels, BoostingOptions(depth=depth), 15)
    bound = rounds.record["normaliser"].prod()
    assert np.mean((sums > 0) != labels) <= bound
    assert bound == pytest.approx(np.mean(np.exp(-(2.0 * labels - 1) * sums)))


def test_discrete_boosting_stops_at_an_error_of_one_half_and_trees_get_past_it():
    table = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    labels = np.array([0, 1, 1, 0], np.uint8)
    assert run(table, labels, BoostingOptions(), 5)[0] is None
    rounds, sums = run(table, labels, BoostingOptions(depth=2), 5)
    assert rounds.record["error"].tolist() == [0]
    assert np.isfinite(sums).all()
    assert ((sums > 0) == labels).all()


def test_constant_features_give_no_rounds():
    assert run(np.ones((6, 2), int), np.array([0, 1, 1, 1, 1, 1], np.uint8), BoostingOptions("real"), 5)[0] is None


def test_samples_of_no_weight_are_scored_but_not_learned_from():
    table, labels = noisy_table(np.random.default_rng(0))
    weights = np.repeat([1.0, 0.0], len(labels))
    _, sums = run(
        np.vstack([table, table]), np.concatenate([labels, 1 - labels]), BoostingOptions("real", 2), 8, weights
    )
    assert (sums.reshape(2, -1) == run(table, labels, BoostingOptions("real", 2), 8)[1]).all()


def test_drawn_rows_and_features_learn_the_same_on_any_number_of_threads():
    table, labels = noisy_table(np.random.default_rng(0), 40_000, 300)
    options = BoostingOptions("real", 3, 0.5, rows=5000, features=200)
    sums = [run(table, labels, options, 20, threads=threads)[1] for threads in (1, 3)]
    assert (sums[0] == sums[1]).all()
    assert np.mean((sums[0] > 0) == labels) > 0.8

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vj.boosting.adaboost import Boosting, Forest, boost
from vj.boosting.binning import GROUP, LEVELS, empty_codes, encode, fit_grid
from vj.runtime.vectors import LANES

seeds = st.integers(0, 2**32)


def as_codes(table):
    codes = empty_codes(*table.shape)
    for feature, column in enumerate(table.T):
        codes[feature // GROUP, :, feature % GROUP] = column
    return codes


def noisy_table(rng, samples=120, features=70):
    table = rng.integers(0, LEVELS, (samples, features))
    return table, (table[:, 0] + table[:, -1] + rng.normal(0, 15, samples) > LEVELS).astype(np.uint8)


def run(table, labels, options, count, weights=None, threads=1):
    sums, weights = np.zeros(len(labels)), np.ones(len(labels)) if weights is None else weights
    parts = list(boost(as_codes(table), labels, weights, sums, options, count, threads=threads))
    return Forest.join(parts) if parts else None, sums


@given(st.integers(1, 50), st.integers(1, 140), seeds)
def test_a_bin_is_the_number_of_thresholds_at_or_below_the_value(samples, features, seed):
    rng = np.random.default_rng(seed)
    grid, values = fit_grid(rng.normal(size=(300, features))), rng.normal(0, 2, (8, features, LANES)).astype(np.float32)
    codes = empty_codes(samples + 3, features)
    encode(values[: -(-samples // LANES)], grid, codes, slice(2, samples + 2))
    table = values.transpose(0, 2, 1).reshape(-1, features)[:samples, :, None]
    thresholds = grid.thresholds(np.arange(features)[:, None], np.arange(LEVELS - 1))
    bins = np.hstack(codes)[2:-1, :features]
    assert ((table - 1e-5 >= thresholds).sum(axis=2) <= bins).all()
    assert ((table + 1e-5 >= thresholds).sum(axis=2) >= bins).all()
    assert not codes[:, [0, 1, -1]].any()


@pytest.mark.parametrize("variant", ["discrete", "real", "gentle"])
@given(seed=seeds)
def test_each_round_takes_the_best_stump_and_the_textbooks_votes(variant, seed):
    rng = np.random.default_rng(seed)
    table, labels = noisy_table(rng)
    weights = rng.uniform(0.5, 2, len(labels))
    rounds, sums = run(table, labels, Boosting(variant), 4, weights)
    impurity = {
        "discrete": np.minimum,
        "real": lambda p, q: np.sqrt(p * q),
        "gentle": lambda p, q: p * q / (p + q + 1e-300),
    }[variant]
    lefts, signs, expected = table[:, :, None] <= np.arange(LEVELS - 1), 2.0 * labels - 1, 0
    for index, latest in enumerate(rounds.record):
        weights = weights / weights.sum()
        p, q = (
            np.array([np.tensordot(weights * (labels == label), side, 1) for side in (lefts, ~lefts)])
            for label in (1, 0)
        )
        costs, chosen = impurity(p, q).sum(axis=0), (rounds.features[index], rounds.cuts[index])
        assert costs[chosen] == pytest.approx(costs[lefts.any(0) & ~lefts.all(0)].min(), abs=1e-7)
        p, q = p[:, *chosen], q[:, *chosen]
        error, smoothing = np.minimum(p, q).sum(), 0.5 / len(labels)
        votes = {
            "discrete": np.sign(p - q) * 0.5 * np.log((1 - error) / error),
            "real": 0.5 * np.log((p + smoothing) / (q + smoothing)),
            "gentle": (p - q) / (p + q),
        }[variant]
        assert latest["error"] == pytest.approx(error)
        assert rounds.votes[rounds.outputs[index], 0] == pytest.approx(votes)
        outputs = np.where(lefts[:, *chosen], *votes)
        weights, expected = weights * np.exp(-signs * outputs), expected + outputs
        assert latest["normaliser"] == pytest.approx(weights.sum())
    assert len(rounds.record) == 4
    assert sums == pytest.approx(expected)


@given(seeds, st.integers(1, 4))
def test_training_error_stays_under_the_product_of_the_normalisers(seed, depth):
    table, labels = noisy_table(np.random.default_rng(seed), features=5)
    rounds, sums = run(table, labels, Boosting(depth=depth), 15)
    bound = rounds.record["normaliser"].prod()
    assert np.mean((sums > 0) != labels) <= bound
    assert bound == pytest.approx(np.mean(np.exp(-(2.0 * labels - 1) * sums)))


def test_discrete_boosting_stops_at_an_error_of_one_half_and_trees_get_past_it():
    table, labels = np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0, 1, 1, 0], np.uint8)
    assert run(table, labels, Boosting(), 5)[0] is None
    rounds, sums = run(table, labels, Boosting(depth=2), 5)
    assert rounds.record["error"].tolist() == [0]
    assert np.isfinite(sums).all()
    assert ((sums > 0) == labels).all()


def test_constant_features_give_no_rounds():
    assert run(np.ones((6, 2), int), np.array([0, 1, 1, 1, 1, 1], np.uint8), Boosting("real"), 5)[0] is None


def test_samples_of_no_weight_are_scored_but_not_learned_from():
    table, labels = noisy_table(np.random.default_rng(0))
    weights = np.repeat([1.0, 0.0], len(labels))
    _, sums = run(np.vstack([table, table]), np.concatenate([labels, 1 - labels]), Boosting("real", 2), 8, weights)
    assert (sums.reshape(2, -1) == run(table, labels, Boosting("real", 2), 8)[1]).all()


def test_drawn_rows_and_features_learn_the_same_on_any_number_of_threads():
    table, labels = noisy_table(np.random.default_rng(0), 40_000, 300)
    options = Boosting("real", 3, 0.5, rows=5000, features=200)
    sums = [run(table, labels, options, 20, threads=threads)[1] for threads in (1, 3)]
    assert (sums[0] == sums[1]).all()
    assert np.mean((sums[0] > 0) == labels) > 0.8

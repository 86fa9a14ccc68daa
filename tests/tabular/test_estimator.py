import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_digits, load_iris
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import vj
from vj.tabular.quantile_binning import fit_quantile_bins
from vj.tabular.table_files import read_number_table

seeds = st.integers(0, 2**32)


def noisy(seed, rows=60, classes=2):
    rng = np.random.default_rng(seed)
    table = rng.normal(size=(rows, 3)).round(rng.integers(1, 5))
    return table, np.argsort(np.argsort(table[:, 0] + table[:, 1] ** 2 + rng.normal(size=rows))) * classes // rows


@pytest.mark.filterwarnings("ignore")
def test_it_passes_scikit_learns_checks():
    assert all(result["status"] != "failed" for result in check_estimator(vj.AdaBoost(30)))


def test_it_works_in_a_pipeline_and_a_search():
    grid = {"adaboost__algorithm": ["discrete", "real", "gentle"], "adaboost__max_depth": [1, 3]}
    search = GridSearchCV(make_pipeline(StandardScaler(), vj.AdaBoost(30)), grid, cv=3).fit(*load_iris(return_X_y=True))
    assert search.cv_results_["mean_test_score"].min() > 0.9


@given(seeds, st.integers(2, 4), st.sampled_from([60, 300]))
def test_every_round_equals_a_brute_force_search(seed, classes, rows):
    table, labels = noisy(seed, rows, classes)
    weights = np.random.default_rng(seed).uniform(0.5, 2, rows)
    model = vj.AdaBoost(12).fit(table, labels, weights)
    is_class = labels[:, None] == np.arange(classes)
    lefts = np.hstack([column[:, None] <= np.unique(column)[:-1] for column in table.T])
    votes = np.zeros((rows, classes))
    shares = weights / weights.sum()
    for index, ((feature, threshold), guess) in enumerate(zip(model.stumps_, model.staged_predict(table), strict=True)):
        weighted = is_class * (weights := weights / weights.sum())[:, None]
        error = (1 - (lefts.T @ weighted).max(axis=1) - (~lefts.T @ weighted).max(axis=1)).min()
        left = table[:, feature] <= threshold
        stump = np.where(left, weighted[left].sum(axis=0).argmax(), weighted[~left].sum(axis=0).argmax())
        alpha = 0.5 * np.log((classes - 1) * (1 - error) / error)
        assert [weights[stump != labels].sum(), model.record_["error"][index]] == pytest.approx([error] * 2)
        weights = weights * np.exp(2 * alpha * (1 / classes - (stump == labels)))
        votes[np.arange(rows), stump] += alpha
        assert guess.tolist() == votes.argmax(axis=1).tolist()
        recorded = [model.record_[name][index] for name in ("alpha", "normaliser", "training_error")]
        assert recorded == pytest.approx([alpha, weights.sum(), shares[guess != labels].sum()])
    lead = votes[is_class] - np.where(is_class, -1, votes).max(axis=1)
    assert model.margins(table, labels) == pytest.approx(lead / model.record_["alpha"].sum())


@given(seeds, st.integers(1, 3), st.integers(8, 200))
def test_the_training_error_is_under_its_chain_of_bounds(seed, depth, rows):
    table, labels = noisy(seed, rows)
    model = vj.AdaBoost(40, max_depth=depth).fit(table, labels)
    record = model.record_
    losses = [np.exp((1 - 2 * labels) * f).mean() for f in model.staged_decision_function(table)]
    assert (record["training_error"] <= record["exponential_loss"]).all()
    assert record["exponential_loss"] == pytest.approx(losses)
    assert record["exponential_loss"] == pytest.approx(record["product_bound"], abs=1e-4)
    assert (record["product_bound"] <= record["edge_bound"] + 1e-12).all()


def test_it_stops_after_no_error_and_at_chance():
    perfect = vj.AdaBoost().fit([[0], [1]], ["a", "b"])
    assert (perfect.n_estimators_, perfect.predict_proba([[0.4], [0.6]]).round(6).tolist()) == (1, [[1, 0], [0, 1]])
    assert vj.AdaBoost().fit([[0], [0], [0], [1], [1], [1]], list("abcabc")).n_estimators_ == 0
    assert vj.AdaBoost().fit([[7]] * 4, list("abbb")).predict_proba([[1]]) == pytest.approx(np.array([[0.25, 0.75]]))


@pytest.mark.parametrize("missing_with", ["low", "high", "neither"])
def test_missing_values_go_to_the_better_side(missing_with):
    labels = {"low": [0, 0, 1, 1, 0], "high": [0, 0, 1, 1, 1], "neither": [0, 0, 0, 0, 1]}[missing_with]
    table = np.array([[1, 5], [2, 5], [3, 5], [4, 5], [np.nan, 5]])
    model = vj.AdaBoost().fit(table, labels)
    assert (model.n_estimators_, model.feature_importances_.tolist()) == (1, [1, 0])
    assert model.predict(table * [1, np.nan]).tolist() == labels


@given(seeds, st.sampled_from([2, 7, 300, None]), st.integers(1, 70))
def test_a_bin_counts_the_edges_below_and_a_rare_value_keeps_its_own(seed, bins, features):
    table = np.random.default_rng(seed).normal(size=(400, features))
    table[:, 0] = np.arange(400) == 5
    columns, _ = fit_quantile_bins(table, bins, False)
    binned = np.hstack(columns.bin_rows(table, np.arange(400)))[:, :features]
    assert (binned == (table[..., None] > columns.edges).sum(axis=2)).all()
    assert [len(set(column)) for column in binned.T] == [2] + [bins or 400] * (features - 1)


@pytest.mark.parametrize("algorithm", ["discrete", "real", "gentle"])
def test_deep_trees_learn_digits_alike_on_any_threads(algorithm):
    table, labels = load_digits(return_X_y=True)
    table = np.tile(table, 6)
    one, three = (vj.AdaBoost(40, algorithm, 6, threads=threads).fit(table[::2], labels[::2]) for threads in (1, 3))
    assert np.array_equal(one.decision_function(table), three.decision_function(table))
    assert one.score(table[1::2], labels[1::2]) > 0.92


@pytest.mark.parametrize(
    ("table", "labels", "message"),
    [
        ([[1], [2]], ["a", "a"], "only one class, 'a'"),
        ([[1, 2], [3, np.inf]], [0, 1], "row 1, column 1: the value is infinite"),
        ([[1, 2], [3]], [0, 1], "row 1 has 1 values"),
        ([[1, 2], ["three", 4]], [0, 1], "row 1, column 0: 'three'"),
    ],
)
def test_bad_tables_are_named_by_row_and_column(table, labels, message):
    model = vj.AdaBoost()
    with pytest.raises(vj.Error, match=message):
        model.fit(table, labels)
    with pytest.raises(NotFittedError):
        model.predict([[1]])


def test_letters_keep_improving_after_the_training_error_is_zero(public):
    table, labels, *_ = read_number_table(public / "tables/letter-recognition.data")
    model = vj.AdaBoost(150, max_depth=12).fit(table[:16000], labels[:16000])
    scores = list(model.staged_score(table[16000:], labels[16000:]))
    perfect = model.record_["training_error"].argmin()
    assert model.record_["training_error"][perfect] == 0
    assert scores[-1] > max(scores[perfect], 0.96)

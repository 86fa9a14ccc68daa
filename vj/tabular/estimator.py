"""`vj.AdaBoost`: the cascades' booster as a scikit-learn classifier for tables of numbers."""

import itertools
import sys
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from vj.boosting.driver import BoostingOptions, boost
from vj.boosting.ensemble import ROUND_RECORD, Ensemble, empty_trees
from vj.boosting.leaf_values import VARIANTS
from vj.boosting.predictor import add_predictions
from vj.errors import Error, number, whole_number
from vj.runtime.threads import chunks, parallel_map, thread_count
from vj.tabular.input_checks import checked_table, checked_weights
from vj.tabular.quantile_binning import MAX_BINS, fit_quantile_bins
from vj.tabular.scikit_learn import sklearn

_ROWS_IN_A_TASK = 8192  # that a thread predicts at a time


class AdaBoost(sklearn.base.ClassifierMixin, sklearn.base.BaseEstimator):
    """AdaBoost over decision stumps or deeper trees. The defaults are the textbook's algorithm.

    `algorithm` is "discrete" (SAMME for more than two classes), "real" or "gentle". `max_depth` is 1 for stumps.
    `learning_rate` multiplies every vote. `max_bins` limits a feature's thresholds: by default all are tried on up
    to 2,048 rows, and 63 quantiles on more. NaN is a missing value. `threads` never changes the result.

    After `fit`, `record_` holds an array for each of "error" (ε), "alpha", "normaliser" (Z), "training_error" and
    "exponential_loss", with an entry for each round; and for two classes and the discrete algorithm also
    "product_bound", ∏2√(ε(1-ε)), and "edge_bound", exp(-2Σγ²). There are fewer than `n_estimators` rounds if a
    tree makes no error, or does no better than chance.

    >>> model = AdaBoost(3).fit([[1], [2], [3], [4], [5]], ["no", "yes", "yes", "no", "no"])
    >>> model.record_["error"].round(3).tolist(), model.predict([[2.2], [9]]).tolist()
    ([0.2, 0.25, 0.167], ['yes', 'no'])
    """

    def __init__(
        self,
        n_estimators: int = 300,
        algorithm: str = "discrete",
        max_depth: int = 1,
        learning_rate: float = 1.0,
        max_bins: int | None = None,
        threads: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.algorithm = algorithm
        self.max_depth = max_depth
        self.learning_rate = learning_rate
        self.max_bins = max_bins
        self.threads = threads

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> AdaBoost:
        """`X` is (rows, features), and `y` has a label of any kind for each row."""
        if not isinstance(self.algorithm, str) or self.algorithm not in VARIANTS:
            raise Error(f"algorithm must be one of {', '.join(VARIANTS)}, not {self.algorithm!r}")
        depth = whole_number("max_depth", self.max_depth, 1)
        max_rounds = whole_number("n_estimators", self.n_estimators, 1)
        options = BoostingOptions(self.algorithm, depth, number("learning_rate", self.learning_rate, 1e-6, 2))
        max_bins = None if self.max_bins is None else whole_number("max_bins", self.max_bins, 2, MAX_BINS)
        table, y, has_missing = checked_table(self, X, y=y)
        weights = checked_weights(table, y, sample_weight)
        if not weights.all():
            table, y, weights = table[weights > 0], np.asarray(y)[weights > 0], weights[weights > 0]
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise Error(f"the label column holds only one class, {self.classes_.tolist()[0]!r}; boosting needs two")

        self._bins, columns = fit_quantile_bins(table, max_bins, has_missing)
        # With the rows in order of class, one class's histogram at a time stays in the cache.
        order = labels.astype(np.min_scalar_type(len(self.classes_))).argsort(kind="stable")
        binned = self._bins.bin_rows(columns, order)
        sums = np.zeros((len(table), len(self.classes_) - 1))
        bins = self._bins.edges.shape[1] + 1
        threads = thread_count(self.threads)
        parts = list(
            boost(binned, labels[order], weights[order], sums, options, max_rounds, bins=bins, threads=threads)
        )
        if parts:
            self._initial_sums = np.zeros(len(self.classes_) - 1)
        else:  # without a tree, it predicts the classes' shares
            half_log_shares = np.log(np.bincount(labels, weights)) / 2
            self._initial_sums = half_log_shares[1:] - half_log_shares[0]
            parts = [Ensemble(empty_trees(0, 0, 0, len(self.classes_)), np.zeros(0), np.zeros(0, ROUND_RECORD))]
        self._keep(Ensemble.join(parts))
        return self

    def _keep(self, rounds: Ensemble) -> None:
        """Set the attributes of a fitted model."""
        trees, node_weights, record = rounds
        trees = trees._replace(thresholds=self._bins.edges[trees.features, trees.thresholds])
        self._trees = trees
        self.n_estimators_ = len(record)
        self.record_ = {name: record[name].copy() for name in ROUND_RECORD.names or ()}
        self.record_["exponential_loss"] = record["normaliser"].cumprod()
        if self.algorithm == "discrete" and len(self.classes_) == 2 and self.learning_rate == 1:
            errors = record["error"]
            self.record_["product_bound"] = (2 * np.sqrt(errors * (1 - errors))).cumprod()
            self.record_["edge_bound"] = np.exp(-2 * np.cumsum((0.5 - errors) ** 2))

        features = self._bins.features[trees.features]
        self.stumps_ = np.zeros(len(record), [("feature", "i8"), ("threshold", "f8")])
        self.stumps_["feature"] = features[trees.roots]
        self.stumps_["threshold"] = trees.thresholds[trees.roots]

        # A tree counts by its α, which its nodes share by the weight that each splits.
        shares = node_weights / np.repeat(np.add.reduceat(node_weights, trees.roots), trees.sizes)
        totals = np.bincount(features, shares * np.repeat(np.abs(record["alpha"]), trees.sizes), self.n_features_in_)
        self.feature_importances_ = totals / max(totals.sum(), 1e-300)

    def _add_votes(self, columns: np.ndarray, roots: np.ndarray, sums: np.ndarray) -> None:
        def predict(rows: slice) -> None:
            add_predictions(columns[rows], self._trees, roots, sums[rows])

        parallel_map(predict, chunks(len(columns), _ROWS_IN_A_TASK), thread_count(self.threads))

    def _staged_sums(self, X: ArrayLike, stops: Iterable[int] | None = None) -> Iterator[np.ndarray]:
        """(rows, classes): the votes for each class less their mean, after so many rounds. By default after each."""
        sklearn.utils.validation.check_is_fitted(self, "n_estimators_")
        table, _, has_missing = checked_table(self, X, reset=False)
        columns = self._bins.to_columns(table, has_missing)
        sums = np.tile(self._initial_sums, (len(table), 1))
        roots = self._trees.roots
        for start, stop in itertools.pairwise([0, *(stops or range(1, self.n_estimators_ + 1))]):
            self._add_votes(columns, roots[start:stop], sums)
            yield np.column_stack([np.zeros(len(sums)), sums]) - sums.sum(axis=1, keepdims=True) / len(self.classes_)

    def _sums(self, X: ArrayLike, rounds: int = sys.maxsize) -> np.ndarray:
        return next(self._staged_sums(X, [rounds]))

    def _decision(self, sums: np.ndarray) -> np.ndarray:
        return sums[:, 1] - sums[:, 0] if len(self.classes_) == 2 else sums

    def _probabilities(self, sums: np.ndarray) -> np.ndarray:
        odds = np.exp(2 * (sums - sums.max(axis=1, keepdims=True)))
        return odds / odds.sum(axis=1, keepdims=True)

    def _labels(self, sums: np.ndarray) -> np.ndarray:
        return self.classes_[sums.argmax(axis=1)]

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """For two classes F = Σαh, (rows,), positive for the second; for more, (rows, classes)."""
        return self._decision(self._sums(X))

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """(rows, classes). For two classes, the second has the probability 1 / (1 + exp(-2F))."""
        return self._probabilities(self._sums(X))

    def predict(self, X: ArrayLike) -> np.ndarray:
        return self._labels(self._sums(X))

    def staged_decision_function(self, X: ArrayLike) -> Iterator[np.ndarray]:
        return map(self._decision, self._staged_sums(X))

    def staged_predict_proba(self, X: ArrayLike) -> Iterator[np.ndarray]:
        return map(self._probabilities, self._staged_sums(X))

    def staged_predict(self, X: ArrayLike) -> Iterator[np.ndarray]:
        return map(self._labels, self._staged_sums(X))

    def staged_score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Iterator[float]:
        """The accuracy after each round."""
        labels = np.ravel(y)
        weights = None if sample_weight is None else np.asarray(sample_weight, float)
        return (float(np.average(predicted == labels, weights=weights)) for predicted in self.staged_predict(X))

    def margins(self, X: ArrayLike, y: ArrayLike, rounds: int | None = None) -> np.ndarray:
        """(rows,), from -1 to 1: the true class's lead over its best rival, as a share of the greatest possible.

        With `rounds`, only the first so many count.
        """
        rounds = sys.maxsize if rounds is None else whole_number("rounds", rounds, 1)
        sums = self._sums(X, rounds)
        is_true_class = np.ravel(y)[:, None] == self.classes_
        if is_true_class.shape != sums.shape or not is_true_class.any(axis=1).all():
            raise Error("y must have one of the classes of training for each row")
        if not self.n_estimators_:
            return np.zeros(len(sums))
        leads = sums[is_true_class] - np.where(is_true_class, -np.inf, sums).max(axis=1)
        trees = self._trees
        vote_ranges = np.ptp(np.pad(trees.votes, ((0, 0), (1, 0))), axis=1)  # with the first class's vote of 0
        node_ranges = np.where(trees.children == 0, vote_ranges[trees.leaves], 0).max(axis=1)
        greatest_lead = np.maximum.reduceat(node_ranges, trees.roots)[:rounds].sum()
        return (leads / greatest_lead).clip(-1, 1)

"""`AdaBoost`: the cascades' booster as a scikit-learn classifier for tables of numbers."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from vj.boosting.adaboost import VARIANTS, Boosting, Forest, boost
from vj.boosting.rounds import RECORD
from vj.boosting.trees import Nodes, add_votes
from vj.errors import Error, number, optional, whole_number
from vj.runtime.threads import parallel_map, spans, thread_count
from vj.tabular.quantile_binning import MOST_BINS, fit_columns

optional("sklearn", "AdaBoost", "boost")

from sklearn.base import BaseEstimator, ClassifierMixin  # noqa: E402
from sklearn.utils.multiclass import check_classification_targets  # noqa: E402
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data  # noqa: E402

MOST_CELLS = 2**29  # of a table: 4 GB

_SPAN = 8192  # rows that a thread predicts at a time


def _fault(table: Any) -> str | None:
    """The first ragged row, or text in place of a number."""
    names, rows = getattr(table, "columns", None), table.to_numpy() if hasattr(table, "to_numpy") else table
    if not isinstance(rows, list | tuple | np.ndarray) or getattr(rows, "dtype", np.dtype(object)).kind not in "OUS":
        return None
    for index, row in enumerate(rows):
        if not isinstance(row, list | tuple | np.ndarray):
            return None
        if len(row) != len(rows[0]):
            return f"row {index} has {len(row)} values, and row 0 has {len(rows[0])}"
        for column, value in enumerate(row):
            try:
                float(value if isinstance(value, str) else 0)
            except ValueError:
                name = column if names is None else names[column]
                return f"row {index}, column {name!r}: {str(value)!r} is not a number"
    return None


class AdaBoost(ClassifierMixin, BaseEstimator):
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

    def _table(self, X: Any, **options: Any) -> tuple[np.ndarray, Any, bool]:
        """The float64 table, the labels if they are among the `options`, and whether a value is missing."""
        try:
            checked = validate_data(
                self, X, dtype=np.float64, order="C", accept_sparse="csr", ensure_all_finite=False, **options
            )
        except ValueError as error:
            raise Error(_fault(X) or str(error)) from error
        table, labels = checked if "y" in options else (checked, None)
        if not isinstance(table, np.ndarray):
            if table.shape[0] * table.shape[1] > MOST_CELLS:
                raise Error(f"a sparse table of {table.shape} is over the limit of {MOST_CELLS:,} cells")
            table = table.toarray(order="C")
        if (odd := not np.isfinite(table).all()) and len(places := np.argwhere(np.isinf(table))):
            row, column = places[0].tolist()
            name = getattr(self, "feature_names_in_", range(table.shape[1]))[column]
            raise Error(f"row {row}, column {name!r}: the value is infinite; write NaN for a missing one")
        return table, labels, odd

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> "AdaBoost":
        """`X` is (rows, features), and `y` has a label of any kind for each row."""
        if not isinstance(self.algorithm, str) or self.algorithm not in VARIANTS:
            raise Error(f"algorithm must be one of {', '.join(VARIANTS)}, not {self.algorithm!r}")
        depth, most = whole_number("max_depth", self.max_depth, 1), whole_number("n_estimators", self.n_estimators, 1)
        options = Boosting(self.algorithm, depth, number("learning_rate", self.learning_rate, 1e-6, 2))
        bins = None if self.max_bins is None else whole_number("max_bins", self.max_bins, 2, MOST_BINS)
        table, y, has_missing = self._table(X, y=y)
        try:
            check_classification_targets(y)
            weights = _check_sample_weight(sample_weight, table, dtype=np.float64)
        except ValueError as error:
            raise Error(str(error)) from error
        if weights.min() < 0 or not weights.any():
            raise Error("sample weights must not be negative, nor all zero")
        if not weights.all():
            table, y, weights = table[weights > 0], np.asarray(y)[weights > 0], weights[weights > 0]
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise Error(f"the label column holds only one class, {self.classes_.tolist()[0]!r}; boosting needs two")

        self._columns, table = fit_columns(table, bins, has_missing)
        order = labels.astype(np.min_scalar_type(len(self.classes_))).argsort(kind="stable")  # for the cache's sake
        sums, levels = np.zeros((len(table), len(self.classes_) - 1)), self._columns.edges.shape[1] + 1
        codes, threads = self._columns.encode(table, order), thread_count(self.threads)
        parts = list(boost(codes, labels[order], weights[order], sums, options, most, levels=levels, threads=threads))
        self._forest = Forest.join(parts) if parts else None
        priors = np.log(np.bincount(labels, weights)) / 2
        self._start = (
            np.zeros(sums.shape[1]) if parts else priors[1:] - priors[0]
        )  # without a tree, the classes' shares
        self._describe(self._forest)
        return self

    def _describe(self, forest: Forest | None) -> None:
        record = np.zeros(0, RECORD) if forest is None else forest.record
        self.n_estimators_, errors = len(record), record["error"]
        self.record_ = {name: record[name].copy() for name in RECORD.names or ()}
        self.record_["exponential_loss"] = record["normaliser"].cumprod()
        if self.algorithm == "discrete" and len(self.classes_) == 2 and self.learning_rate == 1:
            self.record_["product_bound"] = (2 * np.sqrt(errors * (1 - errors))).cumprod()
            self.record_["edge_bound"] = np.exp(-2 * np.cumsum((0.5 - errors) ** 2))
        self.feature_importances_ = np.zeros(self.n_features_in_)
        self.stumps_ = np.zeros(len(record), [("feature", "i8"), ("threshold", "f8")])
        if forest is not None:
            thresholds, features = (
                self._columns.edges[forest.features, forest.cuts],
                self._columns.features[forest.features],
            )
            self._nodes = Nodes(forest.features, thresholds, forest.children.ravel())
            self._roots = forest.sizes.cumsum() - forest.sizes
            self.stumps_["feature"], self.stumps_["threshold"] = features[self._roots], thresholds[self._roots]
            # A tree counts by its α, shared among its nodes by the weight that each splits.
            shares = forest.weights / np.repeat(np.add.reduceat(forest.weights, self._roots), forest.sizes)
            totals = np.bincount(
                features, shares * np.repeat(np.abs(record["alpha"]), forest.sizes), self.n_features_in_
            )
            self.feature_importances_ = totals / max(totals.sum(), 1e-300)

    def _sums(self, X: ArrayLike, staged: bool) -> Iterator[np.ndarray]:
        """(rows, classes): the votes for each class, less their mean; after each round if `staged`, else after all."""
        check_is_fitted(self)
        table, _, has_missing = self._table(X, reset=False)
        table, forest = self._columns.expand(table, has_missing), self._forest
        sums, threads = np.tile(self._start, (len(table), 1)), thread_count(self.threads)
        for trees in spans(self.n_estimators_, 1) if staged else [slice(None)]:
            if forest is not None:
                model = self._nodes, self._roots[trees], forest.outputs.ravel(), forest.votes
                parallel_map(lambda rows: add_votes(table[rows], *model, sums[rows]), spans(len(table), _SPAN), threads)  # noqa: B023
            yield np.column_stack([np.zeros(len(sums)), sums]) - sums.sum(axis=1, keepdims=True) / len(self.classes_)

    def _decision(self, sums: np.ndarray) -> np.ndarray:
        return sums[:, 1] - sums[:, 0] if len(self.classes_) == 2 else sums

    def _chances(self, sums: np.ndarray) -> np.ndarray:
        odds = np.exp(2 * (sums - sums.max(axis=1, keepdims=True)))
        return odds / odds.sum(axis=1, keepdims=True)

    def _labels(self, sums: np.ndarray) -> np.ndarray:
        return self.classes_[sums.argmax(axis=1)]

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """For two classes F = Σαh, (rows,), positive for the second; for more, (rows, classes)."""
        return self._decision(next(self._sums(X, False)))

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """(rows, classes). For two classes, the second has the chance 1 / (1 + exp(-2F))."""
        return self._chances(next(self._sums(X, False)))

    def predict(self, X: ArrayLike) -> np.ndarray:
        return self._labels(next(self._sums(X, False)))

    def staged_decision_function(self, X: ArrayLike) -> Iterator[np.ndarray]:
        return map(self._decision, self._sums(X, True))

    def staged_predict_proba(self, X: ArrayLike) -> Iterator[np.ndarray]:
        return map(self._chances, self._sums(X, True))

    def staged_predict(self, X: ArrayLike) -> Iterator[np.ndarray]:
        return map(self._labels, self._sums(X, True))

    def staged_score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Iterator[float]:
        """The accuracy after each round."""
        labels, weights = np.ravel(y), None if sample_weight is None else np.asarray(sample_weight, float)
        return (float(np.average(guess == labels, weights=weights)) for guess in self.staged_predict(X))

    def margins(self, X: ArrayLike, y: ArrayLike, rounds: int | None = None) -> np.ndarray:
        """(rows,), from -1 to 1: the true class's lead over its best rival, as a share of the greatest possible.

        With `rounds`, only the first so many count.
        """
        check_is_fitted(self)
        count = self.n_estimators_ if rounds is None else min(whole_number("rounds", rounds, 1), self.n_estimators_)
        staged = count < self.n_estimators_
        sums = next(own for index, own in enumerate(self._sums(X, staged), 1) if index == count or not staged)
        true = np.ravel(y)[:, None] == self.classes_
        if true.shape != sums.shape or not true.any(axis=1).all():
            raise Error("y must have one of the classes of training for each row")
        lead = sums[true] - np.where(true, -np.inf, sums).max(axis=1)
        if (forest := self._forest) is None:
            return np.zeros(len(lead))
        spreads = np.ptp(np.pad(forest.votes, ((0, 0), (1, 0))), axis=1)[forest.outputs] * (forest.children == 0)
        return (lead / np.maximum.reduceat(spreads.max(axis=1), self._roots)[:count].sum()).clip(-1, 1)

"""AdaBoost on a table: its accuracy, its bounds and its margins, beside other learners."""

import functools
import time
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from vj.errors import Error, whole_number
from vj.files.paths import PathLike
from vj.reports.pages import Chart, Table, as_text, legend, save_page
from vj.runtime.threads import ordered_map
from vj.tabular.estimator import AdaBoost
from vj.tabular.table_files import read_numbers

_HELD_BACK = 5  # one row in so many


def split_rows(labels: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows to train on, and a fifth of each class to test on. A class's first row always trains."""
    order = np.random.default_rng(seed).permutation(len(labels))
    order = order[labels[order].argsort(kind="stable")]
    tested = (np.arange(len(order)) % _HELD_BACK == _HELD_BACK // 2) & (labels[order] == labels[np.roll(order, 1)])
    return np.sort(order[~tested]), np.sort(order[tested])


def rivals(seed: int) -> dict[str, Any]:
    """scikit-learn's learners at their defaults, with missing values filled in and features scaled."""
    from sklearn import ensemble, impute, linear_model, pipeline, preprocessing, svm

    learners = {
        "SVM": svm.SVC(),
        "logistic regression": linear_model.LogisticRegression(max_iter=1000),
        "bagging": ensemble.BaggingClassifier(n_estimators=100, random_state=seed, n_jobs=-1),
        "random forest": ensemble.RandomForestClassifier(random_state=seed, n_jobs=-1),
    }
    return {
        name: pipeline.make_pipeline(impute.SimpleImputer(), preprocessing.StandardScaler(), learner)
        for name, learner in learners.items()
    }


def draw_errors(axes: Any, model: AdaBoost, values: np.ndarray, labels: np.ndarray) -> None:
    """The training error, the error on the given rows, and the bounds."""
    record, rounds = model.record_, np.arange(1, model.n_estimators_ + 1)
    lines = {
        "training error": record["training_error"],
        "test error": 1 - np.array(list(model.staged_score(values, labels))),
    }
    if "edge_bound" in record:
        lines |= {"∏Z, the exponential loss": record["product_bound"], "exp(−2Σγ²)": record["edge_bound"]}
    elif len(model.classes_) == 2:
        lines["∏Z, the exponential loss"] = record["exponential_loss"]
    for index, line in enumerate(lines.values()):
        axes.semilogx(rounds, 100 * line, "--" if index > 1 else "-", marker="o" if len(rounds) == 1 else "")
    axes.set(xlabel="rounds", ylabel="%", ylim=(0, None))
    legend(axes, lines)


def draw_margins(axes: Any, model: AdaBoost, values: np.ndarray, labels: np.ndarray) -> None:
    counts = sorted({min(count, model.n_estimators_) for count in (5, 100, model.n_estimators_)} - {0})
    for count in counts:
        axes.plot(np.sort(model.margins(values, labels, count)), np.linspace(0, 100, len(labels)))
    axes.set(xlabel="margin", ylabel="training rows at or below it, %", xlim=(-1, 1))
    legend(axes, (f"after {count:,} rounds" for count in counts))


class Study:
    """Printing it gives the accuracies. The `options` are those of `AdaBoost`."""

    def __init__(
        self,
        path: PathLike,
        label: str | None = None,
        splits: int = 1,
        seed: int = 0,
        compare: bool = False,
        **options: Any,
    ) -> None:
        self._path, self._table = path, read_numbers(path, label)
        values, labels, *_ = self._table
        self.runs: dict[str, list[tuple[float, float, float]]] = {}  # training and test accuracy, and seconds
        first = whole_number("seed", seed, 0, 2**31)
        for own_seed in reversed(range(first, first + whole_number("splits", splits, 1, 1000))):
            self._training, self._test = training, test = split_rows(labels, own_seed)
            if not len(test):
                raise Error(f"{path}: there are too few rows of each class of {self._table.label} to hold a fifth back")
            self._model = AdaBoost(**options)
            AdaBoost(1).fit([[0], [1]], [0, 1])  # the time must not count loading the kernels
            for name, learner in ({"AdaBoost": self._model} | (rivals(own_seed) if compare else {})).items():
                with warnings.catch_warnings(action="ignore"):
                    started = time.perf_counter()
                    # On another thread, so that Ctrl-C is heard while a learner is in compiled code.
                    next(ordered_map(functools.partial(learner.fit, y=labels[training]), [values[training]], 2))
                    seconds = time.perf_counter() - started
                    scores = [float(learner.score(values[rows], labels[rows])) for rows in (training, test)]
                self.runs.setdefault(name, []).append((scores[0], scores[1], seconds))

    def to_dict(self) -> dict[str, Any]:
        """Each learner's figures on each split, and AdaBoost's record on the first."""
        keys = "training_accuracy", "test_accuracy", "seconds"
        learners = {name: [dict(zip(keys, run, strict=True)) for run in runs[::-1]] for name, runs in self.runs.items()}
        return {"learners": learners, "record": {name: own.tolist() for name, own in self._model.record_.items()}}

    def _tables(self) -> Iterator[str | Table]:
        (values, _, _, label), model, splits = self._table, self._model, len(self.runs["AdaBoost"])
        yield (
            f"{self._path}: {len(values):,} rows, {values.shape[1]:,} features,"
            f" {np.isnan(values).sum():,} missing values, {len(model.classes_)} classes in {label}."
            f" {len(self._test):,} rows are held back to test on."
        )
        if model.n_estimators_ < model.n_estimators:
            perfect = model.n_estimators_ and not model.record_["error"][-1]
            reason = "a tree made no error" if perfect else "no tree did better than chance"
            yield f"Boosting ended after {model.n_estimators_} rounds: {reason}."
        rows = [["", "training accuracy", "test accuracy", "seconds to fit"]]
        for name, runs in self.runs.items():
            training, test, seconds = np.transpose(runs)
            cells = (
                f"{own.mean():.1%}" + (f" ± {100 * own.std(ddof=1):.1f}" if splits > 1 else "")
                for own in (training, test)
            )
            rows.append([name, *cells, f"{seconds.mean():.3f}"])
        yield Table(f"Mean and standard deviation over {splits} splits" if splits > 1 else "On one split", rows)

    def __str__(self) -> str:
        return as_text(self._tables())

    def save(self, path: PathLike) -> None:
        (values, labels, features, _), model = self._table, self._model

        def draw(errors: Any, margins: Any) -> None:
            draw_errors(errors, model, values[self._test], labels[self._test])
            draw_margins(margins, model, values[self._training], labels[self._training])

        top = np.argsort(-model.feature_importances_)[:15]
        shares = [["feature", "share"], *([features[at], f"{model.feature_importances_[at]:.1%}"] for at in top)]
        parts = Chart("Errors, bounds and margins", draw, 2), Table("The features that count most", shares)
        save_page(path, "AdaBoost", [*self._tables(), *parts])

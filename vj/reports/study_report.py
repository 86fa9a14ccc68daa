"""The report of `vj boost`: the accuracies, the errors under their bounds, and the margins."""

import collections
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from vj.errors import listed
from vj.files.paths import PathLike
from vj.reports.pages import Chart, Table, as_text, legend, save_page
from vj.tabular.estimator import AdaBoost
from vj.tabular.study import Study

_LISTED_FEATURES = 15


def draw_errors(axes: Any, model: AdaBoost, values: np.ndarray, labels: np.ndarray) -> None:
    """The training error, the error on the given rows, and the bounds."""
    record = model.record_
    errors = {
        "training error": record["training_error"],
        "test error": 1 - np.array(list(model.staged_score(values, labels))),
    }
    bounds = {}
    if "edge_bound" in record:
        bounds = {"∏Z, the exponential loss": record["product_bound"], "exp(−2Σγ²)": record["edge_bound"]}
    elif len(model.classes_) == 2:
        bounds = {"∏Z, the exponential loss": record["exponential_loss"]}
    rounds = np.arange(1, model.n_estimators_ + 1)
    for name, line in (errors | bounds).items():
        axes.semilogx(rounds, 100 * line, "--" if name in bounds else "-", marker="o" if len(rounds) == 1 else "")
    axes.set(xlabel="rounds", ylabel="%", ylim=(0, None))
    legend(axes, errors | bounds)


def draw_margins(axes: Any, model: AdaBoost, values: np.ndarray, labels: np.ndarray) -> None:
    counts = sorted({min(count, model.n_estimators_) for count in (5, 100, model.n_estimators_)} - {0})
    for count in counts:
        axes.plot(np.sort(model.margins(values, labels, count)), np.linspace(0, 100, len(labels)))
    axes.set(xlabel="margin", ylabel="training rows at or below it, %", xlim=(-1, 1))
    legend(axes, (f"after {count:,} rounds" for count in counts))


def mean_and_deviation(accuracies: np.ndarray) -> str:
    mean = f"{accuracies.mean():.1%}"
    return f"{mean} ± {100 * accuracies.std(ddof=1):.1f}" if len(accuracies) > 1 else mean


@dataclass(frozen=True, eq=False)
class StudyReport:
    """Printing it gives the accuracies."""

    name: str  # of the table
    study: Study

    @property
    def _class_counts(self) -> dict[str, int]:
        """The rows of each, rarest first, because a misspelled label makes a rare class."""
        return dict(reversed(collections.Counter(self.study.table.labels.tolist()).most_common()))

    def to_dict(self) -> dict[str, Any]:
        """What was read, each learner's figures on each split, and AdaBoost's record on the first."""
        return {
            "classes": self._class_counts,
            "notes": list(self.study.table.notes),
            "learners": {name: [trial._asdict() for trial in trials] for name, trials in self.study.trials.items()},
            "record": {name: values.tolist() for name, values in self.study.model.record_.items()},
        }

    def _tables(self) -> Iterator[str | Table]:
        table, model = self.study.table, self.study.model
        yield (
            f"{self.name}: {len(table.values):,} rows, {table.values.shape[1]:,} features,"
            f" {np.isnan(table.values).sum():,} missing values, {len(model.classes_)} classes in {table.label}."
            f" {len(self.study.test_rows):,} rows are kept for testing."
        )
        counts = listed([f"{count:,} of {name!r}" for name, count in self._class_counts.items()])
        yield " ".join([f"The rows are {counts}.", *table.notes])
        if model.n_estimators_ < model.n_estimators:
            perfect = model.n_estimators_ and not model.record_["error"][-1]
            reason = "a tree made no error" if perfect else "no tree did better than chance"
            yield f"Boosting ended after {model.n_estimators_} rounds: {reason}."
        rows = [["", "training accuracy", "test accuracy", "seconds to fit"]]
        for name, trials in self.study.trials.items():
            training, test, seconds = np.transpose(trials)
            rows.append([name, mean_and_deviation(training), mean_and_deviation(test), f"{seconds.mean():.3f}"])
        splits = len(self.study.trials["AdaBoost"])
        yield Table(f"Mean and standard deviation over {splits} splits" if splits > 1 else "On one split", rows)

    def __str__(self) -> str:
        return as_text(self._tables())

    def _draw(self, errors: Any, margins: Any) -> None:
        study = self.study
        values, labels = study.table.values, study.table.labels
        draw_errors(errors, study.model, values[study.test_rows], labels[study.test_rows])
        draw_margins(margins, study.model, values[study.training_rows], labels[study.training_rows])

    def save(self, path: PathLike) -> None:
        importances = self.study.model.feature_importances_
        leading = np.argsort(-importances)[:_LISTED_FEATURES]
        rows = [[self.study.table.features[index], f"{importances[index]:.1%}"] for index in leading]
        chart = Chart("Errors, bounds and margins", self._draw, 2)
        features = Table("The features that count most", [["feature", "share"], *rows])
        save_page(path, "AdaBoost", [*self._tables(), chart, features])

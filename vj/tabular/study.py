"""`vj boost`: AdaBoost on a table, tested on rows that it has not seen, and beside other learners."""

import time
import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from vj.errors import Error, whole_number
from vj.files.paths import PathLike
from vj.runtime.threads import run_interruptibly
from vj.tabular.estimator import AdaBoost
from vj.tabular.number_table import NumberTable
from vj.tabular.scikit_learn import sklearn
from vj.tabular.table_files import read_number_table

_TEST_SHARE = 0.2


class Trial(NamedTuple):
    """One learner on one split."""

    training_accuracy: float
    test_accuracy: float
    seconds: float


@dataclass(frozen=True, eq=False)
class Study:
    table: NumberTable
    trials: dict[str, list[Trial]]  # each learner's, split by split
    model: AdaBoost  # of the first split, like the rows below
    training_rows: np.ndarray
    test_rows: np.ndarray


def stratified_split(labels: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows to train on, and a fifth of each class to test on; but at least as many rows as there are classes.

    A class of one row cannot be split, and is trained on.
    """
    _, class_of_row, counts = np.unique(labels, return_inverse=True, return_counts=True)
    rows = np.flatnonzero(counts[class_of_row] > 1)
    test_rows = rows[:0]
    if len(rows):
        size = max(round(_TEST_SHARE * len(rows)), np.count_nonzero(counts > 1))
        split = sklearn.model_selection.train_test_split
        _, test_rows = split(rows, test_size=size, stratify=class_of_row[rows], random_state=seed)
    return np.setdiff1d(np.arange(len(labels)), test_rows), np.sort(test_rows)


def _other_learners(seed: int) -> dict[str, Any]:
    """scikit-learn's learners at their defaults, with missing values filled in and features scaled."""
    learners = {
        "SVM": sklearn.svm.SVC(),
        "logistic regression": sklearn.linear_model.LogisticRegression(max_iter=1000),
        "bagging": sklearn.ensemble.BaggingClassifier(n_estimators=100, random_state=seed, n_jobs=-1),
        "random forest": sklearn.ensemble.RandomForestClassifier(random_state=seed, n_jobs=-1),
    }
    make_pipeline = sklearn.pipeline.make_pipeline
    return {
        name: make_pipeline(sklearn.impute.SimpleImputer(), sklearn.preprocessing.StandardScaler(), learner)
        for name, learner in learners.items()
    }


def _try_learner(learner: Any, table: NumberTable, training_rows: np.ndarray, test_rows: np.ndarray) -> Trial:

    with warnings.catch_warnings(action="ignore"):
        started = time.perf_counter()
        run_interruptibly(lambda: learner.fit(table.values[training_rows], table.labels[training_rows]))
        seconds = time.perf_counter() - started
        training, test = (learner.score(table.values[rows], table.labels[rows]) for rows in (training_rows, test_rows))
    return Trial(float(training), float(test), seconds)


def run_study(
    path: PathLike, label: str | None = None, splits: int = 1, seed: int = 0, compare: bool = False, **options: Any
) -> Study:
    """The `options` are those of `AdaBoost`."""
    table = read_number_table(path, label)
    first_seed = whole_number("seed", seed, 0, 2**31)

    trials: dict[str, list[Trial]] = {}
    for split_seed in range(first_seed, first_seed + whole_number("splits", splits, 1, 1000)):
        training_rows, test_rows = stratified_split(table.labels, split_seed)
        if not len(test_rows):
            raise Error(f"{path}: each class of {table.label} has only one row, so none is left to test on")
        if split_seed == first_seed:  # the times must not count compiling or loading the kernels that this table needs
            _try_learner(AdaBoost(**options).set_params(n_estimators=1), table, training_rows, test_rows)
        model = AdaBoost(**options)
        others = _other_learners(split_seed) if compare else {}
        for name, learner in {"AdaBoost": model, **others}.items():
            trials.setdefault(name, []).append(_try_learner(learner, table, training_rows, test_rows))
        if split_seed == first_seed:
            first_split = model, training_rows, test_rows
    return Study(table, trials, *first_split)

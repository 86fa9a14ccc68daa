"""Checking the arrays that `vj.AdaBoost` is given, with messages that name the row and the column."""

from numbers import Real
from typing import Any

import numpy as np

from vj.errors import Error
from vj.tabular.scikit_learn import sklearn

MAX_CELLS = 2**29  # of a sparse table, which is made dense: 4 GB


def _first_fault(table: Any) -> str | None:
    """The first ragged row, or the first text in place of a number."""
    names = getattr(table, "columns", None)
    rows = table.to_numpy() if hasattr(table, "to_numpy") else table
    if not isinstance(rows, list | tuple | np.ndarray):
        return None
    if isinstance(rows, np.ndarray) and rows.dtype.kind not in "OUS":
        return None
    for index, row in enumerate(rows):
        if not isinstance(row, list | tuple | np.ndarray):
            return None
        if len(row) != len(rows[0]):
            return f"row {index} has {len(row)} values, and row 0 has {len(rows[0])}"
        for column, value in enumerate(row):
            try:
                if isinstance(value, str):
                    float(value)
            except ValueError:
                name = column if names is None else names[column]
                return f"row {index}, column {name!r}: {str(value)!r} is not a number"
    return None


def checked_table(estimator: Any, X: Any, **options: Any) -> tuple[np.ndarray, Any, bool]:
    """The float64 table, the labels if `y` is among the `options`, and whether a value is missing."""
    try:
        checked = sklearn.utils.validation.validate_data(
            estimator, X, dtype=np.float64, order="C", accept_sparse="csr", ensure_all_finite=False, **options
        )
    except ValueError as error:
        raise Error(_first_fault(X) or str(error)) from error
    table, labels = checked if "y" in options else (checked, None)
    if not isinstance(table, np.ndarray):
        if table.shape[0] * table.shape[1] > MAX_CELLS:
            raise Error(f"a sparse table of {table.shape} is over the limit of {MAX_CELLS:,} cells")
        table = table.toarray(order="C")
    if np.isfinite(table).all():
        return table, labels, False
    if len(infinite := np.argwhere(np.isinf(table))):
        row, column = infinite[0].tolist()
        name = getattr(estimator, "feature_names_in_", range(table.shape[1]))[column]
        raise Error(f"row {row}, column {name!r}: the value is infinite; write NaN for a missing one")
    return table, labels, True


def checked_weights(table: np.ndarray, labels: Any, sample_weight: Any) -> np.ndarray:
    """A float64 weight for each row. It also checks that the labels are classes."""
    try:
        sklearn.utils.multiclass.check_classification_targets(labels)
        if sample_weight is None or isinstance(sample_weight, Real):
            sample_weight = np.full(len(table), 1 if sample_weight is None else sample_weight)
        weights = sklearn.utils.check_array(
            sample_weight, dtype=np.float64, order="C", ensure_2d=False, input_name="sample_weight"
        )
    except ValueError as error:
        raise Error(str(error)) from error
    if weights.shape != (len(table),):
        raise Error(f"sample_weight has the shape {weights.shape}, and the table {len(table)} rows")
    if weights.min() < 0 or not weights.any():
        raise Error("sample weights must not be negative, nor all zero")
    return weights

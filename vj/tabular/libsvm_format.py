"""LIBSVM's text: a line is a number as the label, and then index:value for each feature that is not 0."""

import bisect
import io
import re
from typing import Any

import numpy as np

from vj.errors import Error, cause
from vj.files.paths import PathLike
from vj.tabular.input_checks import MAX_CELLS
from vj.tabular.number_table import NumberTable, numeric_label
from vj.tabular.scikit_learn import sklearn

_LINE = re.compile(r"[^\s,;#]+(\s+\w+:[-+.\w]+)+\s*(#.*)?")


def is_libsvm(lines: list[str]) -> bool:
    texts = [text for line in lines if (text := line.strip()) and not text.startswith("#")]
    return 2 * sum(bool(_LINE.fullmatch(text)) for text in texts) > len(texts)


def _parse(lines: list[str]) -> tuple[Any, np.ndarray] | str:
    """The sparse matrix and the labels, or what is wrong with the lines."""
    content = "".join(lines).replace("\u2212", "-").encode()
    try:
        matrix, labels = sklearn.datasets.load_svmlight_file(io.BytesIO(content), zero_based=True)
    except (ValueError, OverflowError, IndexError) as error:
        return cause(error)
    if np.isinf(matrix.data).any() or not np.isfinite(labels).all():
        return "a number is not finite"
    return matrix, labels


def read_libsvm(path: PathLike, lines: list[str]) -> NumberTable:
    """Only the features that occur get a column."""
    parsed = _parse(lines)
    if isinstance(parsed, str):
        # scikit-learn does not name the line, so find the shortest start of the file that it refuses.
        number = (
            bisect.bisect(range(1, len(lines) + 1), False, key=lambda end: isinstance(_parse(lines[:end]), str)) + 1
        )
        rule = "a line must be a label and then index:value, all in plain numbers and with rising indices"
        raise Error(f"{path}, line {number}: {rule} ({_parse(lines[:number])})")
    matrix, labels = parsed
    indices, columns = np.unique(matrix.indices, return_inverse=True)
    if len(labels) * len(indices) > MAX_CELLS:
        raise Error(
            f"{path}: {len(labels):,} rows of {len(indices):,} features are over the limit of {MAX_CELLS:,} cells"
        )
    values = np.zeros((len(labels), len(indices)))
    values[np.repeat(np.arange(len(labels)), np.diff(matrix.indptr)), columns] = matrix.data
    names = [f"feature {index}" for index in indices]
    return NumberTable(values, np.array([numeric_label(label) for label in labels]), names, "the label")

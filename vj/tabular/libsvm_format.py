"""LIBSVM's text: a line is a number as the label, and then index:value for each feature that is not 0."""

import bisect
import io
import re
from typing import Any

import numpy as np

from vj.errors import Error, cause
from vj.files.paths import PathLike
from vj.tabular.number_table import NumberTable, numeric_label
from vj.tabular.scikit_learn import sklearn

MAX_CELLS = 2**28  # 2 GB, of which a study makes copies for training and testing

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


def _first_faulty_line(lines: list[str]) -> int:
    """scikit-learn does not name the line, so this finds the shortest start of the file that it refuses."""

    def is_refused(count: int) -> bool:
        return isinstance(_parse(lines[:count]), str)

    return 1 + bisect.bisect_left(range(1, len(lines) + 1), True, key=is_refused)


def read_libsvm(path: PathLike, lines: list[str]) -> NumberTable:
    """Only the features that occur get a column."""
    parsed = _parse(lines)
    if isinstance(parsed, str):
        number = _first_faulty_line(lines)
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

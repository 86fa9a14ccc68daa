"""A table of numbers with a label in each row, as either format is read into."""

import re
from typing import NamedTuple

import numpy as np

NUMBER = re.compile(r"[-+\u2212]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")


class NumberTable(NamedTuple):
    values: np.ndarray  # float64 (rows, features), with NaN for what is missing
    labels: np.ndarray  # str (rows,)
    features: list[str]  # their names
    label: str  # the name of the labels' column
    notes: tuple[str, ...] = ()  # on what was left out or changed


def numeric_label(value: float) -> str:
    """One spelling for +1, 1 and 1.0; and for 0 and -0."""
    return f"{value + 0:.15g}"

"""Tables of numbers with a label in each row: CSV, and LIBSVM's text."""

import collections
import csv
import math
import re
from typing import NamedTuple

import numpy as np

from vj.errors import Error
from vj.files.paths import PathLike
from vj.files.text import DELIMITERS, csv_rows, decimal, read_lines

MOST_CELLS = 2**28

_MISSING = {"", "?", "na", "n/a", "#n/a", "nan", "null", "none"}
_LABELS = "label", "class", "target", "outcome", "y"  # usual headings
_NUMBER = re.compile(r"[-+\u2212]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_SPARSE = re.compile(r"[^\s,;#]+(\s+\w+:[-+.\w]+)+\s*(#.*)?")


class NumberTable(NamedTuple):
    values: np.ndarray  # float64 (rows, features), with NaN for what is missing
    labels: np.ndarray  # str (rows,)
    features: list[str]
    label: str  # its column's name


def _label(text: str) -> str:
    """+1, 1 and 1.0 are one class."""
    return f"{decimal('the label', text) + 0:.15g}" if _NUMBER.fullmatch(text) else text


def _value(name: str, text: str) -> float:
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    return math.nan if text.lower() in _MISSING else decimal(name, text)


def _sparse(path: PathLike, lines: list[str]) -> NumberTable:
    """A line is a label, then index:value for each feature that is not 0."""
    labels, cells = [], {}
    for number, line in enumerate(lines, 1):
        if words := line.partition("#")[0].split():
            try:
                labels.append(_label(words[0]))
                for index, colon, text in (word.partition(":") for word in words[1:] if not word.startswith("qid:")):
                    if ":" in words[0] or not colon or not index.isdecimal() or (len(labels) - 1, int(index)) in cells:
                        raise ValueError("a line must be a label, then index:value once for each feature")
                    cells[len(labels) - 1, int(index)] = _value(f"feature {index}", text or ":")
            except ValueError as error:
                raise Error(f"{path}, line {number}: {error}") from error
    places = {index: place for place, index in enumerate(sorted({index for _, index in cells}))}
    if len(labels) * len(places) > MOST_CELLS:
        raise Error(
            f"{path}: {len(labels):,} rows of {len(places):,} features are over the limit of {MOST_CELLS:,} cells"
        )
    values = np.zeros((len(labels), len(places)))
    values[[row for row, _ in cells], [places[index] for _, index in cells]] = list(cells.values())
    return NumberTable(values, np.array(labels), [f"feature {index}" for index in places], "the label")


def _delimiter(lines: list[str]) -> str:
    """That which splits the most lines alike. A comma loses a tie, because it may be a decimal one."""

    def fit(delimiter: str) -> tuple[int, int, bool]:
        rows = csv.reader((line[:100_000].strip(" \n") for line in lines), delimiter=delimiter, skipinitialspace=True)
        [(width, count)] = collections.Counter(map(len, rows)).most_common(1)
        return (width > 1) * (1 if delimiter == " " else 2), count, delimiter != ","

    return max(DELIMITERS + " ", key=fit)


def _label_column(path: PathLike, header: list[str], rows: list[list[str]], wanted: str | None) -> int:
    """The one that is asked for, or named like a label; else the only one of text; else the last or the first."""
    names = [name.casefold() for name in header]
    if wanted is not None:
        if wanted.casefold() in names:
            return names.index(wanted.casefold())
        if wanted.isdecimal() and 1 <= int(wanted) <= len(header):
            return int(wanted) - 1
        raise Error(f"{path}: there is no column {wanted!r}; give a heading, or a number from 1 to {len(header)}")
    named = [names.index(name) for name in _LABELS if name in names and (name != "y" or "x" not in names)]
    columns = [[cell for cell in column if cell.lower() not in _MISSING] for column in zip(*rows[:1000], strict=True)]
    texts = [at for at, own in enumerate(columns) if 2 * sum(not _NUMBER.fullmatch(cell) for cell in own) > len(own)]
    few = [at for at in (len(header) - 1, 0) if len(set(columns[at])) <= max(2, min(len(columns[at]) / 4, 100))]
    if choices := named or [at for at in (len(header) - 1, *texts) if at in texts] or few:
        return choices[0]
    raise Error(f"{path}: neither the last column nor the first looks like classes; name the label's with --label")


def _dense(path: PathLike, lines: list[str], wanted: str | None) -> NumberTable:
    delimiter = _delimiter([line for line in lines[:200] if line.strip()] or [""])
    numbered = list(
        csv_rows(path, [f"{line.strip()}\n" for line in lines] if delimiter == " " else lines, 0, delimiter)
    )
    filled = [sum(map(bool, cells)) for _, cells in numbered[:200]]
    start = next((at for at, count in enumerate(filled) if 2 * count > max(filled)), None)  # titles have few cells
    if start is None or len(numbered) < start + 2 or max(filled) < 2:
        raise Error(f"{path}: a table needs several rows, each with a label and at least one number")
    if any(_NUMBER.fullmatch(cell) for _, cells in numbered[:start] for cell in cells) and start < 2:
        start = 0  # a first row with many missing values
    first, second = numbered[start][1], numbered[min(start + 2, len(numbered) - 1)][1]
    pairs = zip(first, second, strict=False)
    titled = any(
        _NUMBER.fullmatch(below) and not _NUMBER.fullmatch(top) and top.lower() not in _MISSING for top, below in pairs
    )
    titled = titled or (len(first) > 3 and first[:-1] == [str(index) for index in range(len(first) - 1)])
    header = first if titled else [f"column {index + 1}" for index in range(len(first))]
    numbered = [(number, cells) for number, cells in numbered[start + titled :] if cells != header]
    for number, cells in numbered:
        if len(cells) < len(header) - header[::-1].count("") or any(cells[len(header) :]):
            raise Error(f"{path}, line {number}: the row has {len(cells)} cells, and the first has {len(header)}")
    rows = [(cells + [""] * len(header))[: len(header)] for _, cells in numbered]
    # A column without a heading is a data frame's index, and one without values a stray delimiter.
    used = [at for at, name in enumerate(header) if name and any(row[at] for row in rows)]
    header, rows = [header[at] for at in used], [[row[at] for at in used] for row in rows]
    if len(header) < 2:
        raise Error(f"{path}: a table needs several rows, each with a label and at least one number")
    target = _label_column(path, header, rows, wanted)
    features, values, labels = header[:target] + header[target + 1 :], np.empty((len(rows), len(header) - 1)), []
    for index, ((number, _), row) in enumerate(zip(numbered, rows, strict=True)):
        try:
            if (text := row.pop(target)) in ("", "?"):
                raise ValueError(f"the label, {header[target]}, is missing")
            labels.append(_label(text))
            values[index] = list(map(_value, features, row))
        except ValueError as error:
            raise Error(f"{path}, line {number}: {error} (--label is {header[target]})") from error
    return NumberTable(values, np.array(labels), features, header[target])


def read_numbers(path: PathLike, label: str | None = None) -> NumberTable:
    """`label` is the heading of the labels' column, or its number from 1."""
    lines = read_lines(path)
    some = [line.strip() for line in lines[:200] if line.strip() and not line.lstrip().startswith("#")]
    sparse = 2 * sum(bool(_SPARSE.fullmatch(line)) for line in some) > len(some)
    table = _sparse(path, lines) if sparse else _dense(path, lines, label)
    if len(set(table.labels)) < 2:
        raise Error(f"{path}: {table.label} holds only one class, {str(table.labels[0])!r}; boosting needs two")
    return table

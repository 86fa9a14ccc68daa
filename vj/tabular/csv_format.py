"""A table of numbers in a CSV file: finding its header and its column of labels, and reading its values."""

import contextlib
import math

import numpy as np

from vj.errors import Error
from vj.files.csv_tables import DELIMITERS, csv_rows, find_delimiter
from vj.files.paths import PathLike
from vj.files.text import decimal
from vj.tabular.number_table import NUMBER, NumberTable, numeric_label

_MISSING = {"", "?", "na", "n/a", "#n/a", "nan", "null", "none"}
_LABEL_HEADINGS = "label", "class", "target", "outcome", "y"
_TOO_SMALL = "a table needs several rows, each with a label and at least one number"

NumberedRows = list[tuple[int, list[str]]]  # each row's line number and cells


def _value(name: str, text: str) -> float:
    with contextlib.suppress(ValueError):
        if math.isfinite(value := float(text)):
            return value
    return math.nan if text.lower() in _MISSING else decimal(name, text)


def _without_title(path: PathLike, rows: NumberedRows) -> NumberedRows:
    """The rows of a title, above the table, have few cells."""
    filled = [sum(map(bool, cells)) for _, cells in rows[:200]]
    start = next((index for index, count in enumerate(filled) if 2 * count > max(filled)), None)
    if start is None or len(rows) < start + 2 or max(filled) < 2:
        raise Error(f"{path}: {_TOO_SMALL}")
    is_data_with_gaps = start == 1 and any(NUMBER.fullmatch(cell) for cell in rows[0][1])
    return rows if is_data_with_gaps else rows[start:]


def _starts_with_header(rows: NumberedRows) -> bool:
    """A header has text above numbers, or counts the columns from 0, as a data frame without names does."""
    _, first = rows[0]
    _, later = rows[min(2, len(rows) - 1)]
    for top, below in zip(first, later, strict=False):
        if NUMBER.fullmatch(below) and not NUMBER.fullmatch(top) and top.lower() not in _MISSING:
            return True
    return len(first) > 3 and first[:-1] == [str(index) for index in range(len(first) - 1)]


def _header_and_rows(path: PathLike, lines: list[str]) -> tuple[list[str], NumberedRows]:
    """Every row gets a cell for each heading."""
    delimiter = find_delimiter(lines, DELIMITERS + " ")
    if delimiter == " ":
        lines = [f"{line.strip()}\n" for line in lines]
    rows = _without_title(path, list(csv_rows(path, lines, 0, delimiter)))
    _, first = rows[0]
    header = first if _starts_with_header(rows) else [f"column {index + 1}" for index in range(len(first))]
    rows = [(number, cells) for number, cells in rows if cells != header]  # files that were joined repeat it
    for number, cells in rows:
        if len(cells) < len(header) - header.count("") or any(cells[len(header) :]):
            raise Error(f"{path}, line {number}: the row has {len(cells)} cells, and the first has {len(header)}")
        cells += [""] * (len(header) - len(cells))
    # A column without a heading is a data frame's index, and one without values is a stray delimiter.
    used = [column for column, name in enumerate(header) if name and any(cells[column] for _, cells in rows)]
    if len(used) < 2:
        raise Error(f"{path}: {_TOO_SMALL}")
    return [header[column] for column in used], [(number, [cells[column] for column in used]) for number, cells in rows]


def _named_column(path: PathLike, header: list[str], wanted: str) -> int:
    names = [name.casefold() for name in header]
    if wanted.casefold() in names:
        return names.index(wanted.casefold())
    if wanted.isdecimal() and 1 <= int(wanted) <= len(header):
        return int(wanted) - 1
    raise Error(f"{path}: there is no column {wanted!r}; give a heading, or a number from 1 to {len(header)}")


def _likely_label_column(path: PathLike, header: list[str], rows: NumberedRows) -> int:
    """One that is named like a label; else one of text, the last if it is; else the last or the first."""
    names = [name.casefold() for name in header]
    for name in _LABEL_HEADINGS:
        if name in names and not (name == "y" and "x" in names):  # beside x, y is a coordinate
            return names.index(name)
    sample = [cells for _, cells in rows[:1000]]
    columns = [[cell for cell in column if cell.lower() not in _MISSING] for column in zip(*sample, strict=True)]
    last = len(header) - 1
    for index in (last, *range(last)):
        if 2 * sum(not NUMBER.fullmatch(cell) for cell in columns[index]) > len(columns[index]):
            return index
    for index in (last, 0):
        if len(set(columns[index])) <= max(2, min(len(columns[index]) / 4, 100)):
            return index
    raise Error(f"{path}: neither the last column nor the first looks like classes; name the label's with --label")


def read_csv_numbers(path: PathLike, lines: list[str], label: str | None) -> NumberTable:
    header, rows = _header_and_rows(path, lines)
    label_column = _likely_label_column(path, header, rows) if label is None else _named_column(path, header, label)
    label = header.pop(label_column)
    values = np.empty((len(rows), len(header)))
    labels = []
    for index, (number, cells) in enumerate(rows):
        try:
            text = cells.pop(label_column)
            if text in ("", "?"):
                raise ValueError(f"the label, {label}, is missing")
            labels.append(numeric_label(decimal("the label", text)) if NUMBER.fullmatch(text) else text)
            values[index] = list(map(_value, header, cells, strict=False))
        except ValueError as error:
            raise Error(f"{path}, line {number}: {error} (--label is {label})") from error
    return NumberTable(values, np.array(labels), header, label)

"""A table of numbers in a CSV file: finding its header and its columns of numbers, and reading its values."""

import numpy as np

from vj.errors import Error, listed
from vj.files.csv_tables import DELIMITERS, csv_rows, find_delimiter
from vj.files.paths import PathLike
from vj.files.text import decimal
from vj.tabular.label_column import Column, is_text, likely_label_column, named_column, one_spelling_each
from vj.tabular.number_spelling import NumberReader, is_missing, is_number
from vj.tabular.number_table import NUMBER, NumberTable, numeric_label

_EXAMPLE_LETTERS = 20
_TOO_SMALL = "a table needs several rows, each with a label and at least one number"

NumberedRows = list[tuple[int, list[str]]]  # each row's line number and cells


def _is_rule(cells: list[str]) -> bool:
    """A row of dashes, as under a header."""
    return all(cell and not cell.strip("-") for cell in cells)


def _without_title(path: PathLike, rows: NumberedRows) -> NumberedRows:
    """The rows of a title, above the table, have few cells."""
    filled = [sum(map(bool, cells)) for _, cells in rows[:200]]
    start = next((index for index, count in enumerate(filled) if 2 * count > max(filled)), None)
    if start is None or len(rows) < start + 2 or max(filled) < 2:
        raise Error(f"{path}: {_TOO_SMALL}")
    is_data_with_gaps = start == 1 and any(map(is_number, rows[0][1]))
    return rows if is_data_with_gaps else rows[start:]


def _starts_with_header(rows: NumberedRows) -> bool:
    """A header has text above numbers, or counts the columns from 0, as a data frame without names does."""
    _, first = rows[0]
    _, later = rows[min(2, len(rows) - 1)]
    for top, below in zip(first, later, strict=False):
        if is_number(below) and not is_number(top) and not is_missing(top):
            return True
    return len(first) > 3 and first[:-1] == [str(index) for index in range(len(first) - 1)]


def _header_and_rows(path: PathLike, lines: list[str], delimiter: str) -> tuple[list[str], NumberedRows]:
    """Every row gets a cell for each heading."""
    if delimiter == " ":
        lines = [f"{line.strip()}\n" for line in lines]
    rows = _without_title(path, [row for row in csv_rows(path, lines, 0, delimiter) if not _is_rule(row[1])])
    _, first = rows[0]
    header = first if _starts_with_header(rows) else [f"column {index + 1}" for index in range(len(first))]
    rows = [(number, cells) for number, cells in rows if cells != header]  # files that were joined repeat it
    for number, cells in rows:
        if len(cells) < len(header) - header.count("") or any(cells[len(header) :]):
            raise Error(f"{path}, line {number}: the row has {len(cells)} cells, and the first has {len(header)}")
        cells += [""] * (len(header) - len(cells))
    return header, rows


def _columns(header: list[str], rows: NumberedRows) -> tuple[list[str], list[Column], list[str]]:
    """The headings and cells of the columns that have both, and notes on the others."""
    headings = []
    columns: list[Column] = []
    notes = []
    for number, (heading, *cells) in enumerate(zip(header, *(cells for _, cells in rows), strict=False), 1):
        if heading and any(cells):
            headings.append(heading)
            columns.append(cells)
        elif any(cells):  # most often a data frame's index
            notes.append(f"Column {number} is left out, because it has no heading.")
    return headings, columns, notes


def _label(heading: str, cell: str) -> str:
    if cell in ("", "?"):
        raise ValueError(f"the label, {heading}, is missing")
    return numeric_label(decimal("the label", cell)) if NUMBER.fullmatch(cell) else cell


def read_csv_numbers(path: PathLike, lines: list[str], label: str | None) -> NumberTable:
    delimiter = find_delimiter(lines, DELIMITERS + " ")
    header, rows = _header_and_rows(path, lines, delimiter)
    header, columns, notes = _columns(header, rows)
    if len(header) < 2:
        raise Error(f"{path}: {_TOO_SMALL}")
    label_column = likely_label_column(path, header, columns) if label is None else named_column(path, header, label)
    label = header.pop(label_column)
    label_cells = columns.pop(label_column)
    texts = [index for index, column in enumerate(columns) if is_text(column)]
    if len(texts) == len(columns):
        raise Error(f"{path}: no column beside the label, {label}, holds numbers")
    if texts:
        examples = [f"{header[index]} ({next(filter(None, columns[index]))[:_EXAMPLE_LETTERS]!r})" for index in texts]
        notes.append(f"Left out, as text and not numbers: {listed(examples)}.")
    features = [heading for index, heading in enumerate(header) if index not in texts]
    columns = [column for index, column in enumerate(columns) if index not in texts]

    reader = NumberReader(columns, delimiter)
    values = np.empty((len(rows), len(features)))
    labels = []
    for index, (label_cell, *cells) in enumerate(zip(label_cells, *columns, strict=True)):
        try:
            labels.append(_label(label, label_cell))
            values[index] = list(map(reader.value, range(len(features)), features, cells, strict=True))
        except ValueError as error:
            raise Error(f"{path}, line {rows[index][0]}: {error} (--label is {label})") from error
    labels, label_notes = one_spelling_each(labels)
    return NumberTable(values, np.array(labels), features, label, (*notes, *label_notes))

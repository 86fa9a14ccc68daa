"""CSV tables as people and spreadsheets save them: their delimiter, and their rows."""

import collections
import csv
import functools
import re
import sys
from collections.abc import Callable, Container, Iterator

from vj.errors import Error
from vj.files.paths import PathLike

DELIMITERS = ",;\t|"

_EXAMINED_LINES = 200
_EXAMINED_LETTERS = 100_000  # of a line: under the csv module's limit for a cell

# Whole cells whose comma can only be a decimal one; and numbers as the people who write those write them.
_DECIMAL_COMMA = re.compile(r"[-+]?(?:0,\d+|\d{4,},\d+|[\d.]+,(?:\d\d?|\d{4,}))")
_CONTINENTAL = re.compile(r"[-+]?(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d+)?")


def split_line(line: str, delimiter: str) -> list[str]:
    """The cells at the start of one line, whatever the lines around it hold."""
    reader = csv.reader([line[:_EXAMINED_LETTERS].strip(" \n")], delimiter=delimiter, skipinitialspace=True)
    return [cell.strip() for cell in next(reader, [])]


def find_delimiter(
    lines: list[str], candidates: str = DELIMITERS, is_header: Callable[[list[str]], bool] = lambda _: False
) -> str:
    """The one that gives a header, if the caller can tell one; else the one that splits the most lines alike.

    A space counts only if no other splits the lines. A comma loses a tie, because it may be a decimal one.
    """
    filled = [line for line in lines[:_EXAMINED_LINES] if line.strip()] or [""]

    def merit(delimiter: str) -> tuple[bool, bool, bool, int, bool]:
        rows = [split_line(line, delimiter) for line in filled]
        [(usual_width, rows_alike)] = collections.Counter(map(len, rows)).most_common(1)
        splits = usual_width > 1
        return any(map(is_header, rows)), splits, splits and delimiter != " ", rows_alike, delimiter != ","

    return max(candidates, key=merit)


def _rows(path: PathLike, lines: list[str], start: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            is_blank = not "".join(cells).strip()
            if is_blank or (cells[0].startswith("#") and not "".join(cells[1:]).strip()):
                continue
            yield start + reader.line_num, [cell.strip() for cell in cells]
    except csv.Error as error:
        raise Error(f"{path}, line {start + reader.line_num}: {error}") from error


def csv_rows(
    path: PathLike, lines: list[str], start: int, delimiter: str, number_columns: Container[int] = range(sys.maxsize)
) -> Iterator[tuple[int, list[str]]]:
    """The line number and stripped cells of each row from `lines[start]` on, but for blank rows and comments.

    If a whole cell in the `number_columns` has a decimal comma, 1.200,5 comes out as 1200.5 in those columns.
    """
    rows = functools.partial(_rows, path, lines, start, delimiter)
    numbers = (cell for _, cells in rows() for column, cell in enumerate(cells) if column in number_columns)
    if delimiter == "," or not any(map(_DECIMAL_COMMA.fullmatch, numbers)):
        return rows()

    def plain(column: int, cell: str) -> str:
        is_number = column in number_columns and _CONTINENTAL.fullmatch(cell)
        return cell.replace(".", "").replace(",", ".") if is_number else cell

    return ((number, [plain(column, cell) for column, cell in enumerate(cells)]) for number, cells in rows())

"""Reading a table of numbers from a file, in whichever of the two formats it has."""

from vj.errors import Error
from vj.files.paths import PathLike
from vj.files.text import read_lines
from vj.tabular.csv_format import read_csv_numbers
from vj.tabular.libsvm_format import is_libsvm, read_libsvm
from vj.tabular.number_table import NumberTable

_EXAMINED_LINES = 200


def read_number_table(path: PathLike, label: str | None = None) -> NumberTable:
    """`label` is the heading of the labels' column in a CSV file, or its number from 1."""
    lines = read_lines(path)
    table = read_libsvm(path, lines) if is_libsvm(lines[:_EXAMINED_LINES]) else read_csv_numbers(path, lines, label)
    if len(set(table.labels)) < 2:
        raise Error(f"{path}: {table.label} holds only one class, {str(table.labels[0])!r}; boosting needs two")
    return table

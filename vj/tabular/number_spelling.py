"""The numbers in a table's cells: missing values, units, and marks that may set off thousands or decimals."""

import contextlib
import itertools
import math
import re
from collections.abc import Sequence

from vj.files.text import decimal
from vj.tabular.number_table import NUMBER

_MISSING = {"", "?", "-", "\u2013", "\u2014", "na", "n/a", "n.a.", "#n/a", "nan", "null", "none"}

_UNIT = re.compile(r"^([-+\u2212]?)[$€£¥]\s?|\s?[$€£¥%]$")
_SIGN = r"[-+\u2212]?"
_GROUPED = re.compile(rf"{_SIGN}[1-9]\d{{0,2}}([.,'\u2019\s])(?:\d{{2,3}}\1)*\d{{3}}(?:(?!\1)[.,]\d+)?")
_EITHER = re.compile(rf"{_SIGN}[1-9]\d{{0,2}}([.,])\d{{3}}")  # 1.712 may be a fraction, or over a thousand
_WHOLE = re.compile(rf"{_SIGN}[1-9]\d{{0,14}}")


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def _without_unit(cell: str) -> str:
    return _UNIT.sub(r"\1", cell)


def is_number(cell: str) -> bool:
    bare = _without_unit(cell)
    return bool(NUMBER.fullmatch(bare) or _GROUPED.fullmatch(bare))


def _shown_roles(cells: Sequence[str]) -> dict[str, set[str]]:
    """What the cells that can be read only one way use the point and the comma for."""
    roles: dict[str, set[str]] = {".": set(), ",": set()}
    for cell in map(_without_unit, itertools.filterfalse(_EITHER.fullmatch, set(cells))):
        if is_number(cell) and not _EITHER.fullmatch(cell):  # again, now that it has no unit
            grouped = _GROUPED.fullmatch(cell)
            for mark in roles.keys() & set(cell):
                roles[mark].add("thousands" if grouped and grouped[1] == mark else "decimals")
    return roles


class NumberReader:
    """Reads the cells of these columns. Their other cells say what 1.712 or 1,712 means, or else it is refused."""

    def __init__(self, columns: list[Sequence[str]], delimiter: str) -> None:
        self._columns = columns
        self._delimiter = delimiter
        self._shown: dict[int, dict[str, set[str]]] = {}
        self._roles: dict[tuple[int, str], str | None] = {}
        self._mixed_units: dict[int, str] = {}

    def _shown_in(self, column: int, mark: str) -> set[str]:
        if column not in self._shown:
            self._shown[column] = _shown_roles(self._columns[column])
        return self._shown[column][mark]

    def _role(self, column: int, mark: str) -> str | None:
        """Whether the mark sets off "thousands" or "decimals"; None if it is in doubt. Its own column counts first."""
        if shown := self._shown_in(column, mark):
            return min(shown) if len(shown) == 1 else None
        everywhere = range(len(self._columns))
        shown = {role for other in everywhere for role in self._shown_in(other, mark)}
        if shown == {"thousands"}:
            return "thousands"
        cells = [_without_unit(cell) for cell in set(self._columns[column])]
        wholes = [abs(decimal("", cell)) for cell in cells if _WHOLE.fullmatch(cell)]
        if shown == {"decimals"}:  # unless the column could only make sense in thousands, as 858 and 1.712 do
            fractions = [abs(decimal("", f"{cell}0")) for cell in cells if _EITHER.fullmatch(cell)]
            return None if max(wholes, default=0) > max(99, *fractions) else "decimals"
        has_decimal_commas = any("decimals" in self._shown_in(other, ",") for other in everywhere)
        if shown or wholes or mark == "," or self._delimiter == ";" or has_decimal_commas:
            return None
        return "decimals"  # three in every cell, as programs write them

    def _check_unit(self, column: int, name: str, cell: str) -> None:
        """Numbers can be compared without their unit only if all have the same."""
        if column not in self._mixed_units:
            numbers = [other for other in self._columns[column] if is_number(other)]
            units = [set(other) & set("$€£¥%") for other in numbers]
            odd = next((other for other, unit in zip(numbers, units, strict=True) if unit != units[0]), "")
            self._mixed_units[column] = odd and f"{numbers[0]!r} and {odd!r}"
        if mixed := self._mixed_units[column]:
            raise ValueError(f"{name} is {cell!r}, in a column that has both {mixed}; give all numbers the same unit")

    def value(self, column: int, name: str, cell: str) -> float:
        """NaN if it is missing. A `ValueError` names the column as `name`."""
        if cell[-4:-3] != "." or self._roles.get((column, ".")) == "decimals":  # else it may be in doubt
            with contextlib.suppress(ValueError):
                if math.isfinite(value := float(cell)):
                    return value
        if is_missing(cell):
            return math.nan
        if not is_number(cell):
            return decimal(name, cell)
        if (bare := _without_unit(cell)) != cell:
            self._check_unit(column, name, cell)
        if either := _EITHER.fullmatch(bare):
            mark = either[1]
            if (column, mark) not in self._roles:
                self._roles[column, mark] = self._role(column, mark)
            whole, fraction = bare.replace(mark, ""), f"{bare}0"
            if not (role := self._roles[column, mark]):
                raise ValueError(
                    f"{name} is {cell!r}, which could be thousands or decimals; write all such numbers like {whole},"
                    f" or one of them like {fraction}"
                )
            return decimal(name, whole if role == "thousands" else fraction)
        grouped = _GROUPED.fullmatch(bare)
        return decimal(name, bare.replace(grouped[1], "") if grouped else bare)

"""Keypoints in the columns of a CSV table, such as `left_eye_x` and `left_eye_y`."""

import contextlib
import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from vj.files.text import decimal
from vj.labels.annotations import FARTHEST, Point
from vj.labels.keypoints import UNKNOWN, snake_case

# Pairs of columns under these words describe the box or the image.
_NOT_KEYPOINTS = re.compile(r"(\w+_)?(b?box|rect|roi|image|img|size|scale|res|resolution|dpi|offset)(_\w+)?")
# A table that has only these, and no other box, may well mean them as its box.
PARTS_OF_A_BOX = {"min", "max", "start", "end", "top_left", "bottom_right", "tl", "br", "center", "centre", "c"}
_NO_VALUE = {"", "-", "na", "n/a", "#n/a", "nan", "null", "none"}
_PARTS = {"x": "x", "y": "y", "v": "visible", "vis": "visible", "visible": "visible", "visibility": "visible"}


class KeypointColumns(NamedTuple):
    x: int
    y: int
    visible: int | None = None


def keypoint_columns(header: list[str], taken: Collection[int] = ()) -> dict[str, KeypointColumns]:
    """Each name that has a column for x and one for y, but for the columns that are `taken`."""
    found: dict[str, dict[str, int]] = {}
    for index, heading in enumerate(header):
        words = snake_case(re.sub(r"\(.*\)", "", heading)).split("_")
        if index in taken or len(words) < 2:
            continue
        if words[-1] in _PARTS:
            found.setdefault("_".join(words[:-1]), {})[_PARTS[words[-1]]] = index
        elif words[0] in _PARTS and words[1:] not in (["min"], ["max"]):
            found.setdefault("_".join(words[1:]), {})[_PARTS[words[0]]] = index
    return {
        name: KeypointColumns(**parts)
        for name, parts in found.items()
        if {"x", "y"} <= parts.keys() and not _NOT_KEYPOINTS.fullmatch(name)
    }


def cell_at(cells: list[str], index: int | None) -> str:
    return cells[index] if index is not None and index < len(cells) else ""


def holds_numbers(columns: KeypointColumns, rows: Iterable[list[str]]) -> bool:
    """Joining two tables gives pairs such as `name_x` and `name_y` too."""
    for cell in (cell_at(cells, index) for cells in rows for index in (columns.x, columns.y)):
        with contextlib.suppress(ValueError):
            decimal("a keypoint", cell)
            return True
    return False


def read_point(name: str, columns: KeypointColumns, cells: list[str]) -> Point:
    """Empty cells, -1 for both, and a visibility of 0 all mean that it is not labelled."""
    x_text, y_text, visible = (cell_at(cells, index) for index in columns)
    if {x_text.lower(), y_text.lower()} <= _NO_VALUE or re.fullmatch(r"0([.,]0*)?|false|no", visible.lower()):
        return UNKNOWN
    point = decimal(f"{name}_x", x_text), decimal(f"{name}_y", y_text)
    if max(map(abs, point)) > FARTHEST:
        raise ValueError(f"{name} is at {x_text}, {y_text}; keypoints are in pixels")
    return UNKNOWN if point == (-1, -1) else point

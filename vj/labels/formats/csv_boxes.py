"""Boxes in a CSV table, and the keypoints that go with them."""

import re
from collections.abc import Iterator
from pathlib import Path

from vj.errors import Error
from vj.files.csv_tables import csv_rows, split_line
from vj.files.text import decimal, read_lines
from vj.labels.annotations import Annotation, Box, errors_at, pixel_box
from vj.labels.class_names import from_cell
from vj.labels.export_splits import split_named
from vj.labels.formats.csv_columns import (
    SIDES,
    TEXT_COLUMNS,
    class_column,
    find_header,
    is_header_for_boxes,
    is_header_for_crops,
    known_columns,
)
from vj.labels.formats.csv_keypoints import KeypointColumns, cell_at, holds_numbers, keypoint_columns, read_point
from vj.labels.keypoints import UNKNOWN, noting_faults

_FLAGS = {"": False} | dict.fromkeys(["0", "false", "no", "n", "f"], False)
_FLAGS |= dict.fromkeys(["1", "true", "yes", "y", "t", "x"], True)


def has_boxes(lines: list[str]) -> bool:
    return find_header(lines) is not None


def is_of_crops(lines: list[str]) -> bool:
    return find_header(lines, is_header_for_crops) is not None


def has_scores(lines: list[str]) -> bool:
    """Whether a table of boxes has a column of scores, with other values than 1."""
    if not (header := find_header(lines)) or not (at := known_columns(header.cells).get("score")):
        return False
    rows = (split_line(line, header.delimiter) for line in lines[header.line + 1 :])
    return any(not re.fullmatch(r"(1([.,]0*)?)?", cell_at(cells, at[0])) for cells in rows if cells != header.cells)


def _box(row: dict[str, str]) -> Box | None:
    """None for a row that only names an image without objects."""
    if not any(row.get(key) for key in SIDES):
        return None
    x, y = decimal("x", row["x"]), decimal("y", row["y"])
    if "right" in row:
        return pixel_box(x, y, decimal("xmax", row["right"]) - x, decimal("ymax", row["bottom"]) - y)
    return pixel_box(x, y, decimal("width", row["width"]), decimal("height", row["height"]))


def _image_size(row: dict[str, str], box: Box | None) -> tuple[float, float] | None:
    """What the row says of it. Some tables repeat the box's own size there."""
    if not box or not (row.get("image width") and row.get("image height")):
        return None
    width, height = decimal("width", row["image width"]), decimal("height", row["image height"])
    return None if abs(width - box[2]) <= 1 and abs(height - box[3]) <= 1 else (width, height)


def read_crops(path: Path) -> Iterator[Annotation]:
    """A table of keypoints alone. Each box is a stand-in for all of its image."""
    return read_table(path, of_crops=True)


def _read_keypoints(annotation: Annotation, columns: dict[str, KeypointColumns], cells: list[str]) -> Annotation:
    keypoints = dict.fromkeys(columns, UNKNOWN)
    faults: list[str] = []
    for name, at in columns.items():
        with noting_faults(faults, annotation.file, annotation.place):
            keypoints[name] = read_point(name, at, cells)
    return annotation._replace(keypoints=keypoints, keypoint_faults=faults)


def read_table(path: Path, scored: bool = False, of_crops: bool = False) -> Iterator[Annotation]:
    """With `scored`, the table holds detections, and each annotation's details are its score."""
    lines = read_lines(path)
    if not (found := find_header(lines, is_header_for_crops if of_crops else is_header_for_boxes)):
        raise Error(f"{path}: found no header with the columns image, x, y, width, height (or xmin, ymin, xmax, ymax)")
    start, delimiter, header = found
    columns = known_columns(header)
    if twice := [key for key, at in columns.items() if len(at) > 1 and key != "track"]:
        raise Error(f"{path}, line {start + 1}: there is more than one {twice[0]} column")
    if scored and "score" not in columns:
        raise Error(f"{path}, line {start + 1}: detections need a score column")
    taken = {index for at in columns.values() for index in at}
    pairs = keypoint_columns(header, taken)
    paired = {index for at in pairs.values() for index in at if index is not None}
    numbers = paired | {at[0] for key, at in columns.items() if key not in TEXT_COLUMNS}
    rows = [row for row in csv_rows(path, lines, start + 1, delimiter, numbers) if row[1] != header]
    point_columns = {name: at for name, at in pairs.items() if holds_numbers(at, (cells for _, cells in rows))}
    notes: tuple[str, ...] = ()
    if "class" not in columns and not of_crops:
        with_boxes = [cells for _, cells in rows if cell_at(cells, columns["x"][0])]
        column, notes = class_column(header, with_boxes, taken | paired, by_heading_only="score" in columns)
        columns |= {} if column is None else {"class": [column]}
    for number, cells in rows:
        with errors_at(path, place := f"line {number}"):
            if any(cells[len(header) :]):
                raise ValueError(
                    f"{len(cells)} cells under {len(header)} headings; quote cells that hold {delimiter!r}"
                )
            row = {key: cell_at(cells, at[0]) for key, at in columns.items()}
            box = (0, 0, 2, 2) if of_crops else _box(row)
            flag = re.sub(r"[.,]0*$", "", row.get("ignore", "").lower())  # a spreadsheet may write 1.0
            size = _image_size(row, box)
            if flag not in _FLAGS:
                raise ValueError(f"ignore is {row['ignore']!r}, not 0 or 1")
            score = [decimal("score", row["score"])] if scored and box else []
        annotation = Annotation(
            path, place, row["image"], box, from_cell(row.get("class", "")), size=size, details=score, notes=notes,
            frame=row.get("frame", ""), track=row.get("track", ""), split=split_named(row.get("split", "")),
        )  # fmt: skip
        notes = ()
        annotation = annotation.ignored_as(header[columns["ignore"][0]] if _FLAGS[flag] else "")
        yield _read_keypoints(annotation, point_columns, cells)

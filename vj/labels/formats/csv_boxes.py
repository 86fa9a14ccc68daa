"""Boxes in a CSV table, and the keypoints that go with them."""

import functools
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from vj.errors import Error
from vj.files.csv_tables import csv_rows, find_delimiter, split_line
from vj.files.text import decimal, read_lines
from vj.labels.annotations import Annotation, Box, errors_at, pixel_box
from vj.labels.formats.csv_keypoints import PARTS_OF_A_BOX, holds_numbers, keypoint_columns, read_point
from vj.labels.keypoints import UNKNOWN, noting_faults, snake_case

_SPELLINGS = {
    "image": "image images imagepath imagename imagefile img file filename filepath path",
    "x": "x left xmin x1 bboxx",
    "y": "y top ymin y1 bboxy",
    "width": "width w bboxwidth",
    "height": "height h bboxheight",
    "right": "right xmax x2",
    "bottom": "bottom ymax y2",
    "ignore": "ignore ignored difficult iscrowd",
    "class": "class classname label labelname category",
    "score": "score confidence conf",
    "frame": "frame framenumber frameno frameindex frameidx frameid",
    "track": "trackid track id",
}
_LATEST_HEADER = 50  # lines
_HEADER_LETTERS = 10_000  # of a line: any table in a folder is examined, however wide
_SIDES = {"x", "y", "width", "height", "right", "bottom"}
_WORDS_FOR_BOXES = {"bbox", "box", "rect", "roi", "width", "height", "w", "h", "x1", "x2", "xmin", "xmax"}
_FLAGS = {"": False} | dict.fromkeys(["0", "false", "no", "n", "f"], False)
_FLAGS |= dict.fromkeys(["1", "true", "yes", "y", "t", "x"], True)


def _columns(cells: list[str]) -> dict[str, list[int]]:
    """Where each known column is in a row that may be the header."""
    names = [re.sub(r"\(.*\)|[\W_]", "", cell.lower()) for cell in cells]
    columns = {}
    for key, spellings in _SPELLINGS.items():
        if name := next((spelling for spelling in spellings.split() if spelling in names), None):
            columns[key] = [index for index, heading in enumerate(names) if heading == name]
    # Beside corners, width and height are those of the image.
    if {"right", "bottom"} <= columns.keys():
        return {f"image {key}" if key in ("width", "height") else key: at for key, at in columns.items()}
    return {key: at for key, at in columns.items() if key not in ("right", "bottom")}


def _is_header(cells: list[str]) -> bool:
    """Whether the row names an image and the four numbers of a box."""
    return len(_columns(cells).keys() & {"image", *_SIDES}) == 5


def _is_header_for_crops(cells: list[str]) -> bool:
    """Whether the row names an image and keypoints, and no place for a box."""
    words = {word for cell in cells for word in snake_case(cell).split("_")}
    has_no_box = _columns(cells).keys() & {"image", *_SIDES} == {"image"} and not words & _WORDS_FOR_BOXES
    return has_no_box and not keypoint_columns(cells).keys() <= PARTS_OF_A_BOX


def _header(lines: list[str], is_header: Callable[[list[str]], bool] = _is_header) -> tuple[int, str, list[str]] | None:
    """The index of the header's line, the delimiter, and the headings."""
    first_lines = [line[:_HEADER_LETTERS] for line in lines[:_LATEST_HEADER]]
    delimiter = find_delimiter(first_lines, is_header=is_header)
    for index, line in enumerate(first_lines):
        if is_header(cells := split_line(line, delimiter)):
            return index, delimiter, cells
    return None


def holds_labels(path: Path) -> bool:
    """Whether a file that was not asked for by name is a table of boxes, and not one of detections."""
    header = _header(read_lines(path))
    return header is not None and "score" not in (cell.lower() for cell in header[2])


def has_boxes(path: Path) -> bool:
    return _header(read_lines(path)) is not None


def is_of_crops(path: Path) -> bool:
    return path.suffix.lower() in (".csv", ".tsv") and _header(read_lines(path), _is_header_for_crops) is not None


def is_table(path: Path) -> bool:
    return path.suffix.lower() in (".csv", ".tsv") or has_boxes(path)


def _box(row: dict[str, str]) -> Box | None:
    """None for a row that only names an image without objects."""
    if not any(row.get(key) for key in _SIDES):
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


def read_table(path: Path, scored: bool = False, of_crops: bool = False) -> Iterator[Annotation]:
    """With `scored`, the table holds detections, and each annotation's details are its score."""
    lines = read_lines(path)
    if not (found := _header(lines, _is_header_for_crops if of_crops else _is_header)):
        raise Error(f"{path}: found no header with the columns image, x, y, width, height (or xmin, ymin, xmax, ymax)")
    start, delimiter, header = found
    columns = _columns(header)
    if twice := [key for key, at in columns.items() if len(at) > 1 and key != "track"]:
        raise Error(f"{path}, line {start + 1}: there is more than one {twice[0]} column")
    if scored and "score" not in columns:
        raise Error(f"{path}, line {start + 1}: detections need a score column")
    rows = functools.partial(csv_rows, path, lines, start + 1, delimiter)
    point_columns = {
        name: at
        for name, at in keypoint_columns(header, [index for at in columns.values() for index in at]).items()
        if holds_numbers(at, (cells for _, cells in rows()))
    }
    for number, cells in rows():
        if cells == header:
            continue
        with errors_at(path, place := f"line {number}"):
            if any(cells[len(header) :]):
                raise ValueError(
                    f"{len(cells)} cells under {len(header)} headings; quote cells that hold {delimiter!r}"
                )
            row = {key: cells[at] if at < len(cells) else "" for key, (at, *_) in columns.items()}
            box = (0, 0, 1, 1) if of_crops else _box(row)
            flag = re.sub(r"[.,]0*$", "", row.get("ignore", "").lower())  # a spreadsheet may write 1.0
            size = _image_size(row, box)
            if flag not in _FLAGS:
                raise ValueError(f"ignore is {row['ignore']!r}, not 0 or 1")
            score = [decimal("score", row["score"])] if scored and box else []
        keypoints = {}
        faults: list[str] = []
        for name, at in point_columns.items():
            with noting_faults(faults, path, place):
                keypoints[name] = UNKNOWN  # so that the names keep the order of the columns
                keypoints[name] = read_point(name, at, cells)
        annotation = Annotation(path, place, row["image"], box, row.get("class", ""), _FLAGS[flag], size, details=score)
        annotation = annotation._replace(keypoints=keypoints, keypoint_faults=faults)
        yield annotation._replace(frame=row.get("frame", ""), track=row.get("track", ""))

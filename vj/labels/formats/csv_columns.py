"""The header of a CSV table of boxes, and what each of its columns holds."""

import re
from collections.abc import Callable, Collection
from typing import NamedTuple

from vj.errors import listed
from vj.files.csv_tables import find_delimiter, split_line
from vj.labels.annotations import class_key
from vj.labels.formats.csv_keypoints import PARTS_OF_A_BOX, cell_at, keypoint_columns
from vj.labels.keypoints import snake_case

SIDES = {"x", "y", "width", "height", "right", "bottom"}
TEXT_COLUMNS = {"image", "class", "split"}

_SPELLINGS = {
    "image": "image images imagepath imagename imagefile img file filename filepath path imgname imgpath imageid name",
    "x": "x left xmin x1 bboxx",
    "y": "y top ymin y1 bboxy",
    "width": "width w bboxwidth",
    "height": "height h bboxheight",
    "right": "right xmax x2",
    "bottom": "bottom ymax y2",
    "ignore": "ignore ignored difficult iscrowd",
    "class": "class classname label labelname category categoryname classes labels",
    "score": "score confidence conf probability prob",
    "frame": "frame framenumber frameno frameindex frameidx frameid",
    "track": "trackid track id",
    "split": "split subset set partition",
}
_LATEST_HEADER = 50  # lines
_HEADER_LETTERS = 10_000  # of a line: any table in a folder is examined, however wide
_WORDS_FOR_BOXES = {"bbox", "box", "rect", "roi", "width", "height", "w", "h", "x1", "x2", "xmin", "xmax"}
_CLASS_HEADING = re.compile(r"(\w+_)?(class|cls|label|category|species)(_?(id|index|name))?")
_KIND_HEADING = re.compile(r"(\w+_)?(type|kind)|(object_)?name|object")  # of classes only if its cells are words
_REMARK_HEADING = re.compile(
    r"(\w+_)?(note|remark|comment|description|text|annotator|labell?er|author|user|by|source|camera|date|time|at|url"
    r"|folder|path|file|video|licen[cs]e|pose|occluded|truncated|status|model|id)s?|(image|file|shape)_\w+|unnamed\w*|"
)
_NOT_A_WORD = re.compile(r"[-+\u2212\d.,:/ %e]*|true|false|yes|no|nan?|n/a|null|none", re.IGNORECASE)
_FEW_CLASSES = 5  # so many different words may be classes even if none of them is repeated


class TableHeader(NamedTuple):
    line: int  # counted from 0
    delimiter: str
    cells: list[str]


def known_columns(cells: list[str]) -> dict[str, list[int]]:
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


def is_header_for_boxes(cells: list[str]) -> bool:
    """Whether the row names an image and the four numbers of a box."""
    return len(known_columns(cells).keys() & {"image", *SIDES}) == 5


def is_header_for_crops(cells: list[str]) -> bool:
    """Whether the row names an image and keypoints, and no place for a box."""
    words = {word for cell in cells for word in snake_case(cell).split("_")}
    has_no_box = known_columns(cells).keys() & {"image", *SIDES} == {"image"} and not words & _WORDS_FOR_BOXES
    return has_no_box and not keypoint_columns(cells).keys() <= PARTS_OF_A_BOX


def find_header(lines: list[str], is_header: Callable[[list[str]], bool] = is_header_for_boxes) -> TableHeader | None:
    first_lines = [line[:_HEADER_LETTERS] for line in lines[:_LATEST_HEADER]]
    delimiter = find_delimiter(first_lines, is_header=is_header)
    for index, line in enumerate(first_lines):
        if is_header(cells := split_line(line, delimiter)):
            return TableHeader(index, delimiter, cells)
    return None


def class_column(
    header: list[str], rows: list[list[str]], taken: Collection[int], by_heading_only: bool
) -> tuple[int | None, tuple[str, ...]]:
    """The column of classes in a table that has none of the usual headings for it, and what to tell the user.

    It is the only one whose heading suggests classes, or else the only one in which a few words recur in all `rows`.
    """
    headings = {index: snake_case(cell) for index, cell in enumerate(header) if index not in taken}
    values = {index: {class_key(cell_at(cells, index)) for cells in rows} for index in headings}
    of_words = [index for index in headings if not all(map(_NOT_A_WORD.fullmatch, values[index]))]
    named = [index for index, heading in headings.items() if _CLASS_HEADING.fullmatch(heading)]
    most = max(len(rows) // 2, _FEW_CLASSES)
    possible = [index for index in of_words if len(values[index]) <= most]
    possible = [index for index in possible if not _REMARK_HEADING.fullmatch(headings[index])]
    kinds = [index for index in possible if _KIND_HEADING.fullmatch(headings[index])]
    recurring = [index for index in possible if len(values[index]) > 1 and "" not in values[index]]
    candidates = [index for index in named if index in of_words] or kinds or named
    if not candidates and not by_heading_only:
        candidates = recurring
    if len(candidates) == 1:
        return candidates[0], (f"The classes are taken from the column {header[candidates[0]]!r}",)
    if unused := [repr(header[index]) for index in sorted({*of_words, *candidates}) if len(values[index]) > 1]:
        return None, (f"Read as one class; if {listed(unused)} holds classes, head that column 'class'",)
    return None, ()

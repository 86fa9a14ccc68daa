"""The lists of two Keras detectors, which Roboflow exports as "YOLO Keras" and "RetinaNet Keras". Both give corners."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from vj.files.csv_tables import csv_rows, find_delimiter, split_line
from vj.files.text import decimal, filled_lines, read_lines
from vj.labels.annotations import Annotation, Box, errors_at, pixel_box
from vj.labels.formats.lists.opencv import IMAGE_ENDING, LIST_LINE
from vj.labels.formats.yolo import listed_classes

_CORNERS = "xmin", "ymin", "xmax", "ymax"
_EXAMINED_ROWS = 3  # so that a fault in the first is named


def _box(words: list[str]) -> Box:
    left, top, right, bottom = map(decimal, _CORNERS, words, strict=True)
    if right < left or bottom < top:
        raise ValueError(f"the box {', '.join(words)} must be {', '.join(_CORNERS)}; for other columns, add a header")
    return pixel_box(left, top, right - left, bottom - top)


def is_yolo_keras(start: str) -> bool:
    return bool(re.search(rf"""{IMAGE_ENDING}["']?[ \t]+(-?[\d.]+,){{4}}\d+(\s|$)""", start))


def read_yolo_keras(path: Path) -> Iterator[Annotation]:
    """Each line is an image's name, and xmin,ymin,xmax,ymax,class for each box. A list beside it names the classes."""
    names = listed_classes(path.parent)
    for number, line in filled_lines(path):
        with errors_at(path, place := f"line {number}"):
            match = LIST_LINE.fullmatch(line)
            boxes = [word.split(",") for word in (match[2] or "").split()] if match else []
            if not match or any(len(words) != 5 or not words[4].isdecimal() for words in boxes):
                raise ValueError("a line must be an image's name, then xmin,ymin,xmax,ymax,class for each box")
            image = Annotation(path, place, match[1])
            objects = [
                image._replace(box=_box(corners), label=names.get(index, index), class_index=int(index))
                for *corners, index in boxes
            ]
        yield image
        yield from objects


def _names_an_image(cells: list[str]) -> bool:
    return bool(re.search(f"{IMAGE_ENDING}$", cells[0]))


def _is_row(cells: list[str]) -> bool:
    """A fraction in the last cell would be a score."""
    if len(cells) < 6 or any(cells[6:]) or re.fullmatch(r"\d*[.,]\d+", cells[5]):
        return False
    return _names_an_image(cells) and all(re.fullmatch(r"-?[\d.,]+([eE][-+]?\d+)?", at) for at in cells[1:5])


def is_retinanet(lines: list[str]) -> bool:
    """A table with a header is never one, because its columns may mean something else."""
    delimiter = find_delimiter(lines, is_header=_is_row)
    rows = (split_line(line, delimiter) for line in lines if not line.startswith("#"))
    filled = list(itertools.islice((cells for cells in rows if any(cells[1:])), _EXAMINED_ROWS))
    return any(map(_is_row, filled)) and _names_an_image(filled[0])


def read_retinanet(path: Path) -> Iterator[Annotation]:
    """There is no header. Each row is image, xmin, ymin, xmax, ymax and class, or an image alone."""
    lines = read_lines(path)
    rows = csv_rows(path, lines, 0, find_delimiter(lines, is_header=_is_row), range(1, 5))
    below_title = itertools.dropwhile(lambda row: not _names_an_image(row[1]) and not any(row[1][1:]), rows)
    for number, (name, *cells) in below_title:
        with errors_at(path, place := f"line {number}"):
            if any(cells) and (len(cells) < 5 or any(cells[5:])):
                raise ValueError("a row must be image, xmin, ymin, xmax, ymax and class")
            box, label = (_box(cells[:4]), cells[4]) if any(cells) else (None, "")
        yield Annotation(path, place, name, box, label)

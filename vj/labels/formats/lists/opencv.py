"""OpenCV's lists: `info`, with a count and boxes after each name, and `bg`, with names alone."""

import re
from collections.abc import Iterator
from pathlib import Path

from vj.files.paths import IMAGE_SUFFIXES
from vj.files.text import decimal, filled_lines
from vj.labels.annotations import Annotation, errors_at, pixel_box

IMAGE_ENDING = "(?i:" + "|".join(map(re.escape, sorted(IMAGE_SUFFIXES))) + ")"  # a pattern
# An image's name, and what follows it. A name may hold spaces, so it runs to its ending.
LIST_LINE = re.compile(rf"""["']?(.*{IMAGE_ENDING})["']?(\s.*)?""")


def is_plain_list(path: Path) -> bool:
    return all((match := LIST_LINE.fullmatch(line[:5000])) and not match[2] for _, line in filled_lines(path))


def is_info_list(start: str) -> bool:
    """Whether some line at a file's start has a count, and that many boxes."""
    for match in re.finditer(rf"""(?m){IMAGE_ENDING}["']?[ \t]+(\d{{1,6}})((?:[ \t]+-?[\d.]+)+)[ \t]*$""", start):
        if len(match[2].split()) == 4 * int(match[1]):
            return True
    return False


def read_list(path: Path) -> Iterator[Annotation]:
    for number, line in filled_lines(path):
        with errors_at(path, place := f"line {number}"):
            if not (match := LIST_LINE.fullmatch(line)):
                raise ValueError("a line must be an image's name, then perhaps a count and x y width height for each")
            count, *values = (decimal("a value", word) for word in (match[2] or "0").split())
            if len(values) != 4 * count:
                raise ValueError(f"a count of {count:g} needs {4 * count:g} numbers, and there are {len(values)}")
            boxes = [pixel_box(*values[start : start + 4]) for start in range(0, len(values), 4)]
        yield Annotation(path, place, match[1])
        yield from (Annotation(path, place, match[1], box) for box in boxes)

"""YOLO's text: a file for each image, and a line for each object, in shares of the image's size."""

import functools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import yaml

from vj.errors import Error
from vj.files.text import decimal, filled_lines, read_lines
from vj.labels.annotations import Annotation, around, errors_at

CLASS_LISTS = "classes.txt", "obj.names", "classes.names", "_darknet.labels"


class Classes(NamedTuple):
    names: dict[str, str]
    keypoints: bool  # the numbers after a box are keypoints, and not more of a polygon


def _classes_in(folder: Path) -> Classes | None:
    for path in sorted([*folder.glob("*.yaml"), *folder.glob("*.yml")], key=lambda path: path.stem != "data"):
        try:
            settings = yaml.safe_load("".join(read_lines(path)))
        except (yaml.YAMLError, ValueError, RecursionError) as error:
            if path.stem.startswith("data"):
                raise Error(f"{path}: {' '.join(str(error).split())}") from error
            continue
        if isinstance(settings, dict) and isinstance(names := settings.get("names"), dict | list):
            pairs = names.items() if isinstance(names, dict) else enumerate(names)
            return Classes(
                {str(key): str(name) for key, name in pairs if not isinstance(name, dict | list)},
                "kpt_shape" in settings,
            )
    for name in CLASS_LISTS:
        if (folder / name).is_file():
            return Classes({str(index): text for index, (_, text) in enumerate(filled_lines(folder / name))}, False)
    return None


def is_yolo(path: Path) -> bool:
    return all(re.match(r"\d+(\.0*)?\s+[-.\d]", line) for _, line in list(filled_lines(path))[:1])


def _has_keypoints(values: list[float]) -> bool:
    """After the box, each keypoint is x, y and its visibility: 0, 1 or 2. No corner of a polygon lies at 2."""
    visibilities = set(values[6::3])
    return len(values) % 3 == 1 and 2 in visibilities and visibilities <= {0, 1, 2}


def read_yolo(paths: list[Path]) -> Iterator[Annotation]:
    """The names of the classes come from the nearest `data.yaml` or list, up to three folders above."""

    classes_in = functools.cache(_classes_in)

    @functools.cache
    def classes_for(folder: Path) -> Classes:
        found = map(classes_in, [folder, *folder.absolute().parents[:3]])
        return next((classes for classes in found if classes), Classes({}, False))

    for path in paths:
        classes = classes_for(path.parent)
        yield Annotation(path, "", path.stem)
        for number, line in filled_lines(path):
            with errors_at(path, place := f"line {number}"):
                index, *values = (decimal("a value", word) for word in line.split())
                if len(values) < 4 or not index.is_integer():
                    raise ValueError("a line must be a class's number, and a box or a polygon")
                is_box = len(values) <= 5  # a fifth number is a confidence, or a track's id
                if is_box or classes.keypoints or _has_keypoints(values):
                    x, y, width, height = values[:4]
                    box = x - width / 2, y - height / 2, width, height
                else:
                    box = around(values[: len(values) // 2 * 2])
                if min(box[2:]) < 0 or max(map(abs, box)) > 2:
                    raise ValueError("YOLO's numbers are shares of the image's size, from 0 to 1")
            label = f"{index:.0f}"
            yield Annotation(path, place, path.stem, box, classes.names.get(label, label), relative=True)

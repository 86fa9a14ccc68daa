"""YOLO's text: a file for each image, and a line for each object, in shares of the image's size."""

import contextlib
import functools
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from vj.errors import Error
from vj.files.text import decimal, filled_lines, read_text
from vj.labels.annotations import Annotation, Point, around, errors_at
from vj.labels.keypoints import UNKNOWN, by_name, noting_faults, numbered_names

CLASS_LISTS = "classes.txt", "obj.names", "classes.names", "_darknet.labels", "_classes.txt"

_NOT_SHARES = "YOLO's numbers are shares of the image's size, from 0 to 1"


class Classes(NamedTuple):
    names: dict[str, str]
    settings: dict[str, Any]  # of the YAML file. With `kpt_shape`, the numbers after a box are keypoints.


def read_settings(path: Path) -> dict[str, Any]:
    """Those of a YAML file; none if it holds something else."""
    try:
        settings = yaml.safe_load(read_text(path))
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise Error(f"{path}: {' '.join(str(error).split()).removeprefix(f'{path}: ')}") from error
    return settings if isinstance(settings, dict) else {}


def classes_of(settings: dict[str, Any]) -> Classes:
    names = settings.get("names")
    pairs = names.items() if isinstance(names, dict) else enumerate(names if isinstance(names, list) else [])
    return Classes({str(key): str(name) for key, name in pairs if not isinstance(name, dict | list | None)}, settings)


def listed_classes(folder: Path) -> dict[str, str]:
    """From the folder's file with one name in each line, if it has one. Darknet's may have any name."""
    lists = [folder / name for name in CLASS_LISTS if (folder / name).is_file()]
    darknets = list(folder.glob("[!.]*.names"))
    if not lists and len(darknets) != 1:
        return {}
    return {str(index): text for index, (_, text) in enumerate(filled_lines((lists or darknets)[0]))}


def _classes_in(folder: Path) -> Classes | None:
    found = {}
    for path in sorted([*folder.glob("*.yaml"), *folder.glob("*.yml")], key=lambda path: (path.stem != "data", path)):
        try:
            classes = classes_of(read_settings(path))
        except Error:
            if path.stem.startswith("data"):
                raise
            continue
        if classes.names and path.stem == "data":
            return classes
        if classes.names:
            found[path] = classes
    for (path, classes), (other_path, other) in itertools.pairwise(found.items()):
        if classes.names != other.names:
            raise Error(f"{path} and {other_path} name different classes; name the one to read")
    if found:
        return next(iter(found.values()))
    return Classes(names, {}) if (names := listed_classes(folder)) else None


def is_yolo(start: str) -> bool:
    """Whether the first line, if there is one, is a class's number and more numbers."""
    first = re.search(r"(?m)^\s*([^#\s].*)", start)
    return not first or bool(re.fullmatch(r"\d+(\.0*)?\s+[-.\d][-+.,\deE\s]*", first[1]))


def _has_keypoints(values: list[float]) -> bool:
    """After the box, each keypoint is x, y and its visibility: 0, 1 or 2. No corner of a polygon lies at 2."""
    visibilities = set(values[6::3])
    return len(values) % 3 == 1 and 2 in visibilities and visibilities <= {0, 1, 2}


def _keypoints(
    values: list[float], class_keys: tuple[int, str], settings: dict[str, Any]
) -> tuple[dict[str, Point], dict[str, str]]:
    """The keypoints that follow a box, and what each becomes in a mirror. A class is known by its number or name."""
    count, numbers_each = settings.get("kpt_shape") or (len(values) // 3, 3)
    if numbers_each not in (2, 3) or len(values) - count * numbers_each not in (0, 1):  # one more is a confidence
        raise ValueError(f"kpt_shape is {[count, numbers_each]}, but {len(values)} numbers follow the box")
    points = []
    for x, y, *visibility in itertools.batched(values[: count * numbers_each], numbers_each, strict=True):
        is_labelled = visibility[0] > 0 if visibility else min(x, y) >= 0 and max(x, y) > 0
        if is_labelled and max(abs(x), abs(y)) > 2:
            raise ValueError(_NOT_SHARES)
        points.append((x, y) if is_labelled else UNKNOWN)
    listed = settings.get("kpt_names") or {}
    if isinstance(listed, dict):
        listed = next(filter(None, map(listed.get, class_keys)), None)
    keypoints = by_name(listed or numbered_names(count), points)
    flipped = settings.get("flip_idx") or []
    if flipped and sorted(flipped) != list(range(count)):
        raise ValueError(f"flip_idx must list each of the {count} keypoints once, counted from 0")
    names = list(keypoints)
    return keypoints, {name: names[other] for name, other in zip(names, flipped, strict=False) if other < len(names)}


def _annotation(path: Path, place: str, line: str, classes: Classes) -> Annotation:
    with errors_at(path, place):
        index, *values = (decimal("a value", word) for word in line.split())
        if len(values) < 4 or not index.is_integer():
            raise ValueError("a line must be a class's number, and a box or a polygon")
        is_box = len(values) <= 5  # a fifth number is a confidence, or a track's id
        has_keypoints = not is_box and ("kpt_shape" in classes.settings or _has_keypoints(values))
        if is_box or has_keypoints:
            x, y, width, height = values[:4]
            box = x - width / 2, y - height / 2, width, height
        else:
            box = around(values[: len(values) // 2 * 2])
        if min(box[2:]) < 0 or max(map(abs, box)) > 2:
            raise ValueError(_NOT_SHARES)
    number = int(index)
    label = classes.names.get(str(number), str(number))
    annotation = Annotation(path, place, path.stem, box, label, relative=True, class_index=number)
    if classes.names and str(number) not in classes.names:
        annotation = annotation._replace(notes=("Of a class whose number is not in the list of names",))
    if has_keypoints:
        faults: list[str] = []
        annotation = annotation._replace(keypoint_faults=faults)
        with noting_faults(faults, path, place):
            keypoints, partners = _keypoints(values[4:], (number, label), classes.settings)
            annotation = annotation._replace(keypoints=keypoints, partners=partners)
    return annotation


def read_yolo_file(path: Path, classes: Classes) -> Iterator[Annotation]:
    yield Annotation(path, "", path.stem)
    for number, line in filled_lines(path):
        yield _annotation(path, f"line {number}", line, classes)


def read_yolo(paths: list[Path]) -> Iterator[Annotation]:
    """The names of the classes come from the nearest YAML file or list, up to three folders above."""
    classes_in = functools.cache(_classes_in)

    @functools.cache
    def classes_for(folder: Path) -> Classes:
        found = filter(None, map(classes_in, [folder, *folder.absolute().parents[:3]]))
        nearest = next(found, Classes({}, {}))
        if nearest.settings:
            return nearest
        # A list of classes may lie nearer than the YAML file that describes the keypoints.
        with contextlib.suppress(Error):
            return nearest._replace(settings=next((other.settings for other in found if other.settings), {}))
        return nearest

    for path in paths:
        yield from read_yolo_file(path, classes_for(path.parent))

"""Sorting a folder's files by what they hold."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from vj.errors import Error
from vj.files.paths import IMAGE_SUFFIXES, VIDEO_SUFFIXES
from vj.files.text import read_start
from vj.labels.annotations import name_key
from vj.labels.export_splits import split_named
from vj.labels.folders.unread_formats import (
    TEXT_SUFFIXES,
    format_name,
    holds_results,
    is_called_labels,
    may_hold_labels,
    named_images,
)
from vj.labels.format_detection import CROP_TABLE, LabelFormat, format_of, holds_detections
from vj.labels.formats.ultralytics import YAML_SUFFIXES, entries_of
from vj.labels.formats.yolo import CLASS_LISTS, read_settings

FAULT_LIST = ".faults.txt"  # ends the name of the list that training saves, which names images and is no label file

_NEVER_LABELS = IMAGE_SUFFIXES | VIDEO_SUFFIXES | {".md", ".rst", ".py", ".ipynb", ".html", ".log", ".bak", ".vj"}
_ABOUT_A_PROJECT = re.compile(r"(?i)(read_?me|licen[cs]e|changelog)(\.\w+)*(?<!\.xml)(?<!\.json)|makefile|dockerfile")
_FEW_NAMES = 4  # those of two images, with and without their endings
# Where Ultralytics and YOLOv5 save what they have trained and detected.
_RUNS = re.compile(r"((?:.*/)?runs)/(?:detect|segment|pose|obb|classify|track|(?:train|val|test)/exp\d*)/")


class Survey(NamedTuple):
    labels: dict[LabelFormat, list[Path]]
    detections: dict[LabelFormat, list[Path]]
    data_sets: dict[Path, dict[str, Any]]  # Ultralytics' YAML files, with their settings
    crop_tables: list[Path]
    others: list[Path]

    def unread(self, images: Mapping[str, Path], beside_labels: bool) -> Iterator[Path]:
        """The files that seem to label `images` in a format that vj does not read.

        What a binary file holds is unknown, so it counts only where there are no other labels.
        """
        for path in self.others:
            if path.suffix.lower() not in TEXT_SUFFIXES:
                if not beside_labels and format_name(path):
                    yield path
            elif format_name(path) or _seems_to_label(path, images, beside_labels):
                yield path


def _seems_to_label(path: Path, images: Mapping[str, Path], beside_labels: bool) -> bool:
    """Beside labels, detections do not count; nor do settings and notes, which mention one image as an example."""
    if not beside_labels:
        return is_called_labels(path) or (may_hold_labels(path, False) and any(named_images(path, images)))
    if not may_hold_labels(path, True) or holds_results(path):
        return False
    named = {images[key] for key in named_images(path, images)}
    return len(named) > 1 or (bool(named) and (name_key(path.stem) in images or len(images) <= _FEW_NAMES))


def images_among(files: Iterable[Path]) -> list[Path]:
    return [path for path in files if path.suffix.lower() in IMAGE_SUFFIXES]


def by_name(images: Iterable[Path]) -> dict[str, Path]:
    """Under the key of each name, with and without its ending."""
    return {name_key(name): image for image in images for name in (image.name, image.stem)}


def _is_worth_opening(path: Path) -> bool:
    is_other = path.suffix.lower() in _NEVER_LABELS or path.name in CLASS_LISTS or path.name.endswith((FAULT_LIST, "~"))
    return not is_other and not _ABOUT_A_PROJECT.fullmatch(path.name) and os.path.isfile(path)


def _yaml_settings(path: Path) -> dict[str, Any]:
    try:
        return read_settings(path)
    except Error:
        if {"train", "names"} <= set(re.findall(r"(?m)^(\w+)\s*:", read_start(path) or "")):
            raise  # it is meant for a data set, whose splits would be lost
        return {}


def survey(files: Iterable[Path], images: Mapping[str, object]) -> Survey:
    """`images` holds the keys of the names of the images that the files may label."""
    found = Survey(defaultdict(list), defaultdict(list), {}, [], [])
    unknown = []
    for path in filter(_is_worth_opening, files):
        if path.suffix.lower() in YAML_SUFFIXES and (settings := _yaml_settings(path)).keys() & {"names", "nc"}:
            if entries_of(settings):
                found.data_sets[path] = settings
            continue
        is_among_labels = "labels" in path.parts[-3:-1] and not split_named(path.stem)
        label_format = format_of(path, may_be_yolo=name_key(path.stem) in images or is_among_labels)
        if label_format is None:
            unknown.append(path)
        elif label_format is CROP_TABLE:
            found.crop_tables.append(path)
        else:
            (found.detections if holds_detections(label_format, path) else found.labels)[label_format].append(path)
    # A file that is named for an image, among others of its kind, is a damaged one. It must not drop out in silence.
    kinds = {
        (path.parent, path.suffix): label_format
        for label_format, paths in found.labels.items()
        if label_format.one_file_each
        for path in paths
    }
    for path in unknown:
        label_format = kinds.get((path.parent, path.suffix))
        if label_format and name_key(path.stem) in images and not format_name(path):
            found.labels[label_format].append(path)
        else:
            found.others.append(path)
    return found


def without_runs(files: list[Path], folder: Path) -> tuple[list[Path], list[Path]]:
    """The files of a folder but for what a trainer has saved there beside labels; and the folders of those runs."""
    start = len(folder.parts)
    matches = [_RUNS.match("/".join(path.parts[start:])) for path in files]
    runs = sorted({folder / match[1] for match in matches if match})
    rest = [path for path, match in zip(files, matches, strict=True) if not match]
    if runs and survey(rest, by_name(images_among(rest))).labels:
        return rest, runs
    return files, []

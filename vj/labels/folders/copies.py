"""Copies of one picture in a folder, each with its labels. They are one image, of one split."""

import filecmp
import os
from collections import defaultdict
from pathlib import Path

from vj.labels.export_splits import split_of
from vj.labels.format_detection import LabelFormat
from vj.labels.label_sets import LabelSet, image_key


def _is_copy(path: Path, other: Path) -> bool:
    return image_key(path) == image_key(other) or filecmp.cmp(path, other, shallow=False)


def _joined_within_formats(sets: list[LabelSet]) -> list[LabelSet]:
    """Owners copy their pictures and labels into `train` and `test`, and archives hold a whole set twice."""
    alike: dict[object, list[tuple[int, Path]]] = defaultdict(list)
    for index, labels in enumerate(sets):
        for path, items in labels.by_image.items():
            objects = frozenset((item.box, item.label) for item in items if item.box)
            alike[labels.format, path.name, os.path.getsize(path), objects].append((index, path))
    originals: dict[Path, Path] = {}
    for group in alike.values():
        if len(group) == len(dict(group)) > 1:  # each is in a set of its own
            first = max((path for _, path in group), key=lambda path: bool(split_of(path)))
            originals |= {path: first for _, path in group if _is_copy(first, path)}
    return [
        own._replace(by_image={originals.get(path, path): items for path, items in own.by_image.items()})
        for own in sets
    ]


def _joined_across_formats(sets: list[LabelSet]) -> list[LabelSet]:
    """A data set may come in several formats, each with its own copies of the pictures."""
    namesakes: dict[tuple[str, int], dict[LabelFormat, dict[str, Path]]] = defaultdict(lambda: defaultdict(dict))
    for labels in sets:
        for path in labels.by_image:
            namesakes[path.name, os.path.getsize(path)][labels.format][image_key(path)] = path

    def first_copy(path: Path) -> Path:
        by_format = namesakes[path.name, os.path.getsize(path)].values()
        if any(len(paths) > 1 for paths in by_format):  # then it is unclear which is a copy of which
            return path
        [first] = next(iter(by_format)).values()
        return first if _is_copy(first, path) else path

    return [own._replace(by_image={first_copy(path): items for path, items in own.by_image.items()}) for own in sets]


def with_copies_joined(sets: list[LabelSet]) -> list[LabelSet]:
    """Then all sets name the same copy of a picture."""
    if len(sets) > 1:
        sets = _joined_within_formats(sets)
    return _joined_across_formats(sets) if len({labels.format for labels in sets}) > 1 else sets

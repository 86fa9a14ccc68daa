"""What the user's positives and negatives name, as images with or without boxes."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from vj.errors import Error
from vj.files.findings import Findings
from vj.files.images import Picture
from vj.files.inputs import is_image
from vj.files.labels.marks import Labels
from vj.files.labels.reading import labels_of_folder, read_labels
from vj.files.paths import files_in
from vj.files.vec import read_vec

Sources = Picture | Iterable[Picture]

_OWN_SHEET = re.compile(r"\.(vj|xml)\.(samples|suspects)\.png$", re.IGNORECASE)


class Entry(NamedTuple):
    """An image. Without labels, `boxes` is None: all of it is the object, or none of it is."""

    picture: Picture
    name: str
    boxes: np.ndarray | None = None  # the objects first, then those to ignore
    objects: int = 0
    split: str = ""

    @property
    def identity(self) -> object:
        return os.path.realpath(self.picture) if isinstance(self.picture, Path) else id(self.picture)


def _labelled(labels: Labels, findings: Findings, test_split: bool) -> Iterator[Entry]:
    for path in labels.unlabelled:
        if not _OWN_SHEET.search(path.name):
            findings.note("Left out, because no label file names them", str(path))
    test_split = test_split or all(each.split == "test" for each in labels.images)  # then it was asked for
    for path, boxes, ignored, _, split in labels.images:
        if labels.format == "images":
            yield Entry(path, str(path))
        elif split == "test" and not test_split:
            findings.note("Left untouched, as the test split", str(path))
        else:
            yield Entry(path, str(path), boxes[np.argsort(ignored, kind="stable")], int((~ignored).sum()), split)


def _plain_images(folder: Path, findings: Findings) -> list[Entry]:
    entries = []
    for path in files_in(folder):
        if not is_image(path):
            findings.note("Left out, because they are not images", str(path))
        elif not _OWN_SHEET.search(path.name):
            entries.append(Entry(path, str(path)))
    if not entries:
        raise Error(f"{folder}: the folder holds no images")
    return entries


def _stack(pictures: Iterable[np.ndarray], name: str) -> list[Entry]:
    return [Entry(picture, f"{name}[{index}]") for index, picture in enumerate(pictures)]


def _at_path(
    path: Path,
    class_name: str | None,
    required: bool,
    window: tuple[int, int] | None,
    findings: Findings,
    test_split: bool,
) -> Iterable[Entry]:
    if os.path.isdir(path):
        if labels := labels_of_folder(path, class_name, required):
            return _labelled(labels, findings, test_split)
        return _plain_images(path, findings)
    if path.suffix.lower() == ".vec":
        return _stack(read_vec(path, window), str(path))
    if os.path.exists(path) and is_image(path):
        return [Entry(path, str(path))]
    return _labelled(read_labels(path, class_name, required), findings, test_split)


def list_entries(
    sources: Sources,
    role: str,
    findings: Findings,
    class_name: str | None = None,
    window: tuple[int, int] | None = None,
    test_split: bool = False,
) -> list[Entry]:
    """The images of one or more sources, each once. `role` is "positives" or "negatives".

    The labels' test split is left out, unless `test_split` is set.
    """
    one = isinstance(sources, str | bytes | np.ndarray) or not isinstance(sources, Iterable)
    entries: list[Entry] = []
    for index, source in enumerate([sources] if one else sources):  # type: ignore[arg-type]
        name = role if one else f"{role}[{index}]"
        if isinstance(source, np.ndarray) and (source.ndim == 4 or (source.ndim == 3 and source.shape[2] > 4)):
            entries += _stack(source, name)
        elif isinstance(source, np.ndarray | Image.Image):
            entries.append(Entry(source, name))
        elif isinstance(source, str | os.PathLike):
            entries += _at_path(Path(source), class_name, role == "positives", window, findings, test_split)
        else:
            raise Error(f"{role} must be paths, arrays or PIL images, not {type(source).__name__}")
    return list({entry.identity: entry for entry in sorted(entries, key=lambda e: e.boxes is not None)}.values())

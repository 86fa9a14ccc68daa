"""From marks to labelled images: one class, real files, and boxes on the upright picture."""

import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from vj.errors import Error
from vj.files.image_files import image_size
from vj.files.labels.finding import ImageFinder, listed_splits, split_named
from vj.files.labels.marks import Labelled, Mark, where
from vj.files.paths import PathLike
from vj.files.pixels import is_sideways

_THINNEST = 0.5  # pixels: a slip of the mouse, which is ignored


def of_class(marks: list[Mark], wanted: str | None, source: Path, required: bool = True) -> list[Mark]:
    """Other classes' objects become background. Marks without a class belong to any."""
    classes = sorted({mark.label for mark in marks if mark.box and mark.label})
    listed = ", ".join(classes[:12]) + ", ..." * (len(classes) > 12)
    names = {name.casefold() for name in classes}
    if wanted is None:
        if len(names) > 1:
            raise Error(f"{source}: there are {len(classes)} classes, so choose one with --class: {listed}")
        return marks
    key = str(wanted).strip().casefold()
    if required and names and key not in names:
        raise Error(f"{source}: there is no class {wanted!r}, only {listed}")
    return [mark if mark.label.casefold() in ("", key) else mark._replace(box=None) for mark in marks]


def upright_boxes(marks: list[Mark], image: PathLike, size: tuple[int, int], orientation: int) -> np.ndarray:
    """float64 (n, 4): one label file's boxes in the pixels of the upright image, which has that `size`."""
    boxes, first, (width, height) = np.array([mark.box for mark in marks], np.float64), marks[0], size
    if first.relative:
        return boxes * (width, height, width, height)
    if first.size == (height, width) != (width, height) and is_sideways(orientation):
        if first.upright:
            return boxes
        boxes = boxes[:, [1, 0, 3, 2]]  # they were drawn on the pixels as stored
        for axis, side, mirrored in [(0, width, orientation in (6, 7)), (1, height, orientation in (7, 8))]:
            if mirrored:
                boxes[:, axis] = side - boxes[:, axis] - boxes[:, 2 + axis]
    elif first.size and all(first.size) and np.abs(np.subtract(first.size, size)).max() > 2:
        drawn = f"{first.size[0]:g}x{first.size[1]:g}"
        raise Error(
            f"{where(first.file, first.place)}: it was drawn on a {drawn} image, but {image} is {width}x{height}"
        )
    return boxes


def _boxes_on(path: Path, marks: list[Mark]) -> np.ndarray:
    boxes = np.array([mark.box for mark in marks], np.float64).reshape(-1, 4)
    if not marks or not (marks[0].relative or (marks[0].size and all(marks[0].size))):
        return boxes
    try:
        size, orientation = image_size(path)
    except Error:  # whoever reads its pixels says so, and may go on with the other images
        return boxes
    return upright_boxes(marks, path, size, orientation)


def collect(marks: Iterable[Mark], finder: ImageFinder, root: Path) -> list[Labelled]:
    """The images in order of first mention."""
    paths: dict[tuple[Path, str], Path | None] = {}
    images: dict[Path, list[Mark]] = {}
    missing = []
    for mark in marks:
        if (key := (mark.file, mark.image)) not in paths:
            try:
                paths[key] = Path(os.path.normpath(finder.find(mark.image, mark.file)))
            except ValueError as error:
                paths[key] = None
                missing.append(f"{where(mark.file, mark.place)}: {error}")
        if path := paths[key]:
            images.setdefault(path, []).append(mark)
    if missing:
        raise Error(missing[0] + f" ({len(missing) - 1} more images are not found)" * (len(missing) > 1))

    listed, labelled = listed_splits(root), []
    for path, own in images.items():
        # The same box in a second file, such as a table of all beside one for each part, is the same object.
        firsts = {mark.box: mark.file for mark in reversed(own)}
        objects = [mark for mark in own if mark.box and firsts[mark.box] == mark.file]
        boxes = _boxes_on(path, objects)
        ignored = np.array([mark.ignored for mark in objects], bool) | (boxes[:, 2:].min(axis=1) < _THINNEST)
        boxes[:, 2:] = np.maximum(boxes[:, 2:], _THINNEST)
        details = np.array([mark.details for mark in objects], np.float64)
        named = [own[0].file.stem] * (own[0].image != own[0].file.stem)
        split = split_named(*named, *Path(os.path.relpath(path.parent, root)).parts) or listed.get(path.stem, "")
        labelled.append(Labelled(path, boxes, ignored, details, split))
    return labelled

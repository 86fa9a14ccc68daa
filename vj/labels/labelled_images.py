"""From annotations to labelled images: one class, real files, and boxes on the upright picture."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vj.errors import Error, listed
from vj.files.images.decoding import image_size
from vj.files.images.pixels import is_sideways
from vj.files.paths import PathLike
from vj.labels.annotations import Annotation, location
from vj.labels.export_splits import listed_splits, split_named
from vj.labels.image_finder import ImageFinder
from vj.labels.keypoints import Keypoints

_THINNEST = 0.5  # pixels: a slip of the mouse, which is ignored


class LabelledImage(NamedTuple):
    """An image and the objects in it. Ignored ones are not learned from or mined, and count neither way."""

    path: Path
    boxes: np.ndarray  # float64 (n, 4): x, y, width, height, on the upright image
    ignored: np.ndarray  # bool (n,)
    details: np.ndarray  # float64 (n, any): those of each annotation
    split: str  # "train", "valid", "test" or ""
    keypoints: Keypoints
    classes: tuple[str, ...] = ()  # of each box; "" where the labels name none


class Labels(NamedTuple):
    images: list[LabelledImage]
    unlabelled: list[Path]  # images in the same folder that no label names
    format: str


def of_class(
    annotations: list[Annotation], wanted: str | None, source: Path, required: bool = True
) -> list[Annotation]:
    """Other classes' objects become background. Annotations without a class belong to any."""
    classes = sorted({annotation.label for annotation in annotations if annotation.box and annotation.label})
    names = {name.casefold() for name in classes}
    if wanted is None:
        return annotations
    key = str(wanted).strip().casefold()
    if required and names and key not in names:
        raise Error(f"{source}: there is no class {wanted!r}, only {listed(classes)}")
    return [
        annotation if annotation.label.casefold() in ("", key) else annotation._replace(box=None)
        for annotation in annotations
    ]


def upright_boxes(
    annotations: list[Annotation], image: PathLike, size: tuple[int, int], orientation: int
) -> np.ndarray:
    """float64 (n, 4): one label file's boxes in the pixels of the upright image, which has that `size`."""
    boxes = np.array([annotation.box for annotation in annotations], np.float64)
    return _upright(boxes, annotations[0], image, size, orientation)


def _upright(
    boxes: np.ndarray, first: Annotation, image: PathLike, size: tuple[int, int], orientation: int
) -> np.ndarray:
    width, height = size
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
            f"{location(first.file, first.place)}: it was drawn on a {drawn} image, but {image} is {width}x{height}"
        )
    return boxes


def _places_on(path: Path, annotations: list[Annotation]) -> tuple[np.ndarray, Keypoints]:
    """The boxes and the keypoints, in the pixels of the upright image."""
    boxes = np.array([annotation.box for annotation in annotations], np.float64).reshape(-1, 4)
    keypoints = Keypoints.of(annotations)
    if not annotations or not (annotations[0].relative or (annotations[0].size and all(annotations[0].size))):
        return boxes, keypoints
    try:
        size, orientation = image_size(path)
    except Error:  # whoever reads its pixels says so, and may go on with the other images
        return boxes, keypoints
    dots = np.pad(keypoints.points.reshape(-1, 2), ((0, 0), (0, 2)))  # as boxes without a size
    boxes, dots = (_upright(each, annotations[0], path, size, orientation) for each in (boxes, dots))
    return boxes, keypoints._replace(points=dots[:, :2].reshape(keypoints.points.shape))


def _labelled_image(path: Path, annotations: list[Annotation], root: Path, splits: dict[str, str]) -> LabelledImage:
    # The same box in a second file, such as a table of all images beside one for each split, is the same object.
    first_files = {annotation.box: annotation.file for annotation in reversed(annotations)}
    objects = [item for item in annotations if item.box and first_files[item.box] == item.file]
    with_keypoints = {annotation.box: annotation for annotation in annotations if annotation.keypoints}
    for index, item in enumerate(objects):
        if not item.keypoints and (other := with_keypoints.get(item.box)) and other.file != item.file:
            objects[index] = item._replace(keypoints=other.keypoints, partners=other.partners)
    boxes, keypoints = _places_on(path, objects)
    ignored = np.array([annotation.ignored for annotation in objects], bool) | (boxes[:, 2:].min(axis=1) < _THINNEST)
    boxes[:, 2:] = np.maximum(boxes[:, 2:], _THINNEST)
    details = np.array([annotation.details for annotation in objects], np.float64)

    names = list(Path(os.path.relpath(path.parent, root)).parts)
    first = annotations[0]
    if first.image != first.file.stem:  # a label file that is not named for its image may be named for a split
        names.insert(0, first.file.stem)
    split = split_named(*names) or splits.get(path.stem, "")
    return LabelledImage(path, boxes, ignored, details, split, keypoints, tuple(item.label for item in objects))


def collect(annotations: Iterable[Annotation], finder: ImageFinder, root: Path) -> list[LabelledImage]:
    """The images in order of first mention."""
    paths: dict[tuple[Path, str], Path | None] = {}
    images: dict[Path, list[Annotation]] = {}
    missing = []
    for annotation in annotations:
        if (key := (annotation.file, annotation.image)) not in paths:
            try:
                paths[key] = Path(os.path.normpath(finder.find(annotation.image, annotation.file)))
            except ValueError as error:
                paths[key] = None
                missing.append(f"{location(annotation.file, annotation.place)}: {error}")
        if path := paths[key]:
            images.setdefault(path, []).append(annotation)
    if missing:
        others = f" ({len(missing) - 1} more images are not found)" if len(missing) > 1 else ""
        raise Error(missing[0] + others)
    splits = listed_splits(root)
    return [_labelled_image(path, its_annotations, root, splits) for path, its_annotations in images.items()]

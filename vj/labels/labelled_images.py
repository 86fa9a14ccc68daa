"""From annotations to labelled images, whose boxes are on the upright picture."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vj.errors import Error
from vj.files.images.decoding import image_size
from vj.files.images.pixels import is_sideways
from vj.files.paths import PathLike
from vj.labels.annotations import Annotation, location
from vj.labels.class_names import ClassChoice, check_classes, chosen_names, with_boxes_of
from vj.labels.keypoints import Keypoints

_THINNEST = 0.5  # pixels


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
    classes: tuple[str, ...] = ()  # those of the boxes: in the labels' own order if they have one, else sorted
    files: tuple[Path, ...] = ()  # that were read
    all_classes: Mapping[str, int] = frozendict()  # the number of boxes of each, whether it was chosen or not
    findings: Sequence[tuple[str, str]] = ()  # what was left out or is in doubt: a heading, and a file or a place


def of_class(annotations: list[Annotation], class_name: ClassChoice, source: Path) -> list[Annotation]:
    """With the boxes of the chosen classes only. Each of those must be there."""
    wanted = chosen_names(class_name)
    check_classes(wanted, {item.label for item in annotations if item.box}, source)
    return with_boxes_of(annotations, wanted)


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


def places_on(path: Path, annotations: list[Annotation]) -> tuple[np.ndarray, Keypoints]:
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


def is_slip(boxes: np.ndarray) -> np.ndarray:
    """Whether each box is a mere line or dot, as a slip of the mouse leaves."""
    return (boxes[..., 2:].min(axis=-1) < _THINNEST) | (boxes[..., 2:].max(axis=-1) <= 1)


def labelled_image(path: Path, objects: list[Annotation], split: str) -> LabelledImage:
    boxes, keypoints = places_on(path, objects)
    ignored = np.array([annotation.ignored for annotation in objects], bool) | is_slip(boxes)
    boxes[:, 2:] = np.maximum(boxes[:, 2:], _THINNEST)
    details = np.array([annotation.details for annotation in objects], np.float64)
    return LabelledImage(path, boxes, ignored, details, split, keypoints, tuple(item.label for item in objects))

"""What the user's positives and negatives name, as images with or without boxes."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from vj.dataset.findings import Findings
from vj.dataset.vec_files import read_vec
from vj.errors import Error
from vj.files.images.reading import Picture
from vj.files.inputs import is_image
from vj.files.paths import files_in
from vj.labels.format_detection import CROP_TABLE
from vj.labels.keypoints import Keypoints
from vj.labels.labelled_images import Labels
from vj.labels.reading import labels_of_folder, read_labels

Sources = Picture | Iterable[Picture]

# Training saves contact sheets beside the model, under its name with these endings. They are never training images.
SAMPLE_SHEET = ".samples.png"
UNLABELLED_SHEET = ".suspects.png"
_OWN_SHEET = re.compile(rf"\.(vj|xml)({re.escape(SAMPLE_SHEET)}|{re.escape(UNLABELLED_SHEET)})$", re.IGNORECASE)


class ImageRecord(NamedTuple):
    """An image. Without labels, `boxes` is None: all of it is the object, or none of it is."""

    picture: Picture
    name: str
    boxes: np.ndarray | None = None  # the objects first, then those to ignore
    objects: int = 0
    split: str = ""
    keypoints: Keypoints | None = None  # of each box, or of the one object that it is a crop of
    classes: tuple[str, ...] = ()  # of each box; "" where the labels name none

    @property
    def identity(self) -> object:
        return os.path.realpath(self.picture) if isinstance(self.picture, Path) else id(self.picture)


def _labelled(labels: Labels, findings: Findings, test_split: bool) -> Iterator[ImageRecord]:
    for path in labels.unlabelled:
        if _OWN_SHEET.search(path.name):
            continue
        if labels.format == CROP_TABLE.name:
            yield ImageRecord(path, str(path))
        else:
            findings.note("Left out, because no label file names them", str(path))
    test_split = test_split or all(image.split == "test" for image in labels.images)  # then it was asked for
    for path, boxes, ignored, _, split, keypoints, classes in labels.images:
        for fault in keypoints.faults:
            findings.note("Left out, as faulty keypoints", fault)
        if labels.format == "images":
            yield ImageRecord(path, str(path))
        elif labels.format == CROP_TABLE.name:
            if len(boxes) and not ignored.any():
                yield ImageRecord(path, str(path), keypoints=keypoints)
            else:
                findings.note("Left out, as ignored or of another class", str(path))
        elif split == "test" and not test_split:
            findings.note("Left untouched, as the test split", str(path))
        else:
            order = np.argsort(ignored, kind="stable")
            objects = int((~ignored).sum())
            its_classes = tuple(classes[index] for index in order)
            yield ImageRecord(path, str(path), boxes[order], objects, split, keypoints.pick(order), its_classes)


def _plain_images(folder: Path, findings: Findings) -> list[ImageRecord]:
    records = []
    for path in files_in(folder):
        if not is_image(path):
            findings.note("Left out, because they are not images", str(path))
        elif not _OWN_SHEET.search(path.name):
            records.append(ImageRecord(path, str(path)))
    if not records:
        raise Error(f"{folder}: the folder holds no images")
    return records


def _stack(pictures: Iterable[np.ndarray], name: str) -> list[ImageRecord]:
    return [ImageRecord(picture, f"{name}[{index}]") for index, picture in enumerate(pictures)]


def _at_path(
    path: Path,
    class_name: str | None,
    required: bool,
    window: tuple[int, int] | None,
    findings: Findings,
    test_split: bool,
) -> Iterable[ImageRecord]:
    if os.path.isdir(path):
        if labels := labels_of_folder(path, class_name, required):
            return _labelled(labels, findings, test_split)
        return _plain_images(path, findings)
    if path.suffix.lower() == ".vec":
        return _stack(read_vec(path, window), str(path))
    if os.path.exists(path) and is_image(path):
        return [ImageRecord(path, str(path))]
    return _labelled(read_labels(path, class_name, required), findings, test_split)


def list_images(
    sources: Sources,
    role: str,
    findings: Findings,
    class_name: str | None = None,
    window: tuple[int, int] | None = None,
    test_split: bool = False,
) -> list[ImageRecord]:
    """The images of one or more sources, each once. `role` is "positives" or "negatives".

    The labels' test split is left out, unless `test_split` is set.
    """
    is_single = isinstance(sources, str | bytes | np.ndarray) or not isinstance(sources, Iterable)
    records: list[ImageRecord] = []
    for index, source in enumerate([sources] if is_single else sources):  # type: ignore[arg-type]
        name = role if is_single else f"{role}[{index}]"
        if isinstance(source, np.ndarray) and (source.ndim == 4 or (source.ndim == 3 and source.shape[2] > 4)):
            records += _stack(source, name)
        elif isinstance(source, np.ndarray | Image.Image):
            records.append(ImageRecord(source, name))
        elif isinstance(source, str | os.PathLike):
            records += _at_path(Path(source), class_name, role == "positives", window, findings, test_split)
        else:
            raise Error(f"{role} must be paths, arrays or PIL images, not {type(source).__name__}")
    # Of an image that is given twice, the one with more labels stays.
    records.sort(key=lambda record: (record.boxes is not None, record.keypoints is not None))
    return list({record.identity: record for record in records}.values())

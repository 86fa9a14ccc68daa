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
from vj.files.paths import PathLike, files_in
from vj.labels.class_names import ClassChoice, Spellings, check_classes
from vj.labels.export_splits import SplitNames
from vj.labels.folders.label_search import IMAGE_LIST
from vj.labels.folders.survey import FAULT_LIST
from vj.labels.format_detection import CROP_TABLE
from vj.labels.keypoints import Keypoints
from vj.labels.label_reader import LabelReader, check_has_objects
from vj.labels.labelled_images import Labels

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


class SourceContent(NamedTuple):
    """What one source gave."""

    name: str
    records: list[ImageRecord]
    labels: Labels | None = None


def _labelled(labels: Labels, source: Path, findings: Findings) -> Iterator[ImageRecord]:
    for heading, name in labels.findings:
        findings.note(heading, name)
    unlabelled = [path for path in labels.unlabelled if not _OWN_SHEET.search(path.name)]
    if labels.format == CROP_TABLE.name:
        yield from _plain_records(unlabelled, source)
    else:
        for path in unlabelled:
            findings.note("Left out, because no label file names them", str(path))
    for path, boxes, ignored, _, split, keypoints, classes in labels.images:
        for fault in keypoints.faults:
            findings.note("Left out, as faulty keypoints", fault)
        if labels.format == IMAGE_LIST.name:
            yield ImageRecord(path, str(path), split=split)
        elif labels.format == CROP_TABLE.name:
            if len(boxes) and not ignored.any():
                yield ImageRecord(path, str(path), split=split, keypoints=keypoints)
            else:
                findings.note("Left out, as ignored or of another class", str(path))
        else:
            order = np.argsort(ignored, kind="stable")
            objects = int((~ignored).sum())
            its_classes = tuple(classes[index] for index in order)
            yield ImageRecord(path, str(path), boxes[order], objects, split, keypoints.pick(order), its_classes)


def _plain_records(paths: list[Path], folder: Path) -> list[ImageRecord]:
    """If some lie in folders that are named for validation or testing, the rest are for training."""
    names = SplitNames(folder)
    splits = [names.of_folder(path.parent) for path in paths]
    is_split = bool({"valid", "test"} & set(splits))
    return [
        ImageRecord(path, str(path), split=(split or "train") if is_split else "")
        for path, split in zip(paths, splits, strict=True)
    ]


def _without_test_split(content: SourceContent, findings: Findings) -> SourceContent:
    """A source that is all `test` was asked for."""
    if not (kept := [record for record in content.records if record.split != "test"]):
        return content
    for record in content.records:
        if record.split == "test":
            findings.note("Left untouched, as the test split", record.name)
    return content._replace(records=kept)


def _plain_images(folder: Path, findings: Findings) -> list[ImageRecord]:
    paths = []
    for path in files_in(folder):
        if path.name.endswith(FAULT_LIST):
            continue
        if not is_image(path):
            findings.note("Left out, because they are not images", str(path))
        elif not _OWN_SHEET.search(path.name):
            paths.append(path)
    if not paths:
        raise Error(f"{folder}: the folder holds no images")
    return _plain_records(paths, folder)


def _stack(pictures: Iterable[np.ndarray], name: str) -> list[ImageRecord]:
    return [ImageRecord(picture, f"{name}[{index}]") for index, picture in enumerate(pictures)]


def _at_path(path: Path, reader: LabelReader, window: tuple[int, int] | None, findings: Findings) -> SourceContent:
    if os.path.isdir(path):
        if not (labels := reader.of_folder(path)):
            return SourceContent(str(path), _plain_images(path, findings))
    elif path.suffix.lower() == ".vec":
        return SourceContent(str(path), _stack(read_vec(path, window), str(path)))
    elif os.path.exists(path) and is_image(path):
        return SourceContent(str(path), [ImageRecord(path, str(path))])
    else:
        labels = reader.read(path)
    records = list(_labelled(labels, path, findings))
    return SourceContent(str(path), records, None if labels.format == IMAGE_LIST.name else labels)


def _check_crops_have_no_labels(contents: list[SourceContent], reader: LabelReader) -> None:
    """A wildcard such as `photos/*.jpg` names the photos and leaves out their label files."""
    labelled = {os.path.realpath(image.path) for own in contents if own.labels for image in own.labels.images}
    named = [record for own in contents for record in own.records if record.name == own.name and not own.labels]
    paths = [record.picture for record in named if isinstance(record.picture, Path) and record.identity not in labelled]
    if found := reader.search.around(paths):
        raise Error(f"{found.sets[0].source} labels photos that were given as crops; give their folder in their place")


def read_sources(
    sources: Sources,
    role: str,
    findings: Findings,
    class_name: ClassChoice = None,
    window: tuple[int, int] | None = None,
    test_split: bool = False,
    images: PathLike | None = None,
    lenient: bool = False,
    spellings: Spellings | None = None,
) -> list[SourceContent]:
    """What each of one or more sources holds. See `list_images`, and `LabelReader` for the last options."""
    reader = LabelReader(class_name, images, lenient, spellings, of_negatives=role == "negatives")
    is_single = isinstance(sources, str | bytes | np.ndarray) or not isinstance(sources, Iterable)
    contents = []
    for index, source in enumerate([sources] if is_single else sources):  # type: ignore[arg-type]
        name = role if is_single else f"{role}[{index}]"
        if isinstance(source, np.ndarray) and (source.ndim == 4 or (source.ndim == 3 and source.shape[2] > 4)):
            contents.append(SourceContent(name, _stack(source, name)))
        elif isinstance(source, np.ndarray | Image.Image):
            contents.append(SourceContent(name, [ImageRecord(source, name)]))
        elif isinstance(source, str | os.PathLike):
            content = _at_path(Path(source), reader, window, findings)
            contents.append(content if test_split else _without_test_split(content, findings))
        else:
            raise Error(f"{role} must be paths, arrays or PIL images, not {type(source).__name__}")
    if role == "positives":
        _check_crops_have_no_labels(contents, reader)
        if labelled := {own.name: own.labels for own in contents if own.labels}:
            name = next(iter(labelled)) if len(labelled) == 1 else "the positives"
            if classes := [each for labels in labelled.values() for each in labels.all_classes]:
                check_classes(reader.wanted, classes, name)
            if len(labelled) == len(contents):
                check_has_objects(list(labelled.values()), name)
    return contents


def _combined(first: ImageRecord, second: ImageRecord, findings: Findings) -> ImageRecord:
    """Of an image that two sources give. Boxes of different classes add up; otherwise the later labels count."""
    if first.boxes is None or second.boxes is None or not first.keypoints or not second.keypoints:
        return second
    if np.array_equal(first.boxes.round(), second.boxes.round()):
        return second
    classes = first.classes + second.classes
    if "" in classes or set(first.classes) & set(second.classes):
        findings.note("Labelled differently by two sources, of which the later counts", second.name)
        return second
    ignored = [index >= record.objects for record in (first, second) for index in range(len(record.classes))]
    order = np.argsort(ignored, kind="stable")
    return second._replace(
        boxes=np.vstack([first.boxes, second.boxes])[order],
        objects=first.objects + second.objects,
        keypoints=Keypoints.join([first.keypoints, second.keypoints]).pick(order),
        classes=tuple(classes[index] for index in order),
    )


def distinct_images(contents: list[SourceContent], findings: Findings) -> list[ImageRecord]:
    """Of an image that is given twice, the record with labels stays."""
    records = [record for own in contents for record in own.records]
    distinct: dict[object, ImageRecord] = {}
    for record in sorted(records, key=lambda record: (record.boxes is not None, record.keypoints is not None)):
        key = record.identity
        distinct[key] = _combined(distinct[key], record, findings) if key in distinct else record
    return list(distinct.values())


def list_images(
    sources: Sources,
    role: str,
    findings: Findings,
    class_name: ClassChoice = None,
    window: tuple[int, int] | None = None,
    test_split: bool = False,
) -> list[ImageRecord]:
    """The images of one or more sources, each once. `role` is "positives" or "negatives".

    The test split is left out, unless `test_split` is set.
    """
    return distinct_images(read_sources(sources, role, findings, class_name, window, test_split), findings)

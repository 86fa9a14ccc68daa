"""The labels that a file or a folder holds, whatever their format."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from vj.errors import Error
from vj.files.images.decoding import image_size
from vj.files.paths import IMAGE_SUFFIXES, PathLike, files_in, refuse_address
from vj.labels.annotations import Annotation
from vj.labels.format_detection import (
    CROP_TABLE,
    CSV,
    OPENCV_LIST,
    PLAIN_TABLE,
    LabelFormat,
    format_of_file,
    formats_among,
)
from vj.labels.formats.opencv_lists import is_plain_list
from vj.labels.image_finder import ImageFinder
from vj.labels.labelled_images import LabelledImage, Labels, collect, of_class

_LABEL_FOLDERS = "annotations", "labels", "fddb-folds", "wider_face_split"  # whose images lie beside them
_IMAGE_FOLDERS = "images", "jpegimages"
_DEPTH = 6  # of folders below a label file in which its images are looked for


class LabelFiles(NamedTuple):
    """What a source says, before its names are looked up."""

    annotations: list[Annotation]
    format: LabelFormat
    root: Path  # below which its images may lie

    def images(self) -> list[Path]:
        return _images(files_in(self.root, _DEPTH))


def _images(files: Iterable[Path]) -> list[Path]:
    return [path for path in files if path.suffix.lower() in IMAGE_SUFFIXES]


def _read(label_format: LabelFormat, files: list[Path], source: Path, root: Path) -> LabelFiles:
    annotations = list(label_format.read(files))
    if not annotations:
        raise Error(f"{source}: it names no images")
    return LabelFiles(annotations, label_format, root)


def _as_one_object(crop: LabelledImage) -> LabelledImage:
    """With a box that is all of the image."""
    if len(crop.boxes) > 1:
        raise Error(f"{crop.path}: it has several rows of keypoints, so the table needs x, y, width and height too")
    with contextlib.suppress(Error):  # whoever reads its pixels says so
        crop.boxes[:, 2:] = image_size(crop.path)[0]
    return crop


def _labelled_images(read: LabelFiles, source: Path, class_name: str | None, required: bool) -> list[LabelledImage]:
    images = collect(of_class(read.annotations, class_name, source, required), ImageFinder(read.images), read.root)
    return list(map(_as_one_object, images)) if read.format is CROP_TABLE else images


def _labels_beside(folder: Path, files: list[Path]) -> tuple[LabelFormat, list[Path], Path] | None:
    """The format, files and root of labels that lie beside a folder of images, and not in it."""
    if (folder.parent / PLAIN_TABLE).is_file():
        return CSV, [folder.parent / PLAIN_TABLE], folder.parent
    for image_folder in (folder, folder.parent):  # as `images`, or as `images/train`
        if image_folder.name.lower() in _IMAGE_FOLDERS:
            root = image_folder.parent
            beside = [path for path in root.iterdir() if path.name.lower() in _LABEL_FOLDERS and path.is_dir()]
            label_files = [path for label_folder in beside for path in files_in(label_folder)]
            if found := next(formats_among(files + label_files), None):
                return *found, root
    return None


def labels_of_folder(folder: Path, class_name: str | None = None, required: bool = True) -> Labels | None:
    """None for a folder of plain images. Labels beside a folder of images count too.

    Read as plain images, labelled scenes would be learned as crops, or their objects mined as negatives.
    """
    files = files_in(folder)
    if inside := next(formats_among(files), None):
        label_format, label_files = inside
        root = folder if _images(files) else folder.resolve().parent  # labels alone have their images beside them
    elif beside := _labels_beside(folder.resolve(), files):
        label_format, label_files, root = beside
    elif label_files := list(filter(CROP_TABLE.recognises, files)):
        label_format, root = CROP_TABLE, folder
    else:
        return None
    read = _read(label_format, label_files, folder, root)
    if label_format is CROP_TABLE:  # the folder says which crops there are, so rows for deleted ones do not count
        present = {image.stem for image in _images(files)}
        rows = [row for row in read.annotations if {PureWindowsPath(row.image).stem, row.image} & present]
        read = read._replace(annotations=rows)
    images = _labelled_images(read, folder, class_name, required)
    in_folder = {os.path.realpath(image): image for image in _images(files)}
    if not inside:
        images = [image for image in images if os.path.realpath(image.path) in in_folder]
    labelled = {os.path.realpath(image.path) for image in images}
    unlabelled = [image for real_path, image in in_folder.items() if real_path not in labelled]
    return Labels(images, unlabelled, read.format.name) if images else None


def _folder_of(source: Path) -> Path | None:
    """The folder that a source stands for; None for a single label file."""
    refuse_address(source)
    if not os.path.exists(source):
        raise Error(f"{source}: no such file or folder")
    if source.is_dir():
        return source
    if not source.is_file():
        raise Error(f"{source}: labels cannot be read from a pipe or a device; save them as a file first")
    return source.parent if source.suffix.lower() in (".yaml", ".yml") else None


def _no_labels(source: Path) -> Error:
    return Error(f"{source}: found no labels (CSV, COCO JSON, Pascal VOC XML, YOLO text or a benchmark's lists)")


def _root_of(path: Path) -> Path:
    """The folder below which a label file's images are looked for."""
    root = path.parent / ".." if path.absolute().parent.name.lower() in _LABEL_FOLDERS else path.parent
    return Path(os.path.normpath(root))


def read_labels(source: PathLike, class_name: str | None = None, required: bool = True) -> Labels:
    """The labels of a file, or of a folder as a labelling tool exports it.

    If there are several classes, `class_name` chooses one; unless `required`, it may be absent from this source.
    """
    path = Path(source)
    if folder := _folder_of(path):
        if labels := labels_of_folder(folder, class_name, required):
            return labels
        raise _no_labels(path)
    label_format = CROP_TABLE if CROP_TABLE.recognises(path) else format_of_file(path)
    images = _labelled_images(_read(label_format, [path], path, _root_of(path)), path, class_name, required)
    only_names = label_format is OPENCV_LIST and is_plain_list(path)
    return Labels(images, [], "images" if only_names else label_format.name)


def _read_only_format(source: Path, folder: Path, names: Iterable[str]) -> LabelFiles:
    files = files_in(folder)
    stems = [stem for name in map(Path, names) for stem in (name.name, name.stem)]
    stems += [file.stem for file in files if file.stem.startswith("frame_")]
    found = list(formats_among(files, stems, with_detections=True))
    if not found:
        raise _no_labels(source)
    if len(found) > 1:
        examples = " and ".join(f"{label_format.name} ({paths[0]})" for label_format, paths in found)
        raise Error(f"{source}: it holds labels in several formats, {examples}; name the file or folder of one")
    return _read(*found[0], source, folder)


def read_label_files(source: PathLike, class_name: str | None, names: Iterable[str]) -> LabelFiles:
    """The annotations of all classes, or of one, for the pictures or videos of these `names`, which may lie anywhere.

    Files of detections count too. A folder must hold only one format, so that no file of it is passed over.
    """
    path = Path(source)
    if folder := _folder_of(path):
        labels = _read_only_format(path, folder, names)
    else:
        label_format = format_of_file(path)
        labels = _read(label_format, [path], path, path.parent if label_format.one_file_each else _root_of(path))
    if class_name is None:
        return labels
    return labels._replace(annotations=of_class(labels.annotations, class_name, path))

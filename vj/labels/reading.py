"""The labels that a file or a folder holds, whatever their format."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from vj.errors import Error
from vj.files.paths import PathLike, files_in
from vj.labels.annotations import Annotation, name_key
from vj.labels.class_names import ClassChoice, check_classes
from vj.labels.folders.label_search import IMAGE_LIST, format_of_named
from vj.labels.folders.surroundings import image_places
from vj.labels.folders.survey import by_name, images_among, survey, without_runs
from vj.labels.folders.unread_formats import refusal
from vj.labels.format_detection import CROP_TABLE, CSV, YOLO, LabelFormat
from vj.labels.formats import ultralytics
from vj.labels.formats.yolo import read_settings
from vj.labels.label_reader import LabelReader, check_has_objects, existing, no_labels
from vj.labels.labelled_images import Labels, of_class


def read_labels(
    source: PathLike,
    class_name: ClassChoice = None,
    required: bool = True,
    images: PathLike | None = None,
    held_out_only: bool = False,
) -> Labels:
    """The labels of a file, or of a folder as a labelling tool exports it.

    `class_name` chooses one class or several; unless `required`, they may be absent from this source.
    `images` is the folder of the pictures, if they are not where the labels say.
    With `held_out_only`, a faulty image of the training split is listed, and is no error.
    """
    reader = LabelReader(class_name, images, held_out_only=held_out_only)
    labels = reader.read(source)
    if required:
        check_classes(reader.wanted, labels.all_classes, source)
        check_has_objects([labels], source)
    return labels


class LabelFiles(NamedTuple):
    """What a source says, before its names are looked up."""

    annotations: list[Annotation]
    format: LabelFormat
    root: Path  # below which its images may lie


def _only_format(source: Path, folder: Path, names: Iterable[str]) -> tuple[LabelFormat, list[Path]]:
    files, _ = without_runs(files_in(folder), folder)
    frames = {name_key(file.stem): file for file in files if file.stem.startswith("frame_")}
    images = by_name([*images_among(files), *map(Path, names)]) | frames
    found = survey(files, images)
    for label_format, paths in found.detections.items():
        found.labels[label_format] += paths
    if path := next(found.unread(images, bool(found.labels)), None):
        raise refusal(path)
    if not found.labels:
        raise no_labels(source)
    if len(found.labels) > 1:
        examples = " and ".join(f"{label_format.name} ({paths[0]})" for label_format, paths in found.labels.items())
        raise Error(f"{source}: it holds labels in several formats, {examples}; name the file or folder of one")
    return next(iter(found.labels.items()))


def _of_data_set(path: Path) -> LabelFiles | None:
    """The label files that an Ultralytics YAML file leads to, if it leads to any."""
    if ultralytics.entries_of(settings := read_settings(path)):
        with contextlib.suppress(Error):  # then its folder is read, which also names a damaged file
            annotations, _ = ultralytics.read_data_set(path, settings)
            named = [item._replace(image=item.file.stem) for item in annotations if item.file != path]
            root = Path(os.path.abspath(ultralytics.root_of(path, settings)))
            return LabelFiles(named, YOLO, root)
    return None


def _label_files(path: Path, names: Iterable[str]) -> LabelFiles:
    is_yaml = path.is_file() and path.suffix.lower() in ultralytics.YAML_SUFFIXES
    if is_yaml and (labels := _of_data_set(path)):
        return labels
    if is_yaml or path.is_dir():
        root = path.parent if is_yaml else path
        label_format, files = _only_format(path, root, names)
    else:
        label_format, files = format_of_named(path), [path]
        if label_format is IMAGE_LIST:
            raise Error(f"{path}: it lists images and no boxes; name the file or folder that has their labels")
        label_format = CSV if label_format is CROP_TABLE else label_format  # which then asks for boxes
        root = path.parent if label_format.one_file_each else image_places(path.parent)[0].root
    return LabelFiles(list(label_format.read(files)), label_format, root)


def read_label_files(source: PathLike, class_name: ClassChoice, names: Iterable[str]) -> LabelFiles:
    """The annotations of all classes, or of some, for the pictures or videos of these `names`, which may lie anywhere.

    Files of detections count too. A folder must hold only one format, so that no file of it is passed over.
    """
    labels = _label_files(path := existing(source), names)
    if not labels.annotations:
        raise Error(f"{path}: it names no images")
    return labels._replace(annotations=of_class(labels.annotations, class_name, path))

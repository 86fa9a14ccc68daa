"""The labels that a file or a folder holds, whatever their format."""

import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from vj.errors import Error
from vj.files.paths import IMAGE_SUFFIXES, PathLike, files_in, refuse_address
from vj.labels.annotations import Annotation, Labels
from vj.labels.formats import coco, csv_boxes, face_benchmarks, json_lines, opencv_lists, voc, yolo
from vj.labels.image_finder import ImageFinder
from vj.labels.labelled_images import collect, of_class

_TABLE = "boxes.csv"
_LABEL_FOLDERS = "annotations", "labels", "fddb-folds", "wider_face_split"  # whose images lie beside them
_IMAGE_FOLDERS = "images", "jpegimages"
_ONE_FILE_EACH = "VOC", "YOLO"
_DEPTH = 6  # of folders below a label file in which its images are looked for


class _LabelFormat(NamedTuple):
    name: str
    ending: str | tuple[str, ...]  # of its files' names, in lower case
    claims: Callable[[Path], bool]  # such a file in a folder
    read: Callable[[list[Path]], Iterable[Annotation]]


def _each(read: Callable[[Path], Iterable[Annotation]]) -> Callable[[list[Path]], Iterable[Annotation]]:
    return lambda paths: itertools.chain.from_iterable(map(read, paths))


_TABLES = _LabelFormat(
    "CSV",
    (".csv", ".tsv"),
    lambda path: path.name == _TABLE or csv_boxes.holds_labels(path),
    _each(csv_boxes.read_table),
)
_YOLO = _LabelFormat("YOLO", ".txt", yolo.is_yolo, yolo.read_yolo)
_LISTS = _LabelFormat(
    "OpenCV list", ("info.dat", "info.lst", "info.txt"), lambda _: True, _each(opencv_lists.read_list)
)
_JSON_LINES = _LabelFormat("JSON lines", ".jsonl", lambda _: False, _each(json_lines.read_json_lines))  # only by name
_FORMATS = [  # where a folder has several, the first counts
    _LabelFormat("FDDB", "ellipselist.txt", lambda _: True, _each(face_benchmarks.read_fddb)),
    _LabelFormat("MIT+CMU", "groundtruth.txt", lambda _: True, _each(face_benchmarks.read_landmarks)),
    _LabelFormat("WIDER FACE", "_bbx_gt.txt", lambda _: True, _each(face_benchmarks.read_wider)),
    _TABLES,
    _LabelFormat("COCO", ".json", coco.is_coco, _each(coco.read_coco)),
    _LabelFormat("VOC", ".xml", voc.is_voc, _each(voc.read_voc)),
    _YOLO,
    _LISTS,
    _JSON_LINES,
]


class LabelFiles(NamedTuple):
    """What a source says, before its names are looked up."""

    annotations: list[Annotation]
    format: str
    root: Path  # below which its images may lie

    @property
    def one_file_each(self) -> bool:
        """Whether each image has a label file of its own name."""
        return self.format in _ONE_FILE_EACH

    def images(self) -> list[Path]:
        return _images(files_in(self.root, _DEPTH))


def _images(files: Iterable[Path]) -> list[Path]:
    return [path for path in files if path.suffix.lower() in IMAGE_SUFFIXES]


def _read(kind: _LabelFormat, files: list[Path], source: Path, root: Path) -> LabelFiles:
    annotations = list(kind.read(files))
    if not annotations:
        raise Error(f"{source}: it names no images")
    return LabelFiles(annotations, kind.name, root)


def _labels(
    kind: _LabelFormat, files: list[Path], source: Path, root: Path, class_name: str | None, required: bool
) -> Labels:
    read = _read(kind, files, source, root)
    annotations = of_class(read.annotations, class_name, source, required)
    return Labels(collect(annotations, ImageFinder(read.images), root), [], kind.name)


def _files_by_format(
    files: list[Path], formats: list[_LabelFormat], elsewhere: Iterable[str] = ()
) -> Iterator[tuple[_LabelFormat, list[Path]]]:
    """`elsewhere` are the names, without endings, of images that are not among the `files`."""
    stems, any_found = {*(image.stem for image in _images(files)), *elsewhere}, False
    others = [path for path in files if path.suffix.lower() not in IMAGE_SUFFIXES and path.name not in yolo.CLASS_LISTS]
    for kind in formats:
        named = [path for path in others if path.name.lower().endswith(kind.ending)]
        if kind is _YOLO:
            named = [path for path in named if path.stem in stems or "labels" in path.parts[-3:-1]]
        if any(map(kind.claims, named)):  # where each image has a file, a damaged one must not drop out in silence
            any_found = True
            yield kind, [path for path in named if path.stem in stems or kind is _YOLO or kind.claims(path)]
    for path in [] if any_found else others:
        if path.suffix.lower() in (".json", ".xml") and (path.stem in stems or "annotation" in path.stem.lower()):
            raise Error(f"{path}: these labels are in no format that vj reads; export them as COCO, VOC, YOLO or CSV")


def _label_files(files: list[Path]) -> tuple[_LabelFormat, list[Path]] | None:
    return next(_files_by_format(files, _FORMATS), None)


def labels_of_folder(folder: Path, class_name: str | None = None, required: bool = True) -> Labels | None:
    """None for a folder of plain images. Labels beside a folder of images count too.

    Read as plain images, labelled scenes would be learned as crops, or their objects mined as negatives.
    """
    files, root, real = files_in(folder), folder, folder.resolve()
    found = _label_files(files)
    if not found and (real.parent / _TABLE).is_file():
        root, found = real.parent, (_TABLES, [real.parent / _TABLE])
    for above in [real, real.parent] if not found else []:
        if above.name.lower() in _IMAGE_FOLDERS and not found:
            beside = [path for path in above.parent.iterdir() if path.name.lower() in _LABEL_FOLDERS and path.is_dir()]
            root, found = above.parent, _label_files([*files, *itertools.chain.from_iterable(map(files_in, beside))])
    if not found:
        return None
    own = {os.path.realpath(image): image for image in _images(files)}
    labels = _labels(*found, folder, root if own or root != folder else real.parent, class_name, required)
    images = [each for each in labels.images if root == folder or os.path.realpath(each.path) in own]
    named = {os.path.realpath(each.path) for each in images}
    return Labels(images, [image for key, image in own.items() if key not in named], labels.format) if images else None


def _folder_of(source: Path) -> Path | None:
    """The folder that a source stands for; None for a single label file."""
    refuse_address(source)
    if not os.path.exists(source):
        raise Error(f"{source}: no such file or folder")
    if not source.is_dir() and not source.is_file():
        raise Error(f"{source}: labels cannot be read from a pipe or a device; save them as a file first")
    return source if source.is_dir() else source.parent if source.suffix.lower() in (".yaml", ".yml") else None


def _no_labels(source: Path) -> Error:
    return Error(f"{source}: found no labels (CSV, COCO JSON, Pascal VOC XML, YOLO text or a benchmark's lists)")


def _format_of(path: Path) -> _LabelFormat:
    if kind := next((each for each in _FORMATS if path.name.lower().endswith(each.ending) and each is not _YOLO), None):
        return kind
    return _TABLES if csv_boxes.is_table(path) else _YOLO if path.suffix == ".txt" and yolo.is_yolo(path) else _LISTS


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
    kind = _format_of(path)
    labels = _labels(kind, [path], path, _root_of(path), class_name, required)
    return labels._replace(format="images") if kind is _LISTS and opencv_lists.is_plain_list(path) else labels


def read_label_files(source: PathLike, class_name: str | None, names: Iterable[str]) -> LabelFiles:
    """The marks of all classes, or of one, for the pictures or videos of these `names`, which may lie anywhere.

    Files of detections count too. A folder must hold only one format, so that no file of it is passed over.
    """
    path = Path(source)
    if folder := _folder_of(path):
        files = files_in(folder)
        stems = [own for name in map(Path, names) for own in (name.name, name.stem)]
        stems += [file.stem for file in files if file.stem.startswith("frame_")]
        with_detections = {_TABLES: csv_boxes.has_boxes, _JSON_LINES: lambda _: True}
        formats = [
            kind._replace(claims=with_detections[kind]) if kind in with_detections else kind for kind in _FORMATS
        ]
        found = list(_files_by_format(files, formats, stems))
        if not found:
            raise _no_labels(path)
        if len(found) > 1:
            examples = " and ".join(f"{kind.name} ({own[0]})" for kind, own in found)
            raise Error(f"{path}: it holds labels in several formats, {examples}; name the file or folder of one")
        labels = _read(*found[0], path, folder)
    else:
        kind = _format_of(path)
        labels = _read(kind, [path], path, path.parent if kind.name in _ONE_FILE_EACH else _root_of(path))
    return (
        labels._replace(annotations=of_class(labels.annotations, class_name, path))
        if class_name is not None
        else labels
    )

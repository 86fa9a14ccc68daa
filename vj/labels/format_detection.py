"""The label formats, and telling which of them a file or a folder has."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from vj.errors import Error
from vj.files.paths import IMAGE_SUFFIXES
from vj.labels.annotations import Annotation
from vj.labels.formats import coco, csv_boxes, face_benchmarks, json_lines, opencv_lists, voc, yolo

PLAIN_TABLE = "boxes.csv"  # a table of this name is always taken for labels


class LabelFormat(NamedTuple):
    name: str
    ending: str | tuple[str, ...]  # of its files' names, in lower case
    read: Callable[[list[Path]], Iterable[Annotation]]
    recognises: Callable[[Path], bool] = lambda _: True  # a file with that ending that lies in a folder
    one_file_each: bool = False  # each image has a label file of its own name


def _file_by_file(read: Callable[[Path], Iterable[Annotation]]) -> Callable[[list[Path]], Iterable[Annotation]]:
    return lambda paths: itertools.chain.from_iterable(map(read, paths))


def _is_table_of_labels(path: Path) -> bool:
    return path.name == PLAIN_TABLE or csv_boxes.holds_labels(path)


CSV = LabelFormat("CSV", (".csv", ".tsv"), _file_by_file(csv_boxes.read_table), _is_table_of_labels)
# It has no boxes, so it counts only for training and evaluating, and only where there are no other labels.
CROP_TABLE = LabelFormat("keypoints of crops", CSV.ending, _file_by_file(csv_boxes.read_crops), csv_boxes.is_of_crops)
YOLO = LabelFormat("YOLO", ".txt", yolo.read_yolo, yolo.is_yolo, one_file_each=True)
OPENCV_LIST = LabelFormat("OpenCV list", ("info.dat", "info.lst", "info.txt"), _file_by_file(opencv_lists.read_list))
_JSON_LINES = LabelFormat("JSON lines", ".jsonl", _file_by_file(json_lines.read_json_lines), lambda _: False)
_FORMATS = [  # where a folder has several, the first counts
    LabelFormat("FDDB", "ellipselist.txt", _file_by_file(face_benchmarks.read_fddb)),
    LabelFormat("MIT+CMU", "groundtruth.txt", _file_by_file(face_benchmarks.read_landmarks)),
    LabelFormat("WIDER FACE", "_bbx_gt.txt", _file_by_file(face_benchmarks.read_wider)),
    CSV,
    LabelFormat("COCO", ".json", _file_by_file(coco.read_coco), coco.is_coco),
    LabelFormat("VOC", ".xml", _file_by_file(voc.read_voc), voc.is_voc, one_file_each=True),
    YOLO,
    OPENCV_LIST,
    _JSON_LINES,
]
# What the formats recognise where files of detections count as well as labels.
_RECOGNISES_DETECTIONS = {CSV: csv_boxes.has_boxes, _JSON_LINES: lambda _: True}


def format_of_file(path: Path) -> LabelFormat:
    """For a file that the user has named."""
    for candidate in _FORMATS:
        if candidate is not YOLO and path.name.lower().endswith(candidate.ending):
            return candidate
    if csv_boxes.is_table(path):
        return CSV
    return YOLO if path.suffix == ".txt" and yolo.is_yolo(path) else OPENCV_LIST


def formats_among(
    files: list[Path], other_stems: Iterable[str] = (), with_detections: bool = False
) -> Iterator[tuple[LabelFormat, list[Path]]]:
    """Each format that some of a folder's `files` have, with those files.

    `other_stems` are the names, without endings, of images that lie elsewhere.
    """
    image_stems = {path.stem for path in files if path.suffix.lower() in IMAGE_SUFFIXES} | set(other_stems)
    texts = [path for path in files if path.suffix.lower() not in IMAGE_SUFFIXES and path.name not in yolo.CLASS_LISTS]
    any_found = False
    for candidate in _FORMATS:
        recognises = candidate.recognises
        if with_detections:
            recognises = _RECOGNISES_DETECTIONS.get(candidate, recognises)
        named = [path for path in texts if path.name.lower().endswith(candidate.ending)]
        if candidate is YOLO:
            named = [path for path in named if path.stem in image_stems or "labels" in path.parts[-3:-1]]
        if any(map(recognises, named)):
            any_found = True
            # A file that is named for an image stays in the list, so that a damaged one does not drop out in silence.
            its_files = [path for path in named if candidate is YOLO or path.stem in image_stems or recognises(path)]
            yield candidate, its_files
    if any_found:
        return
    for path in texts:
        if path.suffix.lower() in (".json", ".xml") and (path.stem in image_stems or "annotation" in path.stem.lower()):
            raise Error(f"{path}: these labels are in no format that vj reads; export them as COCO, VOC, YOLO or CSV")

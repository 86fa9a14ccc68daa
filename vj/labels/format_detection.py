"""The label formats, and telling from a file's content which of them it has."""

import itertools
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from vj.files.text import read_start, read_text
from vj.labels.annotations import Annotation
from vj.labels.formats import coco, csv_boxes, json_lines, labelme, yolo
from vj.labels.formats.lists import face_benchmarks, keras, opencv
from vj.labels.formats.xml import cvat, dlib, voc
from vj.labels.formats.xml.documents import root_tag

TABLE_SUFFIXES = ".csv", ".tsv"


class LabelFormat(NamedTuple):
    name: str
    read: Callable[[list[Path]], Iterable[Annotation]]
    one_file_each: bool = False  # each image has a label file of its own name


def _format(name: str, read: Callable[[Path], Iterable[Annotation]], one_file_each: bool = False) -> LabelFormat:
    return LabelFormat(name, lambda paths: itertools.chain.from_iterable(map(read, paths)), one_file_each)


CSV = _format("CSV", csv_boxes.read_table)
# It has no boxes, so it counts only for training and evaluating, and only where there are no other labels.
CROP_TABLE = _format("keypoints of crops", csv_boxes.read_crops)
COCO = _format("COCO", coco.read_coco)
VOC = _format("VOC", voc.read_voc, one_file_each=True)
YOLO = LabelFormat("YOLO", yolo.read_yolo, one_file_each=True)
LABELME = _format("LabelMe", labelme.read_labelme, one_file_each=True)
OPENCV_LIST = _format("OpenCV list", opencv.read_list)
JSON_LINES = _format("JSON lines", json_lines.read_json_lines)
_HUGGING_FACE = _format("Hugging Face", json_lines.read_metadata)
FDDB = _format("FDDB", face_benchmarks.read_fddb)
MIT_CMU = _format("MIT+CMU", face_benchmarks.read_landmarks)
_CVAT = _format("CVAT", cvat.read_cvat)
_DLIB = _format("dlib", dlib.read_dlib)
_YOLO_KERAS = _format("YOLO Keras", keras.read_yolo_keras)
_RETINANET = _format("RetinaNet CSV", keras.read_retinanet)
_BENCHMARKS = {  # by the ends of their files' names
    "ellipselist.txt": FDDB,
    "groundtruth.txt": MIT_CMU,
    "_bbx_gt.txt": _format("WIDER FACE", face_benchmarks.read_wider),
}
# The reader of the format that a file's ending suggests says best what is wrong with it.
LIKELIEST = {".json": COCO, ".jsonl": JSON_LINES, ".xml": VOC} | dict.fromkeys(TABLE_SUFFIXES, CSV)


def _xml_format(start: str) -> LabelFormat | None:
    match root_tag(start):
        case "annotation":
            return VOC
        case "annotations" if re.search(r"<meta>|<image\s[^>]*name=|<track\s", start):
            return _CVAT
        case "dataset" if "<images" in start:
            return _DLIB
    return None


def _json_format(path: Path, start: str) -> LabelFormat | None:
    if re.match(r'\s*\{"image":.*"detections":', start):
        return JSON_LINES
    if path.suffix.lower() == ".jsonl" and json_lines.is_metadata(start):
        return _HUGGING_FACE
    if path.suffix.lower() != ".json":
        return None
    text = read_text(path)
    return LABELME if labelme.is_labelme(text) else COCO if coco.is_coco(text) else None


def _text_format(path: Path, start: str) -> LabelFormat | None:
    lines = start.splitlines()
    is_table = path.suffix.lower() in TABLE_SUFFIXES
    if is_table and csv_boxes.is_of_crops(lines):
        return CROP_TABLE
    if csv_boxes.has_boxes(lines):
        return CSV
    if opencv.is_info_list(start) and not is_table:
        return OPENCV_LIST
    for ending, benchmark in _BENCHMARKS.items():
        if path.name.lower().endswith(ending):
            return benchmark
    if keras.is_yolo_keras(start):
        return _YOLO_KERAS
    return _RETINANET if keras.is_retinanet(lines) else None


def format_of(path: Path, may_be_yolo: bool = True) -> LabelFormat | None:
    """None for any other file, such as a plain list of names. YOLO's text is only numbers, as much else is."""
    if (start := read_start(path)) is None:
        return None
    if path.suffix.lower() == ".txt" and yolo.is_yolo(start):
        return YOLO if may_be_yolo else None
    match start.lstrip()[:1]:
        case "<":
            return _xml_format(start)
        case "{":
            return _json_format(path, start)
    return _text_format(path, start)


def holds_detections(label_format: LabelFormat, path: Path) -> bool:
    """Whether the boxes have scores, and so are a detector's."""
    if label_format is CSV:
        return csv_boxes.has_scores((read_start(path) or "").splitlines())
    return label_format is JSON_LINES or (label_format is COCO and coco.has_scores(read_text(path)))

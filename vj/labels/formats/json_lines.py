"""Lines of JSON: those that `vj detect --format jsonl` prints, and those of a Hugging Face image folder."""

import contextlib
import json
import re
from collections.abc import Iterator
from pathlib import Path

from vj.errors import Error
from vj.files.images.decoding import image_size
from vj.files.text import decimal, filled_lines
from vj.labels.annotations import Annotation, around, errors_at, pixel_box

_CLASS_KEYS = "category", "categories", "label", "labels", "category_id"
_OVERHANG = 2  # pixels


def read_json_lines(path: Path) -> Iterator[Annotation]:
    for number, line in filled_lines(path):
        with errors_at(path, place := f"line {number}"):
            record = json.loads(line)
            image = Annotation(path, place, str(record["image"]), frame=str(record.get("frame", "")))
            annotations = [image]
            for item in record["detections"]:
                box = pixel_box(*(decimal(side, item[side]) for side in ("x", "y", "width", "height")))
                annotations.append(
                    image._replace(box=box, label=str(item.get("class", "")), track=str(item.get("id", "")))
                )
        yield from annotations


def is_metadata(start: str) -> bool:
    return bool(re.search(r'"file_name"\s*:', start) and re.search(r'"objects"\s*:', start)) and '"bbox"' in start


def _metadata_rows(path: Path) -> Iterator[Annotation]:
    """Each box is its four numbers as they are written. `objects` is a list, or has a list for each field."""
    for number, line in filled_lines(path):
        with errors_at(path, place := f"line {number}"):
            record = json.loads(line)
            annotations = [image := Annotation(path, place, str(record["file_name"]))]
            objects = record["objects"] or []
            if isinstance(objects, dict):
                fields = [key for key in ("bbox", *_CLASS_KEYS) if key == "bbox" or key in objects]
                if len({len(objects[key]) for key in fields}) > 1:
                    raise ValueError("there must be as many classes as boxes")
                objects = [{key: objects[key][index] for key in fields} for index in range(len(objects["bbox"]))]
            for item in objects:
                if len(item["bbox"]) != 4:
                    raise ValueError("bbox must be four numbers")
                box = pixel_box(*(decimal("bbox", side) for side in item["bbox"]))
                label = next((str(item[key]) for key in _CLASS_KEYS if key in item), "")
                annotations.append(image._replace(box=box, label=label))
        yield from annotations


def _are_corners(rows: list[Annotation]) -> bool:
    """Whether all boxes could be corners, and some would else reach out of their pictures."""
    boxes = [(row.file.parent / row.image, *row.box) for row in rows if row.box]
    if any(third <= x or fourth <= y for _, x, y, third, fourth in boxes):
        return False
    for image, x, y, third, fourth in boxes:
        with contextlib.suppress(Error):  # whoever looks for the picture says what is wrong
            width, height = image_size(image)[0]
            if x + third > width + _OVERHANG or y + fourth > height + _OVERHANG:
                return True
    return False


def read_metadata(path: Path) -> Iterator[Annotation]:
    """The format does not say what a box's numbers mean. Its manual has COCO's, and some owners write corners."""
    rows = list(_metadata_rows(path))
    are_corners = _are_corners(rows)
    notes: tuple[str, ...] = (
        f"Each bbox is read as {'xmin, ymin, xmax, ymax' if are_corners else 'x, y, width, height'}",
    )
    for row in rows:
        if row.box and are_corners:
            row = row._replace(box=around(row.box))
        yield row._replace(notes=notes)
        notes = ()

"""LabelMe's JSON: a file for each image."""

import json
import math
import re
from collections.abc import Iterator
from pathlib import Path

from vj.files.text import decimal, read_text
from vj.labels.annotations import Annotation, drawn_box, errors_at

_WITH_AREA = "rectangle", "oriented_rectangle", "polygon", "circle", "mask", "rotation"
_WITHOUT_AREA = "point", "points", "line", "linestrip"


def is_labelme(text: str) -> bool:
    names_its_image = '"imagePath"' in text or '"imageData"' in text
    return bool(re.search(r'"shapes"\s*:\s*\[', text) if names_its_image else re.match(r'\s*\{\s*"shapes"\s*:', text))


def read_labelme(path: Path) -> Iterator[Annotation]:
    """Shapes of one class and one `group_id` are parts of one object. LabelMe draws on the upright picture."""
    with errors_at(path):
        content = json.loads(read_text(path))
        shapes = list(content["shapes"])
        width, height = (decimal(side, content.get(side) or 0) for side in ("imageWidth", "imageHeight"))
    image = Annotation(path, "", path.stem, size=(width, height), other_name=str(content.get("imagePath") or ""))
    yield image
    objects: dict[object, tuple[Annotation, list[float]]] = {}
    for number, shape in enumerate(shapes, 1):
        with errors_at(path, place := f"shape {number}"):
            annotation = image._replace(place=place, label="" if shape["label"] is None else str(shape["label"]))
            kind = shape.get("shape_type") or "polygon"
            if kind in _WITHOUT_AREA:
                yield annotation.without_area(kind)
                continue
            if kind not in _WITH_AREA:
                raise ValueError(f"shape_type is {kind!r}, not one of {', '.join(_WITH_AREA + _WITHOUT_AREA)}")
            points = [decimal("a point", value) for x, y in shape["points"] for value in (x, y)]
            if len(points) < 4:
                raise ValueError(f"a {kind} needs at least two points")
            if kind == "circle":  # its centre, and a point on it
                x, y, radius = *points[:2], math.dist(points[:2], points[2:])
                points = [x - radius, y - radius, x + radius, y + radius]
            group = shape.get("group_id")
            key = number if group is None or kind == "rectangle" else (annotation.label, str(group))
            annotation = annotation.ignored_as("difficult" if shape.get("difficult") is True else "")
            objects.setdefault(key, (annotation, []))[1].extend(points)
    for annotation, points in objects.values():
        with errors_at(path, annotation.place):
            box = drawn_box(points)
        yield annotation._replace(box=box)

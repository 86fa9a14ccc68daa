"""CVAT's own XML, for images and for video."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from vj.errors import Error
from vj.files.text import decimal
from vj.labels.annotations import Annotation, Box, around_rotated, drawn_box, errors_at, pixel_box
from vj.labels.export_splits import split_named
from vj.labels.formats.xml.documents import is_set, numbers_of, read_xml, stated_size
from vj.labels.keypoints import UNKNOWN, by_name, noting_faults


def _points(shape: Element) -> list[float]:
    return [decimal("a point", word) for word in re.split("[,;]", shape.attrib["points"])]


def _box(shape: Element) -> Box | None:
    degrees = decimal("rotation", shape.get("rotation") or 0)
    match shape.tag:
        case "box":
            return around_rotated(drawn_box(numbers_of(shape, "xtl", "ytl", "xbr", "ybr")), degrees)
        case "polygon":
            return drawn_box(_points(shape))
        case "mask":
            return pixel_box(*numbers_of(shape, "left", "top", "width", "height"))
        case "ellipse":
            x, y, rx, ry = numbers_of(shape, "cx", "cy", "rx", "ry")
            cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
            across, down = math.hypot(rx * cos, ry * sin), math.hypot(rx * sin, ry * cos)
            return pixel_box(x - across, y - down, 2 * across, 2 * down)
        case "skeleton":
            numbers = [
                value for point in shape.iterfind("points") if not _is_outside(point) for value in _points(point)
            ]
            return drawn_box(numbers) if numbers else None
    return None


def _is_outside(shape: Element) -> bool:
    return is_set(shape.get("outside"))


def _annotation(image: Annotation, shape: Element, label: str, classes: dict[str, int]) -> Annotation:
    with errors_at(image.file, image.place):
        if not (box := _box(shape)):
            return image.without_area(shape.tag)
    faults: list[str] = []
    annotation = image._replace(box=box, label=label, class_index=classes.get(label), keypoint_faults=faults)
    with noting_faults(faults, image.file, image.place):
        parts = shape.findall("points")
        points = [UNKNOWN if _is_outside(part) else (_points(part)[0], _points(part)[1]) for part in parts]
        annotation = annotation._replace(keypoints=by_name([part.attrib["label"] for part in parts], points))
    flags = (flag for flag in ("ignore", "difficult") if is_set(shape.findtext(f"attribute[@name='{flag}']")))
    return annotation.ignored_as(next(flags, ""))


def _in_subset(image: Annotation, element: Element) -> Annotation:
    """A project's export keeps the pictures of each subset in a folder of that name."""
    subset = element.get("subset")
    return image._replace(split=split_named(subset), other_name=f"{subset}/{image.image}") if subset else image


def read_cvat(path: Path) -> Iterator[Annotation]:
    """A video's frames are named as CVAT names the pictures that it exports of them."""
    root = read_xml(path)
    classes = {name.text or "": index for index, name in enumerate(root.iterfind("meta//labels/label/name"))}
    for number, element in enumerate(root.iterfind("image"), 1):
        with errors_at(path, place := f"image {number}"):
            image = _in_subset(Annotation(path, place, element.attrib["name"], size=stated_size(element)), element)
        yield image
        for shape_number, shape in enumerate(element, 1):
            at = image._replace(place=f"{place}, shape {shape_number}")
            yield _annotation(at, shape, shape.get("label", ""), classes)
    tracks = root.findall("track")
    if len({track.get("task_id") for track in tracks}) > 1:
        raise Error(
            f"{path}: it holds the tracks of several videos; export it as 'CVAT for images', or each task alone"
        )
    for number, track in enumerate(tracks, 1):
        for shape in track:
            with errors_at(path, place := f"track {number}"):
                frame = int(shape.attrib["frame"])
            image = Annotation(path, f"{place}, frame {frame}", f"frame_{frame:06}", track=track.get("id", ""))
            if not _is_outside(shape):
                yield _annotation(_in_subset(image, track), shape, track.get("label", ""), classes)

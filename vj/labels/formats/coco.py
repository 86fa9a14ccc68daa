"""COCO's JSON."""

import itertools
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from vj.files.text import decimal, read_text
from vj.labels.annotations import FARTHEST, Annotation, Point, around, around_rotated, errors_at, pixel_box
from vj.labels.keypoints import UNKNOWN, by_name, noting_faults, numbered_names


def is_coco(text: str) -> bool:
    """Beside its boxes, a COCO set may have files of captions."""
    return '"images"' in text and '"annotations"' in text and ('"categories"' in text or '"bbox"' in text)


def has_scores(text: str) -> bool:
    """Whether every box has a score, and not all of those are 1."""
    return text.count('"score"') >= text.count('"bbox"') and bool(re.search(r'"score"\s*:\s*0\.\d', text))


def _keypoints(numbers: list[Any], names: list[Any] | None) -> dict[str, Point]:
    """Each is x, y and its visibility, which is 0 if it is not labelled. Tools that write 0 may leave x and y null."""
    if len(numbers) % 3:
        raise ValueError("keypoints must be three numbers each: x, y and the visibility")
    points = [
        (decimal("a keypoint", x), decimal("a keypoint", y)) if decimal("a visibility", visibility) else UNKNOWN
        for x, y, visibility in itertools.batched(numbers, 3, strict=True)
    ]
    if any(abs(value) > FARTHEST for point in points for value in point):
        raise ValueError("keypoints must be in pixels")
    return by_name(names or numbered_names(len(points)), points) if points else {}


def read_coco(path: Path) -> Iterator[Annotation]:
    with errors_at(path):
        content = json.loads(read_text(path))
        if not isinstance(content, dict):
            raise ValueError("this is not COCO's JSON, which has images and annotations")
        classes = {str(item["id"]): str(item["name"]) for item in content.get("categories", [])}
        class_indices = {key: index for index, key in enumerate(classes)}
        point_names = {str(item["id"]): item.get("keypoints") for item in content.get("categories", [])}
        # Label Studio draws on the upright picture, but writes the size of the stored one.
        upright = "Label Studio" in str(content.get("info"))
        listed, annotations = list(content["images"]), list(content["annotations"])
    images: dict[str, Annotation] = {}
    for number, image in enumerate(listed, 1):
        with errors_at(path, place := f"image {number}"):
            width, height = (decimal(side, image.get(side) or 0) for side in ("width", "height"))
            if str(image["id"]) in images:
                raise ValueError(f"the id {image['id']} is used twice")
            annotation = Annotation(path, place, str(image["file_name"]), size=(width, height), upright=upright)
            images[str(image["id"])] = annotation
    yield from images.values()
    for number, item in enumerate(annotations, 1):
        with errors_at(path, place := f"annotation {number}"):
            if str(item["image_id"]) not in images:
                raise ValueError(f"there is no image with the id {item['image_id']}")
            sides = item.get("bbox") or around([decimal("a point", at) for part in item["segmentation"] for at in part])
            if len(sides) < 4:
                raise ValueError("bbox must be four numbers")
            box = pixel_box(*(decimal("bbox", side) for side in sides[:4]), may_be_dot=True)
            label = str(item.get("category_id", ""))
            flag = next((flag for flag in ("iscrowd", "ignore") if item.get(flag) in (1, "1")), "")
            attributes = item["attributes"] if isinstance(item.get("attributes"), dict) else {}  # CVAT's
            box = around_rotated(box, decimal("rotation", attributes.get("rotation") or 0))
            track = str(item.get("track_id", attributes.get("track_id", "")))
        faults: list[str] = []
        image = images[str(item["image_id"])]._replace(place=place, keypoint_faults=faults)
        with noting_faults(faults, path, place):
            image = image._replace(keypoints=_keypoints(item.get("keypoints") or [], point_names.get(label)))
        image = image._replace(label=classes.get(label, label), class_index=class_indices.get(label))
        yield image._replace(box=box, track=track).ignored_as(flag)

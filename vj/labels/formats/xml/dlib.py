"""The XML of dlib and its labelling tool, imglab."""

from collections.abc import Iterator
from pathlib import Path

from vj.labels.annotations import Annotation, errors_at, pixel_box
from vj.labels.formats.xml.documents import is_set, numbers_of, read_xml, stated_size
from vj.labels.keypoints import by_name, noting_faults


def read_dlib(path: Path) -> Iterator[Annotation]:
    """A box's parts are its keypoints. Each names a pixel, whose centre is the point."""
    for number, element in enumerate(read_xml(path).iterfind("images/image"), 1):
        with errors_at(path, place := f"image {number}"):
            image = Annotation(path, place, element.attrib["file"], size=stated_size(element))
        yield image
        for box_number, shape in enumerate(element.iterfind("box"), 1):
            with errors_at(path, place := f"image {number}, box {box_number}"):
                box = pixel_box(*numbers_of(shape, "left", "top", "width", "height"))
            faults: list[str] = []
            annotation = image._replace(place=place, box=box, label=shape.findtext("label", ""), keypoint_faults=faults)
            with noting_faults(faults, path, place):
                parts = shape.findall("part")
                points = [(x + 0.5, y + 0.5) for x, y in (numbers_of(part, "x", "y") for part in parts)]
                annotation = annotation._replace(keypoints=by_name([part.attrib["name"] for part in parts], points))
            yield annotation.ignored_as(next((flag for flag in ("ignore", "difficult") if is_set(shape.get(flag))), ""))

"""Pascal VOC's XML: a file for each image.

Corners are edges between pixels, counted from 0, as CVAT and Label Studio write them: the width is xmax - xmin.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from vj.files.text import decimal
from vj.labels.annotations import Annotation, Box, around_rotated, drawn_box, errors_at
from vj.labels.formats.xml.documents import is_set, read_xml


def _box(element: Element) -> Box:
    if element.find("bndbox") is not None:
        texts = [(tag, element.findtext(f"bndbox/{tag}", "")) for tag in ("xmin", "ymin", "xmax", "ymax")]
    else:
        texts = [(at.tag, at.text or "") for at in element.iterfind("polygon//*") if re.fullmatch(r"[xy]\d*", at.tag)]
    if len(texts) < 4:
        raise ValueError("it has neither <bndbox> nor <polygon>")
    rotation = element.findtext("attributes/attribute[name='rotation']/value")  # CVAT's
    return around_rotated(drawn_box([decimal(*text) for text in texts]), decimal("rotation", rotation or 0))


def read_voc(path: Path) -> Iterator[Annotation]:
    """The image is the one with the file's own name, if there is one. <filename> goes stale when both are renamed."""
    root = read_xml(path)
    with errors_at(path):
        if root.tag != "annotation":
            raise ValueError("this is not Pascal VOC's XML, which is one <annotation>")
        width, height = (
            decimal(side, (root.findtext(f"size/{side}") or "").strip() or 0) for side in ("width", "height")
        )
    image = Annotation(path, "", path.stem, size=(width, height), other_name=root.findtext("filename", "").strip())
    yield image
    for number, element in enumerate(root.findall("object"), 1):
        with errors_at(path, place := f"object {number}"):
            annotation = image._replace(place=place, box=_box(element), label=element.findtext("name", "").strip())
        yield annotation.ignored_as("difficult" if is_set(element.findtext("difficult")) else "")

"""Pascal VOC's XML: a file for each image."""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from vj.errors import Error
from vj.files.text import decimal, read_lines
from vj.labels.annotations import Annotation, around, errors_at, pixel_box


def is_voc(path: Path) -> bool:
    return bool(re.search(r"<annotation[\s>]", "".join(read_lines(path)[:20])))


def read_voc(path: Path) -> Iterator[Annotation]:
    """The image is the one with the file's own name. <filename> goes stale when both are renamed."""
    try:
        root = ElementTree.fromstring("".join(read_lines(path)).lstrip())
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise Error(f"{path}: the XML is cut short or malformed ({error})") from error
    with errors_at(path):
        if root.tag != "annotation":
            raise ValueError("this is not Pascal VOC's XML, which is one <annotation>")
        width, height = (
            decimal(side, (root.findtext(f"size/{side}") or "").strip() or 0) for side in ("width", "height")
        )
    image = Annotation(path, "", path.stem, size=(width, height))
    yield image
    for number, element in enumerate(root.findall("object"), 1):
        with errors_at(path, place := f"object {number}"):
            if element.find("bndbox") is not None:
                texts = [(tag, element.findtext(f"bndbox/{tag}", "")) for tag in ("xmin", "ymin", "xmax", "ymax")]
            else:
                texts = [
                    (at.tag, at.text or "") for at in element.iterfind("polygon//*") if re.fullmatch(r"[xy]\d*", at.tag)
                ]
            if len(texts) < 4:
                raise ValueError("it has neither <bndbox> nor <polygon>")
            box = pixel_box(*around([decimal(*text) for text in texts]))
        ignored = element.findtext("difficult", "").strip().lower() in ("1", "true")
        yield image._replace(place=place, box=box, label=element.findtext("name", "").strip(), ignored=ignored)

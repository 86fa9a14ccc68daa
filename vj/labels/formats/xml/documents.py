"""What the XML formats share: parsing, and telling them apart."""

import re
from pathlib import Path
from xml.etree import ElementTree

from vj.errors import Error
from vj.files.text import decimal, read_text


def root_tag(start: str) -> str:
    """The name of the outermost element, from a file's start."""
    match = re.match(r"(?s)(?>\s+|<\?.*?\?>|<!--.*?-->|<!DOCTYPE.*?>)*+<([\w.:-]+)", start)
    return match[1] if match else ""


def read_xml(path: Path) -> ElementTree.Element:
    text = read_text(path).lstrip()
    try:
        return ElementTree.fromstring(text)
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise Error(f"{path}: the XML is cut short or malformed ({error})") from error


def numbers_of(element: ElementTree.Element, *names: str) -> list[float]:
    """The attributes of these names."""
    return [decimal(name, element.attrib[name]) for name in names]


def stated_size(element: ElementTree.Element) -> tuple[float, float]:
    """An image's size from its attributes, and 0 where it is not stated."""
    return decimal("width", element.get("width") or 0), decimal("height", element.get("height") or 0)


def is_set(flag: str | None) -> bool:
    return (flag or "").strip().lower() in ("1", "true")

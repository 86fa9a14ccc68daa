"""The numbers in the elements of a cascade's XML, all elements of a kind at once.

A stock cascade has tens of thousands of elements. Building a tree of them takes longer than OpenCV takes to load the
file, so they are found by their tags, and NumPy reads their numbers in one call. That takes XML as plain as OpenCV
writes it, and `made_plain` gives that form to any other.
"""

import contextlib
import html
import re
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from vj.errors import Error, cause

_END = -987_654_321_987  # marks the end of an element's numbers
_WITHOUT_ITEM_TAGS = bytes.maketrans(b"<_/>", b"    ")


_TAGS = [
    *["_", "featureType", "width", "height", "size", "stages", "features"],
    *["stageThreshold", "weakClassifiers", "internalNodes", "leafValues", "rect", "rects", "tilted"],
    *["trees", "stage_threshold", "feature", "threshold", "left_val", "left_node", "right_val", "right_node"],
]


def _plain_content(element: ElementTree.Element) -> str:
    children = sorted((child for child in element if child.tag in _TAGS), key=lambda child: _TAGS.index(child.tag))
    text = html.escape(element.text or "", quote=False)
    return text + "".join(f"<{child.tag}>{_plain_content(child)}</{child.tag}>" for child in children)


def made_plain(xml: bytes) -> bytes:
    """The file's first entry, with only the elements that a cascade needs, in order and without attributes."""
    try:
        storage = ElementTree.fromstring(xml.removeprefix(b"\xef\xbb\xbf").lstrip())
        content = _plain_content(storage[0]) if storage.tag == "opencv_storage" and len(storage) else ""
    except (ElementTree.ParseError, ValueError, LookupError, RecursionError) as error:
        raise Error(f"the XML is cut short or malformed ({cause(error).split(':')[0]})") from error
    return f"<opencv_storage>{content}</opencv_storage>".encode()


class NumberLists(NamedTuple):
    """A list of numbers for each of some elements."""

    numbers: np.ndarray  # float64: the lists, one after another
    lengths: np.ndarray  # int64 (elements,)

    def rows(self, length: int, tag: str) -> np.ndarray:
        """float64 (elements, length)."""
        if len(wrong := self.lengths[self.lengths != length]):
            raise Error(f"<{tag}> holds {wrong[0]} numbers in place of {length}")
        return self.numbers.reshape(-1, length)


def _numbers(text: bytes, mostly_whole: bool) -> np.ndarray:
    if mostly_whole:  # integers are read three times as fast. OpenCV writes a whole weight with a point after it.
        with contextlib.suppress(ValueError):
            return np.fromstring(text.replace(b". ", b"  "), np.int64, sep=" ").astype(np.float64)
    return np.fromstring(text.lower().replace(b".nan", b"nan"), sep=" ")


def parse_lists(texts: list[bytes], tag: str, mostly_whole: bool = False) -> NumberLists:
    """Within a text, the numbers may be dealt out to items, whose tags are `<_>`."""
    try:
        numbers = _numbers((b" %d " % _END).join([*texts, b""]).translate(_WITHOUT_ITEM_TAGS), mostly_whole)
    except ValueError as error:
        raise Error(f"<{tag}> holds something other than numbers") from error
    is_end = numbers == _END
    ends = np.flatnonzero(is_end)
    if len(ends) != len(texts):
        raise Error(f"<{tag}> holds a number that is out of range")
    return NumberLists(numbers[~is_end], np.diff(ends, prepend=-1) - 1)


def texts_of(xml: bytes, tag: str) -> list[bytes]:
    """Of all elements of that name, which hold no other elements."""
    return re.findall(rb"<%b>([^<]*)" % tag.encode(), xml)


def _counted_texts(xml: bytes, tag: str, count: int) -> list[bytes]:
    texts = texts_of(xml, tag)
    if len(texts) != count:
        raise Error(f"<{tag}> is {'missing' if len(texts) < count else 'repeated'}")
    return texts


def text_of(xml: bytes, tag: str) -> bytes:
    """Of the only element of that name."""
    return _counted_texts(xml, tag, 1)[0]


def lists_of(xml: bytes, tag: str, count: int, mostly_whole: bool = False) -> NumberLists:
    """Of the `count` elements of that name."""
    return parse_lists(_counted_texts(xml, tag, count), tag, mostly_whole)


def number_of_each(xml: bytes, tag: str, count: int) -> np.ndarray:
    return lists_of(xml, tag, count).rows(1, tag)[:, 0]


def content_of(xml: bytes, tag: str) -> bytes:
    """All that is inside the first element of that name."""
    start = xml.find(b"<%b>" % tag.encode())
    end = xml.find(b"</%b>" % tag.encode(), start)
    if min(start, end) < 0:
        raise Error(f"<{tag}> is missing")
    return xml[start + len(tag) + 2 : end]

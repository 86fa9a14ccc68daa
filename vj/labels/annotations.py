"""Annotations, which every format is read into, and the checks of their boxes."""

import contextlib
import math
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from vj.errors import Error

Box = tuple[float, float, float, float]  # x, y, width, height
Point = tuple[float, float]

FARTHEST = 1e7  # pixels


class Annotation(NamedTuple):
    """One object in an image. Without a box, it says only that the image is labelled."""

    file: Path
    place: str  # in the file, for messages
    image: str  # as the file names it; the ending may be missing
    box: Box | None = None
    label: str = ""  # its class
    ignored: bool = False
    size: tuple[float, float] | None = None  # of the image that the box was drawn on
    relative: bool = False  # the box counts in the image's width and height
    details: Sequence[float] = ()  # an ellipse, landmarks or a score
    upright: bool = False  # the box is known to be on the upright picture, whichever way round `size` is
    frame: str = ""  # its number, in a video or a document of several pages, as the file spells it
    track: str = ""  # the id that the object keeps from frame to frame
    keypoints: Mapping[str, Point] = frozendict()  # in the units of the box, and NaN where one is not labelled
    partners: Mapping[str, str] = frozendict()  # what each keypoint becomes in a mirror, if the file says so
    keypoint_faults: Sequence[str] = ()  # why some are left out. The box counts all the same.
    other_name: str = ""  # of the image, to try if `image` leads to none or to several
    split: str = ""  # "train", "valid" or "test", if the file says so in words
    class_index: int | None = None  # the place of its class in the labels' own list of classes
    notes: Sequence[str] = ()  # what the user should know of how it was read, as headings for a list of such places

    def ignored_as(self, flag: str) -> Annotation:
        """Marked to be ignored by the flag of this name, if there is one."""
        return self._replace(ignored=True, notes=(*self.notes, f"Ignored, as marked {flag}")) if flag else self

    def without_area(self, shape: str) -> Annotation:
        """For a shape that gives no box, such as a line."""
        return self._replace(notes=(f"Left out, because the shape {shape!r} gives no box",))


def name_key(name: str) -> str:
    """The same for names that differ only in letter case, or in how Unicode composes their accents."""
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", name).casefold())


def class_key(name: str) -> str:
    """The same for all spellings of one class.

    >>> class_key(" Cafe\\u0301") == class_key("CAFÉ")
    True
    """
    return name_key(name.strip())


def frame_name(name: str, frame: int) -> str:
    """What a page or frame is called, without an ending, in a format that has no place for its number."""
    return f"{name}/frame_{frame:06}"


def location(file: Path, place: str) -> str:
    return f"{file}, {place}" if place else str(file)


@contextlib.contextmanager
def errors_at(file: Path, place: str = "") -> Iterator[None]:
    """Turn what goes wrong in reading a part of a file into an `Error` that names it."""
    try:
        yield
    except Error:
        raise
    except KeyError as error:
        raise Error(f"{location(file, place)}: {error} is missing") from error
    except (ValueError, TypeError, AttributeError, IndexError, OverflowError, RecursionError) as error:
        raise Error(f"{location(file, place)}: {' '.join(str(error).split())}") from error


def pixel_box(x: float, y: float, width: float, height: float, *, may_be_dot: bool = False) -> Box:
    """A box in pixels. One that is mere shares of the image is refused. Tools save a stray click as a dot."""
    side = max(width, height)
    is_shares = (0 < side <= 1 and max(x, y) <= 1) or (0 < side < 1 and not may_be_dot)
    if min(width, height) < 0 or is_shares or max(map(abs, (x, y, width, height))) > FARTHEST:
        raise ValueError(f"the box is {width:g} by {height:g} at {x:g}, {y:g}; sizes are in pixels, and over 1")
    return x, y, width, height


def drawn_box(points: Sequence[float]) -> Box:
    """The box around a shape that was drawn with the mouse."""
    return pixel_box(*around(points), may_be_dot=True)


def around(points: Sequence[float]) -> Box:
    """The box around a polygon x, y, x, y and so on."""
    xs, ys = points[::2], points[1::2]
    return min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)


def around_rotated(box: Box, degrees: float) -> Box:
    """The upright box around one that is turned about its centre."""
    if not degrees:
        return box
    x, y, width, height = box
    angle = math.radians(degrees)
    cos, sin = abs(math.cos(angle)), abs(math.sin(angle))
    across, down = width * cos + height * sin, width * sin + height * cos
    return x + (width - across) / 2, y + (height - down) / 2, across, down

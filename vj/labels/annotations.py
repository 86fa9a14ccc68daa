"""Annotations, which every format is read into, and the checks of their boxes."""

import contextlib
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


def pixel_box(x: float, y: float, width: float, height: float) -> Box:
    """A box in pixels. One that is mere shares of the image is refused."""
    if min(width, height) < 0 or 0 < max(width, height) <= 1 or max(map(abs, (x, y, width, height))) > FARTHEST:
        raise ValueError(f"the box is {width:g} by {height:g} at {x:g}, {y:g}; sizes are in pixels, and over 1")
    return x, y, width, height


def around(points: Sequence[float]) -> Box:
    """The box around a polygon x, y, x, y and so on."""
    xs, ys = points[::2], points[1::2]
    return min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)

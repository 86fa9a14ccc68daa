"""The label files of three face benchmarks."""

import itertools
import math
from collections.abc import Iterator
from pathlib import Path

from vj.errors import Error
from vj.files.paths import IMAGE_SUFFIXES
from vj.files.text import decimal, filled_lines
from vj.labels.annotations import FARTHEST, Annotation, Point, errors_at, pixel_box
from vj.labels.keypoints import FACE_LANDMARKS

_EYES_TO_SIDE = 2.5  # a face's box, in distances between the eyes


def _numbers(words: list[str], fewest: int) -> list[float]:
    numbers = [decimal("a value", word) for word in words]
    if len(numbers) < fewest or max(map(abs, numbers)) > FARTHEST:
        raise ValueError(f"the line must have {fewest} numbers of pixels")
    return numbers


def _counted(path: Path, fewest: int) -> Iterator[tuple[Annotation, list[float]]]:
    """Each image's name is followed by a count, and a line of numbers for each face."""
    lines = list(filled_lines(path))
    at = 0
    while at < len(lines):
        number, name = lines[at]
        count = lines[at + 1][1] if at + 1 < len(lines) else ""
        if not count.isdecimal() or len(count) > 9 or at + 2 + int(count) > len(lines):
            raise Error(f"{path}, line {number}: a name must be followed by a count, and that many lines")
        yield Annotation(path, f"line {number}", name), []
        for number, line in lines[at + 2 : at + 2 + int(count)]:
            with errors_at(path, place := f"line {number}"):
                numbers = _numbers(line.split(), fewest)
            yield Annotation(path, place, name), numbers
        at += 2 + int(count)
        if not int(count) and at < len(lines) and set(lines[at][1].split()) == {"0"}:  # WIDER FACE's filler
            at += 1


def read_fddb(path: Path) -> Iterator[Annotation]:
    """The details are an ellipse: its radii, the first one's angle, and its centre."""
    for annotation, numbers in _counted(path, 5):
        if numbers:
            major, minor, angle, x, y = numbers[:5]
            if min(major, minor) <= 0:
                raise Error(f"{path}, {annotation.place}: an ellipse's radii must be positive")
            cos, sin = math.cos(angle), math.sin(angle)
            across, down = math.hypot(major * cos, minor * sin), math.hypot(major * sin, minor * cos)
            annotation = annotation._replace(box=(x - across, y - down, 2 * across, 2 * down), details=numbers[:5])
        yield annotation


def read_wider(path: Path) -> Iterator[Annotation]:
    """After the box come blur, expression, illumination, invalid, occlusion and pose."""
    for annotation, numbers in _counted(path, 4):
        if numbers:
            x, y, width, height = numbers[:4]
            annotation = annotation._replace(box=(x, y, max(width, 0), max(height, 0)))
            annotation = annotation.ignored_as("invalid" if numbers[7:8] == [1] else "")
        yield annotation


def _face_keypoints(numbers: list[float]) -> dict[str, Point]:
    """The file names a pixel for each eye, the nose, and the mouth's one corner, centre and other corner."""
    points = [(x + 0.5, y + 0.5) for x, y in itertools.batched(numbers, 2, strict=True)]
    left_eye, right_eye = sorted(points[:2])
    left_mouth, right_mouth = sorted([points[3], points[5]])
    return dict(zip(FACE_LANDMARKS, (left_eye, right_eye, points[2], left_mouth, right_mouth), strict=True))


def read_landmarks(path: Path) -> Iterator[Annotation]:
    """MIT+CMU. The details are both eyes and the mouth's centre. The folder's other images have no face."""
    for image in sorted(path.parent.iterdir()):
        if image.suffix.lower() in IMAGE_SUFFIXES and not image.name.startswith("."):
            yield Annotation(path, "", image.name)
    for number, line in filled_lines(path):
        with errors_at(path, place := f"line {number}"):
            name, *words = line.rsplit(maxsplit=12)
            numbers = _numbers(words, 12)
            points = numbers[:4] + numbers[8:10]
            side = _EYES_TO_SIDE * math.dist(points[:2], points[2:4])
            box = pixel_box(sum(points[::2]) / 3 - side / 2, sum(points[1::2]) / 3 - side / 2, side, side)
        yield Annotation(path, place, Path(name).stem, box, details=points, keypoints=_face_keypoints(numbers))

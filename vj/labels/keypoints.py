"""Keypoints: the labelled points of objects, by name, and which of them change places in a mirror."""

import contextlib
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vj.errors import Error
from vj.labels.annotations import Annotation, Point, errors_at

FACE_LANDMARKS = "left_eye", "right_eye", "nose", "left_mouth", "right_mouth"  # left is the picture's left
UNKNOWN: Point = math.nan, math.nan

_OPPOSITES = {"left": "right", "l": "r", "tl": "tr", "bl": "br"}
_OPPOSITES |= {right: left for left, right in _OPPOSITES.items()}


class Keypoints(NamedTuple):
    """Those of some objects."""

    names: tuple[str, ...]
    points: np.ndarray  # float64 (objects, names, 2), and NaN where one is not labelled
    partners: Mapping[str, str]  # what each becomes in a mirror, where the label file says so
    faults: tuple[str, ...] = ()  # for which some are left out

    @staticmethod
    def of(annotations: Sequence[Annotation]) -> Keypoints:
        names = tuple(dict.fromkeys(name for annotation in annotations for name in annotation.keypoints))
        points = [[annotation.keypoints.get(name, UNKNOWN) for name in names] for annotation in annotations]
        partners = {name: other for annotation in annotations for name, other in annotation.partners.items()}
        faults = tuple(fault for annotation in annotations for fault in annotation.keypoint_faults)
        shape = len(annotations), len(names), 2
        return Keypoints(names, np.array(points, np.float64).reshape(shape), partners, faults)

    @staticmethod
    def none(objects: int) -> Keypoints:
        return Keypoints((), np.zeros((objects, 0, 2)), {})

    @staticmethod
    def join(parts: Sequence[Keypoints]) -> Keypoints:
        """With every name that any of the parts has."""
        names = tuple(dict.fromkeys(name for part in parts for name in part.names))
        partners = {name: other for part in parts for name, other in part.partners.items()}
        faults = tuple(fault for part in parts for fault in part.faults)
        return Keypoints(names, np.concatenate([part.named(names) for part in parts]), partners, faults)

    def named(self, names: tuple[str, ...]) -> np.ndarray:
        """float64 (objects, names, 2)."""
        if names == self.names:
            return self.points
        points = np.full((len(self.points), len(names), 2), np.nan)
        for index, name in enumerate(names):
            if name in self.names:
                points[:, index] = self.points[:, self.names.index(name)]
        return points

    def pick(self, objects: np.ndarray | slice | list[int]) -> Keypoints:
        return self._replace(points=self.points[objects])


@contextlib.contextmanager
def noting_faults(faults: list[str], file: Path, place: str) -> Iterator[None]:
    """What goes wrong in reading keypoints is added to `faults`, because the boxes are of use without them."""
    try:
        with errors_at(file, place):
            yield
    except Error as error:
        faults.append(str(error))


def numbered_names(count: int) -> list[str]:
    """For a label file that does not name its keypoints."""
    return [f"point_{index}" for index in range(count)]


def snake_case(name: str) -> str:
    """
    >>> snake_case("LeftEye"), snake_case("left eye"), snake_case("L-Eye")
    ('left_eye', 'left_eye', 'l_eye')
    """
    return "_".join(
        re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", name))
    ).lower()


def by_name(names: Iterable[object], points: Iterable[Point]) -> dict[str, Point]:
    """Raises a `ValueError` unless there is one point for each of the distinct names."""
    listed_names, listed_points = [snake_case(str(name)) for name in names], list(points)
    while len(listed_points) > len(listed_names) and listed_points[-1] is UNKNOWN:  # a class with fewer than others
        listed_points.pop()
    if len(listed_names) != len(listed_points):
        raise ValueError(f"there are {len(listed_points)} keypoints, but {len(listed_names)} names for them")
    if len(set(listed_names)) < len(listed_names):
        raise ValueError("two keypoints have the same name")
    return dict(zip(listed_names, listed_points, strict=True))


def _opposite(name: str) -> str:
    """With left for right, as a word or at either end of one."""
    pattern = r"(?<![^\W\d_])(?:left|right|[tb]?[lr](?![^\W\d_]))|(?:left|right)(?![^\W\d_])"
    return re.sub(pattern, lambda match: _OPPOSITES[match[0]], name)


def without_partner(names: Sequence[str], partners: Mapping[str, str]) -> list[str]:
    """The keypoints of one side whose mirror image is not among the names.

    >>> without_partner(["left_eye", "right_eye", "nose", "left_ear"], {})
    ['left_ear']
    """
    return [name for name in names if (partners.get(name) or _opposite(name)) not in names]


def mirror_order(names: Sequence[str], partners: Mapping[str, str]) -> tuple[int, ...]:
    """For each keypoint, the number of the one that it becomes in a mirror: as given, or else as its name says.

    >>> mirror_order(["left_eye", "right_eye", "nose", "ear_l", "ear_r"], {})
    (1, 0, 2, 4, 3)
    """
    others = [partners.get(name) or _opposite(name) for name in names]
    order = [names.index(other) if other in names else index for index, other in enumerate(others)]
    return tuple(other if order[other] == index else index for index, other in enumerate(order))

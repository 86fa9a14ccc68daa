"""Finding tilted objects, by turning the image until they are upright."""

import math
from collections.abc import Callable, Sequence

import cv2
import numpy as np

from vj.detection.non_maximum_suppression import MergedBoxes, uncovered

_DOUBT = 0.75  # times a tilted box's strength: most objects are upright, and each further tilt adds false boxes
_LEAST_OVERLAP = 256  # pixels by which a piece of a long image reaches into each neighbour
_MOST_OVERLAP = 5000  # a piece is six times as long, and OpenCV warps nothing over 32,767 pixels


def _at_angle(find: Callable[[np.ndarray], MergedBoxes], grey: np.ndarray, angle: float) -> MergedBoxes:
    """A long, thin image is turned piece by piece. Turned whole, it would be a line across a vast, empty square."""
    if not angle:
        return find(grey)
    axis, length = int(grey.shape[1] > len(grey)), max(grey.shape)
    overlap = min(max(min(grey.shape), _LEAST_OVERLAP), _MOST_OVERLAP)
    if length <= 6 * overlap:
        return _turned(find, grey, angle)
    pieces = []
    for start in range(0, length, 4 * overlap):
        first = max(start - overlap, 0)
        span = slice(first, start + 5 * overlap)
        groups = _turned(find, grey[:, span] if axis else grey[span], angle)
        groups.boxes[:, 1 - axis] += first
        pieces.append(groups)
    groups = MergedBoxes(*map(np.concatenate, zip(*pieces, strict=True)))
    return groups.pick(uncovered(groups.boxes, groups.strengths))


def _turned(find: Callable[[np.ndarray], MergedBoxes], grey: np.ndarray, angle: float) -> MergedBoxes:
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    back, size = (
        np.array([[cos, sin], [-sin, cos]]),
        np.array(grey.shape[::-1]),
    )  # from the turned image to the given one
    turned_size = np.ceil(np.abs(back) @ size - 1e-6).astype(int)
    matrix = np.column_stack([back, (size - 1) / 2 - back @ (turned_size - 1) / 2])
    turned = cv2.warpAffine(grey, matrix, turned_size.tolist(), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    boxes, counts, strengths = find(turned)
    centres = (boxes[:, :2] + boxes[:, 2:] / 2 - turned_size / 2) @ back.T + size / 2
    sides = np.sqrt(boxes[:, 2:] ** 2 @ back**2)  # the upright box around the ellipse within the tilted one
    inside = ((centres >= 0) & (centres <= size)).all(axis=1)
    return MergedBoxes(np.hstack([centres - sides / 2, sides]), counts, strengths * _DOUBT).pick(inside)


def at_angles(
    find: Callable[[np.ndarray], MergedBoxes], grey: np.ndarray, angles: Sequence[float]
) -> tuple[MergedBoxes, np.ndarray]:
    """The strongest box for each object over all `angles`, in degrees anticlockwise, and the angle of each."""
    found = [_at_angle(find, grey, angle) for angle in angles]
    return strongest(
        [(own, np.full(len(own.boxes), angle, np.float32)) for own, angle in zip(found, angles, strict=True)]
    )


def strongest(searches: list[tuple[MergedBoxes, np.ndarray]]) -> tuple[MergedBoxes, np.ndarray]:
    """One box for each object, from the groups and angles of one or more searches."""
    searches = [each for each in searches if len(each[1])] or searches[:1]
    if len(searches) == 1:
        return searches[0]
    groups = MergedBoxes(*map(np.concatenate, zip(*(own for own, _ in searches), strict=True)))
    kept = uncovered(groups.boxes, groups.strengths)
    return groups.pick(kept), np.concatenate([own for _, own in searches])[kept]

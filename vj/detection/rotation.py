"""Finding tilted objects, by rotating the image until they are upright."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from vj.cascade.model import Suppression
from vj.detection.non_maximum_suppression import MergedBoxes, not_covered
from vj.features.colour.luma_chroma import LumaChroma

_MIN_OVERLAP = 256  # pixels by which a piece of a long image reaches into each neighbour
_MAX_OVERLAP = 5000  # a piece is six times as long, and OpenCV warps nothing over 32,767 pixels

Finder = Callable[[LumaChroma], MergedBoxes]  # of the upright objects in a picture


def _find_in_rotated(find: Finder, picture: LumaChroma, angle: float, settings: Suppression) -> MergedBoxes:
    cos, sin = math.cos(math.radians(angle)), math.sin(math.radians(angle))
    to_original = np.array([[cos, sin], [-sin, cos]])
    size = np.array(picture.size)
    rotated_size = np.ceil(np.abs(to_original) @ size - 1e-6).astype(int)
    matrix = np.column_stack([to_original, (size - 1) / 2 - to_original @ (rotated_size - 1) / 2])
    boxes, counts, strengths, classes = find(picture.warped(matrix, tuple(rotated_size.tolist()), replicate=False))
    centres = (boxes[:, :2] + boxes[:, 2:] / 2 - rotated_size / 2) @ to_original.T + size / 2
    sides = np.sqrt(boxes[:, 2:] ** 2 @ to_original**2)  # the upright box around the ellipse within the tilted box
    inside = ((centres >= 0) & (centres <= size)).all(axis=1)
    upright_boxes = np.hstack([centres - sides / 2, sides])
    return MergedBoxes(upright_boxes, counts, strengths * settings.rotation_penalty, classes).pick(inside)


def _find_at_angle(find: Finder, picture: LumaChroma, angle: float, settings: Suppression) -> MergedBoxes:
    """A long, thin image is rotated piece by piece. As a whole, it would be a line across a vast, empty square."""
    if not angle:
        return find(picture)
    width, height = picture.size
    length = max(width, height)
    overlap = min(max(min(width, height), _MIN_OVERLAP), _MAX_OVERLAP)
    if length <= 6 * overlap:
        return _find_in_rotated(find, picture, angle, settings)
    is_wide = width > height
    pieces = []
    for start in range(0, length, 4 * overlap):
        first, end = max(start - overlap, 0), start + 5 * overlap
        part = picture.cropped(first, 0, end, height) if is_wide else picture.cropped(0, first, width, end)
        piece = _find_in_rotated(find, part, angle, settings)
        piece.boxes[:, 0 if is_wide else 1] += first
        pieces.append(piece)
    merged = MergedBoxes.join(pieces)
    return merged.pick(not_covered(merged, settings))


def find_at_angles(
    find: Finder, picture: LumaChroma, angles: Sequence[float], settings: Suppression
) -> tuple[MergedBoxes, np.ndarray]:
    """The strongest box for each object over all `angles`, in degrees anticlockwise, and the angle of each box."""
    searches = []
    for angle in angles:
        merged = _find_at_angle(find, picture, angle, settings)
        searches.append((merged, np.array(angle, np.float32).repeat(len(merged.boxes))))
    return combine_searches(searches, settings)


def combine_searches(
    searches: list[tuple[MergedBoxes, np.ndarray]], settings: Suppression
) -> tuple[MergedBoxes, np.ndarray]:
    """One box for each object, from the boxes and angles of one or more searches."""
    with_boxes = [(merged, angles) for merged, angles in searches if len(angles)]
    if len(with_boxes) <= 1:
        return (with_boxes or searches)[0]
    parts, angles = zip(*with_boxes, strict=True)
    merged = MergedBoxes.join(parts)
    kept = not_covered(merged, settings)
    return merged.pick(kept), np.concatenate(angles)[kept]

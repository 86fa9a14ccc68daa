"""What a detector returns."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True, eq=False)
class Detections:
    """The objects in one image, best first, as parallel arrays. Iterating gives (x, y, width, height) as ints.

    >>> faces = Detections(np.array([[10, 20, 30, 30]]), np.array([0.9]), np.array([0]), np.array([0.0]))
    >>> len(faces), list(faces)
    (1, [(10, 20, 30, 30)])
    >>> faces.corners.tolist(), faces.to_dict()
    ([[10, 20, 40, 50]], {'boxes': [[10, 20, 30, 30]], 'scores': [0.9], 'ids': [0], 'angles': [0.0]})
    """

    boxes: np.ndarray  # int32 (n, 4): x, y, width, height, inside the image
    scores: np.ndarray  # float64 (n,), from 0 to 1
    ids: np.ndarray  # int32 (n,): each box's number within the image; when tracking, its object's
    angles: np.ndarray  # float32 (n,): the tilt at which each was found, in degrees anticlockwise

    @staticmethod
    def within(
        image: np.ndarray, boxes: np.ndarray, scores: np.ndarray, angles: np.ndarray, ids: np.ndarray
    ) -> "Detections":
        """From boxes that are neither rounded nor clipped to the grey `image`."""
        corners = boxes.copy()
        corners[:, 2:] += corners[:, :2]
        height, width = image.shape
        corners = np.minimum(np.maximum(np.rint(corners), 0), (width, height, width, height)).astype(np.int32)
        corners[:, 2:] -= corners[:, :2]
        return Detections(corners, scores, ids.astype(np.int32), angles.astype(np.float32))

    @property
    def corners(self) -> np.ndarray:
        """int32 (n, 4): left, top, right and bottom, so that `image[top:bottom, left:right]` is the object."""
        return np.hstack([self.boxes[:, :2], self.boxes[:, :2] + self.boxes[:, 2:]])

    def to_dict(self) -> dict[str, list[Any]]:
        """The four arrays as lists, ready for JSON."""
        return {name: array.tolist() for name, array in vars(self).items()}

    def __len__(self) -> int:
        return len(self.scores)

    def __iter__(self) -> Iterator[tuple[int, int, int, int]]:
        return iter([(x, y, width, height) for x, y, width, height in self.boxes.tolist()])

    def __getitem__(self, index: int | slice | np.ndarray) -> "Detections":
        """Some of the detections, as in `faces[faces.scores > 0.9]` or `faces[:1]`."""
        chosen = np.atleast_1d(np.arange(len(self))[index])
        return Detections(self.boxes[chosen], self.scores[chosen], self.ids[chosen], self.angles[chosen])

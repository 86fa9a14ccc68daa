"""What a detector returns."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from vj.runtime.jit import kernel


@kernel
def _round_and_clip(boxes: np.ndarray, width: int, height: int, result: np.ndarray) -> None:
    for box, rounded in zip(boxes, result):  # noqa: B905 - Numba's zip has no `strict`
        for axis, limit in enumerate((width, height)):
            rounded[axis] = min(max(np.rint(box[axis]), 0), limit)
            rounded[axis + 2] = min(max(np.rint(box[axis + 2] + box[axis]), 0), limit) - rounded[axis]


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
    ) -> Detections:
        """From boxes that are neither rounded nor clipped to the grey `image`."""
        rounded = np.empty(boxes.shape, np.int32)
        _round_and_clip(np.ascontiguousarray(boxes, float), image.shape[1], image.shape[0], rounded)
        return Detections(rounded, scores, ids.astype(np.int32), angles.astype(np.float32))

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

    def __getitem__(self, index: int | slice | np.ndarray) -> Detections:
        """Some of the detections, as in `faces[faces.scores > 0.9]` or `faces[:1]`."""
        chosen = np.atleast_1d(np.arange(len(self))[index])
        return Detections(self.boxes[chosen], self.scores[chosen], self.ids[chosen], self.angles[chosen])

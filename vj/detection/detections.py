"""What a detector returns."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from vj.files.html_text import NO_FORMULAS, html_table
from vj.labels.keypoints import numbered_names
from vj.runtime.jit import kernel

_NO_LANDMARKS = np.zeros((0, 0, 2), np.float32)
_NO_CLASSES = np.zeros(0, str)
_ROWS_IN_A_NOTEBOOK = 60


def landmark_columns(names: tuple[str, ...]) -> list[str]:
    return [f"{name}_{axis}" for name in names for axis in "xy"]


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
    >>> faces.corners.tolist()
    [[10, 20, 40, 50]]
    >>> faces.records()
    [{'x': 10, 'y': 20, 'width': 30, 'height': 30, 'score': 0.9, 'angle': 0.0, 'id': 0}]
    """

    boxes: np.ndarray  # int32 (n, 4): x, y, width, height, inside the image
    scores: np.ndarray  # float64 (n,), from 0 to 1
    ids: np.ndarray  # int32 (n,): each box's number within the image; when tracking, its object's
    # float32 (n,): each object's tilt in degrees anticlockwise. Without landmarks, that of the scan that found it.
    angles: np.ndarray
    # float32 (n, landmarks, 2): x and y, where the first pixel reaches from 0 to 1. They may lie outside the image.
    landmarks: np.ndarray = field(default_factory=lambda: _NO_LANDMARKS)
    landmark_names: tuple[str, ...] = ()
    classes: np.ndarray = field(default_factory=lambda: _NO_CLASSES)  # str (n,): each one's class name
    # All that the model's labels named, found here or not. Without any, as for `face`, tables have no class column.
    class_names: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.landmarks is _NO_LANDMARKS:
            object.__setattr__(self, "landmarks", np.zeros((len(self), 0, 2), np.float32))
        if self.classes is _NO_CLASSES:
            object.__setattr__(self, "classes", np.full(len(self), ""))

    @staticmethod
    def within(
        image: np.ndarray,
        boxes: np.ndarray,
        scores: np.ndarray,
        angles: np.ndarray,
        ids: np.ndarray,
        landmarks: np.ndarray = _NO_LANDMARKS,
        landmark_names: tuple[str, ...] = (),
        classes: np.ndarray = _NO_CLASSES,
        class_names: tuple[str, ...] = (),
    ) -> Detections:
        """From boxes that are neither rounded nor clipped to the grey `image`."""
        rounded = np.empty(boxes.shape, np.int32)
        _round_and_clip(np.ascontiguousarray(boxes, float), image.shape[1], image.shape[0], rounded)
        ids, angles = ids.astype(np.int32), angles.astype(np.float32)
        return Detections(rounded, scores, ids, angles, landmarks, landmark_names, classes, class_names)

    @property
    def corners(self) -> np.ndarray:
        """int32 (n, 4): left, top, right and bottom, so that `image[top:bottom, left:right]` is the object."""
        return np.hstack([self.boxes[:, :2], self.boxes[:, :2] + self.boxes[:, 2:]])

    def to_dict(self) -> dict[str, list[Any]]:
        """The boxes, scores, ids, angles, and any landmarks and classes as lists, ready for JSON."""
        names = ["boxes", "scores", "ids", "angles"]
        names += ["landmarks"] if self.landmarks.shape[1] else []
        names += ["classes"] if self.class_names else []
        return {name: getattr(self, name).tolist() for name in names}

    @property
    def _columns(self) -> list[str]:
        names = self.landmark_names or tuple(numbered_names(self.landmarks.shape[1]))
        columns = ["x", "y", "width", "height", "score", "angle", "id", *landmark_columns(names)]
        return [*columns, "class"] if self.class_names else columns

    def records(self) -> list[dict[str, Any]]:
        """A dict for each object, ready for JSON or `pandas.DataFrame`. Angles and landmarks have two decimals."""
        points = self.landmarks.reshape(len(self), 2 * self.landmarks.shape[1])
        angles, *coordinates = np.vstack([self.angles, points.T]).astype(float).round(2) + 0.0  # never -0.0
        classes = [self.classes] if self.class_names else []
        columns = (column.tolist() for column in (*self.boxes.T, self.scores, angles, self.ids, *coordinates, *classes))
        keys = self._columns
        return [dict(zip(keys, row, strict=True)) for row in zip(*columns, strict=True)]

    def largest(self) -> Detections:
        """Only the object with the largest box, or none if there is none."""
        return self[np.argsort(-self.boxes[:, 2:].prod(axis=1), kind="stable")[:1]]

    def _repr_html_(self) -> str:
        shown = self[:_ROWS_IN_A_NOTEBOOK].records()
        rows = [list((record | {"score": f"{record['score']:.3f}"}).values()) for record in shown]
        count = f"{len(self):,} found" + (f"; these are the first {len(rows)}" if len(rows) < len(self) else "")
        return f'<div class="{NO_FORMULAS}">{html_table([self._columns, *rows])}<p>{count}</p></div>'

    def __len__(self) -> int:
        return len(self.scores)

    def __iter__(self) -> Iterator[tuple[int, int, int, int]]:
        return iter([(x, y, width, height) for x, y, width, height in self.boxes.tolist()])

    def __getitem__(self, index: int | slice | np.ndarray) -> Detections:
        """Some of the detections, as in `faces[faces.scores > 0.9]` or `faces[:1]`."""
        chosen = np.atleast_1d(np.arange(len(self))[index])
        boxes, scores, ids, angles = self.boxes[chosen], self.scores[chosen], self.ids[chosen], self.angles[chosen]
        landmarks, classes = self.landmarks[chosen], self.classes[chosen]
        return Detections(boxes, scores, ids, angles, landmarks, self.landmark_names, classes, self.class_names)

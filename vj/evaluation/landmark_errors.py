"""How far a detector's landmarks are from the labelled keypoints, on the objects that it has found."""

from typing import Any

import numpy as np

from vj.labels.keypoints import Keypoints, mirror_order, numbered_names

CLOSE = 0.05  # sides


def _paired(labelled: Keypoints, found: Keypoints) -> tuple[tuple[str, ...], np.ndarray, np.ndarray]:
    """The names that both have, and the points of each. Those that a label file only numbers are paired in order."""
    numbered = tuple(numbered_names(len(found.names)))
    if len(labelled.names) == len(found.names) and numbered in (labelled.names, found.names):
        return found.names, labelled.points, found.points
    names = tuple(name for name in found.names if name in labelled.names)
    return names, labelled.named(names), found.named(names)


def landmark_figures(labelled: Keypoints, found: Keypoints, boxes: np.ndarray) -> dict[str, Any] | None:
    """For the same objects in both, with these labelled boxes. None if no landmark can be compared.

    An error is a distance over the side of a square with the area of the box.
    """
    names, truth, points = _paired(labelled, found)
    sides = np.sqrt(boxes[:, 2:].prod(axis=1, keepdims=True))
    errors = np.linalg.norm(points - truth, axis=2) / sides
    known = np.isfinite(errors)
    if not known.any():
        return None
    exchanged_errors = np.linalg.norm(points[:, mirror_order(names, {})] - truth, axis=2) / sides
    return {
        "objects": int(known.any(axis=1).sum()),
        "mean_error": float(errors[known].mean()),
        "median_error": float(np.median(errors[known])),
        "close": float((errors[known] <= CLOSE).mean()),
        "sides_exchanged": bool(np.nan_to_num(exchanged_errors[known], nan=np.inf).mean() < errors[known].mean() / 2),
        "mean_errors": {
            name: float(errors[known[:, index], index].mean())
            for index, name in enumerate(names)
            if known[:, index].any()
        },
    }

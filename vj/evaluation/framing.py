"""Framing: the way in which a detector's boxes are regularly shifted or stretched against the labels' boxes.

A framing is four numbers: the centre and the size of the usual object, as shares of a detection's box.
"""

import numpy as np

from vj.evaluation.matching import ELLIPSES, GroundTruth, Predictions

_AS_DETECTED = np.array([0.5, 0.5, 1, 1])


def fit_framing(truth: GroundTruth, predictions: Predictions) -> np.ndarray:
    """The median over the objects that their image's best detection lies on, at about their size."""
    images, best_indices = np.unique(predictions.images, return_index=True)
    image_count = max(truth.images.max(initial=0), images.max(initial=0)) + 1
    best_boxes = np.full((image_count, 4), np.nan)
    best_boxes[images] = predictions.boxes[best_indices]
    corners, sizes = best_boxes[truth.images, :2], best_boxes[truth.images, 2:]
    centres = truth.boxes[:, :2] + truth.boxes[:, 2:] / 2
    radii = truth.details[:, [1, 0]] if truth.rule == ELLIPSES else truth.boxes[:, 2:] / 2
    on_the_object = np.hypot(*(corners + sizes / 2 - centres).T) < radii.min(axis=1)
    of_its_size = (radii[:, 0] < sizes[:, 0]) & (sizes[:, 0] < 3 * radii.max(axis=1)) & (sizes[:, 1] > 0)
    used = on_the_object & of_its_size & ~truth.ignored
    if not used.any():
        return _AS_DETECTED
    return np.median(np.hstack([centres - corners, 2 * radii])[used] / np.tile(sizes[used], 2), axis=0)


def apply_framing(predictions: Predictions, framing: np.ndarray) -> Predictions:
    corners, sizes = predictions.boxes[:, :2], predictions.boxes[:, 2:]
    shift = framing[:2] - framing[2:] / 2
    return predictions._replace(boxes=np.hstack([corners + shift * sizes, framing[2:] * sizes]))

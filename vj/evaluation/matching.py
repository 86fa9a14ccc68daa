"""Which detections show which labelled objects."""

import math
from typing import NamedTuple

import numpy as np

from vj.detection.non_maximum_suppression import shared_area
from vj.labels.annotations import LabelledImage
from vj.runtime.jit import inline, kernel

# What makes a box match an object.
BOXES = 0  # their intersection over union
ELLIPSES = 1  # the same, between the object's ellipse and the one within the box
LANDMARKS = 2  # it holds the eyes and the mouth, and is not far too large

FALSE, IGNORED = -1, -2  # in place of an object's index

_SLICES = 64  # in which the area that two ellipses share is added up
_WIDEST = 4.5  # a box on a face, in distances between the eyes


class GroundTruth(NamedTuple):
    """The objects of all images, image after image."""

    images: np.ndarray  # int64 (n,)
    boxes: np.ndarray  # float64 (n, 4)
    details: np.ndarray  # float64 (n, 6): an ellipse, or three landmarks
    ignored: np.ndarray  # bool (n,)
    rule: int

    @staticmethod
    def of(labelled: list[LabelledImage], rule: int) -> "GroundTruth":
        images = np.repeat(np.arange(len(labelled)), [len(each.boxes) for each in labelled])
        details = np.zeros((len(images), 6))
        if rule != BOXES and len(images):
            given = np.concatenate([each.details for each in labelled if len(each.boxes)])
            details[:, : given.shape[1]] = given
        boxes, ignored = (np.concatenate([getattr(each, name) for each in labelled]) for name in ("boxes", "ignored"))
        return GroundTruth(images, boxes, details, ignored, rule)


class Predictions(NamedTuple):
    """The detections in all images, best first."""

    images: np.ndarray  # int64 (n,)
    boxes: np.ndarray  # float64 (n, 4)
    scores: np.ndarray  # float64 (n,)

    @staticmethod
    def of(images: np.ndarray, boxes: np.ndarray, scores: np.ndarray) -> "Predictions":
        order = np.lexsort((images, -scores))
        return Predictions(images[order].astype(np.int64), boxes[order].astype(np.float64), scores[order])


@inline
def _ellipse_overlap(box: np.ndarray, ellipse: np.ndarray) -> float:
    major, minor, cos, sin = ellipse[0], ellipse[1], math.cos(ellipse[2]), math.sin(ellipse[2])
    tall = (major * sin) ** 2 + (minor * cos) ** 2  # half its height, squared
    top, bottom = max(box[1], ellipse[4] - math.sqrt(tall)), min(box[1] + box[3], ellipse[4] + math.sqrt(tall))
    shared = 0.0
    for index in range(_SLICES):
        y = top + (index + 0.5) * (bottom - top) / _SLICES
        middle = ellipse[3] + (y - ellipse[4]) * cos * sin * (major**2 - minor**2) / tall
        half = major * minor * math.sqrt(max(tall - (y - ellipse[4]) ** 2, 0.0)) / tall
        centre, own = box[0] + box[2] / 2, box[2] / 2 * math.sqrt(max(1 - (2 * (y - box[1]) / box[3] - 1) ** 2, 0.0))
        shared += max(min(middle + half, centre + own) - max(middle - half, centre - own), 0.0) * (bottom - top)
    return shared / (_SLICES * math.pi * (major * minor + box[2] * box[3] / 4) - shared)


@inline
def _holds(box: np.ndarray, points: np.ndarray) -> bool:
    for index in range(6):
        if not box[index % 2] <= points[index] <= box[index % 2] + box[2 + index % 2]:
            return False
    return box[3] <= 2 * box[2] and box[2] <= _WIDEST * np.hypot(points[0] - points[2], points[1] - points[3])


@kernel
def _claim(
    truth: GroundTruth, found: Predictions, ranges: np.ndarray, least: float, taken: np.ndarray, claims: np.ndarray
) -> None:
    for index in range(len(claims)):
        box, best, claim = found.boxes[index], -1.0, FALSE
        for other in range(ranges[0, index], ranges[1, index]):
            label = truth.boxes[other]
            shared = shared_area(box, label)
            if taken[other] or shared <= 0:
                continue
            if truth.ignored[other]:  # as for COCO's crowds: any number of boxes may lie mostly within it
                claim = IGNORED if claim == FALSE and shared >= least * box[2] * box[3] else claim
                continue
            if truth.rule == BOXES:
                fit = shared / (box[2] * box[3] + label[2] * label[3] - shared)
            elif truth.rule == ELLIPSES:
                fit = _ellipse_overlap(box, truth.details[other])
            else:
                fit = 1.0 if _holds(box, truth.details[other]) else 0.0
            if fit >= least and fit > best:
                best, claim = fit, other
        claims[index] = claim
        if claim >= 0:
            taken[claim] = True


def match(truth: GroundTruth, found: Predictions, least_overlap: float) -> np.ndarray:
    """int64 (n,): the object that each detection claims, or `FALSE` or `IGNORED`. Better ones claim first."""
    ranges = np.array([truth.images.searchsorted(found.images, side) for side in ("left", "right")])
    claims = np.empty(len(found.scores), np.int64)
    _claim(truth, found, ranges, float(least_overlap), np.zeros(len(truth.images), bool), claims)
    return claims


def fitted_framing(truth: GroundTruth, found: Predictions) -> np.ndarray:
    """The usual object's centre and size, in shares of a detection's box: from each image's best detection."""
    images, firsts = np.unique(found.images, return_index=True)
    best = np.full((max(truth.images.max(initial=0), images.max(initial=0)) + 1, 4), np.nan)
    best[images] = found.boxes[firsts]
    corner, size = best[truth.images, :2], best[truth.images, 2:]
    centres = truth.boxes[:, :2] + truth.boxes[:, 2:] / 2
    radii = truth.details[:, [1, 0]] if truth.rule == ELLIPSES else truth.boxes[:, 2:] / 2
    near = (np.hypot(*(corner + size / 2 - centres).T) < radii.min(axis=1)) & ~truth.ignored
    alike = near & (radii[:, 0] < size[:, 0]) & (size[:, 0] < 3 * radii.max(axis=1)) & (size[:, 1] > 0)
    if not alike.any():
        return np.array([0.5, 0.5, 1, 1])
    return np.median(np.hstack([centres - corner, 2 * radii])[alike] / np.tile(size[alike], 2), axis=0)


def reframed(found: Predictions, framing: np.ndarray) -> Predictions:
    corner, size = found.boxes[:, :2], found.boxes[:, 2:]
    return found._replace(boxes=np.hstack([corner + (framing[:2] - framing[2:] / 2) * size, framing[2:] * size]))

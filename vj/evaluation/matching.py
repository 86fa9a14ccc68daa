"""Matching detections to the labelled objects that they show."""

import math
from typing import NamedTuple

import numpy as np

from vj.detection.box_overlap import intersection_area
from vj.labels.labelled_images import LabelledImage
from vj.runtime.jit import inline, kernel

# What makes a box match an object.
BOXES = 0  # their intersection over union
ELLIPSES = 1  # the same, between the object's ellipse and the one within the box
LANDMARKS = 2  # it holds the eyes and the mouth, and is not far too large

FALSE_POSITIVE, IGNORED = -1, -2  # in place of an object's index
ANY_CLASS = -1  # in place of an ignored object's class

_SLICES = 64  # in which the area that two ellipses share is added up
WIDEST_BOX = 4.5  # a box on a face, in distances between the eyes


class GroundTruth(NamedTuple):
    """The objects of all images, image after image."""

    images: np.ndarray  # int64 (n,)
    boxes: np.ndarray  # float64 (n, 4)
    details: np.ndarray  # float64 (n, 6): an ellipse, or three landmarks
    ignored: np.ndarray  # bool (n,)
    rule: int

    @staticmethod
    def of(labelled: list[LabelledImage], rule: int) -> GroundTruth:
        images = np.repeat(np.arange(len(labelled)), [len(image.boxes) for image in labelled])
        details = np.zeros((len(images), 6))
        if rule != BOXES and len(images):
            given = np.concatenate([image.details for image in labelled if len(image.boxes)])
            details[:, : given.shape[1]] = given
        boxes = np.concatenate([image.boxes for image in labelled])
        ignored = np.concatenate([image.ignored for image in labelled])
        return GroundTruth(images, boxes, details, ignored, rule)

    def pick(self, chosen: np.ndarray) -> GroundTruth:
        return GroundTruth(
            self.images[chosen], self.boxes[chosen], self.details[chosen], self.ignored[chosen], self.rule
        )


def best_first(images: np.ndarray, scores: np.ndarray) -> np.ndarray:
    return np.lexsort((images, -scores))


class Predictions(NamedTuple):
    """The detections in all images, best first."""

    images: np.ndarray  # int64 (n,)
    boxes: np.ndarray  # float64 (n, 4)
    scores: np.ndarray  # float64 (n,)

    @staticmethod
    def of(images: np.ndarray, boxes: np.ndarray, scores: np.ndarray) -> Predictions:
        order = best_first(images, scores)
        return Predictions(images[order].astype(np.int64), boxes[order].astype(np.float64), scores[order])

    def pick(self, chosen: np.ndarray) -> Predictions:
        return Predictions(self.images[chosen], self.boxes[chosen], self.scores[chosen])


@inline
def _ellipse_iou(box: np.ndarray, ellipse: np.ndarray) -> float:
    """Between the ellipse within the box and a tilted one. Their intersection is added up in horizontal slices."""
    x, y, width, height = box[0], box[1], box[2], box[3]
    major, minor = ellipse[0], ellipse[1]
    cos, sin = math.cos(ellipse[2]), math.sin(ellipse[2])
    centre_x, centre_y = ellipse[3], ellipse[4]
    half_height_squared = (major * sin) ** 2 + (minor * cos) ** 2
    top = max(y, centre_y - math.sqrt(half_height_squared))
    bottom = min(y + height, centre_y + math.sqrt(half_height_squared))
    slice_height = (bottom - top) / _SLICES
    intersection = 0.0
    for index in range(_SLICES):
        row = top + (index + 0.5) * slice_height
        tilted_middle = centre_x + (row - centre_y) * cos * sin * (major**2 - minor**2) / half_height_squared
        tilted_reach = math.sqrt(max(half_height_squared - (row - centre_y) ** 2, 0.0))
        tilted_reach *= major * minor / half_height_squared
        upright_reach = width / 2 * math.sqrt(max(1 - (2 * (row - y) / height - 1) ** 2, 0.0))
        left = max(tilted_middle - tilted_reach, x + width / 2 - upright_reach)
        right = min(tilted_middle + tilted_reach, x + width / 2 + upright_reach)
        intersection += max(right - left, 0.0) * slice_height
    return intersection / (math.pi * (major * minor + width * height / 4) - intersection)


@inline
def _holds_landmarks(box: np.ndarray, points: np.ndarray) -> bool:
    """`points` are x and y of both eyes and the mouth."""
    for index in range(0, 6, 2):
        if not (box[0] <= points[index] <= box[0] + box[2] and box[1] <= points[index + 1] <= box[1] + box[3]):
            return False
    eye_distance = np.hypot(points[0] - points[2], points[1] - points[3])
    return box[3] <= 2 * box[2] and box[2] <= WIDEST_BOX * eye_distance


@kernel
def _match(
    truth: GroundTruth, boxes: np.ndarray, ranges: np.ndarray, min_iou: float, taken: np.ndarray, matches: np.ndarray
) -> None:
    """`ranges` is (2, boxes): the start and the end of the objects in each box's image."""
    for index in range(len(boxes)):
        box = boxes[index]
        best_iou = -1.0
        matches[index] = FALSE_POSITIVE
        for other in range(ranges[0, index], ranges[1, index]):
            label = truth.boxes[other]
            intersection = intersection_area(box, label)
            if taken[other] or intersection <= 0:
                continue
            if truth.ignored[other]:  # as for COCO's crowds: any number of boxes may lie mostly within it
                if matches[index] == FALSE_POSITIVE and intersection >= min_iou * box[2] * box[3]:
                    matches[index] = IGNORED
                continue
            if truth.rule == BOXES:
                iou = intersection / (box[2] * box[3] + label[2] * label[3] - intersection)
            elif truth.rule == ELLIPSES:
                iou = _ellipse_iou(box, truth.details[other])
            else:
                iou = 1.0 if _holds_landmarks(box, truth.details[other]) else 0.0
            if iou >= min_iou and iou > best_iou:
                best_iou = iou
                matches[index] = other
        if matches[index] >= 0:
            taken[matches[index]] = True


def match(truth: GroundTruth, predictions: Predictions, min_iou: float) -> np.ndarray:
    """int64 (n,): the object that each detection matches, or `FALSE_POSITIVE` or `IGNORED`. The best goes first."""
    ranges = np.array([truth.images.searchsorted(predictions.images, side) for side in ("left", "right")])
    matches = np.empty(len(predictions.scores), np.int64)
    _match(truth, predictions.boxes, ranges, float(min_iou), np.zeros(len(truth.images), bool), matches)
    return matches


def match_by_class(
    truth: GroundTruth, object_classes: np.ndarray, predictions: Predictions, classes: np.ndarray, min_iou: float
) -> np.ndarray:
    """As `match`, where a detection sees only the objects of its class."""
    matches = np.empty(len(classes), np.int64)
    for number in np.unique(classes):
        objects = np.flatnonzero((object_classes == number) | (object_classes == ANY_CLASS))
        within = match(truth.pick(objects), predictions.pick(classes == number), min_iou)
        within[within >= 0] = objects[within[within >= 0]]
        matches[classes == number] = within
    return matches

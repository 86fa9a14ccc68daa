"""Calibrating the scores and choosing the default threshold, by running the finished cascade on the validation set."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from vj.cascade.cascade import Cascade
from vj.cascade.model import Scoring, SizePrior
from vj.cascade.sections import Role
from vj.dataset.backgrounds import Scene, is_background
from vj.dataset.loading import Subset
from vj.detection.box_overlap import clipped, in_shape_of, pairwise_iou
from vj.detection.non_maximum_suppression import MergedBoxes
from vj.detection.pipeline import Pipeline
from vj.detection.scores import score_boxes, score_strengths, sigmoid, size_log_odds
from vj.files.example_photos import PHOTO_SIZE
from vj.files.images.pixels import Size
from vj.runtime.threads import chunks, parallel_map
from vj.training.augmentation.scene_variations import SceneAugmentation, augment_scene

_FALSE_BOXES_PER_PHOTO = 0.05  # at the default threshold; photos of another kind than the validation set's give more
_MIN_KEPT = 2 / 3  # of the objects that the cascade finds at all: the threshold never hides more
_MAX_PIXELS = 200e6  # that are scanned
_ENOUGH_FALSE_BOXES = 2000  # at which the scan ends sooner
_MAX_PASSES = 6
_MAX_OBJECTS = 1500
_ENOUGH_LABELS = 50  # objects in the validation photos, for those alone to set the scores
_HIT_IOU = 0.4
_OWN_SHAPE_HIT_IOU = 0.5  # for a model whose boxes follow each object's shape

_USUAL_COEFFICIENTS = np.array([2.5, -4.0])  # of the logarithm of strength, and of 1
_PRIOR_WEIGHT = 0.5  # the pull towards those, which settles a fit on thin data


class _ScannedPhoto(NamedTuple):
    """A box on an ignored object is neither a hit nor a false box."""

    merged: MergedBoxes
    pixels: int
    is_hit: np.ndarray
    is_false: np.ndarray


def _overlaps(merged: MergedBoxes, boxes: np.ndarray, classes: np.ndarray, size: Size) -> np.ndarray:
    """Of each merged box with each object that is of its class. The objects are the first of the labelled `boxes`."""
    return pairwise_iou(clipped(merged.boxes, size), boxes[: len(classes)]) * (merged.classes[:, None] == classes)


def _scan_photos(
    pipeline: Pipeline, photos: list[Scene], mirror: bool, seed: int, threads: int
) -> tuple[list[_ScannedPhoto], int]:
    """Scan variations of the photos. Also returns the number of labelled objects in the distinct ones among them."""

    def scan(task: tuple[Scene, np.random.Generator]) -> _ScannedPhoto:
        scene, task_rng = task
        picture, boxes = augment_scene(scene, SceneAugmentation(mirror=mirror), task_rng, mild=True)
        merged = pipeline.find_by_default(picture)
        if pipeline.cascade.sections[-1].role != Role.CLASS_SCORER:
            is_hit = pairwise_iou(merged.boxes, boxes[: scene.objects]).max(axis=1, initial=0) >= _HIT_IOU
            return _ScannedPhoto(merged, picture.grey.size, is_hit, is_background(merged.boxes, boxes))
        fits = _overlaps(merged, boxes, scene.classes, picture.size) >= _OWN_SHAPE_HIT_IOU
        strengths = fits * merged.strengths[:, None]
        is_hit = (fits & (strengths == strengths.max(axis=0, initial=0))).any(axis=1)  # a second box is a false one
        is_false = ~is_hit & is_background(merged.boxes, boxes[scene.objects :])
        return _ScannedPhoto(merged, picture.grey.size, is_hit, is_false)

    rng = np.random.default_rng(seed)
    scenes = [photos[index] for index in rng.permutation(len(photos))] * _MAX_PASSES
    scenes = scenes[: 1 + np.searchsorted(np.cumsum([scene.pixels for scene in scenes]), _MAX_PIXELS)]
    tasks = list(zip(scenes, rng.spawn(len(scenes)), strict=True))
    scanned: list[_ScannedPhoto] = []
    for span in chunks(len(tasks), 8):
        scanned += parallel_map(scan, tasks[span], threads)
        if sum(np.count_nonzero(photo.is_false) for photo in scanned) > _ENOUGH_FALSE_BOXES:
            break
    return scanned, sum(scene.objects for scene in scenes[: min(len(photos), len(scanned))])


def _strengths_in_photos(pipeline: Pipeline, photos: list[Scene], threads: int) -> tuple[np.ndarray, np.ndarray]:
    def strengths(scene: Scene) -> np.ndarray:
        merged = pipeline.find_by_default(scene.read())
        if pipeline.cascade.sections[-1].role == Role.CLASS_SCORER:
            fits = _overlaps(merged, scene.boxes, scene.classes, scene.size) >= _OWN_SHAPE_HIT_IOU
        else:  # so far, its boxes have neither a class nor a shape of their own
            windows = in_shape_of(scene.boxes[: scene.objects], pipeline.cascade.window)
            fits = pairwise_iou(merged.boxes, windows) >= _HIT_IOU
        return (fits * merged.strengths[:, None]).max(axis=0, initial=0)

    photos = [scene for scene in photos if scene.objects]
    sample = photos[:: math.ceil(len(photos) / _MAX_OBJECTS)]
    return np.concatenate(parallel_map(strengths, sample, threads)), np.concatenate([scene.classes for scene in sample])


def object_strengths(pipeline: Pipeline, subset: Subset, threads: int) -> tuple[np.ndarray, np.ndarray]:
    """The strength with which each of a sample of the positives is found, or 0; and its class.

    A crop is a picture of its own.
    """
    positives = subset.positives
    if positives.format.any_shape:
        return _strengths_in_photos(pipeline, subset.photos, threads)
    crops = positives.objects_only()

    def strength(index: int) -> float:
        in_scene = positives.in_scene[index]
        object_box = np.array([positives.object_box if in_scene else (0.0, 0.0, *crops.size)])
        merged = pipeline.find((positives.canvases if in_scene else crops).pick(index))
        return float(merged.strengths[pairwise_iou(merged.boxes, object_box)[:, 0] >= _HIT_IOU].max(initial=0))

    sample = range(0, positives.total, math.ceil(positives.total / _MAX_OBJECTS))
    return np.array(parallel_map(strength, sample, threads)), positives.classes[sample]


def fit_scoring(strengths: np.ndarray, prior_log_odds: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> Scoring:
    """Logistic regression on the logarithm of strength, by Newton's method."""
    inputs = np.column_stack([np.log(strengths), np.ones(len(strengths))])
    coefficients = _USUAL_COEFFICIENTS
    for _ in range(200):
        probabilities = sigmoid(inputs @ coefficients + prior_log_odds)
        gradient = inputs.T @ (weights * (labels - probabilities)) - _PRIOR_WEIGHT * (
            coefficients - _USUAL_COEFFICIENTS
        )
        hessian = inputs.T * (weights * probabilities * (1 - probabilities)) @ inputs + _PRIOR_WEIGHT * np.eye(2)
        step = np.linalg.solve(hessian, gradient)
        coefficients = coefficients + step / max(1, np.abs(step).max())
    slope, intercept = coefficients
    midpoint = math.exp(np.clip(-intercept / max(slope, 0.5), -10, 10))
    slope = float(np.clip(slope, 0.5, 5))  # any steeper, and the best scores would all round to 1
    return Scoring(float(f"{midpoint:.4g}"), round(slope, 3))


def _fit_to_photos(
    photos: list[_ScannedPhoto], prior: SizePrior, objects: np.ndarray | None, object_weight: float
) -> Scoring:
    """Fit to the photos' true and false boxes; or, given the strengths of `objects`, to those and the false boxes."""
    is_hit = np.concatenate([photo.is_hit for photo in photos])
    used = np.concatenate([photo.is_false for photo in photos])
    if objects is None:
        used |= is_hit
        objects = np.zeros(0)
    box_strengths = np.concatenate([photo.merged.strengths for photo in photos])
    strengths = np.append(box_strengths[used], objects)
    labels = np.append(is_hit[used], np.ones(len(objects)))
    weights = np.append(np.ones(used.sum()), np.full(len(objects), object_weight))
    scoring = Scoring(midpoint=5.0, slope=2.5, size_prior=prior)  # a first guess
    for _ in range(3):  # the size prior depends on the scores of a box's peers, so the fit is repeated
        by_photo = [size_log_odds(scoring, merged.boxes, merged.strengths, pixels) for merged, pixels, _, _ in photos]
        prior_log_odds = np.append(np.concatenate(by_photo)[used], np.zeros(len(objects)))
        scoring = replace(fit_scoring(strengths, prior_log_odds, labels, weights), size_prior=prior)
    return scoring


def _default_threshold(false_scores: np.ndarray, object_scores: np.ndarray, allowed: int) -> float:
    """At least 0.5, and high enough for only the `allowed` false boxes; but low enough to keep most of the objects."""
    threshold = np.sort(false_scores)[::-1][allowed:].max(initial=0.5)
    if len(object_scores):
        threshold = min(threshold, np.quantile(object_scores, 1 - _MIN_KEPT))
    return round(float(threshold), 3)


def calibrate(
    cascade: Cascade, prior: SizePrior, validation: Subset, mirror: bool, seed: int, threads: int
) -> tuple[Scoring, dict[str, Any]]:
    """The scoring, and the figures that it gives.

    Without validation photos, false boxes are counted on the mosaics of crops.
    """
    pipeline = Pipeline(cascade)
    scenes = validation.photos or validation.crop_mosaics or validation.object_mosaics
    photos, labelled_objects = _scan_photos(pipeline, scenes, mirror, seed, threads)
    photo_count = sum(photo.pixels for photo in photos) / math.prod(PHOTO_SIZE)  # as photos of the standard size
    objects, classes = object_strengths(pipeline, validation, threads)
    any_shape = validation.positives.format.any_shape
    found = objects[objects > 0]

    # Labelled photos show how common the objects are. Without enough of them, assume one object to a photo.
    stand_ins = None if labelled_objects >= _ENOUGH_LABELS or any_shape else found
    scoring = _fit_to_photos(photos, prior, stand_ins, object_weight=photo_count / len(objects))

    false_scores = np.concatenate(
        [
            score_boxes(scoring, merged.boxes, merged.strengths, pixels)[is_false]
            for merged, pixels, _, is_false in photos
        ]
    )
    object_scores = score_strengths(scoring, found)
    # Photos that are all labelled show the real odds of a box, so any that is likelier true than false is reported.
    allowed = len(false_scores) if any_shape else int(_FALSE_BOXES_PER_PHOTO * photo_count)
    threshold = _default_threshold(false_scores, object_scores, allowed)
    figures: dict[str, Any] = {
        "detection_rate": round(float((object_scores >= threshold).sum() / len(objects)), 4),
        "false_boxes_per_photo": round(float((false_scores >= threshold).sum() / photo_count), 3),
        "detection_rate_at_0": round(len(found) / len(objects), 4),
        "false_boxes_per_photo_at_0": round(len(false_scores) / photo_count, 3),
    }
    if len(cascade.classes) > 1:
        reported = classes[objects > 0][object_scores >= threshold]
        figures["detection_rates"] = {
            name: round(np.count_nonzero(reported == number) / count, 4)
            for number, name in enumerate(cascade.classes)
            if (count := int(np.count_nonzero(classes == number)))
        }
    return replace(scoring, threshold=threshold), figures

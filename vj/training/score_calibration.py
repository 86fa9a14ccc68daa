"""Scores, the default threshold and the final figures, from running the finished cascade on held-back pictures."""

import math
from typing import NamedTuple

import numpy as np

from vj.cascade.model import Cascade, Scoring
from vj.dataset.backgrounds import OBJECT_OVERLAP, Scene, vary
from vj.dataset.loading import Subset
from vj.dataset.positives import DETAIL, Positives
from vj.dataset.sample_photos import PHOTO_SIZE, everyday_photos
from vj.detection.non_maximum_suppression import MergedBoxes, overlaps
from vj.detection.pipeline import Pipeline
from vj.detection.scores import chance, context, scores
from vj.runtime.threads import parallel_map, spans

_FALSE_BOXES = 0.1  # on a photo, at the default threshold
_LEAST_KEPT = 2 / 3  # of the objects that the cascade finds at all: the threshold never hides more
_PIXELS = 200e6  # scanned at most
_ENOUGH_FALSE = 2000  # boxes, at which the scan ends sooner
_MOST_PASSES = 6
_MOST_OBJECTS = 1500
_ENOUGH_LABELS = 50  # objects in the held-back scenes, for those alone to set the scores
_FOUND = 0.4  # intersection over union


class _Picture(NamedTuple):
    """The boxes found in a held-back picture. A box may be neither true nor false, if it is on an ignored object."""

    groups: MergedBoxes
    pixels: int
    true: np.ndarray
    false: np.ndarray


def _examine(pipeline: Pipeline, scene: Scene, rng: np.random.Generator) -> _Picture:
    grey, boxes = vary(scene, rng, upright=True)
    groups = pipeline.find(grey)
    overlap = overlaps(groups.boxes, boxes)
    true = overlap[:, : scene.objects].max(axis=1, initial=0) >= _FOUND
    return _Picture(groups, grey.size, true, overlap.max(axis=1, initial=0) < OBJECT_OVERLAP)


def object_strengths(pipeline: Pipeline, positives: Positives, threads: int) -> np.ndarray:
    """The strength with which each of some held-back objects is found, or 0."""
    size = DETAIL * np.array(positives.window)
    box = np.concatenate([(positives.canvases.shape[:0:-1] - size) / 2, size])[None]

    def strength(canvas: np.ndarray) -> float:
        groups = pipeline.find(canvas)
        return float(groups.strengths[overlaps(groups.boxes, box)[:, 0] >= _FOUND].max(initial=0))

    return np.array(
        parallel_map(strength, list(positives.canvases[:: math.ceil(len(positives.canvases) / _MOST_OBJECTS)]), threads)
    )


def _fit(strengths: np.ndarray, offsets: np.ndarray, true: np.ndarray, weights: np.ndarray) -> Scoring:
    """Logistic regression on the logarithm of strength. A weak pull towards usual values settles thin data."""
    inputs, usual, pull = np.column_stack([np.log(strengths), np.ones(len(strengths))]), np.array([2.5, -4.0]), 0.5
    factors = usual
    for _ in range(200):
        chances = chance(inputs @ factors + offsets)
        slope = inputs.T @ (weights * (true - chances)) - pull * (factors - usual)
        curvature = inputs.T * (weights * chances * (1 - chances)) @ inputs + pull * np.eye(2)
        change = np.linalg.solve(curvature, slope)
        factors = factors + change / max(1, np.abs(change).max())
    steepness = float(np.clip(factors[0], 0.5, 5))  # any steeper, and the best scores would all round to 1
    midpoint = math.exp(np.clip(-factors[1] / max(factors[0], 0.5), -10, 10))
    return Scoring(float(f"{midpoint:.4g}"), round(steepness, 3), by_size=True)


def calibrate(cascade: Cascade, validation: Subset, seed: int, threads: int) -> tuple[Scoring, dict[str, float]]:
    """Crops say little about false boxes, so without held-back photos they are counted on scikit-image's samples."""
    pipeline, rng = Pipeline(cascade), np.random.default_rng(seed)
    photos = validation.photos or [Scene(grey, grey.shape[::-1]) for grey in everyday_photos()]
    visits = [photos[index] for index in rng.permutation(len(photos))] * _MOST_PASSES
    visits = visits[: 1 + np.searchsorted(np.cumsum([scene.pixels for scene in visits]), _PIXELS)]
    tasks, pictures = list(zip(visits, rng.spawn(len(visits)), strict=True)), list[_Picture]()
    for span in spans(len(tasks), 8):
        pictures += parallel_map(lambda task: _examine(pipeline, *task), tasks[span], threads)
        if sum(int(picture.false.sum()) for picture in pictures) > _ENOUGH_FALSE:
            break
    true, false = (np.concatenate([getattr(picture, name) for picture in pictures]) for name in ("true", "false"))
    strengths = np.concatenate([picture.groups.strengths for picture in pictures])
    area = sum(picture.pixels for picture in pictures) / math.prod(PHOTO_SIZE)
    objects = object_strengths(pipeline, validation.positives, threads)
    found = objects[objects > 0]

    # Labelled scenes show how common the objects are. Without them, take one object to a photo.
    labelled = sum(scene.objects for scene in visits[: min(len(photos), len(pictures))]) >= _ENOUGH_LABELS
    extra, used = (found[:0], true | false) if labelled else (found, false)
    labels = np.concatenate([true[used], np.ones(len(extra))])
    weights = np.concatenate([np.ones(used.sum()), np.full(len(extra), area / len(objects))])
    scoring = Scoring(5.0, 2.5)
    for _ in range(3):  # what a box's company adds depends on the scores
        evidence = [scoring.slope * np.log(picture.groups.strengths / scoring.midpoint) for picture in pictures]
        offsets = np.concatenate(
            [context(e, p.groups.boxes, p.pixels) for e, p in zip(evidence, pictures, strict=True)]
        )
        scoring = _fit(np.append(strengths[used], extra), np.append(offsets[used], 0 * extra), labels, weights)

    chances = np.concatenate([scores(scoring, p.groups.boxes, p.groups.strengths, p.pixels) for p in pictures])
    false_scores, object_scores = (
        np.sort(chances[false])[::-1],
        chance(scoring.slope * np.log(found / scoring.midpoint)),
    )
    allowed = int(_FALSE_BOXES * area)
    threshold = max(0.5, false_scores[allowed] if allowed < len(false_scores) else 0)
    threshold = round(float(min(threshold, np.quantile(object_scores, 1 - _LEAST_KEPT) if len(found) else 1)), 3)
    figures = {
        "detection_rate": round(float((object_scores >= threshold).sum() / len(objects)), 4),
        "false_boxes_per_photo": round(float((false_scores >= threshold).sum() / area), 3),
        "detection_rate_at_0": round(len(found) / len(objects), 4),
        "false_boxes_per_photo_at_0": round(len(false_scores) / area, 3),
    }
    return Scoring(scoring.midpoint, scoring.slope, threshold, by_size=True), figures

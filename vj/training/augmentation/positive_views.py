"""Views of the positives as a scan would meet them: off centre, tilted, mirrored, blurred or partly covered."""

from typing import NamedTuple

import cv2
import numpy as np

from vj.cascade.cascade import Cascade
from vj.dataset.positives import CANVAS_WINDOWS, OVERSAMPLING, Positives
from vj.detection.box_regression import target_offsets
from vj.detection.pipeline import classify_stack
from vj.runtime.threads import chunks, parallel_map
from vj.scan.patch_classifier import PatchClassifier
from vj.training.augmentation.photometric import random_noise, random_tone
from vj.training.samples import Samples

_VIEWS_IN_A_TASK = 1024
_VIEWS_ALIKE = 32  # canvases that are blurred by the same amount, or covered in the same shape


class Augmentation(NamedTuple):
    """How far a view may be from the object as given. Lengths are in pixels of the window."""

    shift: float = 1.0  # either way: half the scan's step
    scale: float = 0.09  # as a logarithm, either way: half the gap between pyramid levels
    roll: float = 8.0  # degrees of standard deviation
    stretch: float = 0.04  # of width against height, as a logarithm, either way
    mirror: bool = True
    max_blur: float = 1.0  # the greatest standard deviation
    # The shares of the views that are changed in each way.
    blurred: float = 0.0
    occluded: float = 0.0
    truncated: float = 0.0  # by the image's edge
    toned: float = 0.0
    noisy: float = 0.0
    # How often an object with real surroundings is drawn, and how often a crop.
    scene_weight: float = 1.0
    crop_weight: float = 1.0


def _occlude(canvases: np.ndarray, positives: Positives, rng: np.random.Generator) -> None:
    """Cover an ellipse that reaches in from one side, with pixels from other objects that are turned upside down."""
    count, height, width = canvases.shape
    window = np.array(positives.window)
    direction = rng.uniform(0, 2 * np.pi)
    radii = rng.uniform(0.15, 0.4, 2) * OVERSAMPLING * window
    distance = rng.uniform(0.3, 0.55) * OVERSAMPLING * window
    centre = np.array([width, height]) / 2 + distance * (np.cos(direction), np.sin(direction))
    ellipse = centre.tolist(), (2 * radii).tolist(), rng.uniform(0, 180)
    mask = cv2.ellipse(np.zeros((height, width), np.uint8), ellipse, 1, cv2.FILLED)
    others = positives.canvases[rng.integers(len(positives.canvases), size=count), ::-1]
    np.copyto(canvases, np.roll(others, rng.integers(width), axis=2), where=mask > 0)


def _truncate(canvases: np.ndarray, rng: np.random.Generator) -> None:
    """Let the image's edge cut through the objects. Beyond the edge, a scan sees the last pixel repeated."""
    turned = np.rot90(canvases, int(rng.integers(4)), (1, 2))
    edge = round(turned.shape[1] * (0.5 - rng.uniform(0.1, 0.4) / CANVAS_WINDOWS))
    turned[:, :edge] = turned[:, edge : edge + 1]


def _augment_pixels(
    canvases: np.ndarray, positives: Positives, amounts: Augmentation, rng: np.random.Generator
) -> None:
    for span in chunks(len(canvases), _VIEWS_ALIKE):
        alike = canvases[span]
        as_one_image = alike.reshape(-1, canvases.shape[2])
        if rng.random() < amounts.occluded:
            _occlude(alike, positives, rng)
        if rng.random() < amounts.blurred:
            deviation = OVERSAMPLING * amounts.max_blur * rng.uniform(0.25, 1)
            cv2.GaussianBlur(as_one_image, (0, 0), deviation, dst=as_one_image)
        if rng.random() < amounts.toned:
            as_one_image[:] = random_tone(as_one_image, rng)
        if rng.random() < amounts.noisy:
            as_one_image[:] = random_noise(as_one_image, rng.uniform(1, 2), rng)
        if rng.random() < amounts.truncated:
            _truncate(alike, rng)


def _random_poses(
    count: int, centre: complex, pixel_size: np.ndarray, amounts: Augmentation, rng: np.random.Generator
) -> np.ndarray:
    """Windows near the object on a canvas. `pixel_size` is the width and height of a pixel of one that fits it."""
    shift_x, shift_y, zoom, stretch = rng.uniform(-1, 1, (4, count))
    rotation = np.exp(zoom * amounts.scale + 1j * np.radians(rng.normal(0, amounts.roll, count)))
    widening = np.exp(stretch * amounts.stretch)
    mirroring = rng.choice([-1, 1] if amounts.mirror else [1], count)
    centres = centre + OVERSAMPLING * amounts.shift * (shift_x + 1j * shift_y)
    right = rotation * pixel_size[0] * widening * mirroring
    down = 1j * rotation * pixel_size[1] / widening
    return np.array([centres, right, down])


def passing_views(
    positives: Positives, cascade: Cascade, count: int, amounts: Augmentation, rng: np.random.Generator, threads: int
) -> tuple[Samples, np.ndarray]:
    """Those of `count` new views that the cascade passes, as its last section sees them.

    Also returns the offsets, (4, views), that box regression should predict for them.
    """
    classifiers = [PatchClassifier(section) for section in cascade.sections]
    window = cascade.sections[0].window
    ranges = cascade.sections[-1].regression_ranges
    _, height, width = positives.canvases.shape
    centre = complex(width, height) / 2
    pixel_size = OVERSAMPLING * np.divide(positives.window, window)
    weights = np.where(positives.in_scene, amounts.scene_weight, amounts.crop_weight)
    objects = rng.choice(len(weights), count, p=weights / weights.sum())

    def make_views(task: tuple[slice, np.random.Generator]) -> tuple[Samples, np.ndarray]:
        span, task_rng = task
        canvases = positives.canvases[objects[span]]
        _augment_pixels(canvases, positives, amounts, task_rng)
        poses = _random_poses(len(canvases), centre, pixel_size, amounts, task_rng)
        survivors, patches = classify_stack(classifiers, canvases, poses)
        offsets = target_offsets(survivors.poses, centre, pixel_size.prod(), ranges, window)
        return Samples(patches, survivors.sums), offsets

    spans = chunks(count, _VIEWS_IN_A_TASK)
    tasks = list(zip(spans, rng.spawn(len(spans)), strict=True))
    samples, offsets = zip(*parallel_map(make_views, tasks, threads), strict=True)
    return Samples.join(samples), np.hstack(offsets)

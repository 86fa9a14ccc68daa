"""Views of the positives as a scan would meet them: off centre, tilted, mirrored, blurred or partly covered."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from vj.cascade.cascade import Cascade
from vj.cascade.model import HeadStart
from vj.dataset.positives import OVERSAMPLING, Positives
from vj.detection.pipeline import classify_windows, make_classifiers, stack_octaves
from vj.features.colour.luma_chroma import LumaChroma
from vj.runtime.threads import chunks, parallel_map
from vj.scan.box_regression import target_offsets
from vj.scan.windows import poses_of, windows_at_poses
from vj.training.augmentation.photometric import blurred, random_colour, random_noise, random_shadow, random_tone
from vj.training.augmentation.surroundings import cross_with_bars, crowd, lend_surroundings, occlude, truncate
from vj.training.samples import Samples

_CANVASES_IN_A_TASK = 512
_CANVASES_ALIKE = 32  # that are blurred by the same amount, or covered in the same shape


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
    behind_bars: float = 0.0
    crowded: float = 0.0  # by another object from a scene
    truncated: float = 0.0  # by the image's edge
    shaded: float = 0.0  # by light from one side
    toned: float = 0.0
    noisy: float = 0.0
    greyed: float = 0.3
    # Of the crops: the share that is set into another object's scene, and that shown as a picture of its own.
    in_scenes: float = 0.0
    alone: float = 0.0
    # How often an object with real surroundings is drawn, and how often a crop.
    scene_weight: float = 1.0
    crop_weight: float = 1.0
    views_of_a_canvas: int = 1  # they differ only in their pose


def _as_one_image(canvases: LumaChroma) -> LumaChroma:
    return canvases.mapped(lambda plane: plane.reshape(-1, plane.shape[2]))


def _augment_pixels(
    canvases: LumaChroma, positives: Positives, amounts: Augmentation, rng: np.random.Generator
) -> None:
    if amounts.behind_bars and rng.random() < amounts.behind_bars:
        cross_with_bars(canvases, positives.format, rng)
    if rng.random() < amounts.occluded:
        occlude(canvases, positives, rng)
    elif rng.random() < amounts.crowded:
        crowd(canvases, positives, rng)
    if amounts.shaded and rng.random() < amounts.shaded:
        canvases.grey[:] = random_shadow(canvases.grey, positives.format.object_size[0], rng)
    picture = before = _as_one_image(canvases)
    if rng.random() < amounts.blurred:
        picture = blurred(picture, OVERSAMPLING * amounts.max_blur * rng.uniform(0.25, 1))
    grey = picture.grey
    if rng.random() < amounts.toned:
        grey = random_tone(grey, rng)
    if rng.random() < amounts.noisy:
        grey = random_noise(grey, rng.uniform(1, 2), rng)
    for old, new in zip(before.planes, (grey, *random_colour(picture, amounts.greyed, rng)), strict=True):
        if new is not old:
            old[:] = new
    if rng.random() < amounts.truncated:
        truncate(canvases, positives.format, int(rng.integers(4)), rng.uniform(-0.25, 0.4))


def _augmented_canvases(
    positives: Positives, objects: np.ndarray, amounts: Augmentation, rng: np.random.Generator
) -> tuple[LumaChroma, np.ndarray]:
    """A stack in another order than that of `objects`, and the objects in that order."""
    draws = np.where(positives.in_scene[objects], 1, rng.random(len(objects)))
    objects = objects[draws.argsort(kind="stable")]
    lent = np.count_nonzero(draws < amounts.in_scenes)
    alone = slice(lent, np.count_nonzero(draws < amounts.in_scenes + amounts.alone))
    canvases = positives.canvases.pick(objects)
    if lent:
        for plane, new in zip(canvases.planes, lend_surroundings(positives, objects[:lent], rng).planes, strict=True):
            plane[:lent] = new
    for span in chunks(len(objects), _CANVASES_ALIKE):
        _augment_pixels(canvases.pick(span), positives, amounts, rng)
    for side in range(4):
        truncate(canvases.pick(alone), positives.format, side, 0)
    return canvases, objects


def map_augmented[Result](
    work: Callable[[LumaChroma, np.ndarray, np.random.Generator], Result],
    positives: Positives,
    views: int,
    amounts: Augmentation,
    rng: np.random.Generator,
    threads: int,
    eligible: np.ndarray | bool = True,
) -> list[Result]:
    """Draw `eligible` objects for so many views. `work` gets a stack of their canvases, and the object on each."""
    # An object that is smaller than the window is more blurred than a scan will meet it.
    weights = np.where(positives.in_scene, amounts.scene_weight, amounts.crop_weight) * np.minimum(positives.sizes, 1)
    weights *= eligible * positives.class_weights()
    objects = rng.choice(len(weights), math.ceil(views / amounts.views_of_a_canvas), p=weights / weights.sum())

    def run(task: tuple[slice, np.random.Generator]) -> Result:
        span, task_rng = task
        return work(*_augmented_canvases(positives, objects[span], amounts, task_rng), task_rng)

    spans = chunks(len(objects), _CANVASES_IN_A_TASK)
    return parallel_map(run, list(zip(spans, rng.spawn(len(spans)), strict=True)), threads)


def random_poses(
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


def poses_near(poses: np.ndarray, amounts: Augmentation, rng: np.random.Generator) -> np.ndarray:
    """A random one near each. The shift counts in pairs of the pixels of the first section's window."""
    centres, right, down = poses
    changes = random_poses(len(centres), 0j, np.ones(2), amounts, rng)
    nearby = changes.real * right + changes.imag * down
    nearby[0] += centres
    return nearby


def _head_starts(positives: Positives, objects: np.ndarray, cascade: Cascade) -> np.ndarray:
    """What the sum of a window on each of these objects would start from, in a scan of its image."""
    if cascade.head_start == HeadStart():
        return np.zeros(len(objects))
    scales = positives.sizes[objects] * positives.window[1] / cascade.window[1]
    images = map(tuple, positives.image_sizes[objects].tolist())
    sizes = scales / np.array([cascade.smallest_scale(image) for image in images])
    return np.array([cascade.head_start.at(size, is_grey=False) for size in sizes])


def passing_views(
    positives: Positives, cascade: Cascade, count: int, amounts: Augmentation, rng: np.random.Generator, threads: int
) -> tuple[Samples, np.ndarray]:
    """Those of `count` new views that the cascade passes, as its last section sees them.

    Also returns the offsets, (offsets, views), that box regression should predict for them.
    """
    classifiers = make_classifiers(cascade)
    window = cascade.sections[0].scanned_box
    ranges = cascade.sections[-1].regression_ranges
    centre = complex(*positives.format.size) / 2
    pixel_size = OVERSAMPLING * np.divide(positives.window, window)

    def make_views(
        canvases: LumaChroma, objects: np.ndarray, task_rng: np.random.Generator
    ) -> tuple[Samples, np.ndarray]:
        pictures = np.arange(len(canvases.grey)).repeat(amounts.views_of_a_canvas)
        poses = random_poses(len(pictures), centre, pixel_size, amounts, task_rng)
        octaves = stack_octaves(canvases, cascade)
        windows = windows_at_poses(poses, pictures)
        windows["sum"] = _head_starts(positives, objects, cascade)[pictures]
        survivors = classify_windows(classifiers, octaves, windows)
        offsets = target_offsets(poses_of(survivors), centre, pixel_size, ranges, window)
        return Samples(classifiers[-1].cut(octaves, survivors), survivors["sum"]), offsets

    samples, offsets = zip(*map_augmented(make_views, positives, count, amounts, rng, threads), strict=True)
    return Samples.join(samples), np.hstack(offsets)

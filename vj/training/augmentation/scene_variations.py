"""Variations of a scene, which make each pass of negative mining over it a new one."""

from typing import NamedTuple

import cv2
import numpy as np

from vj.dataset.backgrounds import Scene
from vj.detection.box_overlap import pairwise_iou
from vj.features.colour.luma_chroma import LumaChroma
from vj.files.images.pixels import Size
from vj.training.augmentation.photometric import blurred, random_colour, random_noise, random_tone

_DISCS = 10  # that are tried in a scene


class SceneAugmentation(NamedTuple):
    """The defaults are for mining, where only the background counts."""

    stretch: float = 0.12  # as a logarithm, either way, for each axis: more than half the gap between pyramid levels
    max_tilt: float = 25  # degrees, either way
    smallest_crop: float = 0.3  # of each side
    mirror: bool = True
    # The shares of the variations that are changed in each way.
    cropped: float = 0.0
    enlarged: float = 0.3
    tilted: float = 0.5
    black_corners: float = 0.0  # of those that are tilted: as in a scan at an angle, or a picture with black bars
    with_discs: float = 0.15
    blurred: float = 0.1
    toned: float = 0.3
    noisy: float = 0.1
    greyed: float = 0.3
    turned: float = 0.3  # upside down or onto a side; upright clutter is what photos mostly hold


def _crop(picture: LumaChroma, boxes: np.ndarray, smallest: float, rng: np.random.Generator) -> LumaChroma:
    """The boxes are moved in place."""
    size = np.array(picture.size)
    part = np.ceil(size * rng.uniform(smallest, 1, 2)).astype(int)
    corner = 2 * rng.integers((size - part) // 2 + 1)
    boxes[:, :2] -= corner
    return picture.cropped(*corner, *(corner + part))


def _tilt(picture: LumaChroma, boxes: np.ndarray, amounts: SceneAugmentation, rng: np.random.Generator) -> LumaChroma:
    """The boxes are moved in place, and stay upright."""
    size = picture.size
    matrix = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), rng.uniform(-amounts.max_tilt, amounts.max_tilt), 1)
    centres = (boxes[:, :2] + boxes[:, 2:] / 2) @ matrix[:, :2].T + matrix[:, 2]
    boxes[:, :2] = centres - boxes[:, 2:] / 2
    is_black = amounts.black_corners and rng.random() < amounts.black_corners
    return picture.warped(cv2.invertAffineTransform(matrix), size, replicate=not is_black)


def _enlarge_a_part(picture: LumaChroma, boxes: np.ndarray, rng: np.random.Generator) -> LumaChroma:
    """A part of the picture, at up to the size of the whole. The boxes are moved in place."""
    size = np.array(picture.size)
    part = np.ceil(size * rng.uniform(0.3, 0.7)).astype(int)
    corner = 2 * rng.integers((size - part) // 2 + 1)
    enlarged = np.rint(part * rng.uniform(1, 2.2)).astype(int)
    boxes[:, :2] -= corner
    boxes *= np.tile(enlarged / part, 2)
    return picture.cropped(*corner, *(corner + part)).resized(tuple(enlarged.tolist()), _resize_linearly)


def _scatter_discs(picture: LumaChroma, boxes: np.ndarray, rng: np.random.Generator) -> LumaChroma:
    """Discs of background are copied to other places, lighter or darker: outlines with no object in them."""
    result = blurred(picture, 5) if rng.random() < 0.5 else picture.mapped(np.copy)
    for _ in range(_DISCS):
        size = 2 * np.ceil(min(picture.size) * rng.uniform(0.05, 0.16) * rng.uniform(1, (1.1, 1.3))).astype(int)
        corners = 2 * rng.integers(np.maximum((picture.size - size) // 2, 0) + 1, size=(2, 2))
        if pairwise_iou(np.hstack([corners, [size, size]]), boxes).any():
            continue
        source, target = (
            each.cropped(*corner, *(corner + size)) for each, corner in zip((picture, result), corners, strict=True)
        )
        grey = (source.grey + rng.normal(20, 40)).clip(0, 255).astype(np.uint8)
        for old, new in zip(target.planes, (grey, *source.chroma), strict=True):
            y, x = (np.linspace(-1, 1, side) for side in new.shape)
            np.copyto(old, new, where=y[:, None] ** 2 + x**2 < 1)
    return result


def _resize_linearly(plane: np.ndarray, size: Size) -> np.ndarray:
    return cv2.resize(plane, size, interpolation=cv2.INTER_LINEAR_EXACT)


def _distort(
    picture: LumaChroma, boxes: np.ndarray, amounts: SceneAugmentation, rng: np.random.Generator
) -> LumaChroma:
    shares = amounts.enlarged, amounts.tilted, amounts.blurred, amounts.toned, amounts.noisy
    enlarged, tilted, is_blurred, toned, noisy = rng.random(5) < shares
    if enlarged:
        picture = _enlarge_a_part(picture, boxes, rng)
    if tilted and max(picture.size) < 1 << 15:  # OpenCV warps nothing longer
        picture = _tilt(picture, boxes, amounts, rng)
    if amounts.cropped and rng.random() < amounts.cropped:
        picture = _crop(picture, boxes, amounts.smallest_crop, rng)
    if rng.random() < amounts.with_discs:
        picture = _scatter_discs(picture, boxes, rng)
    if is_blurred:
        picture = blurred(picture, rng.uniform(0.7, 2.5))
    grey = picture.grey
    if toned:
        grey = random_tone(grey, rng)
    if noisy:
        grey = random_noise(grey, 1, rng)
    return picture.with_planes(grey, random_colour(picture, amounts.greyed, rng))


def augment_scene(
    scene: Scene, amounts: SceneAugmentation, rng: np.random.Generator, mild: bool = False
) -> tuple[LumaChroma, np.ndarray]:
    """The scene's pixels and boxes, stretched a little and perhaps mirrored. Unless `mild`, distorted or turned too."""
    size = np.maximum(np.rint(scene.size * np.exp(rng.uniform(-amounts.stretch, amounts.stretch, 2))), 1).astype(int)
    boxes = scene.boxes * np.tile(size / scene.size, 2)
    picture = scene.read().resized(tuple(size.tolist()), _resize_linearly)
    if not mild:
        picture = _distort(picture, boxes, amounts, rng)
    width, height = picture.size
    mirrored, flipped, transposed = rng.random(3) < 0.5
    turned = rng.random() < amounts.turned and not mild
    if mirrored and amounts.mirror:
        picture = picture.mapped(lambda plane: cv2.flip(plane, 1))
        boxes[:, 0] = width - boxes[:, 0] - boxes[:, 2]
    if turned and flipped:
        picture = picture.mapped(lambda plane: cv2.flip(plane, 0))
        boxes[:, 1] = height - boxes[:, 1] - boxes[:, 3]
    if turned and transposed:
        picture = picture.mapped(cv2.transpose)
        boxes = boxes[:, [1, 0, 3, 2]]
    return picture, boxes

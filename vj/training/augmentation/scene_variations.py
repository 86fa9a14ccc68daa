"""Variations of a scene, which make each pass of negative mining over it a new one."""

import cv2
import numpy as np

from vj.dataset.backgrounds import Scene
from vj.training.augmentation.photometric import random_noise, random_tone

_STRETCH = 0.12  # as a logarithm, either way, for each axis: more than half the gap between pyramid levels
_MAX_TILT = 25  # degrees, either way

# The shares of the variations that are changed in each way.
_TILTED = 0.5
_BLURRED = 0.1
_TONED = 0.3
_NOISY = 0.1
_TURNED = 0.3  # upside down or onto a side; upright clutter is what photos mostly hold


def _tilt(picture: np.ndarray, boxes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The boxes are moved in place, and stay upright."""
    size = picture.shape[::-1]
    matrix = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), rng.uniform(-_MAX_TILT, _MAX_TILT), 1)
    centres = (boxes[:, :2] + boxes[:, 2:] / 2) @ matrix[:, :2].T + matrix[:, 2]
    boxes[:, :2] = centres - boxes[:, 2:] / 2
    return cv2.warpAffine(picture, matrix, size, borderMode=cv2.BORDER_REPLICATE)


def _distort(picture: np.ndarray, boxes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    tilted, blurred, toned, noisy = rng.random(4) < (_TILTED, _BLURRED, _TONED, _NOISY)
    if tilted and max(picture.shape) < 1 << 15:  # OpenCV warps nothing longer
        picture = _tilt(picture, boxes, rng)
    if blurred:
        picture = cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.7, 2.5))
    if toned:
        picture = random_tone(picture, rng)
    if noisy:
        picture = random_noise(picture, 1, rng)
    return picture


def augment_scene(scene: Scene, rng: np.random.Generator, mild: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """The scene's pixels and boxes, stretched a little and perhaps mirrored. Unless `mild`, distorted or turned too."""
    picture = scene.grey()
    size = np.maximum(np.rint(picture.shape[::-1] * np.exp(rng.uniform(-_STRETCH, _STRETCH, 2))), 1).astype(int)
    boxes = scene.boxes * np.tile(size / picture.shape[::-1], 2)
    picture = cv2.resize(picture, size.tolist(), interpolation=cv2.INTER_LINEAR_EXACT)
    if not mild:
        picture = _distort(picture, boxes, rng)
    mirrored, flipped, transposed = rng.random(3) < 0.5
    turned = rng.random() < _TURNED and not mild
    if mirrored:
        picture = cv2.flip(picture, 1)
        boxes[:, 0] = size[0] - boxes[:, 0] - boxes[:, 2]
    if turned and flipped:
        picture = cv2.flip(picture, 0)
        boxes[:, 1] = size[1] - boxes[:, 1] - boxes[:, 3]
    if turned and transposed:
        picture = cv2.transpose(picture)
        boxes = boxes[:, [1, 0, 3, 2]]
    return picture, boxes

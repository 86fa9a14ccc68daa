"""Pictures to mine negatives from, and the variations that make each pass over them new."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from vj.dataset.positives import Size
from vj.detection.non_maximum_suppression import overlaps
from vj.files.images.pixels import resize
from vj.files.images.reading import Picture, to_grey
from vj.training.augmentation.photometric import noisy, toned

OBJECT_OVERLAP = 0.3  # intersection over union from which a window shows an object, and so is no negative

_STRETCH = 0.12  # as a logarithm, either way, for each axis: more than half the gap between pyramid levels
_TURNED = 0.3  # the share of variations that are not upright; upright clutter is what photos mostly hold
_ROUGH = 0.5, 0.1, 0.3, 0.1  # the shares that are tilted, blurred, toned and noisy
_TILT = 25  # degrees, either way
_MOSAIC_SIDE = 384

NO_BOXES = np.zeros((0, 4))


class Scene(NamedTuple):
    """A picture in which everything outside the boxes is background."""

    picture: Picture  # its pixels; or their source, where they did not fit into memory
    size: Size
    boxes: np.ndarray = NO_BOXES
    objects: int = 0  # how many of the boxes, from the first on, are objects; the rest are to be ignored
    names: Sequence[str] = ("",)  # for a mosaic, those of its crops, row by row
    columns: int = 1

    @property
    def pixels(self) -> int:
        return self.size[0] * self.size[1]

    def grey(self) -> np.ndarray:
        grey = to_grey(self.picture)
        return grey if grey.shape[::-1] == self.size else resize(grey, self.size)

    def name_at(self, box: np.ndarray) -> str:
        cells = np.array([self.columns, len(self.names) // self.columns])
        column, row = ((box[:2] + box[2:] / 2) / self.size * cells).astype(int).clip(0, cells - 1)
        return self.names[row * self.columns + column]


def mosaics(crops: list[np.ndarray], names: list[str] | None) -> list[Scene]:
    """Crops laid side by side. Scanning these yields each crop at many shifts and scales, and mixtures of several.

    Without `names`, the crops are objects, and each gets a box.
    """
    if not crops:
        return []
    height, width = np.median([crop.shape for crop in crops], axis=0).astype(int).tolist()
    columns, rows = (min(max(2, _MOSAIC_SIDE // side), math.isqrt(len(crops) - 1) + 2) for side in (width, height))
    boxes = np.array([(x * width, y * height, width, height) for y in range(rows) for x in range(columns)], float)
    scenes = []
    for first in range(0, len(crops), rows * columns):
        chosen = np.arange(first, first + rows * columns) % len(crops)
        cells = np.array([resize(crops[index], (width, height)) for index in chosen])
        picture = cells.reshape(rows, columns, height, width).swapaxes(1, 2).reshape(rows * height, -1)
        scene = Scene(picture, (columns * width, rows * height), boxes)
        scenes.append(
            scene._replace(boxes=NO_BOXES, names=[names[i] for i in chosen], columns=columns) if names else scene
        )
    return scenes


def _roughened(picture: np.ndarray, boxes: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    tilted, blurred, bent, grainy = rng.random(4) < _ROUGH
    if tilted and max(picture.shape) < 1 << 15:  # OpenCV warps nothing longer
        size = picture.shape[::-1]
        matrix = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), rng.uniform(-_TILT, _TILT), 1)
        picture = cv2.warpAffine(picture, matrix, size, borderMode=cv2.BORDER_REPLICATE)
        boxes[:, :2] = (boxes[:, :2] + boxes[:, 2:] / 2) @ matrix[:, :2].T + matrix[:, 2] - boxes[:, 2:] / 2
    if blurred:
        picture = cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.7, 2.5))
    picture = toned(picture, rng) if bent else picture
    return noisy(picture, 1, rng) if grainy else picture, boxes


def vary(scene: Scene, rng: np.random.Generator, upright: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """The scene's pixels and boxes, stretched a little, perhaps mirrored and, unless `upright`, turned or damaged."""
    picture = scene.grey()
    size = np.maximum(np.rint(picture.shape[::-1] * np.exp(rng.uniform(-_STRETCH, _STRETCH, 2))), 1).astype(int)
    boxes = scene.boxes * np.tile(size / picture.shape[::-1], 2)
    picture = cv2.resize(picture, size.tolist(), interpolation=cv2.INTER_LINEAR_EXACT)
    if not upright:
        picture, boxes = _roughened(picture, boxes, rng)
    mirror, flip, transpose = rng.random(3) < 0.5
    turned = rng.random() < _TURNED and not upright
    for axis, wanted in enumerate([mirror, flip and turned]):
        if wanted:
            picture = cv2.flip(picture, 1 - axis)
            boxes[:, axis] = size[axis] - boxes[:, axis] - boxes[:, 2 + axis]
    if transpose and turned:
        picture, boxes = cv2.transpose(picture), boxes[:, [1, 0, 3, 2]]
    return picture, boxes


def background(windows: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Which windows show none of the objects."""
    return overlaps(windows, boxes).max(axis=1, initial=0) < OBJECT_OVERLAP

"""The pictures that negatives are mined from: photos, and mosaics of crops."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vj.detection.box_overlap import pairwise_iou
from vj.files.images.pixels import Size, resize
from vj.files.images.reading import Picture, to_grey

OBJECT_IOU = 0.3  # intersection over union from which a window shows an object, and so is no negative
NO_BOXES = np.zeros((0, 4))

_MOSAIC_SIDE = 384  # pixels


class Scene(NamedTuple):
    """A picture in which everything outside the boxes is background."""

    picture: Picture  # its pixels; or their source, if they did not fit into memory
    size: Size
    boxes: np.ndarray = NO_BOXES
    objects: int = 0  # how many of the boxes, from the first on, are objects; the rest are to be ignored
    names: Sequence[str] = ("",)  # for a mosaic, those of its crops, row by row
    columns: int = 1  # of a mosaic

    @property
    def pixels(self) -> int:
        return self.size[0] * self.size[1]

    def grey(self) -> np.ndarray:
        grey = to_grey(self.picture)
        return grey if grey.shape[::-1] == self.size else resize(grey, self.size)

    def name_at(self, box: np.ndarray) -> str:
        """The name of the image that the box's centre lies in."""
        cells = np.array([self.columns, len(self.names) // self.columns])
        centre = box[:2] + box[2:] / 2
        column, row = (centre / self.size * cells).astype(int).clip(0, cells - 1)
        return self.names[row * self.columns + column]


def is_background(windows: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Which of the windows show none of the objects in `boxes`."""
    return pairwise_iou(windows, boxes).max(axis=1, initial=0) < OBJECT_IOU


def make_mosaics(crops: list[np.ndarray], names: list[str] | None) -> list[Scene]:
    """Crops laid side by side. Scanning these yields each crop at many shifts and scales, and mixtures of several.

    Without `names`, the crops are objects, and each gets a box.
    """
    if not crops:
        return []
    height, width = np.median([crop.shape for crop in crops], axis=0).astype(int).tolist()
    enough_for_all = math.isqrt(len(crops) - 1) + 2
    columns, rows = (min(max(2, _MOSAIC_SIDE // side), enough_for_all) for side in (width, height))
    size = columns * width, rows * height
    boxes = np.array([(x * width, y * height, width, height) for y in range(rows) for x in range(columns)], float)
    mosaics = []
    for first in range(0, len(crops), rows * columns):
        chosen = np.arange(first, first + rows * columns) % len(crops)
        cells = np.array([resize(crops[index], (width, height)) for index in chosen])
        picture = cells.reshape(rows, columns, height, width).swapaxes(1, 2).reshape(size[::-1])
        if names:
            mosaics.append(Scene(picture, size, names=[names[index] for index in chosen], columns=columns))
        else:
            mosaics.append(Scene(picture, size, boxes))
    return mosaics

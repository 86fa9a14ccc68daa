"""The pictures that negatives are mined from: photos, and mosaics of crops."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vj.detection.box_overlap import pairwise_iou
from vj.features.colour.luma_chroma import LumaChroma, to_luma_chroma
from vj.files.images.pixels import Size
from vj.files.images.reading import Picture
from vj.runtime.vector_operations import round_up

OBJECT_IOU = 0.35  # intersection over union from which a window shows an object, and so is no negative
NO_BOXES = np.zeros((0, 4))

_MOSAIC_SIDE = 384  # pixels


class Scene(NamedTuple):
    """A picture in which everything outside the boxes is background."""

    picture: LumaChroma | Picture  # its pixels; or their source, if they did not fit into memory
    size: Size
    boxes: np.ndarray = NO_BOXES
    objects: int = 0  # how many of the boxes, from the first on, are objects; the rest are to be ignored
    names: Sequence[str] = ("",)  # for a mosaic, those of its crops, row by row
    columns: int = 1  # of a mosaic
    colour: bool = False  # whether its source is read in colour
    true_colour: bool = False
    classes: np.ndarray = np.zeros(0, np.int64)  # of each object

    @property
    def pixels(self) -> int:
        return self.size[0] * self.size[1]

    def read(self) -> LumaChroma:
        return to_luma_chroma(self.picture, with_colour=self.colour, true_colour=self.true_colour).resized(self.size)

    def name_at(self, box: np.ndarray) -> str:
        """The name of the image that the box's centre lies in."""
        cells = np.array([self.columns, len(self.names) // self.columns])
        centre = box[:2] + box[2:] / 2
        column, row = (centre / self.size * cells).astype(int).clip(0, cells - 1)
        return self.names[row * self.columns + column]


def is_background(windows: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Which of the windows show none of the objects in `boxes`."""
    return pairwise_iou(windows, boxes).max(axis=1, initial=0) < OBJECT_IOU


def make_mosaics(crops: list[LumaChroma], names: list[str] | None) -> list[Scene]:
    """Crops laid side by side. Scanning these yields each crop at many shifts and scales, and mixtures of several.

    Without `names`, the crops are objects, and each gets a box.
    """
    if not crops:
        return []
    width, height = (round_up(int(side), 2) for side in np.median([crop.size for crop in crops], axis=0))
    enough_for_all = math.isqrt(len(crops) - 1) + 2
    columns, rows = (min(max(2, _MOSAIC_SIDE // side), enough_for_all) for side in (width, height))
    size = columns * width, rows * height
    boxes = np.array([(x * width, y * height, width, height) for y in range(rows) for x in range(columns)], float)

    def laid_out(cells: np.ndarray) -> np.ndarray:
        return cells.reshape(rows, columns, *cells.shape[1:]).swapaxes(1, 2).reshape(rows * cells.shape[1], -1)

    mosaics = []
    for first in range(0, len(crops), rows * columns):
        chosen = np.arange(first, first + rows * columns) % len(crops)
        picture = LumaChroma.stack([crops[index].resized((width, height)) for index in chosen]).mapped(laid_out)
        if names:
            mosaics.append(Scene(picture, size, names=[names[index] for index in chosen], columns=columns))
        else:
            mosaics.append(Scene(picture, size, boxes))
    return mosaics

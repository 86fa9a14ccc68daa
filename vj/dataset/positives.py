"""The objects to learn, each on a canvas: a small picture of fixed size that shows it with its surroundings."""

from typing import NamedTuple

import cv2
import numpy as np

from vj.files.images.pixels import Size, resize

OVERSAMPLING = 2  # canvas pixels per window pixel: a pyramid level, too, is up to twice as coarse as its octave
CANVAS_WINDOWS = 1.65  # a canvas's side, in windows


def _padding(window: Size) -> Size:
    """The pixels to each side of the object on a canvas, across and down."""
    x, y = (round(OVERSAMPLING * side * (CANVAS_WINDOWS - 1) / 2) for side in window)
    return x, y


def crop_canvas(crop: np.ndarray, window: Size) -> np.ndarray:
    """A crop has no surroundings, so its mirror image stands in for them."""
    resized = resize(crop, (OVERSAMPLING * window[0], OVERSAMPLING * window[1]))
    x, y = _padding(window)
    return cv2.copyMakeBorder(resized, y, y, x, x, cv2.BORDER_REFLECT_101)


def box_canvas(image: np.ndarray, box: np.ndarray, window: Size) -> np.ndarray:
    """The box keeps its centre and area, and takes the window's shape."""
    x, y, width, height = box
    padding_x, padding_y = _padding(window)
    size = OVERSAMPLING * window[0] + 2 * padding_x, OVERSAMPLING * window[1] + 2 * padding_y
    scale = np.sqrt(width * height / (window[0] * window[1])) / OVERSAMPLING
    region = max(1, round(size[0] * scale)), max(1, round(size[1] * scale))
    return resize(cv2.getRectSubPix(image, region, (x + width / 2 - 0.5, y + height / 2 - 0.5)), size)


class Positives(NamedTuple):
    canvases: np.ndarray  # uint8 (n, height, width), each with its object at the centre
    in_scene: np.ndarray  # bool (n,): the surroundings are real, because the object came as a box and not as a crop
    window: Size

    @property
    def object_box(self) -> np.ndarray:
        """Where the object is on every canvas."""
        return np.array([*_padding(self.window), OVERSAMPLING * self.window[0], OVERSAMPLING * self.window[1]], float)

    def objects_only(self) -> np.ndarray:
        """The canvases without the surroundings."""
        x, y = _padding(self.window)
        return self.canvases[:, y:-y, x:-x]

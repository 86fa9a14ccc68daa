"""The objects to learn."""

from typing import NamedTuple

import cv2
import numpy as np

from vj.files.images.pixels import resize

Size = tuple[int, int]

DETAIL = 2  # canvas pixels per window pixel: a pyramid level, too, is up to twice as coarse as its source
SURROUND = 1.65  # the canvas's size, in windows


def canvas_size(window: Size) -> Size:
    width, height = (DETAIL * side + 2 * round(DETAIL * side * (SURROUND - 1) / 2) for side in window)
    return width, height


def crop_canvas(crop: np.ndarray, window: Size) -> np.ndarray:
    """A crop has no surroundings, so its mirror image stands in for them."""
    core = resize(crop, (DETAIL * window[0], DETAIL * window[1]))
    x, y = ((outer - inner) // 2 for outer, inner in zip(canvas_size(window), core.shape[::-1], strict=True))
    return cv2.copyMakeBorder(core, y, y, x, x, cv2.BORDER_REFLECT_101)


def box_canvas(image: np.ndarray, box: np.ndarray, window: Size) -> np.ndarray:
    """The box keeps its centre and area, and takes the window's shape."""
    x, y, width, height = box
    scale, size = np.sqrt(width * height / (window[0] * window[1])) / DETAIL, canvas_size(window)
    region = max(1, round(size[0] * scale)), max(1, round(size[1] * scale))
    return resize(cv2.getRectSubPix(image, region, (x + width / 2 - 0.5, y + height / 2 - 0.5)), size)


class Positives(NamedTuple):
    """Objects, each at the centre of a canvas that shows it with its surroundings."""

    canvases: np.ndarray  # uint8 (n, height, width)
    in_scene: np.ndarray  # bool (n,): the surroundings are real, because the object came as a box and not as a crop
    window: Size

    def cores(self) -> np.ndarray:
        """The objects without their surroundings."""
        x, y = (
            (outer - DETAIL * inner) // 2 for outer, inner in zip(canvas_size(self.window), self.window, strict=True)
        )
        return self.canvases[:, y:-y, x:-x]

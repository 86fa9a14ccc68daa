"""Cutting a box out of a picture."""

import numpy as np

from vj.rendering.drawing import draw_box, in_colour


def crop_box(image: np.ndarray, box: np.ndarray, margin: float = 0) -> np.ndarray:
    """The part of an image in a box and a `margin` around it, which is a share of the box. At least one pixel."""
    limits = np.array(image.shape[1::-1])
    corner, size = np.asarray(box[:2]), np.asarray(box[2:])
    left, top = np.rint(corner - margin * size).astype(int).clip(0, limits - 1)
    right, bottom = np.rint(corner + (1 + margin) * size).astype(int).clip((left + 1, top + 1), limits)
    return image[top:bottom, left:right]


def crop_with_outline(image: np.ndarray, box: np.ndarray) -> np.ndarray:
    """A box and its surroundings, in BGR, with the box drawn in."""
    canvas = in_colour(image.copy())
    rounded = np.rint(box).astype(int).tolist()
    draw_box(canvas, rounded, max(1, round(max(rounded[2:]) / 70)))
    return crop_box(canvas, box, 0.4)

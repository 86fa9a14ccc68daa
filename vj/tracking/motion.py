"""How far the pixels in a box have moved since the frame before."""

from typing import NamedTuple

import cv2
import numpy as np

_SIDE = 28  # of a box, in the pixels that are compared
_REACH = 14  # the longest move, in the same


class Look(NamedTuple):
    pixels: np.ndarray
    box: np.ndarray


def _view(grey: np.ndarray, box: np.ndarray, margin: int) -> np.ndarray:
    """Sampled twice as finely and then halved, against aliasing."""
    side, (x, y) = _SIDE + 2 * margin, box[2:] / _SIDE
    matrix = np.array([[x / 2, 0, box[0] - margin * x], [0, y / 2, box[1] - margin * y]])
    # OpenCV warps nothing over 32,767 pixels, so it gets only the part around the view.
    limits = np.array(grey.shape[::-1])
    left, top = first = (np.floor(matrix[:, 2]) - 1).astype(int).clip(0, limits - 1)
    right, bottom = (np.ceil(matrix[:, 2] + (x * side, y * side)) + 2).astype(int).clip(first + 1, limits)
    matrix[:, 2] -= first
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    fine = cv2.warpAffine(
        grey[top:bottom, left:right], matrix, (2 * side, 2 * side), flags=flags, borderMode=cv2.BORDER_REPLICATE
    )
    return cv2.resize(fine, (side, side), interpolation=cv2.INTER_AREA)


def look_at(grey: np.ndarray, box: np.ndarray) -> Look | None:
    """None for what is too flat to follow."""
    pixels = _view(grey, box, 0)
    return Look(pixels, box.copy()) if pixels.max() > pixels.min() else None


def _peak(three: np.ndarray) -> float:
    """The top of the parabola through three values, from the middle one."""
    before, middle, after = three.tolist()
    return 0.5 * (after - before) / max(2 * middle - before - after, 1e-6)


def motion(look: Look, grey: np.ndarray) -> tuple[np.ndarray, float]:
    """The shift in pixels, and the correlation there."""
    fits = cv2.matchTemplate(_view(grey, look.box, _REACH), look.pixels, cv2.TM_CCOEFF_NORMED)
    _, best, _, (x, y) = cv2.minMaxLoc(fits[1:-1, 1:-1])
    shift = np.array([x + _peak(fits[y + 1, x : x + 3]), y + _peak(fits[y : y + 3, x + 1])]).clip(0, 2 * _REACH - 2)
    return (shift + 1 - _REACH) * look.box[2:] / _SIDE, best

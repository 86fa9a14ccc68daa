"""How far the pixels in a box have moved since the frame before, by template matching."""

from typing import NamedTuple

import cv2
import numpy as np

_TEMPLATE_SIDE = 28  # pixels, to which a box is scaled
_SEARCH_RADIUS = 14  # the longest move, in the template's pixels
_HALF = _TEMPLATE_SIDE // 2
_UPPER, _LOWER = np.s_[:-_HALF, :], np.s_[_HALF:, :]
_LEFT, _RIGHT = np.s_[:, :-_HALF], np.s_[:, _HALF:]

# Correlations of half a template.
_RECOGNISED = 0.92  # half a face also looks fairly like a collar or a shadow, so only a close likeness starts a hold
_VISIBLE = 0.8
_COVERED = 0.5


class Template(NamedTuple):
    pixels: np.ndarray
    box: np.ndarray


def _scaled_region(grey: np.ndarray, box: np.ndarray, padding: int) -> np.ndarray:
    """The box and a margin, at the template's scale. It is sampled twice as finely and halved, against aliasing."""
    side = _TEMPLATE_SIDE + 2 * padding
    x_scale, y_scale = box[2:] / _TEMPLATE_SIDE
    matrix = np.array([[x_scale / 2, 0, box[0] - padding * x_scale], [0, y_scale / 2, box[1] - padding * y_scale]])
    # OpenCV warps nothing over 32,767 pixels, so it gets only the part of the frame around the region.
    limits = np.array(grey.shape[::-1])
    start = (np.floor(matrix[:, 2]) - 1).astype(int).clip(0, limits - 1)
    end = (np.ceil(matrix[:, 2] + (x_scale * side, y_scale * side)) + 2).astype(int).clip(start + 1, limits)
    matrix[:, 2] -= start
    part = grey[start[1] : end[1], start[0] : end[0]]
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    fine = cv2.warpAffine(part, matrix, (2 * side, 2 * side), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return cv2.resize(fine, (side, side), interpolation=cv2.INTER_AREA)


def make_template(grey: np.ndarray, box: np.ndarray) -> Template | None:
    """None for what is too flat to follow."""
    pixels = _scaled_region(grey, box, 0)
    return Template(pixels, box.copy()) if pixels.max() > pixels.min() else None


def _subpixel_peak(three: np.ndarray) -> float:
    """How far the top of the parabola through three values lies from the middle one."""
    before, middle, after = three.tolist()
    return 0.5 * (after - before) / max(2 * middle - before - after, 1e-6)


def _best_match(region: np.ndarray, pixels: np.ndarray) -> tuple[np.ndarray, float]:
    """The shift from the region's middle, in the template's pixels, and the correlation there."""
    correlations = cv2.matchTemplate(region, pixels, cv2.TM_CCOEFF_NORMED)
    _, best, _, (x, y) = cv2.minMaxLoc(correlations[1:-1, 1:-1])  # a peak needs a neighbour on each side
    peak_x = x + _subpixel_peak(correlations[y + 1, x : x + 3])
    peak_y = y + _subpixel_peak(correlations[y : y + 3, x + 1])
    return np.array([peak_x, peak_y]).clip(0, 2 * _SEARCH_RADIUS - 2) + 1 - _SEARCH_RADIUS, best


def estimate_motion(template: Template, grey: np.ndarray) -> tuple[np.ndarray, float]:
    """The shift in pixels, and the correlation there."""
    shift, correlation = _best_match(_scaled_region(grey, template.box, _SEARCH_RADIUS), template.pixels)
    return shift * template.box[2:] / _TEMPLATE_SIDE, correlation


def find_half_covered(template: Template, grey: np.ndarray, near: np.ndarray, was_covered: bool) -> np.ndarray | None:
    """The box, near the box `near`, in which one half looks like the template and the other does not; if any."""
    box = np.append(near[:2] + (near[2:] - template.box[2:]) / 2, template.box[2:])
    region = _scaled_region(grey, box, _SEARCH_RADIUS)
    matches = [
        (*_best_match(region[half], template.pixels[half]), other)
        for half, other in [(_UPPER, _LOWER), (_LOWER, _UPPER), (_LEFT, _RIGHT), (_RIGHT, _LEFT)]
        if np.ptp(template.pixels[half])  # a flat half would match anything
    ]
    if not matches:
        return None
    shift, correlation, other = max(matches, key=lambda match: match[1])
    box[:2] += shift * box[2:] / _TEMPLATE_SIDE
    rest = cv2.matchTemplate(_scaled_region(grey, box, 0)[other], template.pixels[other], cv2.TM_CCOEFF_NORMED).item()
    return box if correlation > (_VISIBLE if was_covered else _RECOGNISED) and rest < _COVERED else None

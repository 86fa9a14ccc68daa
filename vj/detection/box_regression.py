"""Box regression: moving a window onto its object, by four offsets that a section predicts from the window's patch.

The offsets are to the right, downwards, in scale and in angle. Each is given as a share of its range, from -1 to 1.
"""

import functools
import math

import numpy as np

from vj.cascade.sections import RegressionRanges
from vj.files.images.pixels import Size
from vj.runtime.jit import kernel
from vj.scan.section_runners import PatchSource, SectionClassifier


@functools.lru_cache(64)
def _ranges_in_pixels(ranges: RegressionRanges, window: Size) -> np.ndarray:
    """(4, 1), with the two shifts in the window's pixels."""
    side = math.sqrt(window[0] * window[1])
    return np.array([[ranges.x * side], [ranges.y * side], [ranges.log_scale], [ranges.angle]])


def predict_offsets(regressor: SectionClassifier, patches: PatchSource, count: int, threads: int = 1) -> np.ndarray:
    """(4, count). A stage's sum is half the log odds of a soft label, so its tanh is the offset."""
    return np.tanh(regressor.stage_sums(patches, count, threads))


@kernel
def _move(poses: np.ndarray, offsets: np.ndarray) -> None:
    for index in range(poses.shape[1]):
        right, down = poses[1, index], poses[2, index]
        scale, angle = math.exp(offsets[2, index]), offsets[3, index]
        cos, sin = scale * math.cos(angle), scale * math.sin(angle)
        poses[0, index] = poses[0, index] + offsets[0, index] * right + offsets[1, index] * down
        poses[1, index] = cos * right + sin * down
        poses[2, index] = cos * down - sin * right


def apply_offsets(poses: np.ndarray, offsets: np.ndarray, ranges: RegressionRanges, window: Size) -> np.ndarray:
    moved = poses.copy()
    _move(moved, offsets * _ranges_in_pixels(ranges, window))
    return moved


def target_offsets(
    poses: np.ndarray, centre: complex, pixel_area: float, ranges: RegressionRanges, window: Size
) -> np.ndarray:
    """(4, n): the offsets that would bring each pose upright onto an object.

    The object has that `centre`, and a pixel of a window that fits it has that area.
    """
    centres, right, down = poses
    shift = centre - centres
    area = (right.conj() * down).imag  # of one of the window's pixels; negative if the window is mirrored
    x, y = (shift.conj() * down).imag / area, (right.conj() * shift).imag / area
    log_scale = 0.5 * np.log(pixel_area / np.abs(area))
    angle = np.arctan(down.real / right.real)
    return np.array([x, y, log_scale, angle]) / _ranges_in_pixels(ranges, window)

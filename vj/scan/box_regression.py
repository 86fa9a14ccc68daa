"""Box regression: moving a window onto its object, by offsets that a section predicts from the window's patch.

The offsets are to the right, downwards, in scale, in angle and in stretch. Each is given as a share of its range, from
-1 to 1. Those whose range is 0 are left out.
"""

import math

import numpy as np

from vj.cascade.sections import RegressionRanges
from vj.files.images.pixels import Size
from vj.runtime.jit import inline, kernel


def ranges_in_pixels(ranges: RegressionRanges, scanned_box: Size) -> np.ndarray:
    """(5,), with the two shifts in the pixels of the first section's window."""
    side = math.sqrt(scanned_box[0] * scanned_box[1])
    return np.array([ranges.x * side, ranges.y * side, ranges.log_scale, ranges.angle, ranges.log_stretch])


def offsets_from_sums(stage_sums: np.ndarray) -> np.ndarray:
    """A stage's sum is half the log odds of a soft label, so its tanh is the offset."""
    return np.tanh(stage_sums)


offset_from_sum = inline(offsets_from_sums)


@inline
def _offset(stage_sums: np.ndarray, ranges: np.ndarray, which: int, window: int) -> float:
    stage = 0
    for earlier in range(which):
        stage += ranges[earlier] > 0
    return offset_from_sum(stage_sums[stage, window]) * ranges[which] if ranges[which] > 0 else 0.0


@kernel
def move_windows(windows: np.ndarray, stage_sums: np.ndarray, ranges: np.ndarray) -> None:
    """`stage_sums` has a row for each offset and a column for each window. `ranges` are in pixels."""
    for index, window in enumerate(windows):
        x = _offset(stage_sums, ranges, 0, index)
        y = _offset(stage_sums, ranges, 1, index)
        scale = math.exp(_offset(stage_sums, ranges, 2, index))
        angle = _offset(stage_sums, ranges, 3, index)
        stretch = math.exp(_offset(stage_sums, ranges, 4, index))
        right, down = window.pose[1], window.pose[2]
        cos, sin = scale * math.cos(angle), scale * math.sin(angle)
        window.pose[0] = window.pose[0] + x * right + y * down
        window.pose[1] = (cos * right + sin * down) * stretch
        window.pose[2] = (cos * down - sin * right) * (1 / stretch)


def target_offsets(
    poses: np.ndarray, centres: complex | np.ndarray, pixel_sizes: np.ndarray, ranges: RegressionRanges, window: Size
) -> np.ndarray:
    """(offsets, n): those that would bring each pose upright onto its object, or onto one object for all.

    The objects have these `centres`. `pixel_sizes` are the width and height of a pixel of a window that fits each.
    """
    centre, right, down = poses
    width, height = pixel_sizes
    shift = centres - centre
    area = (right.conj() * down).imag  # of one of the window's pixels; negative if the window is mirrored
    x, y = (shift.conj() * down).imag / area, (right.conj() * shift).imag / area
    log_scale = 0.5 * np.log(width * height / np.abs(area))
    angle = np.arctan(down.real / right.real)
    log_stretch = 0.5 * np.log(width / height * np.abs(down / right))
    limits = ranges_in_pixels(ranges, window)
    return np.array([x, y, log_scale, angle, log_stretch])[limits > 0] / limits[limits > 0, None]

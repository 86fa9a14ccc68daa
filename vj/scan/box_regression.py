"""Box regression: moving a window onto its object, by four offsets that a section predicts from the window's patch.

The offsets are to the right, downwards, in scale and in angle. Each is given as a share of its range, from -1 to 1.
"""

import math

import numpy as np

from vj.cascade.sections import RegressionRanges
from vj.files.images.pixels import Size
from vj.runtime.jit import inline, kernel


def ranges_in_pixels(ranges: RegressionRanges, scanned_box: Size) -> np.ndarray:
    """(4,), with the two shifts in the pixels of the first section's window."""
    side = math.sqrt(scanned_box[0] * scanned_box[1])
    return np.array([ranges.x * side, ranges.y * side, ranges.log_scale, ranges.angle])


def offsets_from_sums(stage_sums: np.ndarray) -> np.ndarray:
    """A stage's sum is half the log odds of a soft label, so its tanh is the offset."""
    return np.tanh(stage_sums)


offset_from_sum = inline(offsets_from_sums)


@kernel
def move_windows(windows: np.ndarray, stage_sums: np.ndarray, ranges: np.ndarray) -> None:
    """`stage_sums` has a row for each offset and a column for each window. `ranges` are in pixels."""
    for index, window in enumerate(windows):
        x = offset_from_sum(stage_sums[0, index]) * ranges[0]
        y = offset_from_sum(stage_sums[1, index]) * ranges[1]
        scale = math.exp(offset_from_sum(stage_sums[2, index]) * ranges[2])
        angle = offset_from_sum(stage_sums[3, index]) * ranges[3]
        right, down = window.pose[1], window.pose[2]
        cos, sin = scale * math.cos(angle), scale * math.sin(angle)
        window.pose[0] = window.pose[0] + x * right + y * down
        window.pose[1] = cos * right + sin * down
        window.pose[2] = cos * down - sin * right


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
    return np.array([x, y, log_scale, angle]) / ranges_in_pixels(ranges, window)[:, None]

"""A window's pose: its place, size and tilt on the image.

Poses are complex arrays of shape (3, n), with x as the real part and y as the imaginary part. The three rows are each
window's centre, and the steps on the image that cross one pixel of the first section's window to the right and down.
"""

import numpy as np

from vj.cascade.sections import Section
from vj.features.warping import WARP
from vj.files.images.pixels import Size
from vj.runtime.jit import kernel


def boxes_to_poses(boxes: np.ndarray, window: Size) -> np.ndarray:
    x, y, width, height = boxes.T
    centres = x + width / 2 + 1j * (y + height / 2)
    return np.array([centres, width / window[0], height * (1j / window[1])])


def poses_to_boxes(poses: np.ndarray, window: Size) -> np.ndarray:
    """float64 (n, 4): the windows, set upright."""
    centres, right, down = poses
    width, height = np.abs(right) * window[0], np.abs(down) * window[1]
    return np.column_stack([centres.real - width / 2, centres.imag - height / 2, width, height])


@kernel
def _fill_warps(poses: np.ndarray, x_scale: float, y_scale: float, octaves: np.ndarray, warps: np.ndarray) -> None:
    for index in range(len(warps)):
        right, down = poses[1, index] * x_scale, poses[2, index] * y_scale
        pixel_area = down.real**2 + down.imag**2 + 1e-9  # of one pixel of the patch, on the image
        octave = 0
        while pixel_area >= 4 << (2 * octave) and octave < octaves.shape[1] - 1:
            octave += 1
        shrink = 1 / (1 << octave)
        mapping = warps[index]
        mapping.source, mapping.width, mapping.height = octaves[0, octave], octaves[1, octave], octaves[2, octave]
        mapping.centre = poses[0, index] * shrink - (0.5 + 0.5j)
        mapping.right, mapping.down = right * shrink, down * shrink


def poses_to_warps(poses: np.ndarray, window: Size, section: Section, octaves: np.ndarray) -> np.ndarray:
    """The `WARP` that gives a section's patch at each pose, from the smallest octave that is as fine as the patch.

    `window` is the first section's, and `octaves` is an `octave_table`.
    """
    width, height = section.object_size
    warps = np.empty(poses.shape[1], WARP)
    _fill_warps(np.ascontiguousarray(poses), window[0] / width, window[1] / height, octaves, warps)
    return warps

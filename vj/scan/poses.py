"""A window's pose: its place, size and tilt on the image.

Poses are complex arrays of shape (3, n), with x as the real part and y as the imaginary part. The three rows are each
window's centre, and the steps on the image that cross one pixel of the first section's window to the right and down.
"""

import numpy as np

from vj.files.images.pixels import Size
from vj.runtime.jit import kernel


@kernel
def _fill_poses(boxes: np.ndarray, window_width: int, window_height: int, poses: np.ndarray) -> None:
    for index in range(len(boxes)):
        x, y, width, height = boxes[index, 0], boxes[index, 1], boxes[index, 2], boxes[index, 3]
        poses[0, index] = complex(x + width / 2, y + height / 2)
        poses[1, index] = width / window_width
        poses[2, index] = complex(0, height * (1 / window_height))


def boxes_to_poses(boxes: np.ndarray, window: Size) -> np.ndarray:
    """From float64 (n, 4)."""
    poses = np.empty((3, len(boxes)), complex)
    _fill_poses(boxes, window[0], window[1], poses)
    return poses


@kernel
def _fill_boxes(poses: np.ndarray, window_width: int, window_height: int, boxes: np.ndarray) -> None:
    for index, box in enumerate(boxes):
        box[2] = abs(poses[1, index]) * window_width
        box[3] = abs(poses[2, index]) * window_height
        box[0] = poses[0, index].real - box[2] / 2
        box[1] = poses[0, index].imag - box[3] / 2


def poses_to_boxes(poses: np.ndarray, window: Size) -> np.ndarray:
    """float64 (n, 4): the windows, set upright."""
    boxes = np.empty((poses.shape[1], 4))
    _fill_boxes(poses, window[0], window[1], boxes)
    return boxes

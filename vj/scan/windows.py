"""The windows that the sections after the scan work on, and the patches that are cut from them.

A window's *pose* is its place, size and tilt on the image. It is three complex numbers, with x as the real part and y
as the imaginary part: the window's centre, and the steps on the image that cross one pixel of the first section's
window to the right and down. Outside a window, poses are arrays of shape (3, n).
"""

from typing import NamedTuple

import numpy as np

from vj.features.colour.octaves import Octaves
from vj.features.warping import PatchPart, warp
from vj.files.images.pixels import Size
from vj.runtime.jit import kernel, to_int64, with_fixed_types

WINDOW = np.dtype(
    [
        ("pose", "c16", 3),
        ("sum", "f8"),  # in the last stage that it has run through; minus infinity if that rejected it
        ("picture", "i4"),  # its number in a stack
        ("index", "i4"),  # its number among the windows that went into the first section
        ("class_index", "i8"),  # 0, until a class scorer sets it
    ]
)


class PatchShape(NamedTuple):
    """How a section's patch lies on a window."""

    scales: tuple[float, float]  # what the steps of a window's pose are multiplied by, to cross a pixel of the patch
    parts: np.ndarray  # int64, with a `PatchPart` in each row


def windows_at_poses(poses: np.ndarray, pictures: np.ndarray | int = 0) -> np.ndarray:
    windows = np.zeros(poses.shape[1], WINDOW)
    windows["pose"] = poses.T
    windows["picture"] = pictures
    windows["index"] = np.arange(len(windows))
    return windows


def poses_of(windows: np.ndarray) -> np.ndarray:
    return windows["pose"].T


@with_fixed_types
@kernel
def _fill_windows(boxes: np.ndarray, sums: np.ndarray, box_width: int, box_height: int, windows: np.ndarray) -> None:
    for index, window in enumerate(windows):
        x, y, width, height = boxes[index, 0], boxes[index, 1], boxes[index, 2], boxes[index, 3]
        window.pose[0] = complex(x + width / 2, y + height / 2)
        window.pose[1] = width / box_width
        window.pose[2] = complex(0, height * (1 / box_height))
        window.sum = sums[index]
        window.picture = 0
        window.index = index
        window.class_index = 0


def windows_at_boxes(boxes: np.ndarray, sums: np.ndarray, scanned_box: Size) -> np.ndarray:
    """From contiguous float64 (n, 4) and (n,)."""
    windows = np.empty(len(boxes), WINDOW)
    _fill_windows(boxes, sums, *scanned_box, windows)
    return windows


@with_fixed_types
@kernel
def _fill_boxes(windows: np.ndarray, box_width: int, box_height: int, boxes: np.ndarray, sums: np.ndarray) -> None:
    for index, window in enumerate(windows):
        box = boxes[index]
        box[2] = abs(window.pose[1]) * box_width
        box[3] = abs(window.pose[2]) * box_height
        box[0] = window.pose[0].real - box[2] / 2
        box[1] = window.pose[0].imag - box[3] / 2
        sums[index] = window.sum


def boxes_and_sums(windows: np.ndarray, scanned_box: Size) -> tuple[np.ndarray, np.ndarray]:
    """float64 (n, 4) and (n,). The boxes are the windows, set upright."""
    boxes = np.empty((len(windows), 4))
    sums = np.empty(len(windows))
    _fill_boxes(windows, *scanned_box, boxes, sums)
    return boxes, sums


@with_fixed_types
@kernel
def compact(windows: np.ndarray) -> int:
    """Move the windows that are not rejected to the front, in their order. Returns their number."""
    count = 0
    for index in range(len(windows)):
        if windows[index].sum > -np.inf:
            windows[count] = windows[index]
            count += 1
    return count


@with_fixed_types
@kernel
def mirror_every_second(windows: np.ndarray) -> None:
    """Their boxes stay the same."""
    for window in windows[::2]:
        window.pose[1] = -window.pose[1]


@kernel
def fill_patches(
    octaves: Octaves, windows: np.ndarray, shape: PatchShape, scratch: np.ndarray, patches: np.ndarray
) -> None:
    for index, window in enumerate(windows):
        pose = window.pose[0], window.pose[1] * shape.scales[0], window.pose[2] * shape.scales[1]
        for plane, part in enumerate(shape.parts):
            place = PatchPart(part[0], part[1], part[2], part[3])
            warp(octaves, to_int64(window.picture), plane, pose, place, scratch, patches[index])

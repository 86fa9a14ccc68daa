"""Windows at any place, size and tilt, and how a steering section moves them onto the object.

Frames are complex (3, n), with x as the real part and y as the imaginary: each window's centre on the image,
and the steps that cross one of its pixels to the right and downwards. Those are the first section's pixels.
"""

import math

import numpy as np

from vj.cascade.model import Section
from vj.features.warping import VIEW
from vj.runtime.jit import kernel

Size = tuple[int, int]


def frames_of(boxes: np.ndarray, window: Size) -> np.ndarray:
    x, y, width, height = boxes.T
    return np.array([x + width / 2 + 1j * (y + height / 2), width / window[0], height * (1j / window[1])])


def boxes_of(frames: np.ndarray, window: Size) -> np.ndarray:
    """float64 (n, 4): the frames, set upright."""
    width, height = np.abs(frames[1]) * window[0], np.abs(frames[2]) * window[1]
    return np.column_stack([frames[0].real - width / 2, frames[0].imag - height / 2, width, height])


@kernel
def _fill_views(frames: np.ndarray, across: float, along: float, images: np.ndarray, views: np.ndarray) -> None:
    for index in range(len(views)):
        centre, right, down = frames[0, index], frames[1, index] * across, frames[2, index] * along
        view, octave, area = views[index], 0, down.real**2 + down.imag**2 + 1e-9
        while area >= 4 << 2 * octave and octave < images.shape[1] - 1:
            octave += 1
        shrink = 1 / (1 << octave)
        view.source, view.width, view.height = images[0, octave], images[1, octave], images[2, octave]
        view.centre, view.right, view.down = centre * shrink - (0.5 + 0.5j), right * shrink, down * shrink


def views_of(frames: np.ndarray, window: Size, section: Section, images: np.ndarray) -> np.ndarray:
    """A section's `VIEW` of each frame, from the halving that is next finer than its patch.

    `images` is (3, halvings): where the image and each halving of it start, their widths and their heights.
    """
    (width, height), views = section.view_size, np.empty(frames.shape[1], VIEW)
    _fill_views(np.ascontiguousarray(frames), window[0] / width, window[1] / height, images, views)
    return views


def _reach(window: Size) -> np.ndarray:
    """The longest move to the right and down, in pixels; in size, as a logarithm; and clockwise, in radians."""
    shift = 0.2 * math.sqrt(window[0] * window[1])
    return np.array([[shift], [shift], [0.35], [0.6]])


def steered(frames: np.ndarray, sums: np.ndarray, window: Size) -> np.ndarray:
    """The frames after the four moves whose shares of their reach are `tanh(sums)`."""
    (centre, right, down), (x, y, zoom, turn) = frames, np.tanh(sums) * _reach(window)
    spin = np.exp(zoom + 1j * turn)
    cos, sin = spin.real, spin.imag
    return np.array([centre + x * right + y * down, cos * right + sin * down, cos * down - sin * right])


def moves_onto(frames: np.ndarray, centre: complex, pixel_area: float, window: Size) -> np.ndarray:
    """(4, n): the shares of their reach that `steered` needs to bring the frames upright onto an object."""
    offset, right, down = centre - frames[0], frames[1], frames[2]
    area = (right.conj() * down).imag  # negative for a mirrored frame
    x, y = (offset.conj() * down).imag / area, (right.conj() * offset).imag / area
    return np.array([x, y, 0.5 * np.log(pixel_area / np.abs(area)), np.arctan(down.real / right.real)]) / _reach(window)

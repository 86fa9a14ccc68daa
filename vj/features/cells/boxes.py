"""A fern's features: each is the mean of a channel over a square box of cells, less that of another box or of none.

Features are uint8 arrays (..., 2, 4): for each of the two boxes its channel, x, y and side. A side of 0 means no box.
"""

import numpy as np

from vj.features.cells.channels import (
    BRIGHTNESS,
    CELL_CHANNELS,
    FIRST_PLANE,
    GREEN_MAGENTA,
    LOCAL_BRIGHTNESS,
    RED_BLUE,
    ZEROS,
    CellLayout,
)
from vj.files.images.pixels import Size

BOX_SIDES = 0, 1, 2, 4, 8

_SINGLE = 0.25  # the share of random features that have one box
_ACROSS_CHANNELS = 0.25  # of the others, the share whose boxes are of different channels
_PAIR_DISTANCE = 0.2  # the standard deviation of the distance within a pair, as a share of the window
_CHANNEL_SHARES = np.array([2, 2, 1.2, 0.8, 1.5, *[1] * 8]) / 15.5
_CHANGED = 0.2  # the chance for each number of a feature to change in a mutation


def box_size_count(features: np.ndarray) -> int:
    """How many sizes of box, doubling from one cell, must be prepared for these features."""
    return int(features[..., 3].max(initial=1)).bit_length()


def box_places(features: np.ndarray) -> np.ndarray:
    """int32 (3, ..., 2): the plane, row and column that hold the mean of each box."""
    channels, x, y, sides = np.moveaxis(features.astype(np.int32), -1, 0)
    doublings = np.log2(np.maximum(sides, 1)).astype(np.int32)
    planes = np.where(sides > 0, FIRST_PLANE + doublings * CELL_CHANNELS + channels, ZEROS)
    return np.array([planes, y, x], np.int32)


def box_offsets(features: np.ndarray, layout: CellLayout) -> np.ndarray:
    """int32 (..., 2): where those means are."""
    planes, y, x = box_places(features)
    return planes * layout.plane + y * layout.row + x * layout.column


def without_colour(features: np.ndarray) -> np.ndarray:
    """With a channel of the grey pixels in place of each channel of colour."""
    stand_ins = np.arange(CELL_CHANNELS)
    stand_ins[[RED_BLUE, GREEN_MAGENTA]] = LOCAL_BRIGHTNESS, BRIGHTNESS
    result = features.copy()
    result[..., 0] = stand_ins[features[..., 0]]
    return result


def _inside(features: np.ndarray, window: Size) -> np.ndarray:
    """With every box moved into the window."""
    sides = features[..., 3:]
    features[..., 1:3] = features[..., 1:3].clip(0, window - sides)
    return (features * (sides > 0)).astype(np.uint8)


def random_features(window: Size, largest_box: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """Two boxes are usually near each other and of one channel. Two of different channels are in one place."""
    sides = 1 << rng.integers(min(largest_box, *window).bit_length(), size=(count, 2))
    sides[:, 1] = np.where(rng.random(count) < 0.7, sides[:, 0], sides[:, 1])
    channels = rng.choice(CELL_CHANNELS, (count, 2), p=_CHANNEL_SHARES)
    across_channels = rng.random(count) < _ACROSS_CHANNELS
    channels[~across_channels, 1] = channels[~across_channels, 0]
    first = rng.integers(0, np.subtract(window, sides[:, :1]) + 1)
    distances = rng.normal(0, _PAIR_DISTANCE * np.array(window), (count, 2)) * ~across_channels[:, None]
    second = np.rint(first + (sides[:, :1] - sides[:, 1:]) / 2 + distances).astype(int)
    sides[rng.random(count) < _SINGLE, 1] = 0
    return _inside(np.dstack([channels, np.stack([first, second], axis=1), sides]), window)


def mutated_features(
    parents: np.ndarray, window: Size, largest_box: int, count: int, rng: np.random.Generator
) -> np.ndarray:
    """Features near some that have proved useful: moved by a cell, perhaps with another channel, size or partner."""
    features = parents[rng.integers(len(parents), size=count)].astype(int)
    fresh = random_features(window, largest_box, count, rng)
    features[..., 1:3] += rng.integers(-1, 2, (count, 2, 2)) * (rng.random((count, 2, 1)) < 0.6)
    for number in (0, 3):
        changed = rng.random(count) < _CHANGED
        features[changed, :, number] = fresh[changed, :, number]
    new_partner = rng.random(count) < _CHANGED
    features[new_partner, 1] = fresh[new_partner, 1]
    return _inside(features, window)

"""Random rectangle features on gradient channels, for boosting to choose from."""

import numpy as np

from vj.features.gradient_channels import CHANNELS
from vj.features.integral_images import FIRST_CHANNEL
from vj.features.rectangles import Features
from vj.files.images.pixels import Size

_MEAN_SIDE = 0.15  # of a rectangle, as a share of the window's
_PAIR_DISTANCE = 0.16  # the standard deviation of the distance within a pair, as a share of the window
_PAIRED = 0.5  # the share of features that are the difference of two rectangles
_PAIRED_BRIGHTNESS = 0.75  # the share of the other brightness features that are too, because one says little alone


def channel_pool(window: Size, count: int, rng: np.random.Generator) -> Features:
    """Sums of one rectangle, and differences of two equal ones. Most are small, and a few span the window."""
    limits = np.array(window)
    sizes = np.minimum(rng.geometric(1 / np.maximum(_MEAN_SIDE * limits, 1.5), (count, 2)), limits)
    first = rng.integers(0, limits - sizes + 1)
    distances = np.rint(rng.normal(0, _PAIR_DISTANCE * limits, (count, 2))).astype(int)
    second = np.clip(first + distances, 0, limits - sizes)
    channels = rng.integers(CHANNELS, size=count)
    paired = rng.random(count) < _PAIRED
    paired |= (channels == 0) & (rng.random(count) < _PAIRED_BRIGHTNESS)
    paired &= (first != second).any(axis=1)
    rects = np.zeros((count, 3, 5), np.int32)
    rects[:, 0] = np.column_stack([first, sizes, np.where(paired, -1, 1)])
    rects[paired, 1] = np.column_stack([second, sizes, np.ones(count)])[paired]
    return Features(rects, (FIRST_CHANNEL + channels).astype(np.int32))

"""Features as weighted rectangles, and their values in `LANES` windows at once."""

from typing import NamedTuple

import numpy as np

from vj.features.integral_images import FIRST_CHANNEL, TILTED, Layout, quad
from vj.runtime.jit import inline
from vj.runtime.vectors import Vector, load, to_floats, where

# How a feature is computed. Loads from the table are the cost, so shared corners are read once.
HALVES = 0  # a rectangle against one half of itself: 6 loads
NESTED = 1  # a rectangle against any other, or against an empty one: 8 loads
GENERAL = 2  # three weighted rectangles: 12 loads
PATTERN = 3  # a local binary pattern: 16 loads
_LOADS = np.array([6, 8, 12, 16])


class Features(NamedTuple):
    """Rectangle features of one window.

    `rects` is int32 (n, 3, 5): x, y, width, height and weight of up to three rectangles, the unused
    ones all zero. A feature's value is the weighted sum of the pixels in them. `planes` is int32 (n,):
    the integral image that each reads: `GREY`, `TILTED`, or `FIRST_CHANNEL` plus a gradient channel.
    A tilted rectangle has its top corner at (x, y), and its width
    runs down to the right. A local binary pattern has one rectangle: the first of its 3x3 cells.
    """

    rects: np.ndarray
    planes: np.ndarray

    def pick(self, index: np.ndarray | slice) -> "Features":
        return Features(self.rects[index], self.planes[index])

    def points(self, patterns: bool) -> tuple[np.ndarray, np.ndarray]:
        """x and y of every corner: four a rectangle, the two that count positive first; or a pattern's 4x4 grid."""
        x, y, width, height = np.moveaxis(self.rects[..., :4].astype(np.int64), -1, 0)
        if patterns:
            down, across = np.divmod(np.arange(16), 4)
            return x[:, :1] + width[:, :1] * across, y[:, :1] + height[:, :1] * down
        tilted = (self.planes == TILTED)[:, None]
        xs = np.stack([x, x + width - height * tilted, x + width, x - height * tilted], -1)
        ys = np.stack([y, y + height + width * tilted, y + width * tilted, y + height], -1)
        return xs.reshape(-1, 12), ys.reshape(-1, 12)

    def fit(self, window: tuple[int, int], patterns: bool = False) -> bool:
        """Whether every rectangle lies inside the window."""
        x, y = self.points(patterns)
        inside = (x >= 0) & (x <= window[0]) & (y >= 0) & (y <= window[1])
        return bool(inside.all() and (self.rects[..., 2:4] >= 0).all())


class Located(NamedTuple):
    """Features as offsets into tables of one layout."""

    forms: np.ndarray  # int32 (n,)
    weights: np.ndarray  # int32 (n, 3)
    corners: np.ndarray  # int32 (n + 4, loads): spare rows, so that `take` may read 16 entries from any feature


def locate(features: Features, layout: Layout, patterns: bool = False) -> Located:
    planes = np.where(features.planes < FIRST_CHANNEL, features.planes, features.planes - FIRST_CHANNEL)
    corners = layout.offsets(planes[:, None], *features.points(patterns))
    weights = features.rects[..., 4].astype(np.int32, order="C")
    if patterns:
        forms = np.full(len(corners), PATTERN)
    else:
        # A form of its own would save a lone rectangle four loads, and lose more to mispredicted branches.
        alone = (weights == (1, 0, 0)).all(axis=1)
        corners[alone, :8], weights[alone] = np.pad(corners[alone, :4], ((0, 0), (4, 0))), (-1, 1, 0)
        forms = np.where((weights[:, 0] == -1) & (weights[:, 2] == 0), NESTED, GENERAL)
        shared = corners[:, :4] == corners[:, 4:8]
        halves = (forms == NESTED) & (weights[:, 1] == 2) & (shared[:, ::2] != shared[:, 1::2]).all(1)
        # A shared corner counts -1 + 2 times, so it changes sides in the first quad and leaves the second.
        plus, minus = shared[halves, 1].astype(int), 2 + shared[halves, 3]
        order = np.stack([plus, 5 - minus, minus, 1 - plus, 5 - plus, 9 - minus], 1)
        corners[halves, :6] = np.take_along_axis(corners[halves], order, 1)
        forms[halves] = HALVES
    loads = _LOADS[forms].max(initial=6)
    return Located(forms.astype(np.int32), weights, np.pad(corners[:, :loads], ((0, 4), (0, 0))))


@inline
def haar_value(form: int, table: np.ndarray, at: int, corners: tuple[int, ...], weights: tuple[int, ...]) -> Vector:
    """A feature's value before normalisation. It is exact until the conversion to float32."""
    value = quad(table, at, corners, 0)
    if form == HALVES:
        middle = load(table, at + corners[4]) - load(table, at + corners[5])
        value = value + middle + middle
    elif form == NESTED:
        value = quad(table, at, corners, 4) * weights[1] - value
    elif form == GENERAL:
        value = value * weights[0] + quad(table, at, corners, 4) * weights[1] + quad(table, at, corners, 8) * weights[2]
    return to_floats(value)


@inline
def _cell(table: np.ndarray, at: int, corners: tuple[int, ...], first: int) -> Vector:
    top = load(table, at + corners[first + 1]) - load(table, at + corners[first])
    return load(table, at + corners[first + 5]) - load(table, at + corners[first + 4]) - top


@inline
def pattern_in(subset: tuple[int, ...], table: np.ndarray, at: int, corners: tuple[int, ...]) -> Vector:
    """Whether a local binary pattern is in a set of 256 bits, given as eight words.

    Each outer cell that is at least as bright as the centre sets a bit, from the highest at the top left, clockwise.
    """
    centre = _cell(table, at, corners, 5)
    four, two = _cell(table, at, corners, 0) >= centre, _cell(table, at, corners, 1) >= centre
    one = _cell(table, at, corners, 2) >= centre
    low = where(two, where(one, subset[3], subset[2]), where(one, subset[1], subset[0]))
    high = where(two, where(one, subset[7], subset[6]), where(one, subset[5], subset[4]))
    word = where(four, high, low)
    word = where(_cell(table, at, corners, 6) >= centre, word >> 16, word)
    word = where(_cell(table, at, corners, 10) >= centre, word >> 8, word)
    word = where(_cell(table, at, corners, 9) >= centre, word >> 4, word)
    word = where(_cell(table, at, corners, 8) >= centre, word >> 2, word)
    word = where(_cell(table, at, corners, 4) >= centre, word >> 1, word)
    return (word & 1) > 0

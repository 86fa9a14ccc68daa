"""Features as weighted rectangles, and their values in `LANES` windows at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from vj.features.feature_types import FeatureType
from vj.features.integral_images import FIRST_CHANNEL, TILTED, TableLayout, rectangle_sum
from vj.files.images.pixels import Size
from vj.runtime.jit import inline
from vj.runtime.shuffle_operations import widen
from vj.runtime.vector_operations import Vector, load_register, to_floats

# The forms in which a feature is computed. Loads from the table are the cost, so shared corners are read once.
HALVES = 0  # a rectangle against one half of itself: 6 loads
PAIR = 1  # a rectangle against any other, or against an empty one: 8 loads
QUARTERS = 2  # a rectangle against two opposite quarters of itself: 9 loads
GENERAL = 3  # three weighted rectangles: 12 loads
PATTERN = 4  # a local binary pattern: 16 loads
LOADS = np.array([6, 8, 9, 12, 16])

_PIXELS_IN_16_BITS = (2**15 - 1) // 255


class Features(NamedTuple):
    """Rectangle features of one window.

    `rects` is int32 (n, 3, 5): x, y, width, height and weight of up to three rectangles, the unused ones all zero.
    A feature's value is the weighted sum of the pixels in them. `planes` is int32 (n,): the integral image that each
    reads, which is `GREY`, `TILTED`, or `FIRST_CHANNEL` plus a gradient channel. A tilted rectangle has its top corner
    at (x, y), and its width runs down to the right. A local binary pattern has one rectangle: the first of its cells.
    """

    rects: np.ndarray
    planes: np.ndarray

    @staticmethod
    def join(parts: Sequence[Features]) -> Features:
        return Features(*map(np.concatenate, zip(*parts, strict=True)))

    def pick(self, index: np.ndarray | slice) -> Features:
        return Features(self.rects[index], self.planes[index])

    def corners(self, feature_type: FeatureType) -> tuple[np.ndarray, np.ndarray]:
        """x and y of every corner: four a rectangle, the two that count positive first; or a pattern's 4x4 grid."""
        x, y, width, height = np.moveaxis(self.rects[..., :4].astype(np.int64), -1, 0)
        if feature_type == FeatureType.LBP:
            down, across = np.divmod(np.arange(16), 4)
            return x[:, :1] + width[:, :1] * across, y[:, :1] + height[:, :1] * down
        tilted = (self.planes == TILTED)[:, None]
        leftwards = np.where(tilted, height, 0)  # a tilted rectangle's height runs down to the left
        downwards = np.where(tilted, width, 0)
        xs = np.stack([x, x + width - leftwards, x + width, x - leftwards], -1)
        ys = np.stack([y, y + height + downwards, y + downwards, y + height], -1)
        return xs.reshape(-1, 12), ys.reshape(-1, 12)

    def fit_into(self, window: Size, feature_type: FeatureType = FeatureType.HAAR) -> bool:
        """Whether every rectangle lies inside the window."""
        x, y = self.corners(feature_type)
        inside = (x >= 0) & (x <= window[0]) & (y >= 0) & (y <= window[1])
        return bool(inside.all() and (self.rects[..., 2:4] >= 0).all())

    def fit_into_16_bits(self, feature_type: FeatureType) -> np.ndarray:
        """bool (n,): whether a feature's value, or the sum of a pattern's cell, is an int16 whatever the pixels."""
        x, y, width, height, weight = np.moveaxis(self.rects.astype(np.int64), -1, 0)
        if feature_type == FeatureType.LBP:
            return width[:, 0] * height[:, 0] <= _PIXELS_IN_16_BITS
        # Along the diagonals a tilted rectangle is upright too, and every second point is a pixel.
        tilted = (self.planes == TILTED)[:, None]
        points_per_pixel = 1 + tilted
        across, widths = _between_edges(np.where(tilted, y + x, x), width * points_per_pixel)
        down, heights = _between_edges(np.where(tilted, y - x, y), height * points_per_pixel)
        weights = (across * weight[:, None]) @ down.transpose(0, 2, 1)  # of each piece that the edges cut out
        pixels = -(-widths[:, :, None] * heights[:, None] // points_per_pixel[..., None])
        totals = weights * pixels.astype(np.float64)
        positive, negative = (np.maximum(sign * totals, 0).sum(axis=(1, 2)) for sign in (1, -1))
        return np.maximum(positive, negative) <= _PIXELS_IN_16_BITS


def _between_edges(starts: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Three intervals cut a line into five pieces. Returns which intervals cover each, (n, 5, 3), and their lengths."""
    ends = starts + lengths
    edges = np.sort(np.hstack([starts, ends]))
    return (starts[:, None] <= edges[:, :-1, None]) & (edges[:, 1:, None] <= ends[:, None]), np.diff(edges)


class FeatureOffsets(NamedTuple):
    """Features as offsets into integral images of one layout."""

    forms: np.ndarray  # int32 (n,)
    weights: np.ndarray  # int32 (n, 3)
    corners: np.ndarray  # int32 (n, loads)


def _choose_forms(corners: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The cheapest form of each feature. The corners and weights are rearranged in place, as their form reads them."""
    # A lone rectangle becomes a pair with an empty one. A form of its own would save four loads, and lose more to
    # mispredicted branches.
    alone = (weights == (1, 0, 0)).all(axis=1)
    corners[alone, 4:8] = corners[alone, :4]
    corners[alone, :4] = 0
    weights[alone] = -1, 1, 0
    forms = np.where((weights[:, 0] == -1) & (weights[:, 2] == 0), PAIR, GENERAL)

    # A half shares one positive and one negative corner with the whole. Such a corner counts -1 + 2 times, so it
    # changes its sign among the whole's four corners, and drops out of the half's.
    shared = corners[:, :4] == corners[:, 4:8]
    one_of_each_sign = (shared[:, ::2] != shared[:, 1::2]).all(axis=1)
    halves = (forms == PAIR) & (weights[:, 1] == 2) & one_of_each_sign
    shared_plus = shared[halves, 1].astype(int)  # corner 0 or 1
    shared_minus = 2 + shared[halves, 3]  # corner 2 or 3
    other_plus = 1 - shared_plus
    other_minus = 5 - shared_minus
    order = np.stack([shared_plus, other_minus, shared_minus, other_plus, 4 + other_plus, 4 + other_minus], axis=1)
    corners[halves, :6] = np.take_along_axis(corners[halves], order, axis=1)
    forms[halves] = HALVES

    # Opposite quarters share the centre with each other, and a corner each with the whole. What is left is the
    # whole's four corners, less twice the middles of its sides, plus four times the centre; or the negative of that.
    for sign, ones, others, rest in [
        (1, [0, 1, 5], [4, 9, 8], [6, 7, 10, 11, 5]),
        (-1, [2, 3, 7], [6, 11, 10], [4, 5, 8, 9, 7]),
    ]:
        quarters = (weights == (-1, 2, 2)).all(axis=1) & (corners[:, ones] == corners[:, others]).all(axis=1)
        corners[quarters, 4:9] = corners[quarters][:, rest]
        weights[quarters] = sign, 0, 0
        forms[quarters] = QUARTERS
    return forms


def feature_offsets(features: Features, feature_type: FeatureType, layout: TableLayout) -> FeatureOffsets:
    planes = features.planes - FIRST_CHANNEL if feature_type == FeatureType.CHANNELS else features.planes
    corners = layout.offsets(planes[:, None], *features.corners(feature_type))
    weights = features.rects[..., 4].astype(np.int32, order="C")
    forms = np.full(len(corners), PATTERN) if feature_type == FeatureType.LBP else _choose_forms(corners, weights)
    loads = LOADS[forms].max(initial=LOADS[HALVES])
    return FeatureOffsets(forms.astype(np.int32), weights, np.ascontiguousarray(corners[:, :loads]))


@inline
def _sum_of_four(table: np.ndarray, at: int, corners: np.ndarray, first: int) -> Vector:
    pair = load_register(table, at + corners[first]) + load_register(table, at + corners[first + 1])
    return pair + load_register(table, at + corners[first + 2]) + load_register(table, at + corners[first + 3])


@inline
def feature_value(form: int, table: np.ndarray, at: int, corners: np.ndarray, weights: tuple[int, ...]) -> Vector:
    """A feature's value before variance normalisation. It is exact until the conversion to float32.

    From a short table it is 65,536 times as large, and its lanes are in widened order.
    """
    if form == HALVES:
        middle = load_register(table, at + corners[4]) - load_register(table, at + corners[5])
        value = rectangle_sum(table, at, corners, 0) + middle + middle
    elif form == PAIR:
        value = rectangle_sum(table, at, corners, 4) * weights[1] - rectangle_sum(table, at, corners, 0)
    elif form == QUARTERS:
        inner = (load_register(table, at + corners[8]) << 1) - _sum_of_four(table, at, corners, 4)
        value = (_sum_of_four(table, at, corners, 0) + inner + inner) * weights[0]
    else:
        value = rectangle_sum(table, at, corners, 0) * weights[0] + rectangle_sum(table, at, corners, 4) * weights[1]
        value = value + rectangle_sum(table, at, corners, 8) * weights[2]
    return to_floats(widen(value))

"""Viola and Jones's "Robust Real-Time Face Detection" (2004) in plain NumPy, in the order of the paper.

This module is there to be read, and the tests check the fast kernels against it. Nothing else in `vj` uses it.
A stack of windows is a uint8 array of shape (n, height, width), and a label is +1 for the object and -1 otherwise.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

Rectangle = Sequence[int]  # x, y, width, height and weight
Feature = Sequence[Rectangle]


# 1. The integral image


def integral_images(windows: np.ndarray) -> np.ndarray:
    """`result[i, y, x]` is the sum of the pixels of window i that lie above y and to the left of x."""
    return np.pad(windows.astype(np.int64).cumsum(axis=1).cumsum(axis=2), ((0, 0), (1, 0), (1, 0)))


def rectangle_sums(integrals: np.ndarray, x: int, y: int, width: int, height: int) -> np.ndarray:
    """Four lookups give the sum of a rectangle of any size."""
    right, bottom = x + width, y + height
    return integrals[:, bottom, right] - integrals[:, y, right] - integrals[:, bottom, x] + integrals[:, y, x]


# 2. Haar features


class Windows:
    """A stack of windows, with what is worked out once for all their features."""

    def __init__(self, pixels: np.ndarray) -> None:
        self.pixels = pixels
        self.integrals = integral_images(pixels)
        # Variance normalisation: features are divided by the window's area and standard deviation, so that contrast
        # does not matter. As in OpenCV, the outermost pixels are left out, and the factor has single precision.
        inner = pixels[:, 1:-1, 1:-1]
        self.deviations = inner.std(axis=(1, 2))
        area = inner.shape[1] * inner.shape[2]
        self.normalisers = (1 / (area * np.where(self.deviations > 0, self.deviations, np.inf))).astype(np.float32)


def haar_features(width: int, height: int) -> Iterator[Feature]:
    """Every feature of two, three or four equal cells that fits into a window. The weights cancel out brightness."""
    for weights in ([[-1, 1]], [[-1], [1]], [[-1, 2, -1]], [[-1], [2], [-1]], [[-1, 1], [1, -1]]):
        rows, columns = np.shape(weights)
        cells = [(column, row, weights[row][column]) for row, column in np.ndindex(rows, columns)]
        for w, h in itertools.product(range(1, width // columns + 1), range(1, height // rows + 1)):
            for x, y in itertools.product(range(width - columns * w + 1), range(height - rows * h + 1)):
                yield [(x + column * w, y + row * h, w, h, weight) for column, row, weight in cells]


def weighted_sums(integrals: np.ndarray, feature: Feature) -> np.ndarray:
    return np.sum([weight * rectangle_sums(integrals, x, y, w, h) for x, y, w, h, weight in feature], axis=0)


def feature_values(windows: Windows, feature: Feature) -> np.ndarray:
    return weighted_sums(windows.integrals, feature).astype(np.float32) * windows.normalisers


# 3. The best stump


class Stump(NamedTuple):
    """A weak classifier. It predicts `polarity` if its feature is below the threshold, and else the opposite."""

    feature: int
    threshold: float
    polarity: int

    def predict(self, values: np.ndarray) -> np.ndarray:
        return np.where(values < self.threshold, self.polarity, -self.polarity)


def best_stump(values: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> tuple[Stump, float]:
    """The stump of least weighted error on `values`, (samples, features), and that error."""
    best = Stump(0, -np.inf, 1), np.inf
    for feature, column in enumerate(values.T):
        order = column.argsort()
        # Predicting +1 for no sample gets the positives wrong. Then move the threshold past one sample at a time.
        errors = weights[labels > 0].sum() - np.append(0, np.cumsum((weights * labels)[order])[:-1])
        usable = np.diff(column[order], prepend=-np.inf) > 0  # a threshold cannot part equal values
        for polarity, its_errors in ((1, errors), (-1, weights.sum() - errors)):
            position = np.where(usable, its_errors, np.inf).argmin()
            if its_errors[position] < best[1]:
                best = Stump(feature, float(column[order[position]]), polarity), float(its_errors[position])
    return best


# 4. AdaBoost


def adaboost(values: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> Iterator[tuple[Stump, float]]:
    """Round after round, a stump h and its vote α. The strong classifier is the sum of α h(x)."""
    while True:
        weights = weights / weights.sum()
        stump, error = best_stump(values, labels, weights)
        alpha = 0.5 * np.log((1 - error) / max(error, 1e-10))
        yield stump, alpha
        weights = weights * np.exp(-alpha * labels * stump.predict(values[:, stump.feature]))


# 5. A stage


class Stage(NamedTuple):
    """A window passes if the sum of the votes reaches the threshold."""

    voters: Sequence[Callable[[Windows], np.ndarray]]
    threshold: float

    def sums(self, windows: Windows) -> np.ndarray:
        return np.sum([vote(windows) for vote in self.voters], axis=0)


def _voter(stump: Stump, alpha: float, feature: Feature) -> Callable[[Windows], np.ndarray]:
    return lambda windows: alpha * stump.predict(feature_values(windows, feature))


def train_stage(
    positives: np.ndarray, negatives: np.ndarray, features: Sequence[Feature], hit_rate: float, false_alarm_rate: float
) -> Stage:
    """Add stumps until a threshold that keeps `hit_rate` of the positives passes few enough of the negatives."""
    windows = Windows(np.concatenate([positives, negatives]))
    labels = np.repeat([1, -1], [len(positives), len(negatives)])
    values = np.column_stack([feature_values(windows, feature) for feature in features])
    weights = np.where(labels > 0, 1 / len(positives), 1 / len(negatives))
    voters = []
    for stump, alpha in itertools.islice(adaboost(values, labels, weights), 200):  # the paper's largest stages
        voters.append(_voter(stump, alpha, features[stump.feature]))
        sums = Stage(voters, 0).sums(windows)
        threshold = np.quantile(sums[labels > 0], 1 - hit_rate, method="lower")
        if np.mean(sums[labels < 0] >= threshold) <= false_alarm_rate:
            break
    return Stage(voters, threshold)


# 6. The attentional cascade


def run_cascade(stages: Sequence[Stage], pixels: np.ndarray, contrast_floor: float = 0) -> np.ndarray:
    """Each window's sum in the last stage, or minus infinity. A window that fails a stage is not looked at again."""
    sums = np.where(Windows(pixels).deviations > contrast_floor, 0.0, -np.inf)
    for stage in stages:
        alive = np.isfinite(sums)
        stage_sums = stage.sums(Windows(pixels[alive]))
        sums[alive] = np.where(stage_sums >= stage.threshold, stage_sums, -np.inf)
    return sums


def train_cascade(positives: np.ndarray, negatives: np.ndarray, features: Sequence[Feature]) -> list[Stage]:
    """Each stage learns from the negatives that all stages before it let through, until none are left."""
    stages: list[Stage] = []
    while len(negatives) and len(stages) < 38:  # as many as the paper's detector has
        stages.append(train_stage(positives, negatives[:1000], features, hit_rate=0.99, false_alarm_rate=0.4))
        negatives = negatives[np.isfinite(run_cascade(stages[-1:], negatives))]
    return stages


# 7. The sliding window


def sliding_windows(image: np.ndarray, window: tuple[int, int], step: int) -> tuple[np.ndarray, np.ndarray]:
    """x and y of each window of that width and height, row by row; and their pixels."""
    views = np.lib.stride_tricks.sliding_window_view(image, window[::-1])[::step, ::step]
    rows, columns = np.indices(views.shape[:2]).reshape(2, -1)
    return np.column_stack([columns, rows]) * step, views[rows, columns]


def detect(stages: Sequence[Stage], image: np.ndarray, window: tuple[int, int], factor: float = 1.25) -> np.ndarray:
    """x, y, width and height of each window that passes, at any scale. Several lie on each object.

    The paper enlarges the features. Shrinking the image instead, as `vj` does, keeps them in whole pixels.
    """
    boxes = []
    scale = 1.0
    while (np.divide(image.shape[::-1], scale) >= window).all():
        level = cv2.resize(image, None, fx=1 / scale, fy=1 / scale, interpolation=cv2.INTER_AREA)
        corners, pixels = sliding_windows(level, window, step=1)
        boxes += [np.array([*corner, *window]) * scale for corner in corners[np.isfinite(run_cascade(stages, pixels))]]
        scale *= factor
    return np.reshape(boxes, (-1, 4))

"""Viola and Jones's "Robust Real-Time Face Detection" (2004) in plain NumPy, in the order of the paper.

It is there to be read, and the tests check the fast kernels against it. Unlike the paper, it sets thresholds on the
training samples, and it does not merge the windows that pass; `docs/architecture.md` says what `vj` itself adds.
Windows come in uint8 stacks of shape (n, height, width). A label is +1 for the object, and -1 for anything else.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

Feature = Sequence[Sequence[int]]  # rectangles, each with x, y, width, height and a weight


def integral_images(pixels: np.ndarray) -> np.ndarray:
    """1. The integral image. `result[i, y, x]` sums the pixels of window i that lie above y and to the left of x."""
    return np.pad(pixels.astype(np.int64).cumsum(axis=1).cumsum(axis=2), ((0, 0), (1, 0), (1, 0)))


def rectangle_sums(integrals: np.ndarray, x: int, y: int, width: int, height: int) -> np.ndarray:
    """Four lookups give the sum of a rectangle of any size."""
    right, bottom = x + width, y + height
    return integrals[:, bottom, right] - integrals[:, y, right] - integrals[:, bottom, x] + integrals[:, y, x]


def haar_pool(width: int, height: int) -> Iterator[Feature]:
    """2. Haar features: all that fit into a window. A middle cell counts twice here, so that brightness cancels out."""
    for weights in ([[-1, 1]], [[-1], [1]], [[-1, 2, -1]], [[-1], [2], [-1]], [[-1, 1], [1, -1]]):
        rows, columns = np.shape(weights)
        for w, h in itertools.product(range(1, width // columns + 1), range(1, height // rows + 1)):
            for x, y in itertools.product(range(width - columns * w + 1), range(height - rows * h + 1)):
                yield [(x + j * w, y + i * h, w, h, weights[i][j]) for i, j in np.ndindex(rows, columns)]


def weighted_sums(integrals: np.ndarray, feature: Feature) -> np.ndarray:
    return np.sum([weight * rectangle_sums(integrals, x, y, w, h) for x, y, w, h, weight in feature], axis=0)


class Windows:
    """A stack of windows, with what is worked out once for all their features."""

    def __init__(self, pixels: np.ndarray) -> None:
        self.pixels = pixels
        self.integrals = integral_images(pixels)
        inner = pixels[:, 1:-1, 1:-1]  # as in OpenCV, the outermost pixels do not count for the contrast
        self.deviations = inner.std(axis=(1, 2))
        contrasts = inner.shape[1] * inner.shape[2] * np.where(self.deviations > 0, self.deviations, np.inf)
        self.inverse_contrasts = (1 / contrasts).astype(np.float32)

    def values(self, feature: Feature) -> np.ndarray:
        """Variance normalisation divides a feature by the window's area and standard deviation."""
        return weighted_sums(self.integrals, feature).astype(np.float32) * self.inverse_contrasts


class Stump(NamedTuple):
    """A weak classifier. It predicts `polarity` if its feature is below the threshold, and else the opposite."""

    feature: int
    threshold: float
    polarity: int

    def predict(self, values: np.ndarray) -> np.ndarray:
        return np.where(values < self.threshold, self.polarity, -self.polarity)


def best_stump(values: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> tuple[Stump, float]:
    """3. The stump of least weighted error on `values`, (samples, features); and that error."""
    positive, negative = weights * (labels > 0), weights * (labels < 0)
    candidates = []
    for feature, column in enumerate(values.T):
        order = column.argsort()
        thresholds, first_at = np.unique(column[order], return_index=True)
        positive_below = np.append(0, positive[order].cumsum())[first_at]
        negative_below = np.append(0, negative[order].cumsum())[first_at]
        objects_below = negative_below + (positive.sum() - positive_below)  # the errors of either polarity
        objects_above = positive_below + (negative.sum() - negative_below)
        for polarity, errors in ((1, objects_below), (-1, objects_above)):
            candidates.append((Stump(feature, thresholds[errors.argmin()], polarity), errors.min()))
    return min(candidates, key=lambda candidate: candidate[1])


def adaboost(values: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> Iterator[tuple[Stump, float]]:
    """4. AdaBoost: in each round, a stump h and its vote α. The strong classifier is the sum of α h(x).

    The paper writes the same algorithm with labels of 0 and 1, which makes its α twice this one.
    """
    while True:
        weights = weights / weights.sum()
        stump, error = best_stump(values, labels, weights)
        alpha = 0.5 * np.log((1 - error) / max(error, 1e-10))
        yield stump, alpha
        weights = weights * np.exp(-alpha * labels * stump.predict(values[:, stump.feature]))


class Stage(NamedTuple):
    """A window passes if the sum of the weak classifiers' votes reaches the threshold."""

    voters: Sequence[Callable[[Windows], np.ndarray]]
    threshold: float

    def sums(self, windows: Windows) -> np.ndarray:
        return np.sum([vote(windows) for vote in self.voters], axis=0)


def _voter(stump: Stump, alpha: float, feature: Feature) -> Callable[[Windows], np.ndarray]:
    return lambda windows: alpha * stump.predict(windows.values(feature))


def train_stage(positives: np.ndarray, negatives: np.ndarray, pool: Sequence[Feature], most: int = 200) -> Stage:
    """5. A stage: add stumps until a threshold that keeps 99% of the positives passes at most 40% of the negatives."""
    windows = Windows(np.concatenate([positives, negatives]))
    labels = np.repeat([1, -1], [len(positives), len(negatives)])
    values = np.column_stack([windows.values(feature) for feature in pool])
    weights = np.where(labels > 0, 1 / len(positives), 1 / len(negatives))
    voters = []
    for stump, alpha in itertools.islice(adaboost(values, labels, weights), most):
        voters.append(_voter(stump, alpha, pool[stump.feature]))
        sums = Stage(voters, 0).sums(windows)
        threshold = np.quantile(sums[labels > 0], 0.01, method="lower")
        if np.mean(sums[labels < 0] >= threshold) <= 0.4:
            break
    return Stage(voters, threshold)


def run_cascade(stages: Sequence[Stage], pixels: np.ndarray, contrast_floor: float = 0) -> np.ndarray:
    """6. The attentional cascade: each window's sum in the last stage, or minus infinity.

    A window that fails a stage is not looked at again. OpenCV and `vj` first reject those of too little contrast.
    """
    sums = np.where(Windows(pixels).deviations > contrast_floor, 0.0, -np.inf)
    for stage in stages:
        alive = np.isfinite(sums)
        stage_sums = stage.sums(Windows(pixels[alive]))
        sums[alive] = np.where(stage_sums >= stage.threshold, stage_sums, -np.inf)
    return sums


def train_cascade(positives: np.ndarray, negatives: np.ndarray, pool: Sequence[Feature], most: int = 38) -> list[Stage]:
    """Bootstrapping, or hard negative mining: each stage learns from up to 1,000 negatives that have passed so far."""
    stages: list[Stage] = []
    while len(negatives) and len(stages) < most:
        stages.append(train_stage(positives, negatives[:1000], pool))
        negatives = negatives[np.isfinite(run_cascade(stages[-1:], negatives))]
    return stages


def sliding_windows(image: np.ndarray, window: tuple[int, int], step: int) -> tuple[np.ndarray, np.ndarray]:
    """7. The sliding window: x and y of each window of that width and height, row by row; and their pixels."""
    views = np.lib.stride_tricks.sliding_window_view(image, window[::-1])[::step, ::step]
    rows, columns = np.indices(views.shape[:2]).reshape(2, -1)
    return np.column_stack([columns, rows]) * step, views[rows, columns]


def detect(stages: Sequence[Stage], image: np.ndarray, window: tuple[int, int], factor: float = 1.25) -> np.ndarray:
    """x, y, width and height of each window that passes. The paper enlarges the features; this shrinks the image."""
    boxes = []
    scale = 1.0
    while (np.divide(image.shape[::-1], scale) >= window).all():
        rows, columns = ((np.arange(int(side / scale)) * scale).astype(int) for side in image.shape)
        corners, pixels = sliding_windows(image[np.ix_(rows, columns)], window, step=1)
        passed = np.isfinite(run_cascade(stages, pixels))
        boxes += [np.array([x, y, *window]) * scale for x, y in corners[passed]]
        scale *= factor
    return np.reshape(boxes, (-1, 4))

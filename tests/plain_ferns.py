"""The channels of cells, and ferns on them, in plain NumPy: the oracle for their kernels."""

import numpy as np

from vj.boosting.ferns.ferns import Ferns
from vj.cascade.landmarks import LandmarkModel, LandmarkStep
from vj.cascade.sections import FernSection, Role, no_ferns
from vj.features.cells.boxes import random_features, without_colour

from helpers import texture


def colour_texture(rng, height, width):
    return np.dstack([texture(rng, height, width) for _ in range(3)])


def average(a, b):
    return (a + b + 1) // 2


def amplified(values, numerator, levels, floor):
    gains = (np.float32(numerator) / (levels + floor).astype(np.float32)).astype(int)
    return np.minimum(values * gains // 256, 127)


def amplified_difference(difference, *gain):
    return (64 + np.sign(difference) * amplified(np.abs(difference), *gain)).clip(0, 127)


def _directions(grey):
    """(8, height - 2, width - 2): each gradient as a sum of steps along the two directions that enclose it."""
    right, down = grey[1:-1, 2:] - grey[1:-1, :-2], grey[2:, 1:-1] - grey[:-2, 1:-1]
    parts = []
    for _ in range(4):
        parts += [np.maximum(right - np.abs(down), 0), np.minimum(right, down).clip(0)]
        right, down = down, -right
    return np.array(parts)


def _around(plane):
    padded = np.pad(plane, 1)

    def pair(first, second):
        return average(*(padded[y : y + len(plane), x : x + plane.shape[1]] for x, y in (first, second)))

    sides = average(pair((0, 1), (2, 1)), pair((1, 0), (1, 2)))
    return average(sides, average(pair((0, 0), (2, 0)), pair((0, 2), (2, 2))))


def channels_of(grey, chroma, scales):
    """(13, rows, columns), from grey pixels with a margin of one, and two planes of colour with a pixel to a cell."""
    grey = grey.astype(int)
    inner = grey[1:-1, 1:-1]
    rows = average(inner[:, ::2], inner[:, 1::2])
    mean = average(rows[::2], rows[1::2])
    parts = _directions(grey)
    rows = np.minimum(parts[..., ::2] + parts[..., 1::2], 255)
    directions = average(rows[:, ::2], rows[:, 1::2])
    edges = np.minimum(directions.sum(axis=0), 255)
    contrast = average(_around(edges), average(_around(edges), edges))
    local = amplified_difference(mean - _around(mean), 256 * scales.brightness_gain, contrast, scales.noise)
    directions = amplified(directions, 256 * scales.direction_gain, contrast, scales.noise)
    return np.array([mean // 2, local, *chroma, edges // 2, *directions])


def patch_channels(patch, section):
    grey, *chroma = (
        patch[part.start : part.start + part.height * part.pitch].reshape(part.height, -1)[:, : part.width]
        for part in section.patch_format.parts
    )
    return channels_of(grey, chroma, section.normalisation)


def box_means(windows, channel, x, y, side):
    """`windows` is (n, 13, rows, columns). A mean is that of the box's four quarters, rounded up twice."""
    if side <= 1:
        return side * windows[:, channel, y, x]
    half = side // 2
    upper, lower = ([box_means(windows, channel, x + dx, y + dy, half) for dx in (0, half)] for dy in (0, half))
    return average(average(*upper), average(*lower))


def feature_values(windows, feature):
    first, second = feature.tolist()
    return box_means(windows, *first) - box_means(windows, *second)


def stage_sums(section, windows):
    """(stages, n)."""
    votes = []
    for features, thresholds, table in zip(*section.ferns, strict=True):
        answers = np.array([feature_values(windows, feature) for feature in features]) > thresholds[:, None]
        votes.append(table[2 ** np.arange(len(answers)) @ answers].astype(int))
    sums = np.add.reduceat(votes, section.stage_sizes.cumsum() - section.stage_sizes)
    return (sums.cumsum(axis=0) if section.cumulative else sums) * section.vote_step


def final_sums(section, windows):
    sums = stage_sums(section, windows)
    return np.where((sums >= section.stage_thresholds[:, None]).all(axis=0), sums[-1], -np.inf)


def random_fern_section(rng, window=(10, 9), depth=4, cumulative=True, stages=4):
    """Its features keep off the window's edge, and each stage passes many windows of a texture."""
    section = FernSection(window, (6, 4), no_ferns(depth), 1 / 64, cumulative=cumulative)
    for size in rng.integers(1, 9, stages):
        features = random_features((window[0] - 2, window[1] - 2), 8, size * depth, rng)
        features[..., 1:3] += features[..., 3:] > 0
        thresholds = rng.integers(-6, 7, size * depth) + 30 * (features[:, 1, 3] == 0)
        votes = rng.integers(-127, 128, (size, 2**depth), np.int8)
        ferns = Ferns(features.reshape(size, depth, 2, 4), thresholds.astype(np.int8).reshape(size, depth), votes)
        section = section.with_stage(ferns, rng.uniform(-3, -0.5))
    return section


def random_landmarks(rng, count, tiles, depth=4):
    window = 7, 8 * tiles - 1
    section = FernSection(window, (7, 7), no_ferns(depth), 1 / 256, role=Role.LANDMARK_REGRESSOR, cumulative=False)
    steps = []
    for span in (0.9, 0.5):
        moves = rng.normal(0, 0.1, (rng.integers(1, 5), count, 2)).astype(np.float32)
        steps.append(LandmarkStep(span, rng.dirichlet(np.ones(count), tiles).astype(np.float32), moves))
        for size in rng.integers(1, 6, len(moves)):
            features = without_colour(random_features(window, 4, size * depth, rng)).reshape(size, depth, 2, 4)
            thresholds = rng.integers(-6, 7, (size, depth), np.int8)
            ferns = Ferns(features, thresholds, rng.integers(-127, 128, (size, 2**depth), np.int8))
            section = section.with_stage(ferns, 0)
    mean_shape = rng.normal(0, 0.2, (count, 2)).astype(np.float32)
    return LandmarkModel(tuple(map(str, range(count))), (), mean_shape, section, tuple(steps))

"""Random sections, and their translation into stages of `vj.reference`, which is the oracle for the scan kernels."""

import functools
import itertools
from dataclasses import replace

import numpy as np

import vj
from vj import reference
from vj.boosting.trees import Trees
from vj.cascade.sections import TreeSection
from vj.features.feature_types import FeatureType
from vj.features.gradient_channels import CHANNELS
from vj.features.integral_images import FIRST_CHANNEL, TILTED
from vj.features.rectangles import Features

from helpers import texture


def _tilted_values(windows, rects):
    """OpenCV's tilted rectangles are not in the paper, so they are added up here, pixel by pixel."""
    down, across = np.indices(windows.pixels.shape[1:])
    weights = np.zeros(down.shape, np.int64)
    for x, y, width, height, weight in rects:
        along = (down - y) + (across - x + 1)
        against = (down - y) - (across - x + 1)
        weights += weight * ((along >= 0) & (along < 2 * width) & (against >= 0) & (against < 2 * height))
    return (windows.pixels * weights).sum(axis=(1, 2)).astype(np.float32) * windows.inverse_contrasts


def _binary_patterns(windows, x, y, width, height):
    """Nor are its local binary patterns."""

    def cell(column, row):
        return reference.rectangle_sums(windows.integrals, x + column * width, y + row * height, width, height)

    clockwise = [(0, 0), (1, 0), (2, 0), (2, 1), (2, 2), (1, 2), (0, 2), (0, 1)]
    return sum((cell(*place) >= cell(1, 1)) << (7 - bit) for bit, place in enumerate(clockwise))


def _goes_left(section, node, windows):
    rects, plane = section.features.pick(section.trees.features[node])
    if section.feature_type == FeatureType.LBP:
        patterns = _binary_patterns(windows, *rects[0, :4])
        return (section.subsets[node][patterns // 32] >> (patterns % 32)) & 1 > 0
    values = _tilted_values(windows, rects) if plane == TILTED else windows.values(rects)
    return values < section.trees.thresholds[node]


def _vote(section, node, windows):
    sides = zip(section.trees.children[node], section.trees.votes[section.trees.leaves[node], 0], strict=True)
    left, right = (_vote(section, node + ahead, windows) if ahead else float(vote) for ahead, vote in sides)
    return np.where(_goes_left(section, node, windows), left, right)


def reference_stages(section):
    voters = [functools.partial(_vote, section, root) for root in section.trees.roots]
    bounds = itertools.pairwise([0, *section.stage_sizes.cumsum()])
    return [
        reference.Stage(voters[:end] if section.cumulative else voters[start:end], threshold)
        for (start, end), threshold in zip(bounds, section.stage_thresholds, strict=True)
    ]


def reference_sums(section, crops):
    floor = section.contrast_floor if section.feature_type == FeatureType.HAAR else -1
    return reference.run_cascade(reference_stages(section), crops, floor)


def _random_features(rng, window, count, kind):
    width, height = window
    rects = np.zeros((count, 3, 5), np.int32)
    planes = np.zeros(count, np.int32)
    haar = vj.haar_pool(window, count=500, seed=rng).rects
    for index in range(count):
        if kind == "lbp":
            w, h = rng.integers(1, width // 3 + 1), rng.integers(1, height // 3 + 1)
            rects[index, 0] = rng.integers(width - 3 * w + 1), rng.integers(height - 3 * h + 1), w, h, 1
        elif kind == "tilted" and index % 2:
            w, h = rng.integers(1, min(window) // 3 + 1, 2)
            x = rng.integers(h, width - 2 * w + 1)
            y = rng.integers(height - 2 * w - h + 1)
            rects[index, :2] = [(x, y, 2 * w, h, -1), (x, y, w, h, 2)]
            planes[index] = TILTED
        else:
            rects[index] = haar[rng.integers(len(haar))]
    return Features(rects, planes)


def random_section(rng, window=(12, 10), kind="haar", cumulative=False, stages=6, deep=True):
    """Random stumps and trees, with thresholds that pass most windows of a texture at each stage."""
    shapes = [[[0, 0]], [[1, 0], [0, 0]], [[1, 2], [0, 0], [0, 1], [0, 0]]]
    stage_sizes = rng.integers(3, 14, stages).astype(np.int32)
    chosen = [shapes[rng.integers(3 if deep else 1)] for _ in range(stage_sizes.sum())]
    children = np.array([node for tree in chosen for node in tree], np.int32)
    nodes = len(children)
    is_lbp = kind == "lbp"
    features = _random_features(rng, window, nodes, kind)
    thresholds = rng.normal(0, 0 if is_lbp else 0.02, nodes).astype(np.float32)
    subsets = rng.integers(-(2**31), 2**31, (nodes if is_lbp else 0, 8)).astype(np.int32)
    votes = np.where(children == 0, rng.integers(-512, 512, (nodes, 2)) / 512, 0).astype(np.float32)
    section = TreeSection(
        window,
        FeatureType.LBP if is_lbp else FeatureType.HAAR,
        features=features,
        trees=Trees.binary(thresholds, children, votes, np.array([len(tree) for tree in chosen], np.int32)),
        subsets=subsets,
        stage_sizes=stage_sizes,
        stage_thresholds=np.zeros(stages, np.float32),
        cumulative=cumulative,
    )
    windows = reference.Windows(np.array([texture(rng, *window[::-1]) for _ in range(40)]))
    quartiles = np.array([np.quantile(stage.sums(windows), 0.25) for stage in reference_stages(section)])
    return replace(section, stage_thresholds=(np.floor(quartiles * 512) / 512 - 1 / 1024).astype(np.float32))


def random_channel_features(window, count, rng):
    """Rectangles on the gradient channels of format 1."""
    rects = np.zeros((count, 3, 5), np.int32)
    sizes = rng.integers(1, np.add(window, 1), (count, 2, 2))
    rects[:, :2, :2] = rng.integers(np.subtract(window, sizes) + 1)
    rects[:, :2, 2:4] = sizes
    rects[:, :2, 4] = -1, 1
    return Features(rects, rng.integers(FIRST_CHANNEL, FIRST_CHANNEL + CHANNELS, count).astype(np.int32))

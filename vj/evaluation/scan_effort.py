"""Where a cascade spends its work on one image, and how many windows survive each stage."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vj.cascade.cascade import Cascade
from vj.cascade.sections import Role, Section
from vj.detection.pipeline import Pipeline
from vj.features.colour.luma_chroma import to_luma_chroma
from vj.files.images.pixels import rescale

_MAX_PIXELS = 1e6  # a larger image is shrunk, because every window of it is listed


class Effort(NamedTuple):
    survivors: list[float]  # the share of windows that each stage leaves
    features_per_window: float
    grey: np.ndarray  # the image, as it was scanned
    features_per_pixel: np.ndarray  # each window's features, spread over its middle


def _features_per_stage(section: Section) -> np.ndarray:
    """For one window, if the trees are balanced."""
    return np.add.reduceat(section.tests_per_classifier, section.stage_sizes.cumsum() - section.stage_sizes)


def _spread_over_middles(differences: np.ndarray, boxes: np.ndarray, cost: float) -> None:
    """Add at the corners of the middle fifth of each box what the integral image turns into an even share of `cost`."""
    height, width = np.subtract(differences.shape, 1)
    low = np.rint(boxes[:, :2] + 0.4 * boxes[:, 2:]).astype(int).clip(0, (width - 1, height - 1))
    high = np.rint(boxes[:, :2] + 0.6 * boxes[:, 2:]).astype(int).clip(low + 1, (width, height))
    per_pixel = cost / (high - low).prod(axis=1)
    for x_from, y_from, sign in [(low, low, 1), (high, high, 1), (low, high, -1), (high, low, -1)]:
        np.add.at(differences, (y_from[:, 1], x_from[:, 0]), sign * per_pixel)


def measure_effort(cascade: Cascade, image: np.ndarray) -> Effort:
    """Run the cascade on a grey or BGR image, up to each stage in turn."""
    shrink = max(1, math.sqrt(math.prod(image.shape[:2]) / _MAX_PIXELS))
    picture = to_luma_chroma(
        rescale(image, 1 / shrink), with_colour=cascade.sees_colour, true_colour=cascade.true_colour
    )
    smallest = cascade.smallest_scale(picture.size)
    width, height = picture.size
    window_count = max(Pipeline(cascade).pyramid((width, height), smallest).windows, 1)

    def windows_after(index: int, stages: int) -> np.ndarray:
        """Those that pass the first stages of a section. After none, they are all that enter it."""
        last = replace(cascade.sections[index].first_stages(stages), role=Role.CLASSIFIER)
        search = replace(cascade.search, mirrors=cascade.search.mirrors and index == len(cascade.sections) - 1)
        shortened = replace(cascade, sections=(*cascade.sections[:index], last), search=search)
        return Pipeline(shortened).passing_windows(picture, smallest).boxes

    differences = np.zeros((height + 1, width + 1))
    survivors = []
    total_features = 0.0
    for index, section in enumerate(cascade.sections):
        boxes = windows_after(index, 0)
        for stage, features in enumerate(_features_per_stage(section)):
            total_features += features * len(boxes)
            _spread_over_middles(differences, boxes, features)
            if section.role == Role.CLASSIFIER:
                boxes = windows_after(index, stage + 1)
                survivors.append(len(boxes) / window_count)
    if cascade.sections[-1].role == Role.CLASS_SCORER:
        survivors.append(len(Pipeline(cascade).passing_windows(picture, smallest).boxes) / window_count)
    features_per_pixel = differences.cumsum(axis=0).cumsum(axis=1)[:-1, :-1]
    return Effort(survivors, total_features / window_count, picture.grey, features_per_pixel)

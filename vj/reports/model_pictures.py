"""The pictures of `vj inspect`: a cascade's first features, and a heat map of its work."""

from collections.abc import Iterable, Iterator
from typing import Any, cast

import cv2
import numpy as np

from vj.cascade.cascade import Cascade
from vj.cascade.sections import FernSection, Role, Section, TreeSection
from vj.dataset.positives import OVERSAMPLING
from vj.evaluation.scan_effort import Effort
from vj.features.cells.channels import CELL, CHANNEL_NAMES, MAGNITUDE
from vj.features.feature_types import FeatureType
from vj.features.integral_images import FIRST_CHANNEL
from vj.rendering.drawing import in_colour
from vj.rendering.thumbnails import thumbnail
from vj.reports.model_summary import section_name
from vj.reports.pages import Chart, Gallery, PageItem

_SIDE = 144
_FEATURES_IN_A_ROW = 7
_GRADIENT_CHANNEL_NAMES = CHANNEL_NAMES[0], *CHANNEL_NAMES[MAGNITUDE:]
_RED = 40, 60, 255
_BLUE = 255, 120, 20


def _mean_positive(cascade: Cascade) -> np.ndarray:
    """As training records it, at the size of an object on its canvas; or else plain grey."""
    width, height = cascade.window
    try:
        return np.frombuffer(bytes.fromhex(cascade.figures["mean"]), np.uint8).reshape(OVERSAMPLING * height, -1)
    except KeyError, TypeError, ValueError:
        return np.full((height, width), 128, np.uint8)


def _tinted(background: np.ndarray, section: Section, polygons: np.ndarray, weights: Iterable[float]) -> np.ndarray:
    """A picture of the section's window around the object: red where polygons count positive, and blue where not."""
    pixels = 1 if section.feature_type in (FeatureType.HAAR, FeatureType.LBP) else CELL
    context = pixels * np.divide(section.window, section.object_pixels)
    y, x = np.rint((context[::-1] - 1).clip(0) / 2 * background.shape).astype(int)
    canvas = thumbnail(np.pad(background, ((y, y), (x, x)), constant_values=128), _SIDE)
    size = np.array(canvas.shape[1::-1])
    polygons = (polygons / section.window - 0.5) * np.minimum(context, 1) * size + size / 2
    total = np.zeros(canvas.shape[:2])
    for polygon, weight in zip(polygons, weights, strict=True):
        total += float(weight) * cv2.fillConvexPoly(np.zeros_like(total), np.rint(polygon).astype(np.int32), (1,))
    for area, colour in [(total > 0, _RED), (total < 0, _BLUE)]:
        canvas[area] = 0.55 * canvas[area] + 0.45 * np.array(colour)
    return canvas


def draw_feature(background: np.ndarray, section: TreeSection, index: int) -> np.ndarray:
    feature = section.features.pick(slice(index, index + 1))
    [corners] = np.stack(feature.corners(section.feature_type), axis=-1)
    if section.feature_type == FeatureType.LBP:  # the whole grid against its centre
        return _tinted(background, section, corners[[[0, 3, 15, 12], [5, 6, 10, 9]]], (1, -2))
    return _tinted(background, section, corners.reshape(3, 4, 2)[:, [0, 2, 1, 3]], feature.rects[0, :, 4])


def _fern_features(background: np.ndarray, section: FernSection) -> Iterator[tuple[np.ndarray, str]]:
    """The first question of each of the first ferns. Where two boxes lie in one place, the picture shows red."""
    for feature in section.ferns.features[:_FEATURES_IN_A_ROW, 0].astype(int):
        boxes = feature[feature[:, 3] > 0]
        polygons = boxes[:, None, 1:3] + boxes[:, None, 3:] * np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
        caption = " against ".join(dict.fromkeys(CHANNEL_NAMES[channel] for channel in boxes[:, 0]))
        yield _tinted(background, section, polygons, (2, -1)[: len(boxes)]), caption


def _tree_features(background: np.ndarray, section: TreeSection) -> Iterator[tuple[np.ndarray, str]]:
    on_channels = section.feature_type == FeatureType.CHANNELS
    roots = section.trees.roots[: _FEATURES_IN_A_ROW if on_channels else 2 * _FEATURES_IN_A_ROW]
    for index in section.trees.features[roots]:
        caption = _GRADIENT_CHANNEL_NAMES[section.features.planes[index] - FIRST_CHANNEL] if on_channels else ""
        yield draw_feature(background, section, index), caption


def effort_heat_map(effort: Effort) -> np.ndarray:
    """In BGR, over the image, and on a logarithmic scale."""
    heat = np.log(np.maximum(effort.features_per_pixel, 1))
    coldest = np.quantile(heat, 0.2)
    heat = (heat - coldest).clip(0) / max(heat.max() - coldest, 1e-9)
    colours = cv2.applyColorMap((255 * heat).astype(np.uint8), cv2.COLORMAP_INFERNO)
    return cv2.addWeighted(colours, 0.7, in_colour(effort.grey), 0.3, 0)


def _first_features(cascade: Cascade, section: Section) -> Gallery:
    mean = _mean_positive(cascade)
    if isinstance(section, FernSection):
        pictures = list(_fern_features(mean, section))
    else:
        pictures = list(_tree_features(mean, cast(TreeSection, section)))
    return Gallery(f"The first features of the {section_name(section)} section: red counts against blue", pictures)


def model_pictures(cascade: Cascade, effort: Effort) -> Iterator[PageItem]:
    def draw_survivors(axes: Any) -> None:
        axes.semilogy(range(len(effort.survivors) + 1), [1, *effort.survivors], marker="o")
        axes.set(xlabel="after stage", ylabel="share of the windows")
        axes.xaxis.get_major_locator().set_params(integer=True)

    yield from (_first_features(cascade, section) for section in cascade.sections if section.role == Role.CLASSIFIER)
    yield Chart("Windows that survive each stage", draw_survivors)
    heat_map = thumbnail(effort_heat_map(effort), 800)
    yield Gallery("Where the cascade spent its effort", [(heat_map, "Brighter is more.")])

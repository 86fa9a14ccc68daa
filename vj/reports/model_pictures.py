"""The pictures of `vj inspect`: a cascade's first features, and a heat map of its work."""

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np

from vj.cascade.cascade import Cascade
from vj.cascade.sections import Role, Section
from vj.dataset.positives import OVERSAMPLING
from vj.evaluation.scan_effort import Effort
from vj.features.feature_types import FeatureType
from vj.features.integral_images import FIRST_CHANNEL
from vj.rendering.drawing import in_colour
from vj.rendering.thumbnails import thumbnail
from vj.reports.model_summary import section_name
from vj.reports.pages import Chart, Gallery, PageItem

_SIDE = 144
_FEATURES_IN_A_ROW = 7
_CHANNEL_NAMES = "brightness", "edges", *(f"brighter {arrow}" for arrow in "→↘↓↙←↖↑↗")
_RED = 40, 60, 255
_BLUE = 255, 120, 20


def _mean_positive(cascade: Cascade) -> np.ndarray:
    """As training records it, at the size of an object on its canvas; or else plain grey."""
    width, height = cascade.window
    try:
        return np.frombuffer(bytes.fromhex(cascade.figures["mean"]), np.uint8).reshape(OVERSAMPLING * height, -1)
    except (KeyError, TypeError, ValueError):
        return np.full((height, width), 128, np.uint8)


def draw_feature(background: np.ndarray, section: Section, index: int) -> np.ndarray:
    """One of a section's features over a picture of the window: red where it counts positive, and blue where not."""
    feature = section.features.pick(slice(index, index + 1))
    canvas = thumbnail(background, _SIDE)
    size = np.array(canvas.shape[1::-1])
    [corners] = np.stack(feature.corners(section.feature_type), axis=-1)
    corners = (corners / section.window - 0.5) * section.context * size + size / 2
    if section.feature_type == FeatureType.LBP:  # the whole grid against its centre
        polygons = corners[[[0, 3, 15, 12], [5, 6, 10, 9]]]
        weights = np.array([1, -2])
    else:
        polygons = corners.reshape(3, 4, 2)[:, [0, 2, 1, 3]]
        weights = feature.rects[0, :, 4]
    total = np.zeros(canvas.shape[:2])
    for polygon, weight in zip(polygons, weights, strict=True):
        total += float(weight) * cv2.fillConvexPoly(np.zeros_like(total), np.rint(polygon).astype(np.int32), (1,))
    for area, colour in [(total > 0, _RED), (total < 0, _BLUE)]:
        canvas[area] = 0.55 * canvas[area] + 0.45 * np.array(colour)
    return canvas


def effort_heat_map(effort: Effort) -> np.ndarray:
    """In BGR, over the image, and on a logarithmic scale."""
    heat = np.log(np.maximum(effort.features_per_pixel, 1))
    coldest = np.quantile(heat, 0.2)
    heat = (heat - coldest).clip(0) / max(heat.max() - coldest, 1e-9)
    colours = cv2.applyColorMap((255 * heat).astype(np.uint8), cv2.COLORMAP_INFERNO)
    return cv2.addWeighted(colours, 0.7, in_colour(effort.grey), 0.3, 0)


def _first_features(cascade: Cascade, section: Section) -> Gallery:
    on_channels = section.feature_type == FeatureType.CHANNELS
    roots = section.trees.roots[: _FEATURES_IN_A_ROW if on_channels else 2 * _FEATURES_IN_A_ROW]
    pictures = []
    for index in section.trees.features[roots]:
        caption = _CHANNEL_NAMES[section.features.planes[index] - FIRST_CHANNEL] if on_channels else ""
        pictures.append((draw_feature(_mean_positive(cascade), section, index), caption))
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

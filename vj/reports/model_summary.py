"""What a cascade is made of, what it has learned, and where it spends its time."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import cv2
import numpy as np

from vj.cascade.model import Cascade, Section
from vj.detection.pipeline import Pipeline
from vj.features.integral_images import FIRST_CHANNEL
from vj.files.images.pixels import resize
from vj.rendering.drawing import fitted
from vj.reports.pages import Chart, Gallery, PageItem, Table

_LARGEST = 1e6  # pixels: a larger image is shrunk, because every window of it is listed
_SIDE = 144
_SHOWN = 7
_CHANNELS = "brightness", "edges", *(f"brighter {arrow}" for arrow in "→↘↓↙←↖↑↗")


class Effort(NamedTuple):
    survivors: list[float]  # the share of windows that each stage leaves
    features: float  # computed for the mean window
    picture: np.ndarray  # BGR

    def summary(self, image: str) -> list[str | Table]:
        rows = [[stage, f"{share:.4%}"] for stage, share in enumerate(self.survivors, 1)]
        mean = f"On {image}, the mean window costs {self.features:.1f} features."
        return [mean, Table("Windows that survive", [["after stage", "share"], *rows])]


def _kind(section: Section) -> str:
    return "steering" if section.steers else "channels" if section.channels else "LBP" if section.patterns else "Haar"


def summary(name: str, cascade: Cascade) -> Iterator[str | Table]:
    stages = [
        (section, int(size)) for section in cascade.sections if not section.steers for size in section.stage_sizes
    ]
    trees = [section.trees for section in cascade.sections]
    facts = {
        "window": "{}x{}".format(*cascade.window),
        "stages": len(stages),
        "weak classifiers": sum(len(own.sizes) for own in trees),
        "features": sum(len(own.votes) for own in trees),
        "sections": ", ".join(f"{_kind(own)} {own.window[0]}x{own.window[1]}" for own in cascade.sections),
        "scale factor": cascade.search.scale_factor,
        "default threshold": cascade.scoring.threshold,
    }
    yield f"{name}: " + "; ".join(f"{key} {value}" for key, value in facts.items()) + "."
    for title, record in [("Recipe", cascade.recipe), ("On held-back samples", cascade.figures)]:
        shown = {key.replace("_", " "): value for key, value in record.items() if key not in ("stages", "mean")}
        if shown:
            yield f"{title}: " + "; ".join(f"{key} {value}" for key, value in shown.items() if value is not None) + "."
    rows: list[list[object]] = [[number, _kind(section), size] for number, (section, size) in enumerate(stages, 1)]
    try:
        measured = [[f"{own['hit_rate']:.3f}", f"{own['false_alarm_rate']:.3f}"] for own in cascade.figures["stages"]]
        rows = [[*row, *rates] for row, rates in zip(rows, measured, strict=True)]
    except (KeyError, TypeError, ValueError):  # an imported cascade has no such record
        pass
    yield Table("Stages", [["stage", "features", "trees", "hit rate", "false-alarm rate"][: len(rows[0])], *rows])


def effort(cascade: Cascade, image: np.ndarray) -> Effort:
    """Run the cascade up to each stage in turn. Each window's cost is spread over its middle."""
    shrink = max(1, math.sqrt(image.size / _LARGEST))
    width, height = (max(1, round(side / shrink)) for side in image.shape[::-1])
    grey, corners, survivors, cost = resize(image, (width, height)), np.zeros((height + 1, width + 1)), [], 0.0
    total = max(Pipeline(cascade).levels((width, height)).windows, 1)

    def passing(earlier: tuple[Section, ...], last: Section) -> np.ndarray:
        return Pipeline(replace(cascade, sections=(*earlier, replace(last, steers=False)))).windows(grey)[0]

    for index, section in enumerate(cascade.sections):
        earlier, depths = cascade.sections[:index], np.ceil(np.log2(section.trees.sizes + 1))
        boxes = passing(earlier, section.first(0))
        for stage, features in enumerate(np.add.reduceat(depths, section.stage_sizes.cumsum() - section.stage_sizes)):
            cost += features * len(boxes)
            low = np.rint(boxes[:, :2] + 0.4 * boxes[:, 2:]).astype(int).clip(0, (width - 1, height - 1))
            high = np.rint(boxes[:, :2] + 0.6 * boxes[:, 2:]).astype(int).clip(low + 1, (width, height))
            for x, y, sign in [(low, low, 1), (high, high, 1), (low, high, -1), (high, low, -1)]:
                np.add.at(corners, (y[:, 1], x[:, 0]), sign * features / (high - low).prod(axis=1))
            if not section.steers:
                boxes = passing(earlier, section.first(stage + 1))
                survivors.append(len(boxes) / total)
    heat = np.log(np.maximum(corners.cumsum(axis=0).cumsum(axis=1)[:-1, :-1], 1))
    heat = (heat - (low := np.quantile(heat, 0.2))).clip(0) / max(heat.max() - low, 1e-9)
    colours = cv2.applyColorMap((255 * heat).astype(np.uint8), cv2.COLORMAP_INFERNO)
    return Effort(survivors, cost / total, cv2.addWeighted(colours, 0.7, cv2.merge([grey] * 3), 0.3, 0))


def mean_sample(cascade: Cascade) -> np.ndarray:
    """The mean of the positives, which training records at twice the window's size; else plain grey."""
    width, height = cascade.window
    try:
        return np.frombuffer(bytes.fromhex(cascade.figures["mean"]), np.uint8).reshape(2 * height, -1)
    except (KeyError, TypeError, ValueError):
        return np.full((height, width), 128, np.uint8)


def drawn_feature(sample: np.ndarray, section: Section, node: int) -> np.ndarray:
    """A feature over a picture of the window: red where it counts positive, and blue where negative."""
    features, canvas = section.trees.features.pick(slice(node, node + 1)), fitted(sample, _SIDE)
    size = np.array(canvas.shape[1::-1])
    points = (
        np.stack(features.points(section.patterns), -1)[0] / section.window - 0.5
    ) * section.view * size + size / 2
    if section.patterns:
        quads, weights = points[[[0, 3, 15, 12], [5, 6, 10, 9]]], np.array([1, -2])
    else:
        quads, weights = points.reshape(3, 4, 2)[:, [0, 2, 1, 3]], features.rects[0, :, 4]
    total = np.zeros(canvas.shape[:2])
    for quad, weight in zip(quads, weights, strict=True):
        total += float(weight) * cv2.fillConvexPoly(np.zeros_like(total), np.rint(quad).astype(np.int32), (1,))
    for chosen, colour in [(total > 0, (40, 60, 255)), (total < 0, (255, 120, 20))]:
        canvas[chosen] = 0.55 * canvas[chosen] + 0.45 * np.array(colour)
    return canvas


def pictures(cascade: Cascade, spent: Effort) -> Iterator[PageItem]:
    def draw(axes: Any) -> None:
        axes.semilogy(range(len(spent.survivors) + 1), [1, *spent.survivors], marker="o")
        axes.set(xlabel="after stage", ylabel="share of the windows")
        axes.xaxis.get_major_locator().set_params(integer=True)

    for section in cascade.sections:
        if not section.steers:
            roots = (section.trees.sizes.cumsum() - section.trees.sizes)[: _SHOWN * (1 if section.channels else 2)]
            planes = section.trees.features.planes[roots] - FIRST_CHANNEL
            yield Gallery(
                f"The first features of the {_kind(section)} section: red counts against blue",
                [
                    (drawn_feature(mean_sample(cascade), section, root), _CHANNELS[plane] if section.channels else "")
                    for root, plane in zip(roots, planes, strict=True)
                ],
            )
    yield Chart("Windows that survive each stage", draw)
    yield Gallery("Where the cascade spent its effort", [(fitted(spent.picture, 800), "Brighter is more.")])

"""A whole cascade, prepared to run: the first section scans, and each later one judges the survivors."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from vj.cascade.model import Cascade, Section
from vj.detection.neighbour_grouping import group_neighbours
from vj.detection.non_maximum_suppression import MergedBoxes, best_few, group
from vj.features.patches import PatchFormat
from vj.features.warping import SLACK, warp
from vj.scan import opencv_pyramid, pyramid
from vj.scan.patch_classifier import PatchClassifier
from vj.scan.poses import boxes_of, frames_of, steered, views_of
from vj.scan.pyramid import Size, octave_table
from vj.scan.scanner import Scanner

Part = tuple[int, int]  # of a scan: which one, and of how many
WHOLE = 0, 1


class Survivors(NamedTuple):
    """The windows that have passed every section so far."""

    indices: np.ndarray  # among those that set out
    frames: np.ndarray
    sums: np.ndarray

    def pick(self, chosen: np.ndarray) -> "Survivors":
        return Survivors(self.indices[chosen], self.frames.take(chosen, axis=1), self.sums[chosen])

    def after(
        self,
        section: Section,
        judge: PatchClassifier,
        patches: Callable[[slice], np.ndarray],
        window: Size,
        threads: int = 1,
    ) -> "Survivors":
        """What one more section leaves of them, and where."""
        if section.steers:
            return self._replace(
                frames=steered(self.frames, judge.stage_sums(patches, len(self.sums), threads), window)
            )
        sums = judge(patches, self.sums * section.inherit, threads)
        return self._replace(sums=sums).pick(np.flatnonzero(sums > -np.inf))


def _warped(source: np.ndarray, views: np.ndarray, shape: PatchFormat, span: slice) -> np.ndarray:
    return warp(source, views[span], shape)


class Pipeline:
    """Any number of threads may use one pipeline at once."""

    def __init__(self, cascade: Cascade) -> None:
        self.cascade = cascade
        self.scanner = Scanner(cascade.sections[0])
        self._later = [(section, PatchClassifier(section)) for section in cascade.sections[1:]]

    def refine(
        self, source: np.ndarray, images: np.ndarray, boxes: np.ndarray, sums: np.ndarray, threads: int = 1
    ) -> Survivors:
        """The scanned boxes that the later sections pass. `images` is the `octave_table` of `source`."""
        window = self.cascade.sections[0].window
        survivors = Survivors(np.arange(len(boxes)), frames_of(boxes, window), sums)
        for section, judge in self._later:
            if section.crowd:
                survivors = survivors.pick(best_few(boxes_of(survivors.frames, window), survivors.sums, section.crowd))
            if len(survivors.sums):
                views = views_of(survivors.frames, window, section, images)
                patches = functools.partial(_warped, source, views, judge.shape)
                survivors = survivors.after(section, judge, patches, window, threads)
        return survivors

    def levels(self, size: Size, smallest: float = 1.0, largest: float = math.inf) -> pyramid.Pyramid:
        """The scan for objects that are from `smallest` to `largest` times the window's size."""
        window, search = self.cascade.sections[0].window, self.cascade.search
        if search.rules == "vj":
            return pyramid.plan(size, window, search, smallest, largest)
        low, high = ((round(window[0] * scale), round(window[1] * scale)) for scale in (smallest, min(largest, 1e6)))
        fits = low[0] <= size[0] and low[1] <= size[1]
        return opencv_pyramid.plan(size if fits else (0, 0), window, search.scale_factor, low, high)

    def windows(
        self, grey: np.ndarray, smallest: float = 1.0, largest: float = math.inf, threads: int = 1, part: Part = WHOLE
    ) -> tuple[np.ndarray, np.ndarray]:
        """The unclipped boxes of the windows that pass every stage, and their sums."""
        window, size = self.cascade.sections[0].window, (grey.shape[1], grey.shape[0])
        levels = self.levels(size, smallest, largest).part(*part)
        source = pyramid.make_octaves(grey, levels.octaves)
        hits = self.scanner.scan(source, levels, threads)
        boxes, sums = levels.boxes(hits, window), self.scanner.sums(hits)
        if not self._later:
            return boxes, sums
        _, frames, sums = self.refine(source, octave_table(size, levels.octaves), boxes, sums, threads)
        return boxes_of(frames, window), sums

    def find(
        self, grey: np.ndarray, smallest: float = 1.0, largest: float = math.inf, threads: int = 1, part: Part = WHOLE
    ) -> MergedBoxes:
        """An unclipped box for each object.

        Under OpenCV's rules, a box's strength is its count of windows, plus less than one for its best margin.
        """
        least = self.cascade.sections[-1].stage_thresholds[-1]
        if self.cascade.search.rules == "vj":
            boxes, sums = self.windows(grey, smallest, largest, threads, part)
            return group(boxes, sums - least)
        if (zoom := 1 / min(smallest, 1)) > 1 and grey.size:
            grey = cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_LINEAR_EXACT)
        boxes, sums = self.windows(grey, smallest * zoom, largest * zoom, threads, part)
        boxes, counts, sums = group_neighbours(opencv_pyramid.rounded(boxes), sums, 0)
        margins = np.maximum(sums - least, 0)
        return MergedBoxes(boxes / zoom, counts, counts + margins / (1 + margins))


def judge_canvases(
    cascade: Cascade, judges: list[PatchClassifier], canvases: np.ndarray, frames: np.ndarray
) -> tuple[Survivors, np.ndarray]:
    """Run one window on each of a stack of images. Also returns the survivors' patches in the last section."""
    (count, height, width), window = canvases.shape, cascade.sections[0].window
    source = np.concatenate([canvases.reshape(-1), np.zeros(SLACK, np.uint8)])
    source.flags.writeable = False
    survivors = Survivors(np.arange(count), frames, np.zeros(count))
    for section, judge in zip(cascade.sections, judges, strict=True):
        views, before = (
            views_of(survivors.frames, window, section, np.array([[0], [width], [height]])),
            survivors.indices,
        )
        views["source"] = before * (width * height)
        patches = warp(source, views, judge.shape)
        if len(section.stage_sizes) or not section.steers:
            survivors = survivors.after(section, judge, patches.__getitem__, window)
    return survivors, patches[before.searchsorted(survivors.indices)]


@functools.lru_cache(8)
def prepared(cascade: Cascade) -> Pipeline:
    return Pipeline(cascade)

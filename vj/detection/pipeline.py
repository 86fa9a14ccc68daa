"""A whole cascade, prepared to run: the first section scans, the later ones refine, and the windows are merged."""

import functools
import math
from typing import NamedTuple

import cv2
import numpy as np

from vj.cascade.cascade import Cascade
from vj.cascade.sections import Role
from vj.detection.box_regression import apply_offsets, predict_offsets
from vj.detection.non_maximum_suppression import MergedBoxes, merge_windows, top_k
from vj.detection.opencv_min_neighbours import group_neighbours
from vj.features.patches import PatchFormat
from vj.features.warping import SOURCE_SLACK, warp
from vj.files.images.pixels import Size
from vj.scan.opencv_pyramid import plan_opencv_pyramid, round_as_opencv
from vj.scan.patch_classifier import PatchClassifier, PatchSource
from vj.scan.poses import boxes_to_poses, poses_to_boxes, poses_to_warps
from vj.scan.pyramid import WHOLE_SCAN, Pyramid, Shard, make_octaves, make_pyramid, octave_table, plan_pyramid
from vj.scan.scanner import Scanner


class Survivors(NamedTuple):
    """The windows that have passed every section so far."""

    indices: np.ndarray  # among the windows that went into the first of those sections
    poses: np.ndarray
    sums: np.ndarray

    def pick(self, chosen: np.ndarray) -> "Survivors":
        return Survivors(self.indices[chosen], self.poses.take(chosen, axis=1), self.sums[chosen])


def _run_section(
    classifier: PatchClassifier, survivors: Survivors, patches: PatchSource, window: Size, threads: int = 1
) -> Survivors:
    """A box regressor moves the windows, and a classifier rejects some of them."""
    section = classifier.section
    if section.role == Role.BOX_REGRESSOR:
        offsets = predict_offsets(classifier, patches, len(survivors.sums), threads)
        return survivors._replace(poses=apply_offsets(survivors.poses, offsets, section.regression_ranges, window))
    sums = classifier.classify(patches, survivors.sums * section.inherited_share, threads)
    return survivors._replace(sums=sums).pick(np.flatnonzero(sums > -np.inf))


def _warped_patches(source: np.ndarray, warps: np.ndarray, patch: PatchFormat) -> PatchSource:
    return lambda span: warp(source, warps[span], patch)


class Pipeline:
    """Any number of threads may use one pipeline at once.

    `smallest` and `largest` limit the objects' size, in multiples of the model's window.
    """

    def __init__(self, cascade: Cascade) -> None:
        self.cascade = cascade
        self.scanner = Scanner(cascade.sections[0])
        self._window = cascade.sections[0].window
        self._later_sections = [PatchClassifier(section) for section in cascade.sections[1:]]

    def pyramid(self, size: Size, smallest: float = 1.0, largest: float = math.inf) -> Pyramid:
        search = self.cascade.search
        if search.rules == "vj":
            return plan_pyramid(size, self._window, search, smallest, largest)
        width, height = self._window
        low, high = ((round(width * scale), round(height * scale)) for scale in (smallest, min(largest, 1e6)))
        if low[0] > size[0] or low[1] > size[1]:  # OpenCV would scan the nearest size instead
            return make_pyramid([], 1)
        return plan_opencv_pyramid(size, self._window, search.scale_factor, low, high)

    def refine(
        self, source: np.ndarray, octaves: np.ndarray, boxes: np.ndarray, sums: np.ndarray, threads: int = 1
    ) -> Survivors:
        """Run the scan's candidates through the later sections. `octaves` is the `octave_table` of `source`."""
        survivors = Survivors(np.arange(len(boxes)), boxes_to_poses(boxes, self._window), sums)
        for classifier in self._later_sections:
            section = classifier.section
            if section.top_k:
                boxes = poses_to_boxes(survivors.poses, self._window)
                survivors = survivors.pick(top_k(boxes, survivors.sums, section.top_k, self.cascade.suppression))
            if len(survivors.sums):
                warps = poses_to_warps(survivors.poses, self._window, section, octaves)
                patches = _warped_patches(source, warps, classifier.patch_format)
                survivors = _run_section(classifier, survivors, patches, self._window, threads)
        return survivors

    def passing_windows(
        self,
        grey: np.ndarray,
        smallest: float = 1.0,
        largest: float = math.inf,
        threads: int = 1,
        shard: Shard = WHOLE_SCAN,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The unclipped boxes of the windows that pass every stage, and their sums."""
        size = grey.shape[1], grey.shape[0]
        pyramid = self.pyramid(size, smallest, largest).shard(shard)
        source = make_octaves(grey, pyramid.octaves)
        candidates = self.scanner.scan(source, pyramid, threads)
        boxes = pyramid.boxes(candidates, self._window)
        sums = self.scanner.sums(candidates)
        if not self._later_sections:
            return boxes, sums
        survivors = self.refine(source, octave_table(size, pyramid.octaves), boxes, sums, threads)
        return poses_to_boxes(survivors.poses, self._window), survivors.sums

    def find(
        self,
        grey: np.ndarray,
        smallest: float = 1.0,
        largest: float = math.inf,
        threads: int = 1,
        shard: Shard = WHOLE_SCAN,
    ) -> MergedBoxes:
        """An unclipped box for each object.

        Under OpenCV's rules, a box's strength is its count of windows, plus less than one for its best margin.
        """
        last_threshold = self.cascade.sections[-1].stage_thresholds[-1]
        if self.cascade.search.rules == "vj":
            boxes, sums = self.passing_windows(grey, smallest, largest, threads, shard)
            return merge_windows(boxes, sums - last_threshold, self.cascade.suppression)
        zoom = 1 / min(smallest, 1)  # OpenCV's pyramid never enlarges
        if zoom > 1 and grey.size:
            grey = cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_LINEAR_EXACT)
        boxes, sums = self.passing_windows(grey, smallest * zoom, largest * zoom, threads, shard)
        boxes, counts, sums = group_neighbours(round_as_opencv(boxes), sums, 0)
        margins = np.maximum(sums - last_threshold, 0)
        return MergedBoxes(boxes / zoom, counts, counts + margins / (1 + margins))


@functools.lru_cache(8)
def cached_pipeline(cascade: Cascade) -> Pipeline:
    return Pipeline(cascade)


def classify_stack(
    classifiers: list[PatchClassifier], images: np.ndarray, poses: np.ndarray
) -> tuple[Survivors, np.ndarray]:
    """Run one window on each of a stack of grey images through all sections of a cascade, without scanning.

    Also returns the survivors' patches in the last section. That one may still be without stages, as in training.
    """
    count, height, width = images.shape
    window = classifiers[0].section.window
    source = np.concatenate([images.reshape(-1), np.zeros(SOURCE_SLACK, np.uint8)])
    source.flags.writeable = False
    survivors = Survivors(np.arange(count), poses, np.zeros(count))
    for classifier in classifiers:
        section = classifier.section
        entering = survivors.indices
        warps = poses_to_warps(survivors.poses, window, section, octave_table((width, height), 1))
        warps["source"] = entering * (width * height)
        patches = warp(source, warps, classifier.patch_format)
        if len(section.stage_sizes) or section.role == Role.CLASSIFIER:
            survivors = _run_section(classifier, survivors, patches.__getitem__, window)
    return survivors, patches[entering.searchsorted(survivors.indices)]

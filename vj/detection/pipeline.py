"""A whole cascade, prepared to run: the first section scans, the later ones refine, and the windows are merged."""

import functools
import math
from typing import Any, NamedTuple, cast

import cv2
import numpy as np

from vj.cascade.cascade import Cascade
from vj.cascade.sections import FernSection, Role, Section, TreeSection
from vj.detection.box_regression import apply_offsets, predict_offsets
from vj.detection.non_maximum_suppression import MergedBoxes, merge_windows, top_k
from vj.detection.opencv_min_neighbours import group_neighbours
from vj.features.colour.luma_chroma import LumaChroma
from vj.features.colour.octaves import Octaves, make_octaves
from vj.files.images.pixels import Size
from vj.scan.ferns.fern_classifier import FernClassifier
from vj.scan.ferns.fern_scanner import FernScanner
from vj.scan.opencv_pyramid import plan_opencv_pyramid, round_as_opencv
from vj.scan.poses import boxes_to_poses, poses_to_boxes
from vj.scan.pyramid import WHOLE_SCAN, Pyramid, Shard, make_pyramid, plan_pyramid
from vj.scan.section_runners import PatchSource, Scanner, SectionClassifier
from vj.scan.trees.patch_classifier import PatchClassifier
from vj.scan.trees.scanner import TreeScanner

_STACK_OCTAVES = 3


def make_scanner(section: Section) -> Scanner[Any]:
    return FernScanner(section) if isinstance(section, FernSection) else TreeScanner(cast(TreeSection, section))


def make_classifier(section: Section) -> SectionClassifier:
    return FernClassifier(section) if isinstance(section, FernSection) else PatchClassifier(cast(TreeSection, section))


class Survivors(NamedTuple):
    """The windows that have passed every section so far."""

    indices: np.ndarray  # among the windows that went into the first of those sections
    poses: np.ndarray
    sums: np.ndarray

    def pick(self, chosen: np.ndarray) -> Survivors:
        return Survivors(self.indices[chosen], self.poses.take(chosen, axis=1), self.sums[chosen])


def _run_section(
    classifier: SectionClassifier, survivors: Survivors, patches: PatchSource, window: Size, threads: int = 1
) -> Survivors:
    """A box regressor moves the windows, and a classifier rejects some of them."""
    section = classifier.section
    if section.role == Role.BOX_REGRESSOR:
        offsets = predict_offsets(classifier, patches, len(survivors.sums), threads)
        return survivors._replace(poses=apply_offsets(survivors.poses, offsets, section.regression_ranges, window))
    sums = classifier.classify(patches, survivors.sums * section.inherited_share, threads)
    return survivors._replace(sums=sums).pick(np.flatnonzero(sums > -np.inf))


def _patch_source(classifier: SectionClassifier, octaves: Octaves, poses: np.ndarray, box: Size) -> PatchSource:
    return lambda span: classifier.cut(octaves, np.zeros(span.stop - span.start, np.int64), poses[:, span], box)


class Pipeline:
    """Any number of threads may use one pipeline at once.

    `smallest` and `largest` limit the objects' size, in multiples of the model's window.
    """

    def __init__(self, cascade: Cascade) -> None:
        self.cascade = cascade
        self.scanner = make_scanner(cascade.sections[0])
        self._window = cascade.sections[0].scanned_box
        self._later_sections = [make_classifier(section) for section in cascade.sections[1:]]

    def octaves(self, picture: LumaChroma, pyramid: Pyramid) -> Octaves:
        """Ferns get one more than the pyramid uses, because their widest patches are coarser than its levels."""
        return make_octaves(picture, pyramid.octaves + self.cascade.sees_colour)

    def pyramid(self, size: Size, smallest: float = 1.0, largest: float = math.inf, is_grey: bool = False) -> Pyramid:
        search = self.cascade.search
        if search.rules == "vj":
            rows, head_start = self.scanner.band_rows, self.cascade.head_start
            return plan_pyramid(size, self._window, search, smallest, largest, rows, head_start, is_grey)
        width, height = self._window
        low, high = ((round(width * scale), round(height * scale)) for scale in (smallest, min(largest, 1e6)))
        if low[0] > size[0] or low[1] > size[1]:  # OpenCV would scan the nearest size instead
            return make_pyramid([], 1)
        return plan_opencv_pyramid(size, self._window, search.scale_factor, low, high)

    def refine(self, octaves: Octaves, boxes: np.ndarray, sums: np.ndarray, threads: int = 1) -> Survivors:
        """Run the scan's candidates through the later sections."""
        survivors = Survivors(np.arange(len(boxes)), boxes_to_poses(boxes, self._window), sums)
        for classifier in self._later_sections:
            section = classifier.section
            if section.top_k:
                boxes = poses_to_boxes(survivors.poses, self._window)
                survivors = survivors.pick(top_k(boxes, survivors.sums, section.top_k, self.cascade.suppression))
            if len(survivors.sums):
                patches = _patch_source(classifier, octaves, survivors.poses, self._window)
                survivors = _run_section(classifier, survivors, patches, self._window, threads)
        return survivors

    def passing_windows(
        self,
        picture: LumaChroma,
        smallest: float = 1.0,
        largest: float = math.inf,
        threads: int = 1,
        shard: Shard = WHOLE_SCAN,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The unclipped boxes of the windows that pass every stage, and their sums."""
        pyramid = self.pyramid(picture.size, smallest, largest, is_grey=not picture.chroma).shard(shard)
        octaves = self.octaves(picture, pyramid)
        candidates = self.scanner.scan(octaves, pyramid, threads)
        boxes = pyramid.boxes(candidates, self._window)
        sums = self.scanner.sums(candidates)
        if not self._later_sections:
            return boxes, sums
        survivors = self.refine(octaves, boxes, sums, threads)
        return poses_to_boxes(survivors.poses, self._window), survivors.sums

    def find(
        self,
        picture: LumaChroma,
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
            boxes, sums = self.passing_windows(picture, smallest, largest, threads, shard)
            return merge_windows(boxes, sums - last_threshold, self.cascade.suppression)
        zoom = 1 / min(smallest, 1)  # OpenCV's pyramid never enlarges
        if zoom > 1 and picture.grey.size:
            picture = LumaChroma(cv2.resize(picture.grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_LINEAR_EXACT))
        boxes, sums = self.passing_windows(picture, smallest * zoom, largest * zoom, threads, shard)
        boxes, counts, sums = group_neighbours(round_as_opencv(boxes), sums, 0)
        margins = np.maximum(sums - last_threshold, 0)
        return MergedBoxes(boxes / zoom, counts, counts + margins / (1 + margins))


@functools.lru_cache(8)
def cached_pipeline(cascade: Cascade) -> Pipeline:
    return Pipeline(cascade)


def classify_stack(
    classifiers: list[SectionClassifier], stack: LumaChroma, pictures: np.ndarray, poses: np.ndarray
) -> tuple[Survivors, np.ndarray]:
    """`classify_poses` on a stack of small pictures."""
    octaves = make_octaves(stack, _STACK_OCTAVES if isinstance(classifiers[0].section, FernSection) else 1)
    return classify_poses(classifiers, octaves, pictures, poses)


def classify_poses(
    classifiers: list[SectionClassifier], octaves: Octaves, pictures: np.ndarray, poses: np.ndarray
) -> tuple[Survivors, np.ndarray]:
    """Run a window at each pose, on each of the octaves' `pictures`, through all sections without scanning.

    Also returns the survivors' patches in the last section. That one may still be without stages, as in training.
    """
    window = classifiers[0].section.scanned_box
    survivors = Survivors(np.arange(len(pictures)), poses, np.zeros(len(pictures)))
    for classifier in classifiers:
        section = classifier.section
        entering = survivors.indices
        patches = classifier.cut(octaves, pictures[entering], survivors.poses, window)
        if len(section.stage_sizes) or section.role == Role.CLASSIFIER:
            survivors = _run_section(classifier, survivors, patches.__getitem__, window)
    return survivors, patches[entering.searchsorted(survivors.indices)]

"""A whole cascade, prepared to run: the first section scans, the later ones refine, and the windows are merged."""

import functools
import math
from dataclasses import replace
from typing import Any, NamedTuple, cast

import cv2
import numpy as np

from vj.cascade.cascade import Cascade
from vj.cascade.sections import FernSection, Role, Section, TreeSection
from vj.detection.non_maximum_suppression import MergedBoxes, merge_windows, top_k
from vj.detection.opencv_min_neighbours import group_neighbours
from vj.features.colour.luma_chroma import LumaChroma
from vj.features.colour.octaves import Octaves
from vj.files.images.pixels import Size
from vj.scan.ferns.fern_classifier import FernClassifier
from vj.scan.ferns.fern_scanner import FernScanner
from vj.scan.ferns.landmark_regressor import LandmarkRegressor
from vj.scan.opencv_pyramid import plan_opencv_pyramid, round_as_opencv
from vj.scan.pyramid import WHOLE_SCAN, Pyramid, Shard, make_pyramid, plan_pyramid
from vj.scan.section_runners import Scanner, SectionClassifier
from vj.scan.trees.patch_classifier import PatchClassifier
from vj.scan.trees.scanner import TreeScanner
from vj.scan.windows import boxes_and_sums, compact, mirror_every_second, windows_at_boxes

_STACK_OCTAVES = 3


def make_scanner(section: Section) -> Scanner[Any]:
    return FernScanner(section) if isinstance(section, FernSection) else TreeScanner(cast(TreeSection, section))


def make_classifier(section: Section, scanned_box: Size) -> SectionClassifier:
    if isinstance(section, FernSection):
        return FernClassifier(section, scanned_box)
    return PatchClassifier(cast(TreeSection, section), scanned_box)


def make_classifiers(cascade: Cascade) -> list[SectionClassifier]:
    """For all sections. The first takes the sum of each window as its head start."""
    first, *later = cascade.sections
    return [make_classifier(section, first.scanned_box) for section in (replace(first, inherited_share=1.0), *later)]


def _survivors(classifier: SectionClassifier, octaves: Octaves, windows: np.ndarray, threads: int = 1) -> np.ndarray:
    """The start of `windows`, which are changed. A box regressor moves them, and the others reject some."""
    role = classifier.section.role
    if role == Role.CLASSIFIER or len(classifier.section.stage_sizes):  # one that is about to be trained has none
        classifier.run(octaves, windows, threads)
    return windows if role == Role.BOX_REGRESSOR else windows[: compact(windows)]


class PassingWindows(NamedTuple):
    """Those that pass every stage."""

    boxes: np.ndarray  # float64 (n, 4), unclipped
    sums: np.ndarray  # float64 (n,)
    classes: np.ndarray  # int32 (n,)


class Pipeline:
    """Any number of threads may use one pipeline at once.

    `smallest` and `largest` limit the objects' size, in multiples of the model's window.
    """

    def __init__(self, cascade: Cascade) -> None:
        self.cascade = cascade
        self.scanner = make_scanner(cascade.sections[0])
        self._window = cascade.sections[0].scanned_box
        self._later_sections = [make_classifier(section, self._window) for section in cascade.sections[1:]]
        last = cascade.sections[-1]
        thresholds = last.stage_thresholds if last.role == Role.CLASS_SCORER else last.stage_thresholds[-1:]
        self._last_threshold = thresholds.min(initial=np.inf)
        self.landmark_regressor = LandmarkRegressor(cascade.landmarks) if cascade.landmarks else None

    def octaves(self, picture: LumaChroma, pyramid: Pyramid) -> Octaves:
        """Ferns get one more than the pyramid uses, because their widest patches are coarser than its levels."""
        return picture.to_octaves(pyramid.octaves + self.cascade.sees_colour)

    def pyramid(self, size: Size, smallest: float = 1.0, largest: float = math.inf, is_grey: bool = False) -> Pyramid:
        search = self.cascade.search
        if search.rules == "vj":
            rows, head_start = self.scanner.band_rows, self.cascade.head_start
            usual = self.cascade.smallest_scale(size)
            return plan_pyramid(size, self._window, search, smallest, largest, rows, head_start, is_grey, usual)
        width, height = self._window
        low, high = ((round(width * scale), round(height * scale)) for scale in (smallest, min(largest, 1e6)))
        if low[0] > size[0] or low[1] > size[1]:  # OpenCV would scan the nearest size instead
            return make_pyramid([], 1)
        return plan_opencv_pyramid(size, self._window, search.scale_factor, low, high)

    def refine(self, octaves: Octaves, boxes: np.ndarray, sums: np.ndarray, threads: int = 1) -> np.ndarray:
        """The windows that are left of the scan's candidates after the later sections."""
        windows = windows_at_boxes(boxes, sums, self._window)
        for classifier in self._later_sections:
            if not len(windows):
                break
            if k := classifier.section.top_k:
                windows = windows.take(top_k(*boxes_and_sums(windows, self._window), k, self.cascade.suppression))
            if self.cascade.search.mirrors and classifier is self._later_sections[-1]:
                mirror_every_second(windows)
            windows = _survivors(classifier, octaves, windows, threads)
        return windows

    def passing_windows(
        self,
        picture: LumaChroma,
        smallest: float = 1.0,
        largest: float = math.inf,
        threads: int = 1,
        shard: Shard = WHOLE_SCAN,
    ) -> PassingWindows:
        pyramid = self.pyramid(picture.size, smallest, largest, is_grey=not picture.chroma).shard(shard)
        octaves = self.octaves(picture, pyramid)
        candidates = self.scanner.scan(octaves, pyramid, threads)
        boxes = pyramid.boxes(candidates, self._window)
        sums = self.scanner.sums(candidates)
        if not self._later_sections:
            return PassingWindows(boxes, sums, np.zeros(len(sums), np.int32))
        windows = self.refine(octaves, boxes, sums, threads)
        return PassingWindows(*boxes_and_sums(windows, self._window), windows["class_index"].astype(np.int32))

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
        last_threshold = self._last_threshold
        if self.cascade.search.rules == "vj":
            boxes, sums, classes = self.passing_windows(picture, smallest, largest, threads, shard)
            return merge_windows(boxes, sums - last_threshold, classes, self.cascade.suppression)
        zoom = 1 / min(smallest, 1)  # OpenCV's pyramid never enlarges
        if zoom > 1 and picture.grey.size:
            picture = LumaChroma(cv2.resize(picture.grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_LINEAR_EXACT))
        boxes, sums, _ = self.passing_windows(picture, smallest * zoom, largest * zoom, threads, shard)
        boxes, counts, sums, classes = group_neighbours(round_as_opencv(boxes), sums, 0)
        margins = np.maximum(sums - last_threshold, 0)
        return MergedBoxes(boxes / zoom, counts, counts + margins / (1 + margins), classes)

    def find_by_default(self, picture: LumaChroma) -> MergedBoxes:
        """From the size on that the model chooses for the picture."""
        return self.find(picture, self.cascade.smallest_scale(picture.size))


@functools.lru_cache(8)
def cached_pipeline(cascade: Cascade) -> Pipeline:
    return Pipeline(cascade)


def stack_octaves(stack: LumaChroma, cascade: Cascade) -> Octaves:
    """As many as the cascade's patches need, of a stack of small pictures."""
    return stack.to_octaves(_STACK_OCTAVES if cascade.sees_colour else 1)


def classify_windows(classifiers: list[SectionClassifier], octaves: Octaves, windows: np.ndarray) -> np.ndarray:
    """Those of the `windows` that pass all sections, without a scan. The last may still be without stages."""
    for classifier in classifiers:
        windows = _survivors(classifier, octaves, windows)
    return windows

"""What trees and ferns share when they run: the memory and the threads around their kernels.

A `Scanner` slides a first section over an image, and a `SectionClassifier` runs a section on patches. Any number of
threads may use either at once.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from vj.cascade.sections import Section
from vj.features.colour.octaves import Octaves
from vj.features.warping import make_warp_scratch
from vj.files.images.pixels import Size
from vj.runtime.byte_operations import BYTE_LANES
from vj.runtime.jit import kernel, with_fixed_types
from vj.runtime.sorting import stable_order
from vj.runtime.threads import chunks, parallel_map, run_together
from vj.runtime.vector_operations import round_up, view_as
from vj.scan.box_regression import ranges_in_pixels
from vj.scan.pyramid import BAND_ROWS, Pyramid
from vj.scan.windows import PatchShape, fill_patches

# A window that has passed. x and y are in its level's pixels, and the sum is in the section's units.
CANDIDATE = np.dtype([("level", "i4"), ("y", "i4"), ("x", "i4"), ("sum", "i4")])
CANDIDATES_IN_A_CALL = 1 << 16  # that a thread collects before it hands them to Python
WINDOWS_IN_A_CALL = 2_000_000  # after so many a kernel returns to Python, so that Ctrl-C is heard
PATCHES_AT_ONCE = 512

_WINDOWS_PER_THREAD = 8000  # fewer are scanned in less time than a thread takes to wake

_NO_CANDIDATES = np.zeros(0, CANDIDATE)

_fill_patches = with_fixed_types(fill_patches)


@with_fixed_types
@kernel
def _copy_in_order(candidates: np.ndarray, scratch: np.ndarray, result: np.ndarray) -> None:
    """`scratch` is int64 (4, n)."""
    columns = rows = 1
    for candidate in candidates:  # a window on the border has negative coordinates
        columns = max(columns, 2 * abs(candidate.x) + 1)
        rows = max(rows, 2 * abs(candidate.y) + 1)
    keys = view_as(scratch[0], np.float64)
    for index, candidate in enumerate(candidates):
        keys[index] = (candidate.level * rows + candidate.y) * columns + candidate.x
    stable_order(keys, scratch[1], scratch[2:])
    for place, index in enumerate(scratch[1]):
        result[place] = candidates[index]


def _in_order(candidates: np.ndarray) -> np.ndarray:
    """A copy, in order of level, row and column."""
    result = np.empty(len(candidates), CANDIDATE)
    _copy_in_order(candidates, np.empty((4, len(candidates)), np.int64), result)
    return result


class Scanner[Workspace](ABC):
    band_rows = BAND_ROWS  # the most rows of windows that a band of its pyramids may have

    def __init__(self, unit: float) -> None:
        self._unit = unit
        self._free_workspaces: list[tuple[Workspace, int]] = []  # each with the number of candidates that it holds

    @abstractmethod
    def _make_workspace(self, candidates: int) -> Workspace: ...

    @abstractmethod
    def _scan_some(self, octaves: Octaves, pyramid: Pyramid, next_band: np.ndarray, workspace: Workspace) -> np.ndarray:
        """The candidates of some bands, each taken from the counter `next_band` that threads share."""

    def sums(self, candidates: np.ndarray) -> np.ndarray:
        """Each one's sum in the last stage."""
        return candidates["sum"] * self._unit

    def scan(self, octaves: Octaves, pyramid: Pyramid, threads: int = 1) -> np.ndarray:
        """The windows that pass every stage, as `CANDIDATE` records in order of level, row and column."""
        next_band = np.zeros(1, np.int64)
        if threads == 1 or pyramid.windows < _WINDOWS_PER_THREAD:
            parts = self._scan_share(octaves, pyramid, next_band)
        else:
            threads = min(threads, 1 + pyramid.windows // _WINDOWS_PER_THREAD)
            shares = run_together(lambda: self._scan_share(octaves, pyramid, next_band), threads)
            parts = [part for share in shares for part in share]
        if len(parts) > 1:
            return _in_order(np.concatenate(parts, dtype=CANDIDATE))
        return parts[0] if parts else _NO_CANDIDATES

    def _scan_share(self, octaves: Octaves, pyramid: Pyramid, next_band: np.ndarray) -> list[np.ndarray]:
        """The candidates of the bands that this thread gets, in parts that are each in order."""
        band_count = len(pyramid.bands)
        taken = self._take_workspace(pyramid)
        parts = []
        try:
            while next_band.item() < band_count:
                if len(candidates := self._scan_some(octaves, pyramid, next_band, taken[0])):
                    parts.append(_in_order(candidates))
        except BaseException:
            next_band[0] = band_count  # after Ctrl-C, the other threads stop too
            raise
        self._free_workspaces.append(taken)
        return parts

    def _take_workspace(self, pyramid: Pyramid) -> tuple[Workspace, int]:
        """One that no thread is using, and that is large enough. A new one has room for twice this pyramid's width."""
        candidates = CANDIDATES_IN_A_CALL + self.band_rows * pyramid.widest
        try:
            taken = self._free_workspaces.pop()
            if taken[1] >= candidates:
                return taken
        except IndexError:
            pass
        return self._make_workspace(2 * candidates), 2 * candidates


class SectionClassifier(ABC):
    """`scanned_box` is that of the model's first section, to which the windows' poses refer."""

    def __init__(self, section: Section, scanned_box: Size) -> None:
        self.section = section
        self.scanned_box = scanned_box
        patch = section.patch_format
        scales = scanned_box[0] / section.object_pixels[0], scanned_box[1] / section.object_pixels[1]
        self._shape = PatchShape(scales, np.array(patch.parts, np.int64))
        self._patch_size = patch.size
        self._ranges = ranges_in_pixels(section.regression_ranges, scanned_box)

    @abstractmethod
    def run(self, octaves: Octaves, windows: np.ndarray, threads: int = 1) -> None:
        """Change the windows: a box regressor moves them, and a classifier gives them new sums."""

    @abstractmethod
    def _classify_chunk(self, patches: np.ndarray, sums: np.ndarray) -> None:
        """Add the votes to `sums`, or make them minus infinity."""

    def cut(self, octaves: Octaves, windows: np.ndarray) -> np.ndarray:
        """uint8 (n, bytes): the section's patch of each window."""
        patches = np.empty((len(windows), self._patch_size), np.uint8)
        _fill_patches(octaves, windows, self._shape, self._make_warp_scratch(), patches)
        return patches

    def _make_warp_scratch(self) -> np.ndarray:
        return make_warp_scratch(self._shape.parts.item(0, 2))

    def classify(self, patches: np.ndarray, initial_sums: np.ndarray, threads: int = 1) -> np.ndarray:
        """Each patch's sum in the last stage; minus infinity if it is rejected."""
        sums = initial_sums.astype(np.float64)
        in_chunks(lambda span: self._classify_chunk(patches[span], sums[span]), len(sums), threads)
        return sums


def in_chunks(work: Callable[[slice], None], count: int, threads: int) -> None:
    size = min(PATCHES_AT_ONCE, round_up(math.ceil(count / threads), BYTE_LANES))
    if count > size:
        parallel_map(work, chunks(count, size), threads)
    elif count:
        work(slice(0, count))

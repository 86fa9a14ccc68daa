"""What trees and ferns share when they run: the memory and the threads around their kernels.

A `Scanner` slides a first section over an image, and a `SectionClassifier` runs a section on patches. Any number of
threads may use either at once.
"""

import contextlib
import math
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from vj.cascade.sections import Section
from vj.features.colour.octaves import Octaves
from vj.features.warping import warp_patches
from vj.files.images.pixels import Size
from vj.runtime.byte_operations import BYTE_LANES
from vj.runtime.threads import chunks, parallel_map, run_together
from vj.runtime.vector_operations import round_up
from vj.scan.pyramid import BAND_ROWS, Pyramid

PatchSource = Callable[[slice], np.ndarray]  # makes the patches of a range

# A window that has passed. x and y are in its level's pixels, and the sum is in the section's units.
CANDIDATE = np.dtype([("level", "i4"), ("y", "i4"), ("x", "i4"), ("sum", "i4")])
CANDIDATES_IN_A_CALL = 1 << 16  # that a thread collects before it hands them to Python
WINDOWS_IN_A_CALL = 2_000_000  # after so many a kernel returns to Python, so that Ctrl-C is heard
PATCHES_AT_ONCE = 512

_WINDOWS_PER_THREAD = 8000  # fewer are scanned in less time than a thread takes to wake
_SORT_KEY = np.array([1 << 48, 1 << 24, 1])  # makes one number of a level, a row and a column


class Scanner[Workspace](ABC):
    band_rows = BAND_ROWS  # the most rows of windows that a band of its pyramids may have

    def __init__(self, unit: float) -> None:
        self._unit = unit
        self._free_workspaces: list[tuple[Workspace, int, int]] = []  # each with the limits of its pyramids

    @abstractmethod
    def _make_workspace(self, source_width: int, candidates: int) -> Workspace: ...

    @abstractmethod
    def _scan_some(self, octaves: Octaves, pyramid: Pyramid, next_band: np.ndarray, workspace: Workspace) -> np.ndarray:
        """The candidates of some bands, each taken from the counter `next_band` that threads share."""

    def sums(self, candidates: np.ndarray) -> np.ndarray:
        """Each one's sum in the last stage."""
        return candidates["sum"] * self._unit

    def scan(self, octaves: Octaves, pyramid: Pyramid, threads: int = 1) -> np.ndarray:
        """The windows that pass every stage, as `CANDIDATE` records in order of level, row and column."""
        band_count = len(pyramid.bands)
        if not band_count:
            return np.zeros(0, CANDIDATE)
        next_band = np.zeros(1, np.int64)

        def work() -> list[np.ndarray]:
            taken = self._take_workspace(pyramid)
            arrays = []
            try:
                while next_band[0] < band_count:
                    candidates = self._scan_some(octaves, pyramid, next_band, taken[0])
                    arrays.append(candidates.view(np.int32).copy())  # records are slow to copy
            finally:
                next_band[0] = band_count  # after Ctrl-C, the other threads stop too
            self._free_workspaces.append(taken)
            return arrays

        results = run_together(work, min(threads, 1 + pyramid.windows // _WINDOWS_PER_THREAD))
        fields = np.concatenate([array for arrays in results for array in arrays]).reshape(-1, 4)
        order = (fields[:, :3] @ _SORT_KEY).argsort(kind="stable")
        return fields.take(order, axis=0).view(CANDIDATE).reshape(-1)

    def _take_workspace(self, pyramid: Pyramid) -> tuple[Workspace, int, int]:
        """One that no thread is using, and that is large enough. A new one has room for twice this pyramid's width."""
        source_width = int(pyramid.levels[0]["source_width"])
        candidates = CANDIDATES_IN_A_CALL + PATCHES_AT_ONCE + self.band_rows * pyramid.widest
        with contextlib.suppress(IndexError):
            taken = self._free_workspaces.pop()
            if taken[1] >= source_width and taken[2] >= candidates:
                return taken
        return self._make_workspace(2 * source_width, 2 * candidates), 2 * source_width, 2 * candidates


class SectionClassifier(ABC):
    """The patches come from a function, so that each is made on the thread that uses it, and is still in the cache."""

    def __init__(self, section: Section) -> None:
        self.section = section
        patch = section.patch_format
        self._parts = np.array(patch.parts, np.int64)
        self._patch_size = patch.size
        self._object_pixels = section.object_pixels

    @abstractmethod
    def _classify_chunk(self, patches: np.ndarray, sums: np.ndarray) -> None:
        """Add the votes to `sums`, or make them minus infinity."""

    @abstractmethod
    def _sum_chunk(self, patches: np.ndarray, sums: np.ndarray) -> None:
        """Fill `sums`, (stages, patches)."""

    def cut(self, octaves: Octaves, pictures: np.ndarray, poses: np.ndarray, box: Size) -> np.ndarray:
        """The section's patch at each pose on each of the octaves' `pictures`. `box` is the model's `scanned_box`."""
        scales = box[0] / self._object_pixels[0], box[1] / self._object_pixels[1]
        return warp_patches(octaves, pictures, poses, scales, self._parts, self._patch_size)

    def classify(self, patches: PatchSource, initial_sums: np.ndarray, threads: int = 1) -> np.ndarray:
        """Each patch's sum in the last stage; minus infinity if it is rejected."""
        sums = initial_sums.astype(np.float64)
        _in_chunks(lambda span: self._classify_chunk(patches(span), sums[span]), len(sums), threads)
        return sums

    def stage_sums(self, patches: PatchSource, count: int, threads: int = 1) -> np.ndarray:
        """float64 (stages, count): every stage's sum for each patch, whatever the thresholds."""
        results = np.empty((len(self.section.stage_sizes), count))

        def work(span: slice) -> None:
            sums = np.empty((len(results), span.stop - span.start))
            self._sum_chunk(patches(span), sums)
            results[:, span] = sums

        _in_chunks(work, count, threads)
        return results


def _in_chunks(work: Callable[[slice], None], count: int, threads: int) -> None:
    size = min(PATCHES_AT_ONCE, round_up(math.ceil(count / threads), BYTE_LANES))
    if count > size:
        parallel_map(work, chunks(count, size), threads)
    elif count:
        work(slice(0, count))

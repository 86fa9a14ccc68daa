"""A cascade's first section, prepared to scan images: the memory and the threads around the sliding-window kernel."""

import numpy as np

from vj.cascade.sections import Section
from vj.features.feature_types import FeatureType
from vj.features.integral_images import GREY, SQUARES, TableLayout
from vj.features.patches import PatchFormat
from vj.files.images.pixels import Size
from vj.runtime.jit import with_fixed_types
from vj.runtime.threads import run_together
from vj.runtime.vector_operations import LANES, aligned, round_up
from vj.scan.compiled_section import CompiledSection, compile_section
from vj.scan.patch_classifier import PATCHES_AT_ONCE, make_patch_workspace, plan_compactions
from vj.scan.pyramid import BAND_ROWS, Pyramid
from vj.scan.resizing import make_resize_workspace
from vj.scan.sliding_window import (
    BLOCKS_AT_ONCE,
    CANDIDATE,
    SCAN_COUNTS,
    TILE_COLUMNS,
    ScanPlan,
    ScanWorkspace,
    scan_bands,
)
from vj.scan.window_blocks import make_blocks

_CANDIDATES_IN_A_CALL = 1 << 16  # that a thread collects before it hands them to Python
_WINDOWS_PER_THREAD = 8000  # fewer are scanned in less time than a thread takes to wake
_SORT_KEY = np.array([1 << 48, 1 << 24, 1])  # makes one number of a level, a row and a column
# Nodes for each entry of a patch's table, after which survivors are copied out. Wider blocks are emptier, so with
# more lanes it pays sooner.
_NODES_ON_TILES = 2.4 / LANES


def _tile_layout(window: Size, step: int) -> TableLayout:
    row = step * round_up(TILE_COLUMNS + window[0] // step + 1)
    rows = (BAND_ROWS - 1) * step + window[1] + 2
    return TableLayout(plane=row * rows, row=row, phases=step, column=1)


def _stages_on_tiles(section: Section, compiled: CompiledSection, patch: PatchFormat) -> int:
    """A window that has survived many nodes is likely to survive as many more, which repays making a patch of it."""
    nodes = _NODES_ON_TILES * patch.block / LANES
    if section.feature_type == FeatureType.LBP:  # whose nodes cost twice as much
        nodes /= 2
    return min(int(np.searchsorted(compiled.stage_starts, nodes)), len(compiled.stage_thresholds))


class Scanner:
    """Any number of threads may use one scanner at once."""

    def __init__(self, section: Section) -> None:
        width, height = section.window
        patch = section.patch_format
        tile_layouts = _tile_layout(section.window, 1), _tile_layout(section.window, 2)
        inner_x, inner_y = np.array([1, width - 1, width - 1, 1]), np.array([1, height - 1, 1, height - 1])
        inner_corners = tuple(tuple(layout.offsets(GREY, inner_x, inner_y).tolist()) for layout in tile_layouts)
        self._compiled = compile_section(section, [*tile_layouts, patch.layout])
        patch_plan = plan_compactions(self._compiled, patch, _stages_on_tiles(section, self._compiled, patch))
        self._plan = ScanPlan(tile_layouts, inner_corners, patch_plan)
        self._free_workspaces: list[ScanWorkspace] = []
        self._scan_bands = with_fixed_types(scan_bands)

    def sums(self, candidates: np.ndarray) -> np.ndarray:
        """Each one's sum in the last stage."""
        return candidates["sum"] * self._compiled.unit

    def scan(self, source: np.ndarray, pyramid: Pyramid, threads: int = 1) -> np.ndarray:
        """The windows that pass every stage, as `CANDIDATE` records in order of level, row and column.

        `source` is the result of `make_octaves`.
        """
        bands = pyramid.bands
        if not len(bands):
            return np.zeros(0, CANDIDATE)
        next_band = np.zeros(1, np.int64)

        def work() -> list[np.ndarray]:
            workspace = self._take_workspace(pyramid)
            arrays = []
            try:
                while next_band[0] < len(bands):
                    count = self._scan_bands(
                        source, pyramid.levels, bands, next_band, _CANDIDATES_IN_A_CALL,
                        self._compiled, self._plan, workspace,
                    )  # fmt: skip
                    arrays.append(workspace.candidates[:count].view(np.int32).copy())  # records are slow to copy
            finally:
                next_band[0] = len(bands)  # after Ctrl-C, the other threads stop too
            self._free_workspaces.append(workspace)
            return arrays

        results = run_together(work, min(threads, 1 + pyramid.windows // _WINDOWS_PER_THREAD))
        fields = np.concatenate([array for arrays in results for array in arrays]).reshape(-1, 4)
        order = (fields[:, :3] @ _SORT_KEY).argsort(kind="stable")
        return fields.take(order, axis=0).view(CANDIDATE).reshape(-1)

    def _take_workspace(self, pyramid: Pyramid) -> ScanWorkspace:
        """One that no thread is using, and that is large enough. A new one has room for twice this pyramid's width."""
        source_width = int(pyramid.levels[0]["source_width"])
        max_candidates = _CANDIDATES_IN_A_CALL + PATCHES_AT_ONCE + BAND_ROWS * pyramid.widest
        try:
            workspace = self._free_workspaces.pop()
            if len(workspace.candidates) >= max_candidates and len(workspace.resizing.row) >= source_width + 2 * LANES:
                return workspace
        except IndexError:
            pass
        layout = self._plan.tile_layouts[1]
        patch = self._plan.patch_plan.patch
        return ScanWorkspace(
            resizing=make_resize_workspace(layout.row, 2 * source_width),
            pixels=aligned(layout.plane, np.uint8),
            table=aligned((SQUARES + 1) * layout.plane, np.int32),
            blocks=make_blocks(BLOCKS_AT_ONCE),
            next_skips=np.zeros(BAND_ROWS, np.int64),
            patch_workspace=make_patch_workspace(patch),
            patches=aligned((PATCHES_AT_ONCE, patch.size), np.uint8),
            waiting=np.zeros(PATCHES_AT_ONCE, CANDIDATE),
            candidates=np.empty(2 * max_candidates, CANDIDATE),
            counts=np.zeros(1, SCAN_COUNTS),
        )

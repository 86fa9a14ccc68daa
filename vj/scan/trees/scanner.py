"""A first section of trees, prepared to scan images: the plan and the memory of the sliding-window kernel."""

import numpy as np

from vj.cascade.sections import TreeSection
from vj.features.colour.octaves import Octaves
from vj.features.feature_types import FeatureType
from vj.features.integral_images import GREY, SQUARES, TableLayout
from vj.features.patches import PatchFormat
from vj.files.images.pixels import Size
from vj.runtime.jit import with_fixed_types
from vj.runtime.vector_operations import LANES, aligned, round_up
from vj.scan.pyramid import BAND_ROWS, Pyramid
from vj.scan.resizing import make_resize_workspace
from vj.scan.section_runners import CANDIDATE, CANDIDATES_IN_A_CALL, PATCHES_AT_ONCE, Scanner
from vj.scan.trees.compiled_section import CompiledSection, compile_section
from vj.scan.trees.patch_classifier import make_patch_workspace, plan_compactions
from vj.scan.trees.sliding_window import (
    BLOCKS_AT_ONCE,
    SCAN_COUNTS,
    TILE_COLUMNS,
    ScanPlan,
    ScanWorkspace,
    scan_bands,
)
from vj.scan.trees.window_blocks import make_blocks

# Nodes for each entry of a patch's table, after which survivors are copied out. Wider blocks are emptier, so with
# more lanes it pays sooner.
_NODES_ON_TILES = 2.4 / LANES


def _tile_layout(window: Size, step: int) -> TableLayout:
    row = step * round_up(TILE_COLUMNS + window[0] // step + 1)
    rows = (BAND_ROWS - 1) * step + window[1] + 2
    return TableLayout(plane=row * rows, row=row, phases=step, column=1)


def _stages_on_tiles(section: TreeSection, compiled: CompiledSection, patch: PatchFormat) -> int:
    """A window that has survived many nodes is likely to survive as many more, which repays making a patch of it."""
    nodes = _NODES_ON_TILES * patch.block / LANES
    if section.feature_type == FeatureType.LBP:  # whose nodes cost twice as much
        nodes /= 2
    return min(int(np.searchsorted(compiled.stage_starts, nodes)), len(compiled.stage_thresholds))


class TreeScanner(Scanner[ScanWorkspace]):
    def __init__(self, section: TreeSection) -> None:
        width, height = section.window
        patch = section.patch_format
        tile_layouts = _tile_layout(section.window, 1), _tile_layout(section.window, 2)
        inner_x, inner_y = np.array([1, width - 1, width - 1, 1]), np.array([1, height - 1, 1, height - 1])
        inner_corners = tuple(tuple(layout.offsets(GREY, inner_x, inner_y).tolist()) for layout in tile_layouts)
        self._compiled = compile_section(section, [*tile_layouts, patch.layout])
        patch_plan = plan_compactions(self._compiled, patch, _stages_on_tiles(section, self._compiled, patch))
        self._plan = ScanPlan(tile_layouts, inner_corners, patch_plan)
        self._scan_bands = with_fixed_types(scan_bands)
        super().__init__(self._compiled.unit)

    def _scan_some(
        self, octaves: Octaves, pyramid: Pyramid, next_band: np.ndarray, workspace: ScanWorkspace
    ) -> np.ndarray:
        count = self._scan_bands(
            octaves.pixels, pyramid.levels, pyramid.bands, next_band, CANDIDATES_IN_A_CALL,
            self._compiled, self._plan, workspace,
        )  # fmt: skip
        return workspace.candidates[:count]

    def _make_workspace(self, source_width: int, candidates: int) -> ScanWorkspace:
        layout = self._plan.tile_layouts[1]
        patch = self._plan.patch_plan.patch
        return ScanWorkspace(
            resizing=make_resize_workspace(layout.row, source_width),
            pixels=aligned(layout.plane, np.uint8),
            table=aligned((SQUARES + 1) * layout.plane, np.int32),
            blocks=make_blocks(BLOCKS_AT_ONCE),
            next_skips=np.zeros(BAND_ROWS, np.int64),
            patch_workspace=make_patch_workspace(patch),
            patches=aligned((PATCHES_AT_ONCE, patch.size), np.uint8),
            waiting=np.zeros(PATCHES_AT_ONCE, CANDIDATE),
            candidates=np.empty(candidates, CANDIDATE),
            counts=np.zeros(1, SCAN_COUNTS),
        )

"""A first section of trees, prepared to scan images: the plan and the memory of the sliding-window kernel."""

import numpy as np

from vj.cascade.sections import TreeSection
from vj.features.colour.octaves import Octaves
from vj.features.integral_images import GREY, SQUARES, TILTED, TableLayout
from vj.files.images.pixels import Size
from vj.runtime.jit import with_fixed_types
from vj.runtime.packed_arguments import Packed, pack
from vj.runtime.vector_operations import aligned, round_up
from vj.scan.pyramid import BAND_ROWS, Level, Pyramid, make_pyramid
from vj.scan.resizing import make_resize_workspace
from vj.scan.section_runners import CANDIDATE, Scanner
from vj.scan.trees.compaction import compacted_corners, make_survivors, plan_compaction
from vj.scan.trees.compiled_section import LONG, CompiledSection, compile_section
from vj.scan.trees.sliding_window import ScanPlan, ScanSetup, ScanWorkspace, TilePlan, scan_bands
from vj.scan.trees.stage_order import SAMPLE_SIDE, fastest_order, sample_picture
from vj.scan.trees.window_blocks import BLOCK, Tables, make_blocks

_TILE_COLUMNS = 128  # of windows
_STEPS = 1, 2  # pixels between windows. Each has a layout for tiles, and after those comes one for compacted blocks.
_SAMPLE_WINDOWS = 64  # across and down

_scan_bands = with_fixed_types(scan_bands)


def _tile_layout(window: Size, step: int) -> TableLayout:
    row = step * round_up(_TILE_COLUMNS + window[0] // step + 1, BLOCK)
    rows = (BAND_ROWS - 1) * step + window[1] + 2
    return TableLayout(plane=row * rows, row=row, phases=step, column=1)


class TreeScanner(Scanner[Packed[ScanSetup]]):
    def __init__(self, section: TreeSection) -> None:
        self._section = section
        self._layouts = [_tile_layout(section.window, step) for step in _STEPS]
        compiled = compile_section(section, self._layouts)
        self._runs, in_blocks = zip(*map(compacted_corners, compiled.corners), strict=True)
        self._compiled = compiled._replace(corners=np.stack([*compiled.corners, *in_blocks]))
        if not section.cumulative and len(compiled.stages):
            self._compiled = self._compiled._replace(stages=compiled.stages[self._fastest_order()])
        self._plan = self._make_plan(self._compiled)
        super().__init__(compiled.unit)

    def _fastest_order(self) -> list[int]:
        step = _STEPS[-1]
        width, height = (step * _SAMPLE_WINDOWS + side for side in self._section.window)
        level = Level(
            0, SAMPLE_SIDE, SAMPLE_SIDE, width, height, 0, 0, step, _SAMPLE_WINDOWS, _SAMPLE_WINDOWS, False, 1, 1
        )
        pyramid = make_pyramid([level], 1)
        memory = self._make_memory(pyramid.windows)

        def passing(stages: list[int]) -> np.ndarray:
            chosen = self._compiled._replace(stages=self._compiled.stages[stages])
            setup = pack(ScanSetup(chosen, self._make_plan(chosen), memory))
            candidates = self._scan_some(sample_picture(), pyramid, np.zeros(1, np.int64), setup)
            return candidates["y"] * width + candidates["x"]

        return fastest_order(self._compiled.stage_costs, passing)

    def _make_plan(self, compiled: CompiledSection) -> ScanPlan:
        width, height = self._section.window
        inner_x, inner_y = np.array([1, width - 1, width - 1, 1]), np.array([1, height - 1, 1, height - 1])
        tiles = tuple(
            TilePlan(
                layout,
                tuple(layout.offsets(GREY, inner_x, inner_y).tolist()),
                plan_compaction(compiled, index, len(_STEPS) + index, self._runs[index]),
            )
            for index, layout in enumerate(self._layouts)
        )
        patch = self._section.patch_format
        reads_tilted = compiled.corners[0].max(axis=1, initial=0) >= TILTED * self._layouts[0].plane
        tilted_and_long = bool(compiled.total_of(reads_tilted, LONG).any())
        return ScanPlan(width, height, patch.contrast_floor, patch.tilted, tilted_and_long, _TILE_COLUMNS, tiles)

    def _make_memory(self, candidates: int) -> ScanWorkspace:
        layout = self._layouts[-1]
        windows = BAND_ROWS * _TILE_COLUMNS
        return ScanWorkspace(
            resizing=make_resize_workspace(max(layout.row, layout.plane // layout.row)),
            pixels=aligned(layout.plane, np.uint8),
            tables=Tables(aligned(SQUARES * layout.plane, np.int16), aligned((SQUARES + 1) * layout.plane, np.int32)),
            blocks=make_blocks(windows // BLOCK),
            next_skips=np.zeros(BAND_ROWS, np.int64),
            survivors=make_survivors(windows, max(map(len, self._runs))),
            candidates=np.empty(candidates, CANDIDATE),
        )

    def _make_workspace(self, candidates: int) -> Packed[ScanSetup]:
        return pack(ScanSetup(self._compiled, self._plan, self._make_memory(candidates)))

    def _scan_some(
        self, octaves: Octaves, pyramid: Pyramid, next_band: np.ndarray, workspace: Packed[ScanSetup]
    ) -> np.ndarray:
        count = _scan_bands(workspace, octaves.pixels, pyramid.levels, pyramid.bands, next_band)
        return workspace.content.workspace.candidates[:count]

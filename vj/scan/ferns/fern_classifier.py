"""Running a section of ferns on separate windows or patches, a block of them at a time."""

from typing import NamedTuple

import numpy as np

from vj.cascade.sections import FernSection, Role
from vj.features.cells.cell_patches import BlockWorkspace, CellPatchFormat, block_workspaces, fill_block
from vj.features.colour.octaves import Octaves
from vj.files.images.pixels import Size
from vj.runtime.byte_operations import BYTE_LANES, NARROW_LANES
from vj.runtime.jit import inline, kernel, subkernel, with_fixed_types
from vj.runtime.threads import per_thread, run_together
from vj.runtime.vector_operations import aligned, fetch_and_increment
from vj.scan.box_regression import move_windows
from vj.scan.ferns.compiled_ferns import CompiledFerns, compile_ferns, lane_bits, run_fern_stages, with_stages
from vj.scan.section_runners import SectionClassifier, in_chunks
from vj.scan.windows import PatchShape, fill_patches

_BLOCKS_IN_A_CALL = 1024  # after so many the kernel returns to Python, so that Ctrl-C is heard


class BlockPlan(NamedTuple):
    ferns: CompiledFerns
    patch: CellPatchFormat
    separate_stages: bool  # each gives a result of its own: an offset, or a class's score


class _WindowPlan(NamedTuple):
    block: BlockPlan
    shape: PatchShape
    inherited_share: float
    ranges: np.ndarray  # of a box regressor, in pixels
    class_thresholds: np.ndarray  # float32: those of a class scorer's stages, or else none


class BlockMemory(NamedTuple):
    """The memory in which one thread runs a block."""

    block: BlockWorkspace
    warp_scratch: np.ndarray
    patches: np.ndarray  # uint8 (BYTE_LANES, bytes)
    steps: np.ndarray  # int16 (1 + stages, BYTE_LANES): the sums at the start and after each stage, in vote steps
    sums: np.ndarray  # float64 (stages or 1, BYTE_LANES): what `run_block` takes and gives


@subkernel
def run_block(plan: BlockPlan, workspace: BlockMemory, patches: np.ndarray, stages: tuple[int, int]) -> None:
    """Run a range of stages on up to `BYTE_LANES` patches, whose sums so far are in the first row of `workspace.sums`.

    Separate stages each leave a row there. A classifier leaves the last stage's sums, or minus infinity.
    """
    ferns, steps, sums = with_stages(plan.ferns, *stages), workspace.steps, workspace.sums
    planes = workspace.block.planes
    width = fill_block(patches, 0, plan.patch, workspace.block)
    for lane in range(len(patches)):
        steps[0, lane] = min(max(np.rint(sums[0, lane] / ferns.vote_step), -32768), 32767)
    alive = lane_bits(0, len(patches))
    if width <= NARROW_LANES:  # each branch is compiled for its own kind of load
        alive = run_fern_stages(ferns, (planes, ferns.offsets, width, True), alive, steps, BYTE_LANES)
    else:
        alive = run_fern_stages(ferns, (planes, ferns.offsets, width, False), alive, steps, BYTE_LANES)
    count = len(ferns.stage_thresholds)
    for row, stage in enumerate(range(1 if plan.separate_stages else count, count + 1)):
        for lane in range(len(patches)):
            sums[row, lane] = steps[stage, lane] * ferns.vote_step if alive >> lane & 1 else -np.inf


@inline
def _all_stages(plan: BlockPlan) -> tuple[int, int]:
    return 0, len(plan.ferns.stage_thresholds)


@with_fixed_types
@kernel
def _run_patches(plan: BlockPlan, workspace: BlockMemory, patches: np.ndarray, sums: np.ndarray) -> None:
    """`sums` is like the workspace's, with a column for each patch."""
    for first in range(0, len(patches), BYTE_LANES):
        block = patches[first : first + BYTE_LANES]
        for lane in range(len(block)):
            workspace.sums[0, lane] = sums[0, first + lane]
        run_block(plan, workspace, block, _all_stages(plan))
        for row in range(len(sums)):
            for lane in range(len(block)):
                sums[row, first + lane] = workspace.sums[row, lane]


@inline
def _choose_classes(windows: np.ndarray, stage_sums: np.ndarray, thresholds: np.ndarray) -> None:
    for lane, window in enumerate(windows):
        best = 0
        for stage in range(len(thresholds)):
            if stage_sums[stage, lane] > stage_sums[best, lane]:
                best = stage
        window.class_index = best
        window.sum = stage_sums[best, lane] if stage_sums[best, lane] >= thresholds[best] else -np.inf


@with_fixed_types
@kernel
def _run_windows(
    plan: _WindowPlan, workspace: BlockMemory, octaves: Octaves, windows: np.ndarray, next_block: np.ndarray
) -> bool:
    """Run blocks, taking each from the counter `next_block` that threads share. Returns whether any may be left."""
    for _ in range(_BLOCKS_IN_A_CALL):
        first = fetch_and_increment(next_block) * BYTE_LANES
        if first >= len(windows):
            return False
        block = windows[first : first + BYTE_LANES]
        fill_patches(octaves, block, plan.shape, workspace.warp_scratch, workspace.patches)
        for lane, window in enumerate(block):
            workspace.sums[0, lane] = window.sum * plan.inherited_share
        run_block(plan.block, workspace, workspace.patches[: len(block)], _all_stages(plan.block))
        if len(plan.class_thresholds):
            _choose_classes(block, workspace.sums, plan.class_thresholds)
        elif plan.block.separate_stages:
            move_windows(block, workspace.sums, plan.ranges)
        else:
            for lane, window in enumerate(block):
                window.sum = workspace.sums[0, lane]
    return True


class FernClassifier(SectionClassifier):
    def __init__(self, section: FernSection, scanned_box: Size) -> None:
        super().__init__(section, scanned_box)
        patch = section.patch_format
        separate_stages = section.role != Role.CLASSIFIER
        ferns = compile_ferns(section, patch.layout)
        class_thresholds = section.stage_thresholds[: None if section.role == Role.CLASS_SCORER else 0].copy()
        share = float(section.inherited_share)
        self._plan = BlockPlan(ferns, patch, separate_stages)
        self._window_plan = _WindowPlan(self._plan, self._shape, share, self._ranges, class_thresholds)
        self._result_rows = len(section.stage_sizes) if separate_stages else 1
        self._workspace = per_thread(self._make_workspace)

    def _make_workspace(self) -> BlockMemory:
        return BlockMemory(
            block=block_workspaces(self._plan.patch)(),
            warp_scratch=self._make_warp_scratch(),
            patches=aligned((BYTE_LANES, self._patch_size), np.uint8),
            steps=aligned((1 + len(self.section.stage_sizes), BYTE_LANES), np.int16),
            sums=np.zeros((max(self._result_rows, 1), BYTE_LANES)),
        )

    def run(self, octaves: Octaves, windows: np.ndarray, threads: int = 1) -> None:
        next_block = np.zeros(1, np.int64)

        def work() -> None:
            try:
                while _run_windows(self._window_plan, self._workspace(), octaves, windows, next_block):
                    pass
            finally:
                next_block[0] = len(windows)  # after Ctrl-C, the other threads stop too

        run_together(work, min(threads, -(-len(windows) // BYTE_LANES)))

    def _classify_chunk(self, patches: np.ndarray, sums: np.ndarray) -> None:
        _run_patches(self._plan, self._workspace(), patches, sums[None])

    def stage_sums(self, patches: np.ndarray, threads: int = 1) -> np.ndarray:
        """float64 (stages, n): the sums of separate stages."""
        results = np.empty((self._result_rows, len(patches)))

        def work(span: slice) -> None:
            sums = np.zeros_like(results[:, span], order="C")
            _run_patches(self._plan, self._workspace(), patches[span], sums)
            results[:, span] = sums

        in_chunks(work, len(patches), threads)
        return results

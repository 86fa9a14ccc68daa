"""Running a section of ferns on separate patches, a block of them at a time."""

import numpy as np

from vj.cascade.sections import FernSection
from vj.features.cells.cell_patches import BlockWorkspace, CellPatchFormat, block_workspaces, fill_block
from vj.runtime.byte_operations import BYTE_LANES, cast_lanes, store_lanes
from vj.runtime.jit import kernel, with_fixed_types
from vj.scan.ferns.compiled_ferns import CompiledFerns, add_votes, compile_ferns, lane_bits, run_fern_stages
from vj.scan.section_runners import SectionClassifier


@kernel
def _classify(
    ferns: CompiledFerns, patch: CellPatchFormat, workspace: BlockWorkspace, patches: np.ndarray, sums: np.ndarray
) -> None:
    """Add the votes to the float64 `sums`. A patch that is rejected gets minus infinity."""
    steps = workspace.starts.view(np.int16)
    for first in range(0, len(patches), BYTE_LANES):
        block = workspace.planes, ferns.offsets, fill_block(patches, first, patch, workspace)
        count = min(len(patches) - first, BYTE_LANES)
        for lane in range(count):
            steps[lane] = min(max(np.rint(sums[first + lane] / ferns.vote_step), -32768), 32767)
        alive = run_fern_stages(ferns, block, lane_bits(0, count), steps)
        for lane in range(count):
            sums[first + lane] = steps[lane] * ferns.vote_step if alive >> lane & 1 else -np.inf


@kernel
def _fill_stage_sums(
    ferns: CompiledFerns, patch: CellPatchFormat, workspace: BlockWorkspace, patches: np.ndarray, sums: np.ndarray
) -> None:
    steps = workspace.starts.view(np.int16)
    for first in range(0, len(patches), BYTE_LANES):
        block = workspace.planes, ferns.offsets, fill_block(patches, first, patch, workspace)
        totals = cast_lanes(0, np.int16)
        for stage in range(len(sums)):
            totals = add_votes(ferns, block, stage, totals)
            store_lanes(steps, 0, totals)
            for lane in range(min(len(patches) - first, BYTE_LANES)):
                sums[stage, first + lane] = steps[lane] * ferns.vote_step


class FernClassifier(SectionClassifier):
    def __init__(self, section: FernSection) -> None:
        super().__init__(section)
        self._patch = section.patch_format
        self._compiled = compile_ferns(section, self._patch.layout)
        self._classify = with_fixed_types(_classify)
        self._fill_stage_sums = with_fixed_types(_fill_stage_sums)
        self._workspace = block_workspaces(self._patch)

    def _classify_chunk(self, patches: np.ndarray, sums: np.ndarray) -> None:
        self._classify(self._compiled, self._patch, self._workspace(), patches, sums)

    def _sum_chunk(self, patches: np.ndarray, sums: np.ndarray) -> None:
        self._fill_stage_sums(self._compiled, self._patch, self._workspace(), patches, sums)

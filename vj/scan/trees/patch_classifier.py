"""Running a section on separate patches, with compaction of the survivors.

After a few stages, a block has only one or two live lanes. Compaction packs the surviving patches into full blocks
again. The later sections of a model and the training samples take this path.
"""

from typing import NamedTuple

import numpy as np

from vj.cascade.sections import Role, TreeSection
from vj.features.colour.octaves import Octaves
from vj.features.patches import PatchFormat, integrate_block
from vj.files.images.pixels import Size
from vj.runtime.jit import kernel, subkernel, with_fixed_types
from vj.runtime.threads import per_thread
from vj.runtime.vector_operations import LANES, aligned, load, lowest_bit, store
from vj.scan.box_regression import move_windows
from vj.scan.section_runners import PATCHES_AT_ONCE, SectionClassifier, in_chunks
from vj.scan.trees.attentional_cascade import run_stages
from vj.scan.trees.compiled_section import LARGEST_INITIAL_SUM, CompiledSection, compile_section
from vj.scan.trees.weak_classifiers import add_stage_votes
from vj.scan.trees.window_blocks import BLOCK, Blocks, Tables, first_lanes, make_blocks

_TABLE_BYTES = 250_000  # integrated at a time, to stay in the second-level cache
# A compaction integrates the survivors again. It pays only after so many nodes for each entry of a patch's table.
_NODES_BEFORE_COMPACTION = 0.15
_NODES_BEFORE_CHANNEL_COMPACTION = 0.5


class PatchPlan(NamedTuple):
    """How patches are run through a section that was compiled for the layout of `patch`."""

    patch: PatchFormat
    compactions: np.ndarray  # int64: the stages before which the patches are packed into full blocks, then the end


class PatchWorkspace(NamedTuple):
    """The memory in which one thread classifies patches."""

    starts: np.ndarray  # int32 (PATCHES_AT_ONCE + LANES,): the byte at which each survivor's patch starts
    sums: np.ndarray  # int32, the same shape
    words: np.ndarray  # scratch memory for `integrate_block`
    tables: Tables
    blocks: Blocks


def _plan_compactions(section: CompiledSection, patch: PatchFormat) -> PatchPlan:
    """Compact whenever the nodes that were run have doubled, if they are enough to pay for it."""
    starts = np.append(0, section.stage_nodes.cumsum())
    stage_count = len(starts) - 1
    nodes_per_entry = _NODES_BEFORE_CHANNEL_COMPACTION if patch.channels else _NODES_BEFORE_COMPACTION
    min_nodes = nodes_per_entry * patch.block / LANES
    compactions = [0]
    for stage in range(1, stage_count):
        nodes_before = starts[compactions[-1]]
        if starts[stage] >= max(nodes_before + min_nodes, 2 * nodes_before):
            compactions.append(stage)
    return PatchPlan(patch, np.array([*compactions, stage_count], np.int64))


def make_patch_workspace(patch: PatchFormat) -> PatchWorkspace:
    block_count = max(1, _TABLE_BYTES // (4 * patch.block))
    table = aligned(block_count * patch.block + LANES, np.int32)
    return PatchWorkspace(
        starts=aligned(PATCHES_AT_ONCE + LANES, np.int32),
        sums=aligned(PATCHES_AT_ONCE + LANES, np.int32),
        words=aligned(patch.size // 4 * LANES, np.int32),
        tables=Tables(table, table),
        blocks=make_blocks(block_count),
    )


@subkernel
def _list_patches(workspace: PatchWorkspace, patch: PatchFormat, count: int) -> None:
    """The unused lanes of the last block read the first patch."""
    for index in range(count + LANES):
        workspace.starts[index] = index * patch.size if index < count else 0


@subkernel
def _fill_blocks(patches: np.ndarray, first: int, count: int, patch: PatchFormat, workspace: PatchWorkspace) -> int:
    """Integrate as many of the listed patches from `first` on as the table holds, and return the number of blocks."""
    blocks = workspace.blocks
    block = 0
    for start in range(first, min(count, first + len(blocks.alive) * LANES), LANES):
        origin = block * patch.block
        inverse_contrasts, has_contrast = integrate_block(
            patches, workspace.starts, start, patch, workspace.words, workspace.tables.full, origin
        )
        blocks.listed[block] = block
        blocks.origins[block] = origin
        blocks.alive[block] = has_contrast & first_lanes(count - start, LANES)
        store(blocks.inverse_contrasts, block * BLOCK, inverse_contrasts)
        store(blocks.sums, block * BLOCK, load(workspace.sums, start))
        block += 1
    return block


@kernel
def classify_patches(
    section: CompiledSection, plan: PatchPlan, workspace: PatchWorkspace, patches: np.ndarray, count: int
) -> int:
    """Run the first `count` patches, whose sums so far are in `workspace.sums`, through the plan's stages.

    Returns how many pass. `workspace.starts` and `workspace.sums` then describe those, in their old order.
    """
    blocks = workspace.blocks
    layout = 0
    _list_patches(workspace, plan.patch, count)
    for index in range(len(plan.compactions) - 1):
        stages = range(plan.compactions[index], plan.compactions[index + 1])
        survivors = 0
        for first in range(0, count, len(blocks.alive) * LANES):
            block_count = _fill_blocks(patches, first, count, plan.patch, workspace)
            for block in blocks.listed[: run_stages(section, layout, stages, workspace.tables, blocks, block_count)]:
                first_of_block = first + block * LANES
                alive = blocks.alive[block]
                while alive:
                    lane = lowest_bit(alive)
                    alive &= alive - 1
                    workspace.starts[survivors] = workspace.starts[first_of_block + lane]
                    workspace.sums[survivors] = blocks.sums[block * BLOCK + lane]
                    survivors += 1
        count = survivors
    return count


@kernel
def _fill_stage_sums(
    section: CompiledSection, patch: PatchFormat, workspace: PatchWorkspace, patches: np.ndarray, sums: np.ndarray
) -> None:
    """Fill `sums`, (stages, patches), without rejecting any patch."""
    stage_count, count = sums.shape
    blocks = workspace.blocks
    _list_patches(workspace, patch, count)
    for first in range(0, count, len(blocks.alive) * LANES):
        block_count = _fill_blocks(patches, first, count, patch, workspace)
        for stage in range(stage_count):
            add_stage_votes(section, 0, stage, workspace.tables, blocks, block_count)
            for index in range(min(block_count * LANES, count - first)):
                block, lane = divmod(index, LANES)
                sums[stage, first + index] = blocks.sums[block * BLOCK + lane] * section.unit


class PatchClassifier(SectionClassifier):
    def __init__(self, section: TreeSection, scanned_box: Size) -> None:
        super().__init__(section, scanned_box)
        self._patch = section.patch_format
        self._compiled = compile_section(section, [self._patch.layout])
        self._plan = _plan_compactions(self._compiled, self._patch)
        self._classify_patches = with_fixed_types(classify_patches)
        self._fill_stage_sums = with_fixed_types(_fill_stage_sums)
        self._workspace = per_thread(lambda: make_patch_workspace(self._patch))

    def _classify_chunk(self, patches: np.ndarray, sums: np.ndarray) -> None:
        workspace = self._workspace()
        unit = self._compiled.unit
        workspace.sums[: len(sums)] = np.rint(sums.clip(-LARGEST_INITIAL_SUM, LARGEST_INITIAL_SUM) / unit)
        count = self._classify_patches(self._compiled, self._plan, workspace, patches, len(sums))
        sums[:] = -np.inf
        sums[workspace.starts[:count] // self._patch.size] = workspace.sums[:count] * unit

    def run(self, octaves: Octaves, windows: np.ndarray, threads: int = 1) -> None:
        in_chunks(lambda span: self._run_chunk(octaves, windows[span]), len(windows), threads)

    def _run_chunk(self, octaves: Octaves, windows: np.ndarray) -> None:
        patches = self.cut(octaves, windows)
        if self.section.role == Role.BOX_REGRESSOR:
            move_windows(windows, self.stage_sums(patches), self._ranges)
        else:
            windows["sum"] = self.classify(patches, windows["sum"] * self.section.inherited_share)

    def stage_sums(self, patches: np.ndarray) -> np.ndarray:
        """float64 (stages, n): every stage's sum for up to `PATCHES_AT_ONCE` patches, whatever the thresholds."""
        sums = np.empty((len(self.section.stage_sizes), len(patches)))
        self._fill_stage_sums(self._compiled, self._patch, self._workspace(), patches, sums)
        return sums

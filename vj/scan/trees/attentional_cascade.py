"""The attentional cascade: each stage adds its votes, and a window that falls below its threshold is rejected at once.

Most windows fail in the first few stages, which have few trees. That is what makes a cascade fast. Sliding windows and
separate patches, in detection and in training, all run through this code.
"""

import numpy as np

from vj.runtime.jit import inline, subkernel
from vj.runtime.vector_operations import LANES, load, mask_to_bits
from vj.scan.trees.compiled_section import CompiledSection
from vj.scan.trees.weak_classifiers import add_stage_votes
from vj.scan.trees.window_blocks import Blocks, drop_dead_blocks


@inline
def passing_lanes(section: CompiledSection, stage: int, blocks: Blocks, block: int) -> int:
    """The lanes whose sum reaches the stage's threshold, as bits."""
    return mask_to_bits(load(blocks.sums, block * LANES) >= section.stage_thresholds[stage])


@subkernel
def reject(section: CompiledSection, stage: int, blocks: Blocks, count: int) -> int:
    """Reject the windows that fail `stage`, and return the number of blocks that are left."""
    for block in range(count):
        blocks.alive[block] &= passing_lanes(section, stage, blocks, block)
    return drop_dead_blocks(blocks, count)


@inline
def run_stages(
    section: CompiledSection, layout: int, stages: range, table: np.ndarray, blocks: Blocks, count: int
) -> int:
    """Run `count` blocks through some stages, and return how many of them still have a live window.

    `table` holds their integral images, in the section's layout of that number.
    """
    for stage in stages:
        if count == 0:
            break
        add_stage_votes(section, layout, stage, table, blocks, count)
        count = reject(section, stage, blocks, count)
    return count

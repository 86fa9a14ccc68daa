"""The attentional cascade: each stage adds its votes, and a window that falls below its threshold is rejected at once.

Most windows fail in the first few stages, which have few trees. That is what makes a cascade fast. Sliding windows and
separate patches, in detection and in training, all run through this code.
"""

from vj.runtime.jit import inline, subkernel
from vj.runtime.vector_operations import LANES, load, mask_to_bits
from vj.scan.trees.compiled_section import CompiledSection
from vj.scan.trees.weak_classifiers import add_stage_votes
from vj.scan.trees.window_blocks import BLOCK, Blocks, Tables, list_if_alive


@inline
def passing_lanes(section: CompiledSection, stage: int, blocks: Blocks, block: int) -> int:
    """The lanes whose sum reaches the stage's threshold, as bits."""
    threshold = section.stages[stage].threshold
    first_half = mask_to_bits(load(blocks.sums, block * BLOCK) >= threshold)
    return first_half | mask_to_bits(load(blocks.sums, block * BLOCK + LANES) >= threshold) << LANES


@subkernel
def reject(section: CompiledSection, stage: int, blocks: Blocks, count: int) -> int:
    """Reject the windows that fail `stage`, and return the number of blocks that are left."""
    for block in blocks.listed[:count]:
        blocks.alive[block] &= passing_lanes(section, stage, blocks, block)
    # A pass of its own, because many processors hold every load back until the stores before it have an address.
    kept = 0
    for block in blocks.listed[:count]:
        kept = list_if_alive(blocks, block, kept)
    return kept


@inline
def run_stages(section: CompiledSection, layout: int, stages: range, tables: Tables, blocks: Blocks, count: int) -> int:
    """Run the `count` listed blocks through some stages, and return how many of them still have a live window.

    `tables` holds their integral images, in the section's layout of that number.
    """
    for stage in stages:
        if count == 0:
            break
        add_stage_votes(section, layout, stage, tables, blocks, count)
        count = reject(section, stage, blocks, count)
    return count

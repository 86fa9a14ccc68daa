"""A section of ferns in the form that the kernels run, and its votes on `BYTE_LANES` windows at once.

Sums are 16-bit counts of vote steps. They stop at their limits and do not wrap around.
"""

from typing import NamedTuple

import numpy as np

from vj.boosting.ferns.ferns import MAX_FERN_DEPTH
from vj.cascade.sections import FernSection, Role
from vj.features.cells.boxes import box_offsets
from vj.features.cells.channels import CellLayout
from vj.runtime.byte_operations import (
    BYTE_LANES,
    TABLE_SIZE,
    WIDE_TABLE_SIZE,
    cast_lanes,
    load_lanes,
    load_narrow,
    look_up,
    look_up_wide,
    saturating_add,
)
from vj.runtime.jit import inline
from vj.runtime.vector_operations import LANES, Vector, aligned, mask_to_bits, round_up, store, where

_TABLE_BITS = TABLE_SIZE.bit_length() - 1
_WIDE_TABLE_BITS = WIDE_TABLE_SIZE.bit_length() - 1
_NEVER = 127  # no difference of 7-bit values is above this

# The planes from the first lane's first cell on, the boxes' offsets in them, a factor for those offsets, and whether
# only the first `NARROW_LANES` matter.
Block = tuple[np.ndarray, np.ndarray, int, bool]


class CompiledFerns(NamedTuple):
    """Shallow ferns are filled up to one whole lookup table with questions that no window answers with yes."""

    offsets: np.ndarray  # int32 (ferns, depth, 2), flat and in whole vectors: of the boxes, from a window's first cell
    thresholds: np.ndarray  # int8 (ferns, depth), flat
    votes: np.ndarray  # int8 (ferns, 2 ** depth), flat and in whole wide tables
    depth: int
    stage_starts: np.ndarray  # int64 (stages + 1,), in ferns
    stage_thresholds: np.ndarray  # int16 (stages,)
    cumulative: bool
    vote_step: float
    # The value of a fern's first answer. Were it a constant, the compiler would turn each masked addition of an answer
    # into a load and two instructions.
    one: int = 1


def compile_ferns(section: FernSection, layout: CellLayout) -> CompiledFerns:
    ferns = section.ferns
    depth = max(ferns.depth, _TABLE_BITS)
    missing = (0, 0), (0, depth - ferns.depth)
    offsets = np.pad(box_offsets(ferns.features, layout), (*missing, (0, 0))).reshape(-1)
    votes = aligned(round_up((len(ferns.votes) + 1) << depth, WIDE_TABLE_SIZE), np.int8)
    votes[: len(ferns.votes) << depth].reshape(-1, 2**depth)[:, : 2**ferns.depth] = ferns.votes
    limits = np.iinfo(np.int16)
    thresholds = np.ceil(section.stage_thresholds / np.float64(section.vote_step)).clip(limits.min, limits.max)
    if section.role != Role.CLASSIFIER:
        thresholds[:] = limits.min
    return CompiledFerns(
        offsets=np.pad(offsets, (0, -len(offsets) % LANES)),
        thresholds=np.pad(ferns.thresholds, missing, constant_values=_NEVER).reshape(-1),
        votes=votes,
        depth=depth,
        stage_starts=np.append(0, np.cumsum(section.stage_sizes, dtype=np.int64)),
        stage_thresholds=thresholds.astype(np.int16),
        cumulative=section.cumulative,
        vote_step=float(section.vote_step),
    )


@inline
def with_stages(ferns: CompiledFerns, first: int, end: int) -> CompiledFerns:
    """With only the stages from `first` up to `end`."""
    offsets, thresholds, votes, depth, starts, stage_thresholds, cumulative, vote_step, one = ferns
    starts, stage_thresholds = starts[first : end + 1], stage_thresholds[first:end]
    return CompiledFerns(offsets, thresholds, votes, depth, starts, stage_thresholds, cumulative, vote_step, one)


@inline
def _load_box(block: Block, box: int) -> Vector:
    planes, offsets, width, is_narrow = block
    at = offsets[np.uintp(box)] * width
    return load_narrow(planes, at) if is_narrow else load_lanes(planes, at)


@inline
def _answers(ferns: CompiledFerns, block: Block, first: int, count: int) -> Vector:
    """The answers to `count` questions from `first` on, as the bits of a number."""
    bits = cast_lanes(0, np.uint8)
    for bit in range(MAX_FERN_DEPTH):  # a loop of a fixed length is unrolled
        if bit < count:
            question = first + bit
            difference = _load_box(block, 2 * question) - _load_box(block, 2 * question + 1)
            bits = where(difference > ferns.thresholds[np.uintp(question)], bits + (ferns.one << bit), bits)
    return bits


@inline
def _deep_votes(ferns: CompiledFerns, block: Block, fern: int, depth: int) -> Vector:
    """A fern's first answers choose an entry of a lookup table, and any others choose the table."""
    entry_bits = min(depth, _WIDE_TABLE_BITS)
    entry = _answers(ferns, block, fern * depth, entry_bits)
    table = _answers(ferns, block, fern * depth + entry_bits, depth - entry_bits)
    votes = look_up_wide(ferns.votes, fern << depth, entry)
    for other in range(1, 1 << (depth - entry_bits)):
        votes = where(
            table == other, look_up_wide(ferns.votes, (fern << depth) + other * WIDE_TABLE_SIZE, entry), votes
        )
    return votes


@inline
def _add_votes(ferns: CompiledFerns, block: Block, first: int, end: int, depth: int, sums: Vector) -> Vector:
    for fern in range(first, end):
        if depth == _TABLE_BITS:
            votes = look_up(ferns.votes, fern << depth, _answers(ferns, block, fern * depth, depth))
        else:
            votes = _deep_votes(ferns, block, fern, depth)
        sums = saturating_add(sums, cast_lanes(votes, np.int16))
    return sums


@inline
def _add_stage_votes(ferns: CompiledFerns, block: Block, stage: int, sums: Vector) -> Vector:
    """The sums after a stage. The usual depths are named, so that the compiler unrolls their loops."""
    first, end = ferns.stage_starts[stage], ferns.stage_starts[stage + 1]
    if not ferns.cumulative:
        sums = cast_lanes(0, np.int16)
    if ferns.depth == 4:
        return _add_votes(ferns, block, first, end, 4, sums)
    if ferns.depth == 6:
        return _add_votes(ferns, block, first, end, 6, sums)
    return _add_votes(ferns, block, first, end, ferns.depth, sums)


@inline
def run_fern_stages(ferns: CompiledFerns, block: Block, alive: int, sums: np.ndarray, pitch: int) -> int:
    """Run the lanes whose bits are set in `alive`, and return the bits of those that pass.

    The lanes start from the first int16 `sums`. Those of each stage are stored `pitch` after those of the one before.
    """
    totals = load_lanes(sums, 0)
    for stage in range(len(ferns.stage_thresholds)):
        if not alive:
            break
        totals = _add_stage_votes(ferns, block, stage, totals)
        alive &= mask_to_bits(totals >= ferns.stage_thresholds[stage])
        store(sums, (stage + 1) * pitch, totals)
    return alive


@inline
def lane_bits(start: int, end: int) -> int:
    """A bit for each lane from `start` up to `end`, as far as those exist."""
    start, end = max(start, 0), min(end, BYTE_LANES)
    return ((2 << (end - start - 1)) - 1) << start if end > start else 0

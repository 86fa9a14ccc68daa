"""A section of ferns in the form that the kernels run, and its votes on `BYTE_LANES` windows at once.

Sums are 16-bit counts of vote steps. They stop at their limits and do not wrap around.
"""

from typing import NamedTuple

import numpy as np

from vj.cascade.sections import FernSection
from vj.features.cells.boxes import box_offsets
from vj.features.cells.channels import CellLayout
from vj.runtime.byte_operations import (
    BYTE_LANES,
    TABLE_SIZE,
    cast_lanes,
    load_lanes,
    look_up,
    saturating_add,
    store_lanes,
)
from vj.runtime.jit import inline, non_literal
from vj.runtime.vector_operations import LANES, Vector, mask_to_bits, where

_TABLE_BITS = TABLE_SIZE.bit_length() - 1
_NEVER = 127  # no difference of 7-bit values is above this

# The planes from the first lane's first cell on, the boxes' offsets in them, and a factor for those offsets.
Block = tuple[np.ndarray, np.ndarray, int]


class CompiledFerns(NamedTuple):
    """Shallow ferns are filled up to one whole lookup table with questions that no window answers with yes."""

    offsets: np.ndarray  # int32 (ferns, depth, 2), flat and in whole vectors: of the boxes, from a window's first cell
    thresholds: np.ndarray  # int8 (ferns, depth), flat
    votes: np.ndarray  # int8 (ferns, 2 ** depth), flat
    depth: int
    stage_starts: np.ndarray  # int64 (stages + 1,), in ferns
    stage_thresholds: np.ndarray  # int16 (stages,)
    cumulative: bool
    vote_step: float


def compile_ferns(section: FernSection, layout: CellLayout) -> CompiledFerns:
    ferns = section.ferns
    depth = max(ferns.depth, _TABLE_BITS)
    missing = (0, 0), (0, depth - ferns.depth)
    offsets = np.pad(box_offsets(ferns.features, layout), (*missing, (0, 0))).reshape(-1)
    limits = np.iinfo(np.int16)
    thresholds = np.ceil(section.stage_thresholds / np.float64(section.vote_step)).clip(limits.min, limits.max)
    return CompiledFerns(
        offsets=np.pad(offsets, (0, -len(offsets) % LANES)),
        thresholds=np.pad(ferns.thresholds, missing, constant_values=_NEVER).reshape(-1),
        votes=np.pad(ferns.votes, ((0, 0), (0, 2**depth - 2**ferns.depth))).reshape(-1),
        depth=depth,
        stage_starts=np.append(0, np.cumsum(section.stage_sizes, dtype=np.int64)),
        stage_thresholds=thresholds.astype(np.int16),
        cumulative=section.cumulative,
        vote_step=float(section.vote_step),
    )


@inline
def _with_answer(ferns: CompiledFerns, block: Block, question: int, bit: int, bits: Vector) -> Vector:
    planes, offsets, width = block
    first = load_lanes(planes, offsets[np.uintp(2 * question)] * width)
    second = load_lanes(planes, offsets[np.uintp(2 * question + 1)] * width)
    return where(first - second > ferns.thresholds[np.uintp(question)], bits | (1 << bit), bits)


@inline
def _add_votes(ferns: CompiledFerns, block: Block, first: int, end: int, depth: int, sums: Vector) -> Vector:
    """A fern's first four answers choose an entry of a lookup table, and any others choose the table."""
    for fern in range(first, end):
        entry = cast_lanes(0, np.uint8)
        for bit in range(_TABLE_BITS):
            entry = _with_answer(ferns, block, fern * depth + bit, bit, entry)
        votes = look_up(ferns.votes, fern << depth, entry)
        if depth > _TABLE_BITS:
            table = cast_lanes(0, np.uint8)
            for bit in range(depth - _TABLE_BITS):
                table = _with_answer(ferns, block, fern * depth + _TABLE_BITS + bit, bit, table)
            for other in range(1, 1 << (depth - _TABLE_BITS)):
                votes = where(table == other, look_up(ferns.votes, (fern << depth) + other * TABLE_SIZE, entry), votes)
        sums = saturating_add(sums, cast_lanes(votes, np.int16))
    return sums


@inline
def add_votes(ferns: CompiledFerns, block: Block, stage: int, sums: Vector) -> Vector:
    """The sums after a stage. The usual depths are named, so that the compiler unrolls their loops."""
    first, end = ferns.stage_starts[stage], ferns.stage_starts[stage + 1]
    if not ferns.cumulative:
        sums = cast_lanes(0, np.int16)
    if ferns.depth == 4:
        return _add_votes(ferns, block, first, end, non_literal(4), sums)
    if ferns.depth == 6:
        return _add_votes(ferns, block, first, end, non_literal(6), sums)
    return _add_votes(ferns, block, first, end, ferns.depth, sums)


@inline
def run_fern_stages(ferns: CompiledFerns, block: Block, alive: int, sums: np.ndarray) -> int:
    """Run the lanes whose bits are set in `alive`, adding to the int16 `sums`. Returns the bits of those that pass."""
    totals = load_lanes(sums, 0)
    for stage in range(len(ferns.stage_thresholds)):
        if not alive:
            break
        totals = add_votes(ferns, block, stage, totals)
        alive &= mask_to_bits(totals >= ferns.stage_thresholds[stage])
    store_lanes(sums, 0, totals)
    return alive


@inline
def lane_bits(start: int, end: int) -> int:
    """A bit for each lane from `start` up to `end`, as far as those exist."""
    start, end = max(start, 0), min(end, BYTE_LANES)
    return ((2 << (end - start - 1)) - 1) << start if end > start else 0

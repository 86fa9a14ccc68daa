"""The pixels of a pyramid level, made one tile at a time by bilinear resizing.

No level is ever stored whole, so a tile goes from the source to the scan without leaving the cache, on the thread
that scans it. The pixels equal those of OpenCV's `INTER_LINEAR_EXACT`, bit for bit.
"""

from typing import Any, NamedTuple

import numpy as np

from vj.files.images.pixels import Size
from vj.runtime.byte_operations import NO_ENTRY, TABLE_SIZE, look_up
from vj.runtime.jit import inline, kernel, subkernel
from vj.runtime.vector_operations import (
    LANES,
    SHORT_LANES,
    Vector,
    aligned,
    full,
    load,
    load_like,
    load_register,
    round_up,
    store,
    to_doubles,
    to_ints,
    where,
)

_LANE_NUMBERS = np.arange(LANES, dtype=np.int32)
_ROUNDER = 2.0**52  # added and taken off again, it rounds a float64 to a whole number
_BOTH_BYTES = 0x0101  # times a number, it gives a lane with that number in each byte


class ResizeWorkspace(NamedTuple):
    """Where a tile's columns come from.

    Each mixes a pair of neighbouring source pixels. A vector's pairs are picked out of a few spans of the source's
    row, each `TABLE_SIZE` bytes long, with one byte shuffle for each span.
    """

    sources: np.ndarray  # int32: for each row or column in turn, the first of the two source pixels that it mixes
    source_shares: np.ndarray  # int32: the second one's share, in 256ths
    span_starts: np.ndarray  # int32 (spans,): source columns
    picks: np.ndarray  # uint16 (spans * SHORT_LANES,): where each lane's pair is in the span, if it is
    span_ends: np.ndarray  # int32 (vectors,): the number of spans of this vector and those before it
    shares: np.ndarray  # uint16 (columns,): the `source_shares` of the columns


def make_resize_workspace(longest_side: int) -> ResizeWorkspace:
    columns = round_up(longest_side, SHORT_LANES)
    return ResizeWorkspace(
        sources=aligned(columns, np.int32),
        source_shares=aligned(columns, np.int32),
        span_starts=np.zeros(columns, np.int32),
        picks=aligned(columns * SHORT_LANES, np.uint16),
        span_ends=np.zeros(columns // SHORT_LANES, np.int32),
        shares=aligned(columns, np.uint16),
    )


@subkernel
def _find_sources(first: int, count: int, size: int, source_size: int, workspace: ResizeWorkspace) -> None:
    """Those of `count` rows or columns of a level, from `first` on. The edge repeats outwards."""
    scale = 1 / (size / source_size)  # rounded as in OpenCV
    for start in range(0, count, LANES):
        indices = _clamp(load(_LANE_NUMBERS, 0) + (first + start), 0, size - 1)
        centres = _clamp((to_doubles(indices) + 0.5) * scale - 0.5, 0, source_size - 1)
        nearer = to_ints(centres)
        store(workspace.sources, start, nearer)
        store(workspace.source_shares, start, to_ints((centres - to_doubles(nearer)) * 256 + _ROUNDER - _ROUNDER))


@inline
def _clamp(values: Vector, low: int, high: int) -> Vector:
    return where(values > low, where(values < high, values, high), low)


@inline
def _plan_columns(level: Any, left: int, width: int, workspace: ResizeWorkspace) -> None:
    _find_sources(left, width, level.width, level.source_width, workspace)
    spans = start = 0
    for x in range(width):
        column = workspace.sources[x]
        vector, lane = divmod(np.uint32(x), np.uint32(SHORT_LANES))
        if lane == 0 or column + 1 - start >= TABLE_SIZE:
            start = column
            workspace.span_starts[spans] = start
            workspace.picks[spans * SHORT_LANES : (spans + 1) * SHORT_LANES] = NO_ENTRY * _BOTH_BYTES
            spans += 1
            workspace.span_ends[vector] = spans
        workspace.picks[(spans - 1) * SHORT_LANES + lane] = (column - start) * _BOTH_BYTES + 0x0100
        workspace.shares[x] = workspace.source_shares[x]


@inline
def _mix_across(pairs: Vector, shares: Vector) -> Vector:
    """The mix of each lane's two bytes, times 256."""
    return (pairs << 8) + ((pairs >> 8) - (pairs & 255)) * shares


@inline
def _mix_down(upper: Vector, lower: Vector, share: int) -> Vector:
    """The rounded pixel. The two bytes of each value are mixed apart, so that no product needs more than 16 bits."""
    high = (upper >> 8) * (256 - share) + (lower >> 8) * share
    low = (upper & 255) * (256 - share) + (lower & 255) * share
    return (high + (low >> 8) + 128) >> 8


@inline
def _copy_tile(
    source: np.ndarray, start: int, source_pitch: int, width: int, height: int, pixels: np.ndarray, pitch: int
) -> None:
    """The first level of OpenCV's pyramid, and its largest, is the picture itself."""
    for y in range(height):
        for x in range(0, width, LANES):
            store(pixels, y * pitch + x, load_like(source, start + y * source_pitch + x, full(0)))


@subkernel
def resize_tile(
    source: np.ndarray,
    level: Any,
    left: int,
    top: int,
    width: int,
    height: int,
    workspace: ResizeWorkspace,
    pixels: np.ndarray,
    pitch: int,
) -> None:
    """Write a tile of `level` into `pixels`, whose rows are `pitch` apart and have room for whole vectors.

    `source` is the pixels of `Octaves`, whose gaps let a span reach past the end of the last row.
    """
    is_inside = min(left, top) >= 0 and left + width <= level.width and top + height <= level.height
    if is_inside and level.width == level.source_width and level.height == level.source_height:
        _copy_tile(source, level.source + top * level.width + left, level.width, width, height, pixels, pitch)
        return
    _plan_columns(level, left, width, workspace)
    _find_sources(top, height, level.height, level.source_height, workspace)
    for y in range(height):
        row, share = workspace.sources[y], workspace.source_shares[y]
        upper_row = level.source + row * level.source_width
        lower_row = upper_row + (level.source_width if share else 0)
        span = 0
        for vector in range((width + SHORT_LANES - 1) // SHORT_LANES):
            shares = load_register(workspace.shares, vector * SHORT_LANES)
            upper = lower = shares & 0
            while span < workspace.span_ends[vector]:
                start = workspace.span_starts[np.uintp(span)]
                picks = load_register(workspace.picks, span * SHORT_LANES)
                upper = upper | look_up(source, upper_row + start, picks)
                lower = lower | look_up(source, lower_row + start, picks)
                span += 1
            mixed = _mix_down(_mix_across(upper, shares), _mix_across(lower, shares), share)
            store(pixels, y * pitch + vector * SHORT_LANES, mixed)


@kernel
def _cut_windows(
    source: np.ndarray,
    levels: np.ndarray,
    candidates: np.ndarray,
    width: int,
    workspace: ResizeWorkspace,
    crops: np.ndarray,
) -> None:
    _, height, pitch = crops.shape
    for index in range(len(candidates)):
        window = candidates[index]
        resize_tile(source, levels[window.level], window.x, window.y, width, height, workspace, crops[index], pitch)


def cut_windows(source: np.ndarray, levels: np.ndarray, candidates: np.ndarray, window: Size) -> np.ndarray:
    """uint8 (n, height, width): the very pixels that the scan saw in each of its candidates."""
    width, height = window
    crops = np.empty((len(candidates), height, round_up(width, SHORT_LANES)), np.uint8)
    _cut_windows(source, levels, candidates, width, make_resize_workspace(max(window)), crops)
    return crops[..., :width]

"""Pixels of a pyramid level, made a tile at a time.

No level is ever stored whole, so a tile goes from the source to the scan without leaving the cache,
on the thread that scans it. The pixels equal those of OpenCV's `INTER_LINEAR_EXACT`, bit for bit.
"""

from typing import Any, NamedTuple

import numpy as np

from vj.features.warping import blend
from vj.runtime.jit import inline, kernel, subkernel
from vj.runtime.vectors import LANES, aligned, gather, load, round_up, store


class Resampler(NamedTuple):
    """Scratch memory for one thread."""

    sources: np.ndarray  # int32: for each column of a tile, the left one of the two source columns that it blends
    shares: np.ndarray  # int32: the right one's share, in 256ths
    blend: np.ndarray  # uint16: two source rows blended, times 256


def make_resampler(tile_width: int, source_width: int) -> Resampler:
    sources, shares = (aligned(round_up(tile_width), np.int32) for _ in range(2))
    return Resampler(sources, shares, aligned(source_width + 2 * LANES, np.uint16))


@inline
def _blend_of(index: int, size: int, source_size: int, scale: float) -> tuple[int, int]:
    """The first of the two source pixels behind a level's pixel, and the second's share. The edge repeats outwards."""
    centre = scale * (min(max(index, 0), size - 1) + 0.5) - 0.5
    centre = min(max(centre, 0.0), source_size - 1.0)
    first = int(centre)
    return first, int(np.rint((centre - first) * 256))


@subkernel
def resample(
    source: np.ndarray, level: Any, left: int, top: int, width: int, height: int,
    scratch: Resampler, pixels: np.ndarray, pitch: int,
) -> None:  # fmt: skip
    """Write a tile of `level` into `pixels`, whose rows are `pitch` apart and have room for whole vectors."""
    source_width, source_height = level.source_width, level.source_height
    x_scale, y_scale = 1 / (level.width / source_width), 1 / (level.height / source_height)
    begin = _blend_of(left, level.width, source_width, x_scale)[0]
    for x in range((width + LANES - 1) // LANES * LANES):
        first, share = _blend_of(left + min(x, width - 1), level.width, source_width, x_scale)
        scratch.sources[x], scratch.shares[x] = first - begin, share
    span = min(scratch.sources[width - 1] + 2, source_width - begin)
    for y in range(height):
        first, share = _blend_of(top + y, level.height, source_height, y_scale)
        upper = level.source + first * source_width + begin
        lower = upper + (source_width if share else 0)
        whole = min(span + LANES - 1, len(source) - lower) // LANES * LANES  # never read past the image's end
        for x in range(0, whole, LANES):
            store(scratch.blend, x, load(source, upper + x) * (256 - share) + load(source, lower + x) * share)
        for x in range(whole, span):
            scratch.blend[x] = source[upper + x] * (256 - share) + source[lower + x] * share
        for x in range(0, width, LANES):
            store(pixels, y * pitch + x, blend(gather(scratch.blend, scratch.sources, x), load(scratch.shares, x)))


@kernel
def _cut(
    source: np.ndarray, levels: np.ndarray, hits: np.ndarray, width: int, scratch: Resampler, crops: np.ndarray
) -> None:
    for index in range(len(hits)):
        hit, crop = hits[index], crops[index]
        resample(source, levels[hit.level], hit.x, hit.y, width, crop.shape[0], scratch, crop, crop.shape[1])


def cut_windows(source: np.ndarray, levels: np.ndarray, hits: np.ndarray, window: tuple[int, int]) -> np.ndarray:
    """uint8 (n, height, width): the very pixels that the scan saw at each hit."""
    width, height = window
    crops = np.empty((len(hits), height, round_up(width)), np.uint8)
    if len(hits):
        _cut(source, levels, hits, width, make_resampler(width, int(levels[0]["source_width"])), crops)
    return crops[..., :width]

"""The pixels of a pyramid level, made one tile at a time by bilinear resizing.

No level is ever stored whole, so a tile goes from the source to the scan without leaving the cache, on the thread
that scans it. The pixels equal those of OpenCV's `INTER_LINEAR_EXACT`, bit for bit.
"""

from typing import Any, NamedTuple

import numpy as np

from vj.features.warping import interpolate
from vj.files.images.pixels import Size
from vj.runtime.jit import inline, kernel, subkernel
from vj.runtime.vector_operations import LANES, aligned, gather, load, round_up, store


class ResizeWorkspace(NamedTuple):
    """The memory in which one thread resizes."""

    columns: np.ndarray  # int32: for each column of a tile, the left one of the two source columns that it mixes
    shares: np.ndarray  # int32: the right one's share, in 256ths
    row: np.ndarray  # uint16: the mix of two source rows, times 256


def make_resize_workspace(tile_width: int, source_width: int) -> ResizeWorkspace:
    return ResizeWorkspace(
        columns=aligned(round_up(tile_width), np.int32),
        shares=aligned(round_up(tile_width), np.int32),
        row=aligned(source_width + 2 * LANES, np.uint16),
    )


@inline
def _source_pixel(index: int, size: int, source_size: int, scale: float) -> tuple[int, int]:
    """The first of the two source pixels behind a level's pixel, and the second's share. The edge repeats outwards."""
    centre = scale * (min(max(index, 0), size - 1) + 0.5) - 0.5
    centre = min(max(centre, 0.0), source_size - 1.0)
    first = int(centre)
    return first, int(np.rint((centre - first) * 256))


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
    """Write a tile of `level` into `pixels`, whose rows are `pitch` apart and have room for whole vectors."""
    source_width, source_height = level.source_width, level.source_height
    x_scale, y_scale = 1 / (level.width / source_width), 1 / (level.height / source_height)  # rounded as in OpenCV
    first_column, _ = _source_pixel(left, level.width, source_width, x_scale)
    for x in range((width + LANES - 1) // LANES * LANES):
        column, share = _source_pixel(left + min(x, width - 1), level.width, source_width, x_scale)
        workspace.columns[x] = column - first_column
        workspace.shares[x] = share
    source_columns = min(workspace.columns[width - 1] + 2, source_width - first_column)
    for y in range(height):
        row, share = _source_pixel(top + y, level.height, source_height, y_scale)
        upper = level.source + row * source_width + first_column
        lower = upper + (source_width if share else 0)
        in_vectors = min(source_columns + LANES - 1, len(source) - lower) // LANES * LANES  # never past the image's end
        for x in range(0, in_vectors, LANES):
            store(workspace.row, x, load(source, upper + x) * (256 - share) + load(source, lower + x) * share)
        for x in range(in_vectors, source_columns):
            workspace.row[x] = source[upper + x] * (256 - share) + source[lower + x] * share
        for x in range(0, width, LANES):
            pairs = gather(workspace.row, workspace.columns, x)
            store(pixels, y * pitch + x, interpolate(pairs, load(workspace.shares, x)))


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
    crops = np.empty((len(candidates), height, round_up(width)), np.uint8)
    if len(candidates):
        workspace = make_resize_workspace(width, int(levels[0]["source_width"]))
        _cut_windows(source, levels, candidates, width, workspace, crops)
    return crops[..., :width]

"""The sliding-window kernel: bands of pyramid levels in, the windows that pass every stage out."""

from typing import Any, NamedTuple

import numpy as np

from vj.features.integral_images import SQUARES, Layout, gain, integrate_tile, quad, tilt
from vj.runtime.jit import kernel, subkernel, variable
from vj.runtime.vectors import LANES, bits, claim, copy_32_bytes, full, lowest_bit, store
from vj.scan.attentional_cascade import Blocks, CompiledSection, add_votes, close_gaps, passing, reject
from vj.scan.patch_classifier import Batch, Sieve, sift
from vj.scan.resizing import Resampler, resample

TILE_COLUMNS = 8 * LANES  # of windows. Tiles have a fixed pitch, so a feature's offsets never change.
STRIP_BLOCKS = 1024 // LANES  # run through the stages together, to stay in the first-level cache
_AT_ONCE = 2_000_000

CANDIDATE = np.dtype([("level", "i4"), ("y", "i4"), ("x", "i4"), ("sum", "i4")])  # x and y in the level's pixels


class Slider(NamedTuple):
    """How a program slides. Its first layouts are those of tiles, and the sieve runs the stages that are left."""

    layouts: tuple[Layout, Layout]  # for steps of 1 and 2
    inner: tuple[tuple[int, ...], ...]  # for each, the corners of the rectangle that contrast is measured in
    sieve: Sieve


class Desk(NamedTuple):
    """The memory that one thread scans in."""

    resampler: Resampler
    pixels: np.ndarray  # uint8: a tile
    table: np.ndarray  # int32: its integral images
    blocks: Blocks
    skipped: np.ndarray  # int64: for each row of a band, the column that is to be skipped next
    batch: Batch
    patches: np.ndarray  # uint8: the windows that wait to be sifted
    waiting: np.ndarray  # HIT: where each of them came from
    hits: np.ndarray  # HIT
    counts: np.ndarray  # int64: patches in the batch, and hits


@subkernel
def _open_blocks(slider: Slider, desk: Desk, stride: int, rows: range, columns: int) -> int:
    """List the blocks of some rows of a tile, without the windows of too little contrast."""
    layout, inner, blocks, shape = slider.layouts[stride - 1], slider.inner[stride - 1], desk.blocks, slider.sieve.shape
    count = 0
    for row in rows:
        for column in range(0, columns, LANES):
            at, alive = row * stride * layout.row + column, (1 << min(columns - column, LANES)) - 1
            if shape.floor >= 0:
                total, squares = quad(desk.table, at, inner, 0), quad(desk.table, at + SQUARES * layout.plane, inner, 0)
                factor, varied = gain(total, squares, (shape.width - 2) * (shape.height - 2), shape.floor)
                store(blocks.gains, count * LANES, factor)
                alive &= bits(varied)
            store(blocks.sums, count * LANES, full(0))
            blocks.origins[count], blocks.alive[count] = at, alive
            count += 1
    return close_gaps(blocks, count)


@subkernel
def _skip_after_rejections(program: CompiledSection, desk: Desk, count: int, row_pitch: int, first_column: int) -> None:
    """In a run of rejected windows every second one is skipped, and with them perhaps the one after the run."""
    even = 0x5555_5555
    for block in range(count):
        row, column = divmod(np.uint32(desk.blocks.origins[block]), np.uint32(row_pitch))
        first = int(desk.skipped[row] == first_column + column)
        rejected = desk.blocks.alive[block] & ~passing(program, 0, desk.blocks, block) & ~first
        after = rejected << 1 | first
        odd_starts = rejected & ~even & ~after
        skipped = after & (
            even ^ ((rejected + odd_starts) << 1)
        )  # the addition clears the runs that start on an odd lane
        desk.blocks.alive[block] &= ~skipped
        desk.skipped[row] = first_column + column + LANES if skipped >> LANES else -1


@subkernel
def _flush(program: CompiledSection, sieve: Sieve, desk: Desk) -> None:
    """Run the waiting patches through the remaining stages."""
    for index in range(sift(program, sieve, desk.batch, desk.patches, desk.counts[0])):
        hit, source = desk.hits[desk.counts[1]], desk.waiting[desk.batch.starts[index] // sieve.shape.size]
        hit.level, hit.y, hit.x, hit.sum = source.level, source.y, source.x, desk.batch.sums[index]
        desk.counts[1] += 1
    desk.counts[0] = 0


@subkernel
def _hand_over(
    program: CompiledSection, slider: Slider, desk: Desk, count: int, level: int, stride: int, left: int, top: int
) -> None:
    """Move the live windows of a tile at (left, top) into the batch."""
    shape, pitch = slider.sieve.shape, slider.layouts[stride - 1].row
    for block in range(count):
        alive = desk.blocks.alive[block]
        y, column = divmod(desk.blocks.origins[block], pitch)
        while alive:
            lane = lowest_bit(alive)
            alive &= alive - 1
            x, slot = (column + lane) * stride, desk.counts[0]
            hit = desk.waiting[slot]
            hit.level, hit.y, hit.x = level, top + y, left + x
            desk.batch.sums[slot] = desk.blocks.sums[block * LANES + lane]
            for row in range(shape.height):
                for part in range(0, shape.width, 32):
                    target = slot * shape.size + row * shape.pitch + part
                    copy_32_bytes(desk.pixels, (y + row) * pitch + x + part, desk.patches, target)
            desk.counts[0] += 1
            if desk.counts[0] == len(desk.waiting):
                _flush(program, slider.sieve, desk)


@subkernel
def _slide_band(
    source: np.ndarray, level: Any, band: np.ndarray, program: CompiledSection, slider: Slider, desk: Desk
) -> None:
    shape, stride, rows = slider.sieve.shape, level.step, band[2]
    layout = slider.layouts[stride - 1]
    top, height = level.top + band[1] * stride, (rows - 1) * stride + shape.height
    for row in range(rows):
        desk.skipped[row] = -1
    for first_column in range(0, level.columns, TILE_COLUMNS):
        columns = min(level.columns - first_column, TILE_COLUMNS)
        left, width = level.left + first_column * stride, (columns - 1) * stride + shape.width
        resample(source, level, left, top, width, height, desk.resampler, desk.pixels, layout.row)
        integrate_tile(desk.pixels, width, height, desk.table, layout, shape.floor >= 0)
        if shape.tilted:
            tilt(desk.table, variable(0), width, height, layout)
        strip = STRIP_BLOCKS // ((columns + LANES - 1) // LANES)
        for first_row in range(0, rows, strip):
            count = _open_blocks(slider, desk, stride, range(first_row, min(rows, first_row + strip)), columns)
            for stage in range(slider.sieve.legs[0]):
                if count:
                    add_votes(program, stride - 1, stage, desk.table, desk.blocks, count)
                    if level.skips and stage == 0:
                        _skip_after_rejections(program, desk, count, stride * layout.row, first_column)
                    count = reject(program, stage, desk.blocks, count)
            _hand_over(program, slider, desk, count, band[0], stride, left, top)


@kernel
def slide(
    source: np.ndarray, levels: np.ndarray, bands: np.ndarray, next_band: np.ndarray, room: int,
    program: CompiledSection, slider: Slider, desk: Desk,
) -> int:  # fmt: skip
    """Scan bands, claiming each from the shared `next_band`, and return the number of hits in `desk.hits`.

    Stops early once there are more than `room` hits; `desk.hits` must hold a band and a batch more than that.
    It also stops after `_AT_ONCE` windows, so that Ctrl-C is heard.
    """
    desk.counts[0] = desk.counts[1] = windows = 0
    while desk.counts[1] <= room and windows < _AT_ONCE:
        index = claim(next_band)
        if index >= len(bands):
            break
        _slide_band(source, levels[bands[index, 0]], bands[index], program, slider, desk)
        windows += levels[bands[index, 0]].columns * bands[index, 2]
    _flush(program, slider.sieve, desk)
    return desk.counts[1]

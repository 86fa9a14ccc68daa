"""Stages run on separate patches.

After a few stages a block of neighbouring windows has one or two lanes alive. Copied out as patches,
the survivors of a whole image fill every lane again. Later sections and training samples take the same path.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from vj.cascade.model import Section
from vj.features.patches import PatchFormat, integrate_block
from vj.runtime.jit import kernel, subkernel, variable, with_fixed_types
from vj.runtime.threads import parallel_map, spans
from vj.runtime.vectors import LANES, aligned, load, lowest_bit, store
from vj.scan.attentional_cascade import HEADROOM, Blocks, CompiledSection, add_votes, assemble, make_blocks, reject

BATCH = 512  # patches that are sifted together
_TABLE_BYTES = 250_000  # integrated at a time, to stay in the second-level cache
_REPACK = 0.15  # nodes per table entry that must be run before packing anew can pay
_REPACK_CHANNELS = 0.5  # channels cost more to make, entry for entry


class Sieve(NamedTuple):
    """How patches are run through a program, whose last layout is that of `shape`."""

    shape: PatchFormat
    legs: np.ndarray  # int64: the stages at which survivors are packed into full blocks, then the end


class Batch(NamedTuple):
    """The memory that one thread sifts in."""

    starts: np.ndarray  # int32 (BATCH + LANES,): where each survivor's patch starts
    sums: np.ndarray  # int32 (BATCH + LANES,)
    words: np.ndarray
    table: np.ndarray
    blocks: Blocks


def make_sieve(program: CompiledSection, shape: PatchFormat, first_stage: int) -> Sieve:
    """Packing costs in step with a block's size, and pays after a stretch that is long enough to thin the lanes."""
    starts, legs = program.stage_starts, [first_stage]
    for stage in range(first_stage + 1, len(starts) - 1):
        stretch = (_REPACK_CHANNELS if shape.channels else _REPACK) * shape.block / LANES
        if starts[stage] >= max(starts[legs[-1]] + stretch, 2 * starts[legs[-1]]):
            legs.append(stage)
    return Sieve(shape, np.array([*legs, len(starts) - 1], np.int64))


def make_batch(shape: PatchFormat) -> Batch:
    count = max(1, _TABLE_BYTES // (4 * shape.block))
    starts, sums = (aligned(BATCH + LANES, np.int32) for _ in range(2))
    words, table = aligned(shape.size // 4 * LANES, np.int32), aligned(count * shape.block + LANES, np.int32)
    return Batch(starts, sums, words, table, make_blocks(count))


@subkernel
def _line_up(batch: Batch, shape: PatchFormat, count: int) -> None:
    for index in range(count + LANES):
        batch.starts[index] = index * shape.size if index < count else 0


@subkernel
def _open_blocks(patches: np.ndarray, first: int, count: int, shape: PatchFormat, batch: Batch) -> int:
    """Integrate as many patches from `first` on as the table holds, and return the number of blocks."""
    blocks, live = batch.blocks, 0
    for start in range(first, min(count, first + len(blocks.alive) * LANES), LANES):
        origin = live * shape.block
        factor, varied = integrate_block(patches, batch.starts, start, shape, batch.words, batch.table, origin)
        blocks.origins[live], blocks.alive[live] = origin, varied & ((1 << min(count - start, LANES)) - 1)
        store(blocks.gains, live * LANES, factor)
        store(blocks.sums, live * LANES, load(batch.sums, start))
        live += 1
    return live


@kernel
def sift(program: CompiledSection, sieve: Sieve, batch: Batch, patches: np.ndarray, count: int) -> int:
    """Run the first `count` patches, whose sums so far are in `batch.sums`, through the sieve's stages.

    Returns how many pass. `batch.starts` and `batch.sums` then describe those, in their old order.
    """
    shape, blocks, starts = sieve.shape, batch.blocks, batch.starts
    _line_up(batch, shape, count)
    for leg in range(len(sieve.legs) - 1):
        kept = 0
        for first in range(0, count, len(blocks.alive) * LANES):
            live = _open_blocks(patches, first, count, shape, batch)
            for stage in range(sieve.legs[leg], sieve.legs[leg + 1]):
                if live:
                    add_votes(program, len(program.corners) - 1, stage, batch.table, blocks, live)
                    live = reject(program, stage, blocks, live)
            for block in range(live):
                alive, start = blocks.alive[block], first + blocks.origins[block] // shape.block * LANES
                while alive:
                    lane = lowest_bit(alive)
                    alive &= alive - 1
                    starts[kept], batch.sums[kept] = starts[start + lane], blocks.sums[block * LANES + lane]
                    kept += 1
        count = kept
    return count


@kernel
def _read_sums(
    program: CompiledSection, shape: PatchFormat, batch: Batch, patches: np.ndarray, count: int, sums: np.ndarray
) -> None:
    """Every stage's sum for each patch, whatever the thresholds."""
    blocks = batch.blocks
    _line_up(batch, shape, count)
    for first in range(0, count, len(blocks.alive) * LANES):
        live = _open_blocks(patches, first, count, shape, batch)
        for stage in range(len(sums)):
            add_votes(program, variable(0), stage, batch.table, blocks, live)
            for lane in range(min(live * LANES, count - first)):
                sums[stage, first + lane] = blocks.sums[lane] * program.unit


class PatchClassifier:
    """One section, prepared to judge patches. Any number of threads may use it at once."""

    def __init__(self, section: Section) -> None:
        self.shape = section.shape
        self._program = assemble(section, [self.shape.layout])
        self._sieve = make_sieve(self._program, self.shape, 0)
        self._batches: list[Batch] = []
        self._sift, self._read_sums = with_fixed_types(sift), with_fixed_types(_read_sums)

    def __call__(self, patches: Callable[[slice], np.ndarray], sums: np.ndarray, threads: int = 1) -> np.ndarray:
        """The last stage's sums, starting from `sums`; minus infinity for what is rejected.

        `patches` gives those of a range, so that each is made on the thread that uses it, while it is in the cache.
        """
        results = np.full(len(sums), -np.inf)

        def work(span: slice, batch: Batch) -> None:
            count = span.stop - span.start
            batch.sums[:count] = np.rint(sums[span].clip(-HEADROOM, HEADROOM) / self._program.unit)
            count = self._sift(self._program, self._sieve, batch, patches(span), count)
            results[span][batch.starts[:count] // self.shape.size] = batch.sums[:count] * self._program.unit

        self._in_batches(work, len(sums), threads)
        return results

    def stage_sums(self, patches: Callable[[slice], np.ndarray], count: int, threads: int = 1) -> np.ndarray:
        """float64 (stages, count), with nothing rejected."""
        results = np.empty((len(self._program.stage_thresholds), count))

        def work(span: slice, batch: Batch) -> None:
            sums = np.empty((len(results), span.stop - span.start))
            self._read_sums(self._program, self.shape, batch, patches(span), sums.shape[1], sums)
            results[:, span] = sums

        self._in_batches(work, count, threads)
        return results

    def _in_batches(self, work: Callable[[slice, Batch], None], count: int, threads: int) -> None:
        def task(span: slice) -> None:
            try:
                batch = self._batches.pop()
            except IndexError:
                batch = make_batch(self.shape)
            work(span, batch)
            self._batches.append(batch)

        parallel_map(task, spans(count, min(BATCH, max(4 * LANES, -(-count // threads)))), threads)

"""Ferns on the box means of channels.

There are far too many features to try them all. So every few ferns choose from a new pool, of which a part is random,
and a part is like the features that the last ferns have chosen.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from vj.boosting.driver import BoostingOptions
from vj.boosting.ferns.driver import boost_ferns
from vj.boosting.ferns.ferns import Ferns
from vj.boosting.ferns.table import FernTable, copy_block_to_groups, empty_fern_table
from vj.cascade.sections import FernSection
from vj.features.cells.boxes import box_offsets, mutated_features, random_features, without_colour
from vj.features.cells.cell_patches import (
    BlockWorkspace,
    CellPatchFormat,
    block_workspaces,
    fill_block,
)
from vj.files.images.pixels import Size
from vj.runtime.byte_operations import BYTE_LANES, load_lanes
from vj.runtime.jit import kernel
from vj.runtime.threads import chunks, run_together
from vj.runtime.vector_operations import aligned, fetch_and_increment, store
from vj.training.learners.learner import sample_weights

_MUTATED = 0.5  # the share of a pool
_PARENTS = 128  # the last so many ferns


@kernel
def _fill_table(
    patches: np.ndarray,
    next_block: np.ndarray,
    patch: CellPatchFormat,
    offsets: np.ndarray,
    workspace: BlockWorkspace,
    scratch: np.ndarray,
    table: FernTable,
) -> None:
    while True:
        block = fetch_and_increment(next_block)
        if block >= len(table.blocks):
            return
        width = fill_block(patches, block * BYTE_LANES, patch, workspace)
        for feature in range(len(offsets)):
            first = load_lanes(workspace.planes, offsets[feature, 0] * width)
            second = load_lanes(workspace.planes, offsets[feature, 1] * width)
            store(table.blocks[block], feature * BYTE_LANES, first - second)
        copy_block_to_groups(table, block, scratch)


def fill_table(section: FernSection, pool: np.ndarray, patches: np.ndarray, table: FernTable, threads: int) -> None:
    """The value of each feature of the pool on each of the section's patches."""
    patch = section.patch_format_for(pool)
    offsets = box_offsets(pool, patch.layout)
    next_block = np.zeros(1, np.int64)

    def work() -> None:
        scratch = aligned((2, BYTE_LANES * BYTE_LANES), np.uint8)
        _fill_table(patches, next_block, patch, offsets, block_workspaces(patch)(), scratch, table)

    run_together(work, threads)


class FernLearner(NamedTuple):
    options: BoostingOptions
    pool_size: int  # a multiple of `GROUP_WIDTH`
    rounds_for_a_pool: int
    at_once: int  # see `boost_ferns`
    largest_box: int  # cells
    margin: int = 0  # cells along the window's edge that features leave alone
    tile_shares: tuple[float, ...] = (1.0,)  # of a pool, for each tile of the window. No feature spans two tiles.

    @property
    def name(self) -> str:
        return "ferns"

    def _draw_in_tile(
        self, size: Size, top: int, parents: np.ndarray, count: int, rng: np.random.Generator
    ) -> np.ndarray:
        inner = size[0] - 2 * self.margin, size[1] - 2 * self.margin
        shift = np.array([0, self.margin, top + self.margin, 0])
        pool = random_features(inner, self.largest_box, count, rng)
        parents = parents[(parents[:, 0, 2] >= top) & (parents[:, 0, 2] < top + size[1])]
        if len(parents):
            mutated = round(_MUTATED * count)
            pool[:mutated] = mutated_features(parents - shift, inner, self.largest_box, mutated, rng)
        return pool + shift * (pool[..., 3:] > 0)

    def _draw_pool(self, window: Size, parents: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        pitch = (window[1] + 1) // len(self.tile_shares)
        ends = np.rint(np.cumsum(self.tile_shares) / sum(self.tile_shares) * self.pool_size).astype(int)
        tiles = [
            self._draw_in_tile((window[0], pitch - 1), tile * pitch, parents.reshape(-1, 2, 4), count, rng)
            for tile, count in enumerate(np.diff(ends, prepend=0))
        ]
        return rng.permutation(np.concatenate(tiles)).astype(np.uint8)

    def _in_pools(
        self,
        section: FernSection,
        patches: np.ndarray,
        labels: np.ndarray | None,
        weigh: Callable[[], np.ndarray],
        sums: np.ndarray,
        max_rounds: int,
        rng: np.random.Generator,
        threads: int,
    ) -> Iterator[Ferns]:
        table = empty_fern_table(len(patches), self.pool_size)
        parents = section.ferns.features
        for span in chunks(max_rounds, self.rounds_for_a_pool):
            pool = self._draw_pool(section.window, parents[-_PARENTS:], rng)
            if not section.sees_colour:
                pool = without_colour(pool)
            fill_table(section, pool, patches, table, threads)
            rounds = boost_ferns(
                table, labels, weigh(), sums, self.options, span.stop - span.start,
                vote_step=section.vote_step, at_once=self.at_once, rng=rng, threads=threads,
            )  # fmt: skip
            for fern in rounds:
                features = pool[fern.features]
                parents = np.concatenate([parents[-_PARENTS:], features])
                yield fern._replace(features=features)

    def boost(
        self,
        section: FernSection,
        patches: np.ndarray,
        labels: np.ndarray,
        sums: np.ndarray,
        max_rounds: int,
        rng: np.random.Generator,
        threads: int,
    ) -> Iterator[Ferns]:
        padded = np.pad(labels, (0, len(sums) - len(labels)))
        return self._in_pools(
            section, patches, padded, lambda: sample_weights(labels, sums), sums, max_rounds, rng, threads
        )

    def regress(
        self,
        section: FernSection,
        patches: np.ndarray,
        targets: np.ndarray,
        rounds: int,
        rng: np.random.Generator,
        threads: int,
    ) -> list[Ferns]:
        """Ferns whose sum has each patch's target, between -1 and 1, as its tanh.

        It is AdaBoost with soft labels. A patch counts as a positive of weight 1 + t and as a negative of weight 1 - t.
        Boosting takes the sum to half the log odds, whose tanh is t. A patch whose target is NaN is not learned from.
        """
        signs = np.repeat([-1, 1], len(patches))
        shares = np.nan_to_num(1 + signs * np.tile(targets, 2))
        sums = np.zeros(len(signs))
        return list(
            self._in_pools(section, patches, None, lambda: shares * np.exp(-signs * sums), sums, rounds, rng, threads)
        )

    def add_stage(self, section: FernSection, rounds: list[Ferns], threshold: float) -> FernSection:
        return section.with_stage(Ferns.join(rounds), threshold)

"""The table that ferns learn from: a signed byte for each feature of each sample, stored both ways round."""

from typing import NamedTuple

import numpy as np

from vj.boosting.binning import GROUP_WIDTH, empty_binned
from vj.runtime.byte_operations import BYTE_LANES, load_lanes, load_pairs
from vj.runtime.jit import subkernel
from vj.runtime.vector_operations import aligned, round_up, store

CANDIDATES = 7  # thresholds that are tried for each feature

_QUANTILE_SAMPLES = 16 * (CANDIDATES + 1) - 1


class FernTable(NamedTuple):
    """The number of features is a multiple of `GROUP_WIDTH`, and the last block is filled up with anything."""

    blocks: np.ndarray  # int8 (blocks, features, BYTE_LANES): to send many samples down a fern at once
    groups: np.ndarray  # int8 (groups, samples, GROUP_WIDTH): to try many features on one sample at once


def empty_fern_table(samples: int, features: int) -> FernTable:
    padded = round_up(samples, BYTE_LANES)
    return FernTable(
        aligned((padded // BYTE_LANES, features, BYTE_LANES), np.int8), empty_binned(padded, features, np.int8)
    )


@subkernel
def copy_block_to_groups(table: FernTable, block: int, scratch: np.ndarray) -> None:
    """`scratch` is uint8 (2, BYTE_LANES ** 2). Unshuffling a square as often as a side has bits transposes it."""
    half = BYTE_LANES * BYTE_LANES // 2
    for feature in range(0, table.blocks.shape[1], BYTE_LANES):
        source = table.blocks[block, feature:].reshape(-1).view(np.uint8)
        turn = 0
        while 1 << turn < BYTE_LANES:
            target = scratch[turn % 2]
            for at in range(0, half, BYTE_LANES):
                even, odd = load_pairs(source, 2 * at)
                store(target, at, even)
                store(target, half + at, odd)
            source = target
            turn += 1
        rows = table.groups[feature // GROUP_WIDTH, block * BYTE_LANES :]
        for lane in range(BYTE_LANES):
            store(rows, lane * GROUP_WIDTH + feature % GROUP_WIDTH, load_lanes(source, lane * BYTE_LANES))


def candidate_thresholds(table: FernTable, weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """int8 (groups, CANDIDATES, GROUP_WIDTH): each feature's quantiles among samples that are drawn by weight."""
    drawn = rng.choice(len(weights), _QUANTILE_SAMPLES, p=weights / weights.sum())
    ordered = np.sort(table.groups[:, drawn], axis=1)
    return np.ascontiguousarray(ordered[:, 15::16])

"""Feature values as one-byte bins, stored so that the split search reads whole cache lines."""

from typing import NamedTuple

import numpy as np

from vj.runtime.jit import kernel
from vj.runtime.vectors import LANES, aligned, full, load, round_up, store, to_ints, transpose, where

GROUP = 64  # features that are stored, and searched, together
LEVELS = 64  # bins of a feature


class Grid(NamedTuple):
    """Evenly spaced bins for each feature. The outer two take all that lies beyond."""

    lows: np.ndarray  # float32 (features,)
    scales: np.ndarray  # float32 (features,): bins per unit

    def thresholds(self, features: np.ndarray, cuts: np.ndarray) -> np.ndarray:
        """The values below which a feature falls into bin `cut` or a lower one."""
        return (self.lows[features] + (cuts + 1) / self.scales[features]).astype(np.float32)


def fit_grid(values: np.ndarray) -> Grid:
    """Bins that span all but the extremes of `values`, (samples, features)."""
    ordered = np.sort(np.ascontiguousarray(values.T), axis=1)
    extreme = len(values) // 200
    lows, spans = ordered[:, extreme], ordered[:, -1 - extreme] - ordered[:, extreme]
    return Grid(lows.astype(np.float32), (LEVELS / np.where(spans > 1e-12, spans, 1)).astype(np.float32))


def empty_codes(samples: int, features: int, dtype: type = np.uint8, narrow: bool = False) -> np.ndarray:
    """(groups, samples, width): feature f of sample i is at `[f // width, i, f % width]`.

    The width is `GROUP` or, if `narrow`, the least multiple of four that needs no more groups.
    """
    groups = -(-features // GROUP)
    return aligned((groups, samples, round_up(-(-features // groups), 4) if narrow else GROUP), dtype)


@kernel
def _encode(values: np.ndarray, grid: Grid, codes: np.ndarray, first: int, end: int, words: np.ndarray) -> None:
    """`words` has three parts: the start of each vector, four features to a word in each lane, and those transposed."""
    count, packed, turned = values.shape[1], LANES, LANES + LANES * LANES
    for block in range(len(values)):
        for start in range(0, len(codes) * GROUP, 4 * LANES):
            for word in range(LANES):
                four = full(0)
                for byte in range(4):
                    feature = start + 4 * word + byte
                    if feature < count:
                        value = load(values, (block * count + feature) * LANES)
                        place = (value - grid.lows[feature]) * grid.scales[feature]
                        level = to_ints(where(place > 0, where(place < LEVELS, place, LEVELS - 1), 0))
                        four = four | level << (8 * byte)
                store(words, packed + word * LANES, four)
            transpose(words, words, 0, packed, words, turned)
            sample = first + block * LANES
            for lane in range(min(LANES, end - sample)):
                at = (start // GROUP * codes.shape[1] + sample + lane) * GROUP + start % GROUP
                store(codes, at // 4, load(words, turned + lane * LANES))


def encode(values: np.ndarray, grid: Grid, codes: np.ndarray, samples: slice) -> None:
    """Bin float32 `values`, (blocks, features, LANES) with a sample in each lane, into `codes[:, samples]`."""
    words = aligned(LANES + 2 * LANES * LANES, np.int32)
    words[:LANES] = np.arange(LANES) * LANES
    _encode(values, grid, codes.view(np.int32), samples.start, samples.stop, words)

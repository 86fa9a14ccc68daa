"""Feature values as one-byte bins, stored so that the split search reads whole cache lines.

The bins here are evenly spaced, so a value's bin is one multiplication on a whole vector. `vj.AdaBoost` has a second
binner, `tabular/quantile_binning.py`, whose search for each value is too slow for the billion values of a stage.
`docs/architecture.md` has the measurements that keep both.
"""

import math
from typing import NamedTuple

import numpy as np

from vj.runtime.jit import kernel
from vj.runtime.shuffle_operations import transpose
from vj.runtime.vector_operations import LANES, aligned, full, load, round_up, store, to_ints, where

GROUP_WIDTH = 64  # features that are stored, and searched, together
GRID_BINS = 64


class BinGrid(NamedTuple):
    """Evenly spaced bins for each feature. The outer two also take all that lies beyond them."""

    lows: np.ndarray  # float32 (features,)
    scales: np.ndarray  # float32 (features,): bins for each unit of the value

    def thresholds(self, features: np.ndarray, bins: np.ndarray) -> np.ndarray:
        """The values below which the features fall into those bins or lower ones."""
        return (self.lows[features] + (bins + 1) / self.scales[features]).astype(np.float32)


def fit_grid(values: np.ndarray) -> BinGrid:
    """Bins that span `values`, (samples, features), without the lowest and the highest half percent."""
    ordered = np.sort(np.ascontiguousarray(values.T), axis=1)
    outliers = len(values) // 200
    lows = ordered[:, outliers]
    ranges = ordered[:, -1 - outliers] - lows
    scales = GRID_BINS / np.where(ranges > 1e-12, ranges, 1)
    return BinGrid(lows.astype(np.float32), scales.astype(np.float32))


def empty_binned(samples: int, features: int, dtype: type = np.uint8, narrow: bool = False) -> np.ndarray:
    """(groups, samples, width): feature f of sample i is at `[f // width, i, f % width]`.

    The width is `GROUP_WIDTH` or, if `narrow`, the least multiple of four that needs no more groups.
    """
    groups = math.ceil(features / GROUP_WIDTH)
    width = round_up(math.ceil(features / groups), 4) if narrow else GROUP_WIDTH
    return aligned((groups, samples, width), dtype)


@kernel
def _bin_blocks(
    values: np.ndarray, grid: BinGrid, binned: np.ndarray, first: int, end: int, scratch: np.ndarray
) -> None:
    """A vector of `values` is one feature of many samples, but `binned` keeps a sample's features together.

    So four features are packed into each lane's word, and a square of such vectors is transposed. `binned` is viewed
    as int32. `scratch` holds the offsets of the square's vectors, then the square, and then its transpose.
    """
    feature_count = values.shape[1]
    square = LANES
    transposed = square + LANES * LANES
    for block in range(len(values)):
        for start in range(0, len(binned) * GROUP_WIDTH, 4 * LANES):
            for word in range(LANES):
                packed = full(0)
                for byte in range(4):
                    feature = start + 4 * word + byte
                    if feature < feature_count:
                        value = load(values, (block * feature_count + feature) * LANES)
                        position = (value - grid.lows[feature]) * grid.scales[feature]
                        clipped = where(position > 0, where(position < GRID_BINS, position, GRID_BINS - 1), 0)
                        packed = packed | (to_ints(clipped) << (8 * byte))
                store(scratch, square + word * LANES, packed)
            transpose(scratch, scratch, 0, square, scratch, transposed, LANES)
            sample = first + block * LANES
            group, column = divmod(start, GROUP_WIDTH)
            for lane in range(min(LANES, end - sample)):
                at = (group * binned.shape[1] + sample + lane) * GROUP_WIDTH + column
                store(binned, at // 4, load(scratch, transposed + lane * LANES))


def bin_on_grid(values: np.ndarray, grid: BinGrid, binned: np.ndarray, samples: slice) -> None:
    """Bin float32 `values`, (blocks, features, LANES) with a sample in each lane, into `binned[:, samples]`."""
    scratch = aligned(LANES + 2 * LANES * LANES, np.int32)
    scratch[:LANES] = np.arange(LANES) * LANES
    _bin_blocks(values, grid, binned.view(np.int32), samples.start, samples.stop, scratch)

"""The columns of a table of numbers, as bins whose edges lie at the column's quantiles.

Cascades use a faster binner with evenly spaced bins, `boosting/binning.py`. A user's table needs this one: a column
with a long tail would fall into a single even bin, and on a small table every threshold should be tried.
`docs/architecture.md` has the measurements that keep both.
"""

from typing import NamedTuple

import numpy as np

from vj.boosting.binning import GROUP_WIDTH, empty_binned
from vj.runtime.jit import kernel
from vj.runtime.threads import chunks

EXACT_UP_TO = 2048  # rows: up to so many, every distinct value gets a bin
USUAL_BINS = 64
MAX_BINS = 65536

_SAMPLED_ROWS_PER_BIN = 128  # from which the quantiles are taken


class QuantileBins(NamedTuple):
    """A feature with missing values gets two columns. They lie below all values in its own, and above in a copy.

    So a split can send them either way, or part them from the rest. The copies follow the table's own columns.
    """

    edges: np.ndarray  # float64 (columns, bins - 1): a value's bin is the number of edges below it
    copied: np.ndarray  # int64: the features that have a copy
    medians: np.ndarray  # float64 (features,): they stand in for missing values where training saw none

    @property
    def features(self) -> np.ndarray:
        """That of each column."""
        return np.append(np.arange(len(self.medians)), self.copied)

    def to_columns(self, table: np.ndarray, has_missing: bool) -> np.ndarray:
        """The table with its copies, and without missing values."""
        if not has_missing and not len(self.copied):
            return table
        fills = np.append(self.medians, np.full(len(self.copied), np.inf))
        fills[self.copied] = -np.inf
        columns = table.take(self.features, axis=1)
        return np.where(np.isnan(columns), fills, columns)

    def bin_rows(self, columns: np.ndarray, order: np.ndarray) -> np.ndarray:
        """The bins of the rows in `order`, laid out as by `empty_binned`."""
        column_count, edge_count = self.edges.shape
        binned = empty_binned(len(order), column_count, np.uint8 if edge_count < 256 else np.uint16, narrow=True)
        power_of_two = 2 ** edge_count.bit_length()
        padded = np.pad(self.edges, ((0, 0), (0, power_of_two - edge_count)), constant_values=np.inf)
        _search_bins(columns, order, padded, binned, np.zeros(binned.shape[2], np.uint32))
        return binned


@kernel
def _search_bins(table: np.ndarray, order: np.ndarray, edges: np.ndarray, binned: np.ndarray, bins: np.ndarray) -> None:
    """Binary searches without branches. All values of a row take each step together, so that their loads overlap."""
    width = binned.shape[2]
    for group in range(len(binned)):
        group_edges = edges[group * width : (group + 1) * width]
        for sample in range(len(order)):
            values = table[order[sample], group * width :]
            step = edges.shape[1] // 2
            while step:
                for column in range(len(group_edges)):
                    bins[column] += step * (group_edges[column, np.uint32(bins[column] + step - 1)] < values[column])
                step //= 2
            for column in range(len(group_edges)):
                binned[group, sample, column] = bins[column]
                bins[column] = 0


@kernel
def _fill_edges(sorted_columns: np.ndarray, edges: np.ndarray) -> None:
    """Edges lie halfway between neighbouring values: between all if there is room, else after runs of equal length."""
    for column in range(len(sorted_columns)):
        values = sorted_columns[column]
        steps_left = 0  # from one distinct value to the next
        for index in range(len(values) - 1):
            steps_left += values[index] != values[index + 1]
        used = 0
        bin_start = 0
        for index in range(len(values) - 1):
            low, high = values[index], values[index + 1]
            edges_left = edges.shape[1] - used
            if low != high and edges_left:
                bin_is_full = (index + 1 - bin_start) * (edges_left + 1) >= len(values) - bin_start
                if steps_left <= edges_left or bin_is_full:
                    middle = low / 2 + high / 2
                    edges[column, used] = middle if middle < high else low  # it may round up, or be infinite
                    used += 1
                    bin_start = index + 1
                steps_left -= 1


def _sorted_columns(table: np.ndarray) -> np.ndarray:
    """Each column as a sorted row."""
    columns = np.empty(table.shape[::-1])
    for rows in chunks(len(table), 1024):  # a chunk stays in the cache while it is transposed
        columns[:, rows] = table[rows].T
    columns.sort(axis=1)
    return columns


def fit_quantile_bins(table: np.ndarray, bins: int | None, has_missing: bool) -> tuple[QuantileBins, np.ndarray]:
    """The bins for a float64 table, and its columns as from `to_columns`."""
    row_count, feature_count = table.shape
    copied = np.flatnonzero(np.isnan(table).any(axis=0)) if has_missing else np.zeros(0, np.int64)
    columns = QuantileBins(np.zeros((0, 0)), copied, np.zeros(feature_count)).to_columns(table, has_missing)
    if bins is None:
        bins = row_count if row_count <= EXACT_UP_TO else USUAL_BINS
    edges = np.full((columns.shape[1], min(bins, row_count) - 1), np.inf)
    medians = np.zeros(columns.shape[1])
    row_step = max(1, row_count // (_SAMPLED_ROWS_PER_BIN * bins))
    for span in chunks(columns.shape[1], GROUP_WIDTH):
        ordered = _sorted_columns(columns[::row_step, span])
        if row_step > 1 and (np.diff(ordered) == 0).mean(axis=1).max() > 0.5:
            ordered = _sorted_columns(columns[:, span])  # among many ties, a sample could miss the rare values
        _fill_edges(ordered, edges[span])
        medians[span] = ordered[:, ordered.shape[1] // 2]
    max_edges = max(int((edges < np.inf).sum(axis=1).max()), 1)
    return QuantileBins(edges[:, :max_edges].copy(), copied, medians[:feature_count]), columns

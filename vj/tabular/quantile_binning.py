"""The columns of a table of numbers, as bins."""

from typing import NamedTuple

import numpy as np

from vj.boosting.binning import GROUP, empty_codes
from vj.runtime.jit import kernel
from vj.runtime.threads import spans

EXACT_UP_TO = 2048  # rows: up to so many, every distinct value gets a bin
USUAL_BINS = 64
MOST_BINS = 65536

_SAMPLED = 128  # rows for each bin, from which quantiles are taken


class Columns(NamedTuple):
    """A feature with missing values has two columns: they lie below all others in its own, and above in a copy.

    So a split can send them either way, or part them from the rest.
    """

    edges: np.ndarray  # float64 (columns, levels - 1): a value's bin is the number of edges below it
    copied: np.ndarray  # int64: the features that have a copy, after all the table's own columns
    medians: np.ndarray  # float64 (features,): they stand in for values that were never missing in training

    @property
    def features(self) -> np.ndarray:
        """That of each column."""
        return np.append(np.arange(len(self.medians)), self.copied)

    def expand(self, table: np.ndarray, has_missing: bool) -> np.ndarray:
        if not has_missing and not len(self.copied):
            return table
        fills = np.append(self.medians, np.full(len(self.copied), np.inf))
        fills[self.copied] = -np.inf
        wide = table.take(self.features, axis=1)
        return np.where(np.isnan(wide), fills, wide)

    def encode(self, expanded: np.ndarray, order: np.ndarray) -> np.ndarray:
        """The bins of the rows in `order`."""
        codes = empty_codes(
            len(order), len(self.edges), np.uint8 if self.edges.shape[1] < 256 else np.uint16, narrow=True
        )
        steps = self.edges.shape[1].bit_length()
        padded = np.pad(self.edges, ((0, 0), (0, 2**steps - self.edges.shape[1])), constant_values=np.inf)
        _encode(expanded, order, padded, codes, np.zeros(codes.shape[2], np.uint32))
        return codes


@kernel
def _encode(table: np.ndarray, order: np.ndarray, edges: np.ndarray, codes: np.ndarray, bins: np.ndarray) -> None:
    """Binary searches without branches, a step at a time for all of a row's values, so that they overlap."""
    for group in range(len(codes)):
        own = edges[group * codes.shape[2] : (group + 1) * codes.shape[2]]
        for sample in range(len(order)):
            values, reach = table[order[sample], group * codes.shape[2] :], edges.shape[1] // 2
            while reach:
                for column in range(len(own)):
                    bins[column] += reach * (own[column, np.uint32(bins[column] + reach - 1)] < values[column])
                reach //= 2
            for column in range(len(own)):
                codes[group, sample, column], bins[column] = bins[column], 0


@kernel
def _fill_edges(ordered: np.ndarray, edges: np.ndarray) -> None:
    """Halfway between neighbouring values: between all if there is room, else between runs of about equal length."""
    for column in range(len(ordered)):
        values, used, start, changes = ordered[column], 0, 0, 0
        for index in range(len(values) - 1):
            changes += values[index] != values[index + 1]
        for index in range(len(values) - 1):
            low, high, free = values[index], values[index + 1], edges.shape[1] - used
            if low != high and free:
                if changes <= free or (index + 1 - start) * (free + 1) >= len(values) - start:
                    middle = low / 2 + high / 2
                    edges[column, used], used, start = middle if middle < high else low, used + 1, index + 1
                changes -= 1


def _sorted(table: np.ndarray) -> np.ndarray:
    """Each column as a sorted row."""
    ordered = np.empty(table.shape[::-1])
    for rows in spans(len(table), 1024):  # in blocks, which stay in the cache
        ordered[:, rows] = table[rows].T
    ordered.sort(axis=1)
    return ordered


def fit_columns(table: np.ndarray, bins: int | None, has_missing: bool) -> tuple[Columns, np.ndarray]:
    """The columns of a float64 table, and the table expanded to them."""
    copied = np.flatnonzero(np.isnan(table).any(axis=0)) if has_missing else np.zeros(0, np.int64)
    columns = Columns(np.zeros((0, 0)), copied, np.zeros(table.shape[1]))
    table, most = columns.expand(table, has_missing), bins or (len(table) if len(table) <= EXACT_UP_TO else USUAL_BINS)
    edges, medians = np.full((table.shape[1], min(most, len(table)) - 1), np.inf), np.zeros(table.shape[1])
    for span in spans(table.shape[1], GROUP):
        ordered = _sorted(table[:: max(1, len(table) // (_SAMPLED * most)), span])
        if ordered.shape[1] < len(table) and (np.diff(ordered) == 0).mean(axis=1).max() > 0.5:
            ordered = _sorted(table[:, span])  # among many ties, a sample could miss the rare values that matter
        _fill_edges(ordered, edges[span])
        medians[span] = ordered[:, ordered.shape[1] // 2]
    used = max(int((edges < np.inf).sum(axis=1).max()), 1)
    return Columns(edges[:, :used].copy(), copied, medians[: len(columns.medians)]), table

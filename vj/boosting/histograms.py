"""Weighted histograms of the samples in a node, and the choice of the samples that go into them."""

from typing import NamedTuple

import numpy as np

from vj.runtime.jit import inline, subkernel, to_int64
from vj.runtime.vector_operations import prefetch

_PREFETCH_DISTANCE = 8  # rows


class Rows(NamedTuple):
    """The samples that a split search looks at. Each node has a range of them."""

    indices: np.ndarray  # int32, ascending within a node
    labels: np.ndarray  # int32
    weights: np.ndarray  # float32 or float64; the histograms have the same type


def make_rows(count: int, dtype: type) -> Rows:
    room = count + 3  # loops without conditional jumps write a row before they know whether to keep it
    return Rows(np.zeros(room, np.int32), np.zeros(room, np.int32), np.zeros(room, dtype))


@inline
def set_row(rows: Rows, row: np.uintp, index: int, label: int, weight: float) -> None:
    rows.indices[row] = index
    rows.labels[row] = label
    rows.weights[row] = weight


@subkernel
def draw_rows(labels: np.ndarray, weights: np.ndarray, quantum: float, offset: float, rows: Rows) -> int:
    """Systematic sampling by weight, from a random `offset` between 0 and 1. Returns the number of rows.

    A sample that weighs `quantum` or more is always taken. Of the lighter ones, one is taken for each quantum of
    their weight, and stands for all of it; so each histogram is right on average. A quantum of 0 takes all.
    """
    count = np.uintp(0)
    position = offset
    scale = 1 / max(quantum, 1e-308)
    for index in range(len(weights)):
        before = int(position)
        position += min(weights[index] * scale, 1.0)
        set_row(rows, count, index, labels[index], max(weights[index], quantum))
        count += np.uintp(int(position) > before)
    return to_int64(count)


@subkernel
def scale_histogram(histogram: np.ndarray, present: np.ndarray, factor: float) -> None:
    """Multiply the bins of the classes that are `present`. A factor of 0 clears them."""
    for label in range(len(histogram)):
        if present[label]:
            cells = histogram[label].reshape(-1)
            for cell in range(len(cells)):
                cells[cell] *= factor


@subkernel
def add_to_histogram(group: np.ndarray, rows: Rows, start: int, end: int, histogram: np.ndarray) -> None:
    """Add the weights of a range of rows to `histogram`, (classes, bins, width), for one group of binned features."""
    width = np.uintp(group.shape[1])
    cells = histogram.reshape(-1)
    cells_of_a_class = np.uintp(histogram[0].size)
    for row in range(start, end):
        upcoming = rows.indices[min(row + _PREFETCH_DISTANCE, end - 1)]
        prefetch(group, np.int64(upcoming) * group.shape[1])
        bins = group[np.uint32(rows.indices[row])]
        weight = rows.weights[row]
        class_cells = cells[np.uintp(rows.labels[row]) * cells_of_a_class :]
        for first in range(0, len(bins), 4):  # the width is a multiple of four, and the inner loop is unrolled
            for offset in range(4):
                feature = np.uintp(first + offset)
                class_cells[np.uintp(bins[feature]) * width + feature] += weight

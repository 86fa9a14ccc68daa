"""A box's score: the probability that it shows the object, from its strength and the size prior."""

import functools
import math
from typing import NamedTuple

import numpy as np

from vj.cascade.model import Scoring, SizePrior
from vj.runtime.jit import inline, kernel, with_fixed_types
from vj.runtime.sorting import stable_order
from vj.runtime.vector_operations import view_as

_NO_PRIOR = SizePrior(weight=0.0, peer_weight=0.0)
_SCORES, _SIZE_LOG_ODDS, _STRENGTH_LOG_ODDS, _LOG_SIZES, _ALONE, _ORDER, _SPARE = range(7)  # rows of a table


class _Constants(NamedTuple):
    """Those of `Scoring` and `SizePrior`, in a form that a kernel takes."""

    midpoint: float
    slope: float
    neutral_size: float
    largest_size: float
    weight: float
    peer_range: float
    peer_weight: float


@functools.lru_cache(16)
def _constants(scoring: Scoring) -> _Constants:
    numbers = vars(scoring) | vars(scoring.size_prior or _NO_PRIOR)
    return _Constants(*(float(numbers[name]) for name in _Constants._fields))


def sigmoid(log_odds: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-log_odds))


_sigmoid = inline(sigmoid)


@with_fixed_types
@kernel
def _fill_table(
    constants: _Constants, boxes: np.ndarray, strengths: np.ndarray, pixels: int, table: np.ndarray
) -> None:
    """The expected number of a box's peers is the sum of the probabilities of the other boxes of about its size."""
    by_strength, by_size, log_sizes = table[_STRENGTH_LOG_ODDS], table[_SIZE_LOG_ODDS], table[_LOG_SIZES]
    alone = table[_ALONE]  # each box's probability without its peers
    largest = math.log(constants.largest_size / constants.neutral_size)
    for box in range(len(boxes)):
        by_strength[box] = constants.slope * np.log(strengths[box] / constants.midpoint)
        log_sizes[box] = 0.5 * np.log(boxes[box, 2] * boxes[box, 3] / (pixels * constants.neutral_size**2))
        by_size[box] = constants.weight * min(log_sizes[box], largest)
        alone[box] = _sigmoid(by_strength[box] + by_size[box])

    order = view_as(table[_ORDER], np.int64)
    stable_order(log_sizes, order, view_as(table[_SPARE:], np.int64))
    first = end = 0
    total = 0.0
    for box in order:
        while end < len(order) and log_sizes[order[end]] < log_sizes[box] + constants.peer_range:
            total += alone[order[end]]
            end += 1
        while log_sizes[order[first]] < log_sizes[box] - constants.peer_range:
            total -= alone[order[first]]
            first += 1
        by_size[box] += np.log1p(constants.peer_weight * max(total - alone[box], 0.0))
        table[_SCORES, box] = _sigmoid(by_strength[box] + by_size[box])


def _table(scoring: Scoring, boxes: np.ndarray, strengths: np.ndarray, pixels: int) -> np.ndarray:
    table = np.empty((_SPARE + 2, len(strengths)))
    _fill_table(
        _constants(scoring), np.ascontiguousarray(boxes, float), np.ascontiguousarray(strengths, float), pixels, table
    )
    return table


def size_log_odds(scoring: Scoring, boxes: np.ndarray, strengths: np.ndarray, pixels: int) -> np.ndarray:
    """What the sizes of all boxes in an image of so many `pixels` add to the log odds from their strengths."""
    return _table(scoring, boxes, strengths, pixels)[_SIZE_LOG_ODDS]


def score_boxes(scoring: Scoring, boxes: np.ndarray, strengths: np.ndarray, pixels: int) -> np.ndarray:
    """float64 (n,), from 0 to 1, for all the boxes of one image."""
    return _table(scoring, boxes, strengths, pixels)[_SCORES]


def score_strengths(scoring: Scoring, strengths: np.ndarray) -> np.ndarray:
    """Without the size prior."""
    return score_boxes(Scoring(scoring.midpoint, scoring.slope), np.ones((len(strengths), 4)), strengths, 1)

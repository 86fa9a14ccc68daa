"""A box's score: the probability that it shows the object, from its strength and the size prior."""

import math

import numpy as np

from vj.cascade.model import Scoring, SizePrior
from vj.runtime.jit import kernel


def sigmoid(log_odds: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-log_odds))


def strength_log_odds(scoring: Scoring, strengths: np.ndarray) -> np.ndarray:
    return scoring.slope * np.log(strengths / scoring.midpoint)


@kernel
def _add_peers(
    log_sizes: np.ndarray, order: np.ndarray, probabilities: np.ndarray, reach: float, peers: np.ndarray
) -> None:
    """The expected number of a box's peers is the sum of the probabilities of the other boxes of about its size."""
    first = end = 0
    total = 0.0
    for box in order:
        while end < len(order) and log_sizes[order[end]] < log_sizes[box] + reach:
            total += probabilities[order[end]]
            end += 1
        while log_sizes[order[first]] < log_sizes[box] - reach:
            total -= probabilities[order[first]]
            first += 1
        peers[box] = max(total - probabilities[box], 0.0)


def size_log_odds(prior: SizePrior, log_odds: np.ndarray, boxes: np.ndarray, pixels: int) -> np.ndarray:
    """What the sizes of all boxes in an image of so many `pixels` add to the `log_odds` from their strengths."""
    log_sizes = 0.5 * np.log(boxes[:, 2] * boxes[:, 3] / (pixels * prior.neutral_size**2))
    alone = prior.weight * np.minimum(log_sizes, math.log(prior.largest_size / prior.neutral_size))
    if len(boxes) < 2:
        return alone
    peers = np.empty(len(boxes))
    _add_peers(log_sizes, log_sizes.argsort(kind="stable"), sigmoid(log_odds + alone), prior.peer_range, peers)
    return alone + np.log1p(prior.peer_weight * peers)


def score_boxes(scoring: Scoring, boxes: np.ndarray, strengths: np.ndarray, pixels: int) -> np.ndarray:
    """float64 (n,), from 0 to 1, for all the boxes of one image."""
    log_odds = strength_log_odds(scoring, strengths)
    if scoring.size_prior is not None:
        log_odds = log_odds + size_log_odds(scoring.size_prior, log_odds, boxes, pixels)
    return sigmoid(log_odds)

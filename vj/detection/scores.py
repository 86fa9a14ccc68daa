"""A box's score: the probability that it shows the object, from its strength and the size prior."""

import numpy as np

from vj.cascade.model import Scoring, SizePrior


def sigmoid(log_odds: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-log_odds))


def strength_log_odds(scoring: Scoring, strengths: np.ndarray) -> np.ndarray:
    return scoring.slope * np.log(strengths / scoring.midpoint)


def size_log_odds(prior: SizePrior, log_odds: np.ndarray, boxes: np.ndarray, pixels: int) -> np.ndarray:
    """What the sizes of all boxes in an image of so many `pixels` add to the `log_odds` from their strengths."""
    log_sizes = 0.5 * np.log(boxes[:, 2] * boxes[:, 3] / (pixels * prior.neutral_size**2))
    alone = prior.weight * np.minimum(log_sizes, np.log(prior.largest_size / prior.neutral_size))

    # The expected number of a box's peers is the sum of the probabilities of the other boxes of about its size.
    probabilities = sigmoid(log_odds + alone)
    order = log_sizes.argsort(kind="stable")
    sorted_sizes = log_sizes[order]
    running_sums = np.concatenate([[0], probabilities[order].cumsum()])
    first = sorted_sizes.searchsorted(log_sizes - prior.peer_range)
    end = sorted_sizes.searchsorted(log_sizes + prior.peer_range)
    peers = running_sums[end] - running_sums[first] - probabilities
    return alone + np.log1p(prior.peer_weight * np.maximum(peers, 0))


def score_boxes(scoring: Scoring, boxes: np.ndarray, strengths: np.ndarray, pixels: int) -> np.ndarray:
    """float64 (n,), from 0 to 1, for all the boxes of one image."""
    log_odds = strength_log_odds(scoring, strengths)
    if scoring.size_prior is not None:
        log_odds = log_odds + size_log_odds(scoring.size_prior, log_odds, boxes, pixels)
    return sigmoid(log_odds)

"""The moves that a landmark step chooses among, and the offsets along them that it should predict."""

import numpy as np

from vj.scan.landmark_regression import as_complex, as_pairs

_RANGE = 2.5  # standard deviations of the residuals along a move, at an offset of 1
_LEAST_RANGE = 1e-3  # sides
_LEAST_KNOWN = 0.3  # the share of a move that must lie on labelled landmarks, for a view to teach it


def principal_directions(residuals: np.ndarray, count: int) -> np.ndarray:
    """complex (count, landmarks): the ways in which the landmarks most often have to move together."""
    flat = np.nan_to_num(as_pairs(residuals)).reshape(len(residuals), -1)
    _, vectors = np.linalg.eigh(np.einsum("ij,ik->jk", flat, flat))
    return as_complex(vectors.T[::-1][:count].reshape(-1, residuals.shape[1], 2))


def single_directions(landmarks: int) -> np.ndarray:
    """complex (2 * landmarks, landmarks): each landmark alone, to the right and down."""
    return as_complex(np.eye(2 * landmarks).reshape(-1, landmarks, 2))


def offsets_along(moves: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """(moves, views), by least squares on the labelled landmarks. It is NaN where those say too little."""
    known = np.isfinite(residuals)
    lengths = np.abs(moves) ** 2
    known_lengths = np.einsum("ml,vl->mv", lengths, known)
    products = np.einsum("ml,vl->mv", moves.conj(), np.where(known, residuals, 0)).real
    return products / np.where(known_lengths > _LEAST_KNOWN * lengths.sum(axis=1)[:, None], known_lengths, np.nan)


def scaled_moves(directions: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """The directions that some view can teach, each as long as the range of its offsets."""
    offsets = offsets_along(directions, residuals)
    taught = np.isfinite(offsets).any(axis=1)
    ranges = _RANGE * np.sqrt(np.nanmean(offsets[taught] ** 2, axis=1))
    return directions[taught] * np.maximum(ranges, _LEAST_RANGE)[:, None]

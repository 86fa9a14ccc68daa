"""What poor light and poor cameras do to pixels. Objects and background get the same, so that it tells nothing."""

import functools

import cv2
import numpy as np

_STRONGEST_NOISE = 10  # grey levels of standard deviation


def toned(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """With another exposure and a bent brightness curve."""
    curve = 255 * rng.uniform(0.5, 1.3) * np.linspace(0, 1, 256) ** np.exp(rng.uniform(-0.6, 0.6))
    return cv2.LUT(pixels, np.rint(curve.clip(0, 255)).astype(np.uint8))


@functools.cache
def _noise() -> np.ndarray:
    return np.random.default_rng(0).standard_normal(1 << 20, np.float32)


def noisy(pixels: np.ndarray, grain: float, rng: np.random.Generator) -> np.ndarray:
    """With noise whose specks are `grain` pixels wide."""
    height, width = (max(1, round(side / grain)) for side in pixels.shape)
    specks = np.resize(_noise()[rng.integers(len(_noise()) // 2) :][: height * width], (height, width))
    specks = cv2.resize(specks, pixels.shape[::-1]) * rng.uniform(0.2, 1) * _STRONGEST_NOISE
    return cv2.add(pixels.astype(np.float32), specks, dtype=cv2.CV_8U)

"""Photometric augmentation: what poor light and poor cameras do to pixels.

Backgrounds and positives both use these functions. Each recipe sets how often for its positives.
"""

import functools

import cv2
import numpy as np

from vj.features.colour.luma_chroma import LumaChroma
from vj.features.colour.octaves import neutral_chroma

_STRONGEST_NOISE = 10  # grey levels of standard deviation
_TINTED = 0.3  # the share of the pictures that get another saturation and a colour cast


def random_tone(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """With another exposure and a bent brightness curve."""
    exposure = rng.uniform(0.5, 1.3)
    gamma = np.exp(rng.uniform(-0.6, 0.6))
    curve = 255 * exposure * np.linspace(0, 1, 256) ** gamma
    return cv2.LUT(pixels, np.rint(curve.clip(0, 255)).astype(np.uint8))


def random_shadow(stack: np.ndarray, object_side: float, rng: np.random.Generator) -> np.ndarray:
    """Pictures that are lit from one side. The shadow's edge, soft or hard, crosses the object at their centre."""
    height, width = stack.shape[1:]
    y, x = np.ogrid[:height, :width]
    direction = rng.choice([0, np.pi]) + rng.normal(0, 0.5)
    distances = ((x - width / 2) * np.cos(direction) + (y - height / 2) * np.sin(direction)) / object_side
    edge, softness = rng.uniform(-0.2, 0.2), rng.uniform(0.03, 0.25)
    lit = (1 + np.tanh((distances - edge) / softness)) / 2
    gains = (1 - lit) * rng.uniform(0.1, 0.6) + lit * rng.uniform(1, 1.6)
    return np.minimum(stack * gains.astype(np.float32), 255).astype(np.uint8)


def random_colour(picture: LumaChroma, grey_share: float, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Its planes of colour as they are, or made grey; and then perhaps tinted, as by a lamp or an old print."""
    chroma = picture.chroma
    grey, tinted = rng.random(2) < (grey_share, _TINTED)
    saturation = 0.0 if grey else np.exp(rng.uniform(-0.8, 0.4))
    casts = rng.normal(0, (18, 8)) * tinted
    if not chroma or not (grey or tinted):
        return chroma
    neutral = np.array(neutral_chroma(picture.true_colour))[:, None]
    curves = neutral + saturation * (np.arange(256) - neutral) + casts[:, None]
    curves = curves if picture.true_colour else np.abs(curves)
    return tuple(map(cv2.LUT, chroma, curves.clip(0, 127).round().astype(np.uint8), strict=False))


def blurred(picture: LumaChroma, deviation: float) -> LumaChroma:
    return picture.resampled(picture.size, lambda plane, _, pitch: cv2.GaussianBlur(plane, (0, 0), deviation / pitch))


@functools.cache
def _noise() -> np.ndarray:
    """Drawn once, because a random piece of it is much quicker to take than new numbers are."""
    return np.random.default_rng(0).standard_normal(1 << 20, np.float32)


def random_noise(pixels: np.ndarray, grain: float, rng: np.random.Generator) -> np.ndarray:
    """With noise whose specks are `grain` pixels wide."""
    height, width = (max(1, round(side / grain)) for side in pixels.shape)
    start = rng.integers(len(_noise()) // 2)
    specks = np.resize(_noise()[start : start + height * width], (height, width))
    specks = cv2.resize(specks, pixels.shape[::-1]) * rng.uniform(0.2, 1) * _STRONGEST_NOISE
    return cv2.add(pixels.astype(np.float32), specks, dtype=cv2.CV_8U)

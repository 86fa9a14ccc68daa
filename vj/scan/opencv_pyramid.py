"""Where OpenCV 4 places its windows, roundings included, so that its cascades give the same boxes here."""

import functools
import math

import numpy as np

from vj.errors import Error
from vj.scan.pyramid import Pyramid, Size, make_octaves, make_pyramid
from vj.scan.scanner import Scanner

MOST_LEVELS = 20_000


def _scales(size: Size, window: Size, factor: float, smallest: Size, largest: Size) -> np.ndarray:
    """float32 powers of `factor` whose window is within the limits, or else the one nearest to `smallest`."""
    powers, power = [], 1.0
    while round(window[0] * power) <= size[0] and round(window[1] * power) <= size[1]:
        powers.append(power)
        power *= factor
        if len(powers) > MOST_LEVELS:
            raise Error(f"a scale factor of {factor} makes over {MOST_LEVELS} pyramid levels")
    scales = np.array(powers, np.float32)
    sizes = np.rint(scales[:, None] * np.array(window, np.float32))
    allowed = ((sizes >= smallest) & (sizes <= (largest if all(largest) else size))).all(axis=1)
    if allowed.any() or not powers:
        return scales[allowed]
    return scales[[np.square(sizes - smallest).sum(axis=1).argmin()]]


@functools.lru_cache(1024)
def plan(size: Size, window: Size, factor: float, smallest: Size = (0, 0), largest: Size = (0, 0)) -> Pyramid:
    scales = _scales(size, window, factor, smallest, largest)
    sizes = np.rint(np.array(size, np.float32) / scales[:, None]).astype(int).tolist()
    levels: list[tuple[float, ...]] = []
    for scale, (width, height) in zip(scales.tolist(), sizes, strict=True):
        step = 2 if scale < 2 else 1
        across, down = max(width + 1 - window[0], 0), max(height + 1 - window[1], 0)
        # OpenCV deals each level's rows into stripes, whose rounded height can leave out the last row.
        stripes = math.ceil(max(sizes[0][0] + 1 - window[0], 0) / 32)
        rows = (
            min(math.ceil(down / step), stripes * max(math.ceil(down // step / stripes), 1))
            if across and stripes
            else 0
        )
        levels.append((0, *size, width, height, 0, 0, step, math.ceil(across / step), rows, True, scale, scale))
    return make_pyramid(levels, 1)


def rounded(boxes: np.ndarray) -> np.ndarray:
    """A float32 times a small integer is exact as a float64, so this rounds as float32 arithmetic does."""
    return np.rint(boxes.astype(np.float32)).astype(np.int32)


def scan(
    scanner: Scanner, grey: np.ndarray, window: Size, factor: float, smallest: Size, largest: Size, threads: int
) -> tuple[np.ndarray, np.ndarray]:
    """The windows that pass, as int32 (n, 4) and not yet clipped, and their sums in the last stage."""
    pyramid = plan((grey.shape[1], grey.shape[0]), window, factor, smallest, largest)
    hits = scanner.scan(make_octaves(grey, 1), pyramid, threads) if pyramid.windows else np.empty(0)
    if not len(hits):
        return np.empty((0, 4), np.int32), np.empty(0)
    return rounded(pyramid.boxes(hits, window)), scanner.sums(hits)

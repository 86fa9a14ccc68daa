"""Where OpenCV 4 places its windows, roundings included, so that its cascades give the same boxes here."""

import functools
import math

import numpy as np

from vj.errors import Error
from vj.files.images.pixels import Size
from vj.scan.pyramid import Level, Pyramid, make_pyramid

MAX_LEVELS = 20_000

_STRIPE_COLUMNS = 32


def _scales(size: Size, window: Size, factor: float, smallest: Size, largest: Size) -> np.ndarray:
    """float32 powers of `factor` whose window is within the limits, or else the one nearest to `smallest`."""
    powers = []
    power = 1.0
    while round(window[0] * power) <= size[0] and round(window[1] * power) <= size[1]:
        powers.append(power)
        power *= factor
        if len(powers) > MAX_LEVELS:
            raise Error(f"a scale factor of {factor} makes over {MAX_LEVELS} pyramid levels")
    scales = np.array(powers, np.float32)
    sizes = np.rint(scales[:, None] * np.array(window, np.float32))
    allowed = ((sizes >= smallest) & (sizes <= (largest if all(largest) else size))).all(axis=1)
    if allowed.any() or not powers:
        return scales[allowed]
    return scales[[np.square(sizes - smallest).sum(axis=1).argmin()]]


def _rows_scanned(positions: int, step: int, stripes: int) -> int:
    """OpenCV deals a level's rows out to stripes for its threads. Their rounded height can leave out the last row."""
    stripe_height = max(math.ceil(positions // step / stripes), 1)
    return min(math.ceil(positions / step), stripes * stripe_height)


@functools.lru_cache(1024)
def plan_opencv_pyramid(
    size: Size, window: Size, factor: float, smallest: Size = (0, 0), largest: Size = (0, 0)
) -> Pyramid:
    scales = _scales(size, window, factor, smallest, largest)
    sizes = np.rint(np.array(size, np.float32) / scales[:, None]).astype(int).tolist()
    levels = []
    for scale, (width, height) in zip(scales.tolist(), sizes, strict=True):
        step = 2 if scale < 2 else 1
        across, down = max(width + 1 - window[0], 0), max(height + 1 - window[1], 0)
        stripes = math.ceil(max(sizes[0][0] + 1 - window[0], 0) / _STRIPE_COLUMNS)
        rows = _rows_scanned(down, step, stripes) if across and stripes else 0
        level = Level(
            0, size[0], size[1], width, height,
            left=0, top=0, step=step, columns=math.ceil(across / step), rows=rows, skips=True,
            x_scale=scale, y_scale=scale,
        )  # fmt: skip
        levels.append(level)
    return make_pyramid(levels, 1)


def round_as_opencv(boxes: np.ndarray) -> np.ndarray:
    """A float32 times a small integer is exact as a float64, so this rounds as OpenCV's float32 arithmetic does."""
    return np.rint(boxes.astype(np.float32)).astype(np.int32)

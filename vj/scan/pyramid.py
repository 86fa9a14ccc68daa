"""The levels at which an image is scanned, and the bands of them that threads share out."""

import functools
import math
from typing import NamedTuple

import cv2
import numpy as np

from vj.cascade.model import Search
from vj.features.warping import SLACK

Size = tuple[int, int]  # width, height

BAND_ROWS = 64  # rows of windows

LEVEL = np.dtype([
    ("source", "i8"), ("source_width", "i8"), ("source_height", "i8"),  # the octave that it is resampled from
    ("width", "i8"), ("height", "i8"),
    ("left", "i8"), ("top", "i8"), ("step", "i8"), ("columns", "i8"), ("rows", "i8"),  # the grid of windows
    ("skips", "i8"),  # OpenCV's rule: the window after one that the first stage rejects is not looked at
])  # fmt: skip


class Pyramid(NamedTuple):
    """The geometry of a scan. It depends on the image's size, not on its pixels."""

    levels: np.ndarray  # LEVEL (n,)
    scales: np.ndarray  # float64 (n, 4): what turns a box on each level into one on the image
    bands: np.ndarray  # int64 (n, 3): level, first row, rows
    octaves: int  # the image and its halvings that the levels use
    windows: int
    widest: int  # columns of windows

    def with_bands(self, bands: np.ndarray) -> "Pyramid":
        return self._replace(bands=bands, windows=int(self.levels["columns"][bands[:, 0]] @ bands[:, 2]))

    def part(self, index: int, count: int) -> "Pyramid":
        """One of `count` runs of bands, with about equal numbers of windows."""
        if count == 1 or not self.windows:
            return self
        sizes = self.levels["columns"][self.bands[:, 0]] * self.bands[:, 2]
        return self.with_bands(self.bands[(sizes.cumsum() - sizes // 2 - 1) * count // self.windows == index])

    def boxes(self, hits: np.ndarray, window: Size) -> np.ndarray:
        """float64 (n, 4): the windows at `hits`, in the image's pixels."""
        boxes = np.empty((len(hits), 4))
        boxes[:, 0], boxes[:, 1], boxes[:, 2:] = hits["x"], hits["y"], window
        return boxes * self.scales.take(hits["level"], axis=0)


def bands_of(rows: list[int], height: int = BAND_ROWS) -> np.ndarray:
    """Cut each level's rows into bands of about the same height, at most `height`."""
    bands = []
    for level, count in enumerate(rows):
        size = math.ceil(count / math.ceil(count / height)) if count else 1
        bands += [(level, first, min(size, count - first)) for first in range(0, count, size)]
    return np.array(bands, np.int64).reshape(-1, 3)


def make_pyramid(levels: list[tuple[float, ...]], octaves: int) -> Pyramid:
    """Each level is the fields of `LEVEL`, then the image's pixels per pixel of its own, across and down."""
    table = np.array([level[:-2] for level in levels], LEVEL)
    scales = np.array([level[-2:] * 2 for level in levels]).reshape(-1, 4)
    columns, rows = table["columns"].tolist(), table["rows"].tolist()
    windows = sum(across * down for across, down in zip(columns, rows, strict=True))
    return Pyramid(table, scales, bands_of(rows), octaves, windows, max(columns, default=0))


@functools.lru_cache(256)
def plan(size: Size, window: Size, search: Search, smallest: float = 1.0, largest: float = math.inf) -> Pyramid:
    """Levels for objects from `smallest` to `largest` times the model's smallest size.

    Each comes from the nearest larger halving of the image, which keeps fine detail from aliasing.
    The last is the one whose window just covers the image with the border.
    """
    (width, height), step = size, search.step
    border_x, border_y = (round(side * search.border) for side in window)
    levels: list[tuple[float, ...]] = []
    scale, octave, source, octaves = smallest * search.first_scale, 0, 0, 1
    too_small = any(
        side < round(own * search.first_scale * min(smallest, 1)) for side, own in zip(size, window, strict=True)
    )
    while scale <= largest * search.first_scale * (1 + 1e-9) and not too_small:
        while scale >= 2 << octave:
            source += (width >> octave) * (height >> octave)
            octave += 1
        source_width, source_height = width >> octave, height >> octave
        level_width, level_height = (round((side << octave) / scale) for side in (source_width, source_height))
        spare_x, spare_y = level_width + 2 * border_x - window[0], level_height + 2 * border_y - window[1]
        if min(spare_x, spare_y, level_width - 1, level_height - 1) < 0:
            break
        grid = -border_x, -border_y, step, spare_x // step + 1, spare_y // step + 1
        scales = (source_width << octave) / level_width, (source_height << octave) / level_height
        levels.append((source, source_width, source_height, level_width, level_height, *grid, False, *scales))
        scale, octaves = scale * search.scale_factor, octave + 1
    return make_pyramid(levels, octaves)


@functools.lru_cache(256)
def octave_table(size: Size, octaves: int) -> np.ndarray:
    """int64 (3, octaves): where the image and each halving start in `make_octaves`, their widths and their heights."""
    widths, heights = (side >> np.arange(octaves) for side in size)
    return np.array([np.cumsum(widths * heights) - widths * heights, widths, heights])


def make_octaves(image: np.ndarray, octaves: int) -> np.ndarray:
    """A grey image and its halvings, end to end in one flat, read-only array. An odd last row or column is dropped."""
    flat = np.empty(image.size * (4 if octaves > 1 else 3) // 3 + SLACK, np.uint8)
    flat[: image.size].reshape(image.shape)[:] = image
    start, (height, width) = image.size, image.shape
    for _ in range(1, octaves):
        width, height = width // 2, height // 2
        half = flat[start : start + width * height].reshape(height, width)
        image = cv2.resize(image[: 2 * height, : 2 * width], (width, height), half, interpolation=cv2.INTER_AREA)
        start += half.size
    flat.flags.writeable = False  # one array type for the kernels
    return flat

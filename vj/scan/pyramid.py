"""The image pyramid: the levels at which an image is scanned, and the bands of them that threads share out."""

import functools
import math
from typing import NamedTuple

import numpy as np

from vj.cascade.model import HeadStart, Search
from vj.features.colour.octaves import OCTAVE_GAP
from vj.files.images.pixels import Size
from vj.runtime.jit import kernel, with_fixed_types

BAND_ROWS = 64  # rows of windows


class Level(NamedTuple):
    source: int  # where its octave starts among the pixels of the `Octaves`
    source_width: int
    source_height: int
    width: int
    height: int
    left: int  # of its grid of windows
    top: int
    step: int
    columns: int
    rows: int
    skips: bool  # OpenCV's rule: the window after one that the first stage rejects is not looked at
    x_scale: float  # the image's pixels for one of the level's
    y_scale: float
    head_start: float = 0.0  # what each window's sum starts from


_LEVEL_RECORD = np.dtype([(name, "f8" if kind is float else "i8") for name, kind in Level.__annotations__.items()])


class Shard(NamedTuple):
    """One of `total` parts of a scan, each with about as many windows."""

    number: int = 0
    total: int = 1


WHOLE_SCAN = Shard()


class Pyramid(NamedTuple):
    """The geometry of a scan. It depends on the image's size, and not on its pixels."""

    levels: np.ndarray  # records with the fields of `Level`
    box_scales: np.ndarray  # float64 (levels, 4): the factors that turn a box on each level into one on the image
    bands: np.ndarray  # int64 (n, 3): each one's level, its first row of windows, and its number of rows
    octaves: int  # that the levels use, the image itself included
    windows: int
    widest: int  # the most columns of windows in a level

    def _windows_in(self, bands: np.ndarray) -> np.ndarray:
        return self.levels["columns"][bands[:, 0]] * bands[:, 2]

    def with_bands(self, bands: np.ndarray) -> Pyramid:
        return self._replace(bands=bands, windows=int(self._windows_in(bands).sum()))

    def shard(self, shard: Shard) -> Pyramid:
        """A band belongs to the shard in which its middle window lies."""
        if shard.total == 1 or not self.windows:
            return self
        sizes = self._windows_in(self.bands)
        middles = sizes.cumsum() - sizes // 2 - 1
        return self.with_bands(self.bands[middles * shard.total // self.windows == shard.number])

    def boxes(self, candidates: np.ndarray, window: Size) -> np.ndarray:
        """float64 (n, 4): the contiguous candidates of a scan, in the image's pixels."""
        boxes = np.empty((len(candidates), 4))
        _fill_boxes(candidates, *window, self.box_scales, boxes)
        return boxes


@with_fixed_types
@kernel
def _fill_boxes(candidates: np.ndarray, width: int, height: int, scales: np.ndarray, boxes: np.ndarray) -> None:
    for index, candidate in enumerate(candidates):
        for coordinate, on_level in enumerate((np.int64(candidate.x), np.int64(candidate.y), width, height)):
            boxes[index, coordinate] = on_level * scales[candidate.level, coordinate]


def cut_into_bands(rows: list[int], max_rows: int = BAND_ROWS) -> np.ndarray:
    """Cut each level's `rows` of windows into bands of about the same height."""
    bands = []
    for level, count in enumerate(rows):
        if count:
            height = math.ceil(count / math.ceil(count / max_rows))
            bands += [(level, first, min(height, count - first)) for first in range(0, count, height)]
    return np.array(bands, np.int64).reshape(-1, 3)


def make_pyramid(levels: list[Level], octaves: int, band_rows: int = BAND_ROWS) -> Pyramid:
    return Pyramid(
        levels=np.array(levels, _LEVEL_RECORD),
        box_scales=np.array([(level.x_scale, level.y_scale) * 2 for level in levels]).reshape(-1, 4),
        bands=cut_into_bands([level.rows for level in levels], band_rows),
        octaves=octaves,
        windows=sum(level.columns * level.rows for level in levels),
        widest=max((level.columns for level in levels), default=0),
    )


@functools.lru_cache(1024)
def plan_pyramid(
    size: Size,
    window: Size,
    search: Search,
    smallest: float = 1.0,
    largest: float = math.inf,
    band_rows: int = BAND_ROWS,
    head_start: HeadStart | None = None,
    is_grey: bool = False,
    usual_smallest: float = 1.0,
) -> Pyramid:
    """Levels for objects from `smallest` to `largest` times the model's smallest size.

    The head start counts from `usual_smallest` times that size.
    The last level is the one whose window just covers the image with the border, or the last within `largest_box`.
    """
    width, height = size
    min_width, min_height = (round(side * search.first_scale * min(smallest, 1)) for side in window)
    if width < min_width or height < min_height:
        return make_pyramid([], 1)
    border_x, border_y = (round(side * search.border) for side in window)
    levels = []
    octaves_used = 1
    octave = 0
    octave_start = 0
    scale = smallest * search.first_scale
    while scale <= largest * search.first_scale * (1 + 1e-9):
        while scale >= 2 ** (octave + 1):
            octave_start += (width >> octave) * (height >> octave) + OCTAVE_GAP
            octave += 1
        source_width, source_height = width >> octave, height >> octave
        covered_width, covered_height = source_width << octave, source_height << octave  # in the image's pixels
        level_width, level_height = round(covered_width / scale), round(covered_height / scale)
        room_x, room_y = level_width + 2 * border_x - window[0], level_height + 2 * border_y - window[1]
        is_too_small = min(level_width / window[0], level_height / window[1]) * search.largest_box < 1
        if min(room_x, room_y) < 0 or min(level_width, level_height) < 1 or is_too_small:
            break
        level = Level(
            octave_start, source_width, source_height, level_width, level_height,
            left=-border_x, top=-border_y, step=search.step,
            columns=room_x // search.step + 1, rows=room_y // search.step + 1, skips=False,
            x_scale=covered_width / level_width, y_scale=covered_height / level_height,
            head_start=head_start.at(scale / search.first_scale / usual_smallest, is_grey) if head_start else 0.0,
        )  # fmt: skip
        levels.append(level)
        octaves_used = octave + 1
        scale *= search.scale_factor
    return make_pyramid(levels, octaves_used, band_rows)

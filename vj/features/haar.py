"""The Haar families: every way to place them in a window, and their values on crops."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from vj.errors import Error, whole_number
from vj.features.feature_extractor import FeatureExtractor
from vj.features.integral_images import LONGEST_SIDE, SHORTEST_SIDE
from vj.features.patches import UNNORMALISED, grey_format, pack
from vj.features.rectangles import Features
from vj.files.images.pixels import Size
from vj.files.images.reading import to_grey
from vj.runtime.threads import chunks, parallel_map, thread_count

# Each family is a grid of equal cells, given as rectangles of cells: x, y, width, height and weight. The whole grid
# counts -1, and the parts bring the total weight to 0, so that brightness cancels out.
FAMILIES = {
    "two-x": [(0, 0, 2, 1, -1), (1, 0, 1, 1, 2)],
    "two-y": [(0, 0, 1, 2, -1), (0, 1, 1, 1, 2)],
    "three-x": [(0, 0, 3, 1, -1), (1, 0, 1, 1, 3)],
    "three-y": [(0, 0, 1, 3, -1), (0, 1, 1, 1, 3)],
    "four": [(0, 0, 2, 2, -1), (1, 0, 1, 1, 2), (0, 1, 1, 1, 2)],
    "centre-surround": [(0, 0, 3, 3, -1), (1, 1, 1, 1, 9)],
}
MAX_VALUES = 2**31  # 8 GB of float32
MAX_FEATURES = 2**24


def haar_pool(
    window: Size,
    families: Sequence[str] = tuple(FAMILIES),
    count: int | None = None,
    seed: int | np.random.Generator = 0,
) -> Features:
    """The Haar features of a (width, height) window: all of them, or `count` drawn at random in random order.

    The families are "two-x", "two-y", "three-x", "three-y", "four" and "centre-surround". The result's
    `rects` is int32 (n, 3, 5): x, y, width, height and weight of each feature's rectangles.

    >>> len(haar_pool((24, 24)).rects)
    170800
    >>> haar_pool((3, 3), ["centre-surround"]).rects[0, :2].tolist()
    [[0, 0, 3, 3, -1], [1, 1, 1, 1, 9]]
    """
    width, height = (whole_number("a side of the window", side, SHORTEST_SIDE, LONGEST_SIDE) for side in window)
    names = [families] if isinstance(families, str) else list(families)
    if not names or not set(names) <= FAMILIES.keys():
        raise Error(f"the families are {', '.join(FAMILIES)}; not {families!r}")
    patterns = np.zeros((len(names), 3, 5), np.int32)
    for pattern, name in zip(patterns, names, strict=True):
        pattern[: len(FAMILIES[name])] = FAMILIES[name]

    # A kind is a family with a size of cell. Features are numbered kind by kind, then row by row.
    family, cell_height, cell_width = np.mgrid[: len(names), 1 : height + 1, 1 : width + 1].reshape(3, -1)
    across = np.maximum(width + 1 - patterns[family, 0, 2] * cell_width, 0)
    down = np.maximum(height + 1 - patterns[family, 0, 3] * cell_height, 0)
    placements = across * down
    ends = np.cumsum(placements)
    total = ends[-1]
    count = total if count is None else min(whole_number("count", count, 1), total)
    if count > MAX_FEATURES:
        raise Error(f"{count:,} features are over the limit of {MAX_FEATURES:,}; draw fewer with haar_pool(count=...)")
    numbers = np.arange(count) if count == total else np.random.default_rng(seed).choice(total, count, replace=False)
    kind = np.searchsorted(ends, numbers, side="right")
    y, x = np.divmod(numbers - ends[kind] + placements[kind], across[kind])

    rects = patterns[family[kind]]
    rects[..., :4] *= np.tile(np.column_stack([cell_width[kind], cell_height[kind]]), 2)[:, None]
    rects[..., :2] += np.column_stack([x, y])[:, None]
    rects[rects[..., 4] == 0] = 0  # the unused ones
    return Features(rects, np.zeros(len(rects), np.int32))


def haar_features(
    crops: ArrayLike, pool: Features | None = None, *, normalize: bool = True, threads: int | None = None
) -> np.ndarray:
    """The value of each feature of `pool` on each crop, as float32 (crops, features).

    `crops` are grey and of one size: (n, height, width), or (height, width) for a single one. Pixels
    that are not uint8 are brought to 8 bits, as for detection. The default pool is every feature that fits.
    `normalize` divides each value by the area and the standard deviation of the crop without its outermost
    pixels, as a cascade does; a flat crop gives zeros.

    >>> crop = np.array([[0, 0, 9, 9]] * 4, np.uint8)
    >>> haar_features(crop, haar_pool((4, 4), ["two-x"]), normalize=False).max().item()
    72.0
    """
    try:
        stack = np.asarray(crops)
    except ValueError as error:
        raise Error("the crops must all have the same size") from error
    if stack.ndim not in (2, 3):
        raise Error(f"crops must be grey, with the shape (n, height, width), not {stack.shape}")
    height, width = (
        whole_number("a side of the crops", side, SHORTEST_SIDE, LONGEST_SIDE) for side in stack.shape[-2:]
    )
    stack = to_grey(stack.reshape(-1, width)).reshape(-1, height, width)
    pool = haar_pool((width, height)) if pool is None else pool
    if pool.planes.any() or not pool.fit_into((width, height)):
        raise Error(f"the pool has features that do not fit into crops of {width}x{height}")
    if len(stack) * len(pool.rects) > MAX_VALUES:
        raise Error(f"{len(stack):,} crops times {len(pool.rects):,} features are too many; use haar_pool(count=...)")
    patch = grey_format((width, height), 0.0 if normalize else UNNORMALISED)
    extractor = FeatureExtractor(pool, patch)
    values = np.empty((len(stack), len(pool.rects)), np.float32)

    def extract(span: slice) -> None:
        values[span] = extractor(pack(stack[span], patch))

    parallel_map(extract, chunks(len(stack), extractor.patches_at_once), thread_count(threads))
    return values

"""The options of a `Detector`: their types, and the checks of its sizes and angles."""

from collections.abc import Iterable
from typing import TypedDict

import numpy as np

from vj.errors import Error, number
from vj.files.images.pixels import Size

Extent = float | tuple[float, float]  # a height, or width and height


class DetectorOptions(TypedDict, total=False):
    """The keyword arguments of `Detector`, for functions that hand them on."""

    threshold: float | None
    min_size: Extent | None
    max_size: Extent | None
    threads: int | None
    color: str
    angles: Iterable[float] | None


def window_multiples(name: str, size: Extent, window: Size) -> list[float]:
    """How many times the window each given side of `size` is."""
    sides = list(size) if isinstance(size, tuple | list | np.ndarray) else [size]
    if len(sides) not in (1, 2):
        raise Error(f"{name} must be a height or (width, height), not {size!r}")
    window_sides = window[-len(sides) :]
    return [number(name, side, 1, 1e9) / window_side for side, window_side in zip(sides, window_sides, strict=True)]


def distinct_angles(angles: Iterable[float] | None) -> list[float]:
    """0, and then each other angle once, above -180 and up to 180 degrees."""
    if angles is None:
        return [0.0]
    if not isinstance(angles, Iterable) or isinstance(angles, str):
        raise Error(f"angles must be a list of degrees, such as [-40, 40], not {angles!r}")
    wrapped = [180 - (180 - number("an angle", angle, -360, 360)) % 360 for angle in angles]
    return list(dict.fromkeys([0.0, *wrapped]))

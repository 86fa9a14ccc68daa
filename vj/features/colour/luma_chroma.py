"""A picture as grey pixels and, at half their resolution, two planes of colour.

Grey is (R + 2G + B) / 4. The planes are |R - B| and 2G - R - B, each divided by that. All three stay the same when red
and blue swap, so an RGB array that is taken for BGR loses nothing.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from vj.files.images.pixels import Size, resize
from vj.files.images.reading import Picture, to_grey, to_pixels
from vj.runtime.byte_operations import (
    BYTE_LANES,
    amplify,
    average,
    cast_lanes,
    load_lanes,
    load_pairs,
    load_triples,
    minimum,
    saturating_sub,
    store_lanes,
)
from vj.runtime.jit import inline, kernel
from vj.runtime.vector_operations import Vector

NEUTRAL_CHROMA = 0, 64  # the two planes of a grey picture. Their values are below 128.

_DARKNESS = 16  # added to the brightness, so that noise in the shadows gives no strong colour


class LumaChroma(NamedTuple):
    """One picture, or a stack of them along a first axis. An odd last row or column has no colour of its own."""

    grey: np.ndarray  # uint8 (height, width)
    chroma: tuple[np.ndarray, ...] = ()  # two uint8 (height // 2, width // 2); none if the picture is grey

    @property
    def size(self) -> Size:
        return self.grey.shape[-1], self.grey.shape[-2]

    @property
    def planes(self) -> tuple[np.ndarray, ...]:
        return self.grey, *self.chroma

    def mapped(self, change: Callable[[np.ndarray], np.ndarray]) -> LumaChroma:
        """With the same change to every plane."""
        return LumaChroma(change(self.grey), tuple(map(change, self.chroma)))

    def resampled(self, size: Size, resample: Callable[[np.ndarray, Size, int], np.ndarray]) -> LumaChroma:
        """`resample` gets each plane, its new size, and the number of grey pixels across one of its own."""
        half = size[0] // 2, size[1] // 2
        chroma = tuple(resample(plane, half, 2) for plane in self.chroma if min(half))
        return LumaChroma(resample(self.grey, size, 1), chroma)

    def resized(self, size: Size, method: Callable[[np.ndarray, Size], np.ndarray] = resize) -> LumaChroma:
        return self if size == self.size else self.resampled(size, lambda plane, new, _: method(plane, new))

    def warped(self, matrix: np.ndarray, size: Size, replicate: bool = True) -> LumaChroma:
        """`matrix` takes the new pixels' centres to the old ones'. The edge repeats outwards, or else black follows."""
        border = cv2.BORDER_REPLICATE if replicate else cv2.BORDER_CONSTANT
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP

        def resample(plane: np.ndarray, new: Size, pitch: int) -> np.ndarray:
            centre = (pitch - 1) / 2  # of the plane's first pixel, in grey pixels
            shift = (matrix @ (centre, centre, 1) - centre) / pitch
            return cv2.warpAffine(plane, np.column_stack([matrix[:, :2], shift]), new, flags=flags, borderMode=border)

        return self.resampled(size, resample)

    def cropped(self, left: int, top: int, right: int, bottom: int) -> LumaChroma:
        """A view. Where `left` or `top` is odd, the colour is off by one grey pixel."""
        grey = self.grey[..., top:bottom, left:right]
        height, width = grey.shape[-2] // 2, grey.shape[-1] // 2
        rows, columns = slice(top // 2, top // 2 + height), slice(left // 2, left // 2 + width)
        return LumaChroma(grey, tuple(plane[..., rows, columns] for plane in self.chroma if height and width))

    def pick(self, chosen: int | slice | np.ndarray) -> LumaChroma:
        """Of a stack."""
        return self.mapped(lambda plane: plane[chosen])

    def with_chroma(self) -> LumaChroma:
        """A grey picture gets neutral planes of colour."""
        half = self.size[1] // 2, self.size[0] // 2
        return LumaChroma(self.grey, self.chroma or tuple(np.full(half, level, np.uint8) for level in NEUTRAL_CHROMA))

    @staticmethod
    def stack(pictures: Sequence[LumaChroma]) -> LumaChroma:
        """Pictures of one size. If any has colour, all get it."""
        if any(picture.chroma for picture in pictures):
            pictures = [picture.with_chroma() for picture in pictures]
        grey, *chroma = map(np.array, zip(*(picture.planes for picture in pictures), strict=True))
        return LumaChroma(grey, tuple(chroma))


@inline
def gains_for(levels: Vector, numerator: float, floor: float) -> Vector:
    """The gains with which `amplify` multiplies by numerator / 256 / (level + floor)."""
    quotients = numerator / (cast_lanes(levels, np.float32) + floor)
    return cast_lanes(cast_lanes(quotients, np.int32), np.uint16)


@inline
def amplify_difference(left: Vector, right: Vector, gains: Vector) -> Vector:
    """64 plus the amplified difference, from 0 to 127."""
    above = amplify(saturating_sub(left, right), gains)
    below = amplify(saturating_sub(right, left), gains)
    return minimum(saturating_sub(above + 64, below), 127)


@inline
def _halved(row: np.ndarray, x: int) -> Vector:
    even, odd = load_pairs(row, 2 * x)
    return average(even, odd)


@kernel
def _fill_grey(pixels: np.ndarray, grey: np.ndarray) -> None:
    """Both are flat."""
    in_vectors = len(grey) // BYTE_LANES * BYTE_LANES
    for at in range(0, in_vectors, BYTE_LANES):
        first, green, last = load_triples(pixels, 3 * at)
        store_lanes(grey, at, average(average(first, last), green))
    for at in range(in_vectors, len(grey)):
        grey[at] = (((pixels[3 * at] + pixels[3 * at + 2] + 1) >> 1) + pixels[3 * at + 1] + 1) >> 1


@kernel
def _fill_chroma(pixels: np.ndarray, scratch: np.ndarray, chroma: np.ndarray) -> None:
    """The last vector of a row spills into the next row, so each plane has a vector of room after it."""
    height, width = pixels.shape[0] // 2, pixels.shape[1] // 2
    mixed, first, green, last = scratch[0], scratch[1], scratch[2], scratch[3]
    in_vectors = 6 * width // BYTE_LANES * BYTE_LANES
    for y in range(height):
        upper, lower = pixels[2 * y].reshape(-1), pixels[2 * y + 1].reshape(-1)
        for x in range(0, in_vectors, BYTE_LANES):
            store_lanes(mixed, x, average(load_lanes(upper, x), load_lanes(lower, x)))
        for x in range(in_vectors, 6 * width):
            mixed[np.uintp(x)] = (upper[np.uintp(x)] + lower[np.uintp(x)] + 1) >> 1
        for x in range(0, 2 * width, BYTE_LANES):
            channels = load_triples(mixed, 3 * x)
            store_lanes(first, x, channels[0])
            store_lanes(green, x, channels[1])
            store_lanes(last, x, channels[2])
        for x in range(0, width, BYTE_LANES):
            b, g, r = _halved(first, x), _halved(green, x), _halved(last, x)
            magenta = average(b, r)
            gains = gains_for(average(magenta, g), 32768.0, _DARKNESS)
            store_lanes(chroma[0], y * width + x, amplify(saturating_sub(r, b) | saturating_sub(b, r), gains))
            store_lanes(chroma[1], y * width + x, amplify_difference(g, magenta, gains + gains))


@kernel
def _is_level(plane: np.ndarray, level: int) -> bool:
    for value in plane.flat:  # noqa: SIM110 - Numba has no generators
        if value != level:
            return False
    return True


def split_colours(pixels: np.ndarray) -> LumaChroma:
    """Of uint8 pixels (height, width, 3), in either order. Planes of colour that are empty or neutral are left out."""
    readable = np.ascontiguousarray(pixels).view()
    readable.flags.writeable = False  # the kernels are then compiled for one type of array
    grey = np.empty(pixels.shape[:2], np.uint8)
    _fill_grey(readable.reshape(-1), grey.reshape(-1))
    height, width = pixels.shape[0] // 2, pixels.shape[1] // 2
    planes = np.empty((2, height * width + BYTE_LANES), np.uint8)
    _fill_chroma(readable, np.empty((4, 6 * width + 3 * BYTE_LANES), np.uint8), planes)
    chroma = planes[0, :-BYTE_LANES].reshape(height, width), planes[1, :-BYTE_LANES].reshape(height, width)
    return LumaChroma(grey, () if all(map(_is_level, chroma, NEUTRAL_CHROMA, strict=False)) else chroma)


def to_luma_chroma(picture: Picture | LumaChroma, color: str = "bgr", with_colour: bool = True) -> LumaChroma:
    """From a path, a PIL image or an array. Without colour it is OpenCV's grey, which needs the channels' order."""
    if isinstance(picture, LumaChroma):
        return picture
    pixels = to_pixels(picture) if with_colour else to_grey(picture, color)
    return split_colours(pixels) if pixels.ndim == 3 else LumaChroma(pixels)

"""A picture as grey pixels and, at half their resolution, two planes of colour."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from vj.features.colour.conversion import EITHER_ORDER, RED_FIRST, RED_LAST, has_colour, split_colours
from vj.features.colour.octaves import Octaves, make_octaves, neutral_chroma
from vj.files.images.pixels import Size, resize
from vj.files.images.reading import Picture, to_grey, to_pixels


class LumaChroma(NamedTuple):
    """One picture, or a stack of them along a first axis. An odd last row or column has no colour of its own."""

    grey: np.ndarray  # uint8 (height, width)
    chroma: tuple[np.ndarray, ...] = ()  # two uint8 (height // 2, width // 2); none if the picture is grey
    octaves: Octaves | None = None  # all of them, if they were made together with the planes
    true_colour: bool = False  # whether its planes of colour tell red from blue

    def with_planes(self, grey: np.ndarray, chroma: tuple[np.ndarray, ...]) -> LumaChroma:
        """Another picture whose colour is of the same kind."""
        return LumaChroma(grey, chroma, None, self.true_colour)

    @property
    def size(self) -> Size:
        return self.grey.shape[-1], self.grey.shape[-2]

    @property
    def planes(self) -> tuple[np.ndarray, ...]:
        return self.grey, *self.chroma

    def to_octaves(self, count: int) -> Octaves:
        """At least so many."""
        return self.octaves or make_octaves(self.planes, count, self.true_colour)

    def mapped(self, change: Callable[[np.ndarray], np.ndarray]) -> LumaChroma:
        """With the same change to every plane."""
        return self.with_planes(change(self.grey), tuple(map(change, self.chroma)))

    def resampled(self, size: Size, resample: Callable[[np.ndarray, Size, int], np.ndarray]) -> LumaChroma:
        """`resample` gets each plane, its new size, and the number of grey pixels across one of its own."""
        half = size[0] // 2, size[1] // 2
        chroma = tuple(resample(plane, half, 2) for plane in self.chroma if min(half))
        return self.with_planes(resample(self.grey, size, 1), chroma)

    def resized(self, size: Size, method: Callable[[np.ndarray, Size], np.ndarray] = resize) -> LumaChroma:
        return self if size == self.size else self.resampled(size, lambda plane, new, _: method(plane, new))

    def warped(self, matrix: np.ndarray, size: Size, replicate: bool = True) -> LumaChroma:
        """`matrix` takes the new pixels' centres to the old ones'. The edge repeats outwards, or else black follows."""
        border = cv2.BORDER_REPLICATE if replicate else cv2.BORDER_CONSTANT
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP

        def resample(plane: np.ndarray, new: Size, pitch: int) -> np.ndarray:
            black = neutral_chroma(True)[0] if self.true_colour and pitch > 1 else 0
            centre = (pitch - 1) / 2  # of the plane's first pixel, in grey pixels
            shift = (matrix @ (centre, centre, 1) - centre) / pitch
            own_matrix = np.column_stack([matrix[:, :2], shift])
            return cv2.warpAffine(plane, own_matrix, new, flags=flags, borderMode=border, borderValue=(black,))

        return self.resampled(size, resample)

    def cropped(self, left: int, top: int, right: int, bottom: int) -> LumaChroma:
        """A view. Where `left` or `top` is odd, the colour is off by one grey pixel."""
        grey = self.grey[..., top:bottom, left:right]
        height, width = grey.shape[-2] // 2, grey.shape[-1] // 2
        rows, columns = slice(top // 2, top // 2 + height), slice(left // 2, left // 2 + width)
        return self.with_planes(grey, tuple(plane[..., rows, columns] for plane in self.chroma if height and width))

    def pick(self, chosen: int | slice | np.ndarray) -> LumaChroma:
        """Of a stack."""
        return self.mapped(lambda plane: plane[chosen])

    def with_chroma(self) -> LumaChroma:
        """A grey picture gets neutral planes of colour."""
        half = self.size[1] // 2, self.size[0] // 2
        neutral = (np.full(half, level, np.uint8) for level in neutral_chroma(self.true_colour))
        return self.with_planes(self.grey, self.chroma or tuple(neutral))

    @staticmethod
    def stack(pictures: Sequence[LumaChroma]) -> LumaChroma:
        """Pictures of one size. If any has colour, all get it."""
        if any(picture.chroma for picture in pictures):
            pictures = [picture.with_chroma() for picture in pictures]
        grey, *chroma = map(np.array, zip(*(picture.planes for picture in pictures), strict=True))
        return pictures[0].with_planes(grey, tuple(chroma))


def _from_pixels(pixels: np.ndarray, order: int, with_octaves: bool, threads: int) -> LumaChroma:
    """Planes of colour that are empty or neutral are left out."""
    shorter_side = min(pixels.shape[:2])
    count = shorter_side.bit_length() if with_octaves else 1
    true_colour = order != EITHER_ORDER
    has_channels = pixels.ndim == 3
    octaves = (
        split_colours(pixels, count, threads, order) if has_channels else make_octaves([pixels], count, true_colour)
    )
    grey, *chroma = (
        octaves.pixels[start : start + width * height].reshape(height, width)
        for start, width, height in octaves.table[:, 0].tolist()
    )
    keeps_octaves = with_octaves and shorter_side > 1
    is_coloured = has_channels and has_colour(*octaves, neutral_chroma(true_colour))
    return LumaChroma(grey, tuple(chroma) if is_coloured else (), octaves if keeps_octaves else None, true_colour)


def to_luma_chroma(
    picture: Picture | LumaChroma,
    color: str = "bgr",
    with_colour: bool = True,
    with_octaves: bool = False,
    threads: int = 1,
    true_colour: bool = False,
) -> LumaChroma:
    """From a path, a PIL image or an array. Without colour it is OpenCV's grey.

    That and `true_colour` need an array's order of channels, which is `color`.
    `with_octaves` saves a copy of a picture that is about to be scanned in colour.
    """
    if isinstance(picture, LumaChroma):
        return picture
    pixels = to_pixels(picture) if with_colour else to_grey(picture, color)
    if pixels.ndim == 3 or (with_colour and with_octaves and pixels.size):
        order = RED_FIRST if color == "rgb" and isinstance(picture, np.ndarray) else RED_LAST
        return _from_pixels(pixels, order if true_colour else EITHER_ORDER, with_octaves, threads)
    return LumaChroma(pixels, true_colour=true_colour)

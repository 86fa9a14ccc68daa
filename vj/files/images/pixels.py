"""Arrays of pixels: their range, their orientation and their size."""

import cv2
import numpy as np

from vj.errors import Error
from vj.runtime.threads import chunks

Size = tuple[int, int]  # width, height

MAX_PIXELS = 250_000_000

_STRIP = 1 << 20  # pixels
_WHITES = 255, 1023, 4095, 16383, 65535
_OVERSHOOT = 0.25  # resizing and sharpening leave floats a little outside their range
_STANDARDISED = 8  # fractions that reach past 1 and stay below this are deviations, not a nearly black picture


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise Error(f"{width}x{height} is over the limit of {MAX_PIXELS // 10**6} megapixels")


def check_shape(pixels: np.ndarray) -> None:
    if pixels.ndim not in (2, 3) or (pixels.ndim == 3 and not 1 <= pixels.shape[2] <= 4):
        raise Error(f"an image must have the shape (height, width) or (height, width, 1 to 4), not {pixels.shape}")
    check_size(*pixels.shape[1::-1])


def white_level(pixels: np.ndarray) -> int:
    """The top of the smallest usual range that holds the pixels."""
    if pixels.dtype == np.uint8 or not pixels.size:
        return 255
    if pixels.dtype.kind not in "buif":
        raise Error(f"pixels must be numbers, not {pixels.dtype}")
    low, high = float(pixels.min()), float(pixels.max())
    if not np.isfinite([low, high]).all():
        raise Error("the image has NaN or infinite pixels")
    overshoot = _OVERSHOOT if pixels.dtype.kind == "f" else 0
    whites = (1, *_WHITES) if pixels.dtype.kind in "bf" else _WHITES
    white = next((top for top in whites if high <= (1 + overshoot) * top), None)
    standardised = white == 255 and high < _STANDARDISED and bool((pixels % 1).any())
    if white is None or low < -overshoot * max(high, 1) or standardised:
        advice = "; pass the picture as it was before it was normalised" if white else ""
        raise Error(f"pixels must run from 0 to 1, 255 or 65535, but these run from {low:.4g} to {high:.6g}{advice}")
    return white


def eight_bits(pixels: np.ndarray) -> np.ndarray:
    if pixels.dtype == np.uint8 or not pixels.size:
        return pixels.astype(np.uint8, copy=False)
    scale = np.float32(255 / white_level(pixels))
    result = np.empty(pixels.shape, np.uint8)
    for rows in strips(*pixels.shape[1::-1]):
        result[rows] = np.rint((pixels[rows].astype(np.float32) * scale).clip(0, 255))
    return result


def strips(width: int, height: int) -> list[slice]:
    """Rows to convert at a time, so that a large image needs no large copies."""
    return chunks(height, 1 + _STRIP // max(width, 1))


def is_sideways(orientation: int) -> bool:
    """Whether an EXIF orientation swaps the width and the height."""
    return orientation >= 5


def upright(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Stored pixels as they are shown, by an EXIF orientation from 1 to 8. It may turn `pixels` themselves."""
    if is_sideways(orientation):
        pixels = cv2.transpose(pixels)
    flips = {2: 1, 3: -1, 4: 0, 6: 1, 7: -1, 8: 0}
    return cv2.flip(pixels, flips[orientation], pixels) if orientation in flips else pixels


def as_stored(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """The inverse of `upright`."""
    return upright(pixels, {6: 8, 8: 6}.get(orientation, orientation))


def has_alpha(pixels: np.ndarray) -> bool:
    return pixels.ndim == 3 and pixels.shape[2] in (2, 4)


def clear_transparent(pixels: np.ndarray) -> None:
    """Erasing in an editor only makes pixels transparent. This removes what is still under them."""
    if has_alpha(pixels):
        pixels[pixels[..., -1] == 0] = 0


def on_white(pixels: np.ndarray) -> np.ndarray:
    """uint8 pixels without their alpha channel, as they look on a white page."""
    if not has_alpha(pixels):
        return pixels
    ink = 255 - pixels[..., :-1]
    alpha = np.repeat(pixels[..., -1:], pixels.shape[2] - 1, axis=2)
    return 255 - cv2.multiply(ink, alpha, scale=1 / 255)


def resize(pixels: np.ndarray, size: Size) -> np.ndarray:
    return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA if pixels.shape[1] > size[0] else cv2.INTER_CUBIC)


def rescale(pixels: np.ndarray, scale: float) -> np.ndarray:
    """Resize both sides by one factor, to at least one pixel."""
    width, height = (max(1, round(side * scale)) for side in pixels.shape[1::-1])
    return resize(pixels, (width, height))

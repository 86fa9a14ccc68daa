"""Pictures in any ordinary form, as the 8-bit arrays that the rest of the package works on."""

import contextlib
import os
import warnings
from collections.abc import Callable

import cv2
import numpy as np
from PIL import Image

from vj.errors import Error
from vj.files.images.decoding import (
    ImageFile,
    content_of,
    decode,
    is_file_content,
    jpeg_as_bgr,
    name_of,
    opened,
    orientation_of,
    seek_first_page,
)
from vj.files.images.pixels import check_shape, eight_bits, strips, upright

Picture = ImageFile | np.ndarray | Image.Image

_TO_GREY = {"bgr": cv2.COLOR_BGR2GRAY, "rgb": cv2.COLOR_RGB2GRAY}
COLOR_ORDERS = tuple(_TO_GREY)


def stored_pixels(image: Image.Image, colour: bool) -> np.ndarray:
    """Grey pixels, or BGR ones if there is and may be `colour`. Transparency and orientation are ignored."""
    if (decoded := jpeg_as_bgr(image)) is not None:
        return decoded if colour else cv2.cvtColor(decoded, cv2.COLOR_BGR2GRAY)
    decode(image)
    plain = image.mode in ("L", "F") or image.mode.startswith("I")
    grey = plain or image.mode in ("1", "LA")
    width, height = image.size
    pixels = np.zeros((0, 0), np.uint8)
    for rows in strips(width, height):
        strip = image if rows.stop - rows.start == height else image.crop((0, rows.start, width, rows.stop))
        if not plain and strip.mode != "RGB":
            strip = strip.convert("L" if grey else "RGBA" if strip.has_transparency_data else "RGB")
        part = np.asarray(strip)
        part = part if grey else cv2.cvtColor(part, cv2.COLOR_RGB2BGR if colour else cv2.COLOR_RGB2GRAY)
        if rows.start == 0:  # the first strip shows the type and the channels
            pixels = np.empty((height, *part.shape[1:]), part.dtype)
        pixels[rows] = part
    return eight_bits(pixels)


def pixels_of(image: Image.Image, colour: bool) -> np.ndarray:
    """The page that the image is at, upright."""
    return upright(stored_pixels(image, colour), orientation_of(image))


def first_page[Content](file: ImageFile, convert: Callable[[Image.Image], Content]) -> Content:
    """What `convert` makes of it, with a warning if there are more."""
    with opened(file) as image:
        pages = len(seek_first_page(image))
        content = convert(image)
        image.close()
    if pages > 1:
        warnings.warn(f"{name_of(file)}: only the first of its {pages} pages or frames is read", stacklevel=4)
    return content


def _upright_first_page(file: ImageFile, colour: bool) -> np.ndarray:
    """It is turned only when Pillow's pixels are freed."""
    return upright(*first_page(file, lambda image: (stored_pixels(image, colour), orientation_of(image))))


def read_image(path: ImageFile) -> np.ndarray:
    """An image file, upright, as the boxes see it: uint8, (height, width) if grey, else BGR (height, width, 3).

    In place of a path, it takes the file's bytes or an open binary file.
    """
    if not isinstance(path, str | os.PathLike) and not is_file_content(path):
        raise Error(f"an image file must be a path, bytes or an open binary file, not {type(path).__name__}")
    return _upright_first_page(path, colour=True)


def check_picture_type(picture: object) -> None:
    if not isinstance(picture, str | os.PathLike | np.ndarray | Image.Image) and not is_file_content(picture):
        hint = " (cv2.imread returns None for a file that it cannot read)" if picture is None else ""
        kinds = "a path, bytes, an open binary file, a NumPy array or a PIL image"
        raise Error(f"an image must be {kinds}, not {type(picture).__name__}{hint}")


def for_another_process(picture: Picture) -> Picture:
    """A path as an absolute one, and an open file as its bytes. One that cannot be read fails there instead."""
    if isinstance(picture, str | os.PathLike):
        return os.path.abspath(picture)
    with contextlib.suppress(OSError, ValueError):
        return content_of(picture) if is_file_content(picture) else picture
    return picture


def to_pixels(picture: Picture, colour: bool = True) -> np.ndarray:
    """uint8 (height, width) or (height, width, 3). An array keeps its order, and a file gives BGR if `colour`."""
    if isinstance(picture, Image.Image):
        with opened(picture) as image:
            return pixels_of(image, colour)
    if not isinstance(picture, np.ndarray):
        check_picture_type(picture)
        return _upright_first_page(picture, colour)
    check_shape(picture)
    if picture.ndim == 2:
        return eight_bits(picture)
    if picture.shape[2] < 3 or not picture.size:
        return eight_bits(picture[..., 0])
    if picture.shape[2] == 4 and picture.dtype == np.uint8:
        return cv2.cvtColor(picture, cv2.COLOR_BGRA2BGR)
    return eight_bits(picture[..., :3])


def to_grey(picture: Picture, color: str = "bgr") -> np.ndarray:
    """uint8 (height, width) from a path, a PIL image, or an array whose channels are in the order `color`."""
    pixels = to_pixels(picture, colour=False)
    return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, _TO_GREY[color])

"""Writing pictures. A copy keeps what decides how the picture looks, and nothing else: no thumbnail, place or time."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from vj.errors import Error, cause
from vj.files.images.decoding import Header, decode, orientation_of, read_pages
from vj.files.images.pixels import MAX_PIXELS, clear_transparent, has_alpha, is_sideways, on_white, upright
from vj.files.images.reading import stored_pixels
from vj.files.output_seals import add_seal
from vj.files.paths import PathLike, suffix_of
from vj.runtime.atomic_writes import replacing

MAX_PAGE_PIXELS = 4 * MAX_PIXELS  # of all pages together, which Pillow holds in memory to write them

_KEPT = "icc_profile", "nclx_profile", "dpi", "duration", "loop", "default_image"
_MODES = {1: ("L", "L"), 2: ("LA", "LA"), 3: ("RGB", "BGR"), 4: ("RGBA", "BGRA")}  # Pillow's, and our byte order
_COLOUR_SPACES = {"RGB": b"RGB ", "RGBA": b"RGB ", "CMYK": b"CMYK"}  # as a profile's header names them


class _ImageFormat(NamedTuple):
    suffix: str
    pages: bool = False
    alpha: bool = False
    options: dict[str, Any] = {}  # noqa: RUF012


_FORMATS = {
    "JPEG": _ImageFormat(".jpg", options={"quality": 92}),
    "PNG": _ImageFormat(".png", pages=True, alpha=True, options={"compress_level": 1}),
    "TIFF": _ImageFormat(".tif", pages=True, alpha=True, options={"compression": "tiff_adobe_deflate"}),
    "WEBP": _ImageFormat(".webp", pages=True, alpha=True, options={"quality": 92, "exact": True}),
    "GIF": _ImageFormat(".gif", pages=True, alpha=True),
    "AVIF": _ImageFormat(".avif", pages=True, alpha=True, options={"quality": 92}),
    "HEIF": _ImageFormat(".heic", pages=True, alpha=True, options={"quality": 92}),
    "MPO": _ImageFormat(".mpo", pages=True, options={"quality": 92}),
    "JPEG2000": _ImageFormat(".jp2", alpha=True),
    "TGA": _ImageFormat(".tga", alpha=True),
    "BMP": _ImageFormat(".bmp"),
    "PPM": _ImageFormat(".ppm"),
}
_COMMON_SUFFIXES = {".jpg": "JPEG", ".jpeg": "JPEG", ".png": "PNG"}  # known without importing all Pillow's plugins


class Copy(NamedTuple):
    """One page, upright, ready to be drawn on and written."""

    pixels: np.ndarray  # grey or BGR, perhaps with alpha as the last channel
    info: dict[str, Any]  # as Pillow names it: the colour profile, the resolution, and an animation's timing
    cmyk: bool = False  # then the four channels are inks


def _alpha(image: Image.Image) -> np.ndarray:
    if image.mode.startswith("I"):  # Pillow would look for the transparent grey among pixels clipped to 8 bits
        return np.where(np.asarray(image) == image.info["transparency"], np.uint8(0), np.uint8(255))
    return np.asarray((image if image.mode in ("LA", "RGBA") else image.convert("RGBA")).getchannel("A"))


def copy_of(image: Image.Image, exact: bool = False) -> Copy:
    """The page that the image is at, in 8 bits. With `exact`, CMYK and deep grey pixels stay as they are."""
    decode(image)
    exact = exact and not image.has_transparency_data and (image.mode in ("CMYK", "F") or image.mode.startswith("I"))
    if exact:
        pixels = np.asarray(image)
        pixels = pixels.astype(pixels.dtype.newbyteorder("="))
    else:
        pixels = stored_pixels(image, colour=True)
    if image.has_transparency_data:
        pixels = np.dstack([pixels, _alpha(image)])
        clear_transparent(pixels)
    info = {key: image.info[key] for key in _KEPT if image.info.get(key) is not None}
    orientation = orientation_of(image)
    if "dpi" in info and is_sideways(orientation):
        info["dpi"] = info["dpi"][::-1]
    return Copy(upright(pixels, orientation), info, exact and image.mode == "CMYK")


def read_visible(path: PathLike) -> np.ndarray:
    """An image file's first page as a person sees it, to be shown in a picture or a report of ours."""
    return on_white(next(read_pages(path, copy_of)).content.pixels)


def image_format(path: PathLike) -> str | None:
    """Pillow's name for the format that the path's ending stands for, if vj writes that."""
    suffix = suffix_of(path)
    name = _COMMON_SUFFIXES.get(suffix) or Image.registered_extensions().get(suffix)
    return name if name in _FORMATS else None


def holds_pages(path: PathLike) -> bool:
    return (name := image_format(path)) is not None and _FORMATS[name].pages


def name_for_copy(name: str, header: Header | None) -> str:
    """An image's own name, with another ending added if its ending could not hold all of it."""
    if header is None:  # it cannot be read, so it will not be copied
        return name

    def holds_it(able: _ImageFormat) -> bool:
        return (able.pages or header.pages == 1) and (able.alpha or not header.transparent)

    if (named := image_format(name)) and holds_it(_FORMATS[named]):
        return name
    original = _FORMATS.get("JPEG" if header.format == "MPO" and header.pages == 1 else header.format)
    return name + (original.suffix if original and holds_it(original) else ".png")


def check_copy_size(path: PathLike, header: Header) -> None:
    if header.pages * header.pixels > MAX_PAGE_PIXELS:
        raise Error(f"{path}: its {header.pages:,} pages are over the limit of {MAX_PAGE_PIXELS // 10**6} megapixels")


def _as_image(copy: Copy, able: _ImageFormat) -> Image.Image:
    pixels = copy.pixels if able.alpha or copy.cmyk else on_white(copy.pixels)
    if able.suffix == ".gif" and has_alpha(pixels) and pixels[..., -1].all():
        pixels = on_white(pixels)  # Pillow finds a better palette without alpha
    if pixels.dtype != np.uint8:
        image = Image.fromarray(pixels)
    else:
        mode, order = ("CMYK", "CMYK") if copy.cmyk else _MODES[np.atleast_3d(pixels).shape[2]]
        image = Image.frombytes(mode, pixels.shape[1::-1], np.ascontiguousarray(pixels).data, "raw", order)
    image.info.update(copy.info)
    # A grey picture that was drawn on in colour would be misread through its own profile.
    if copy.info.get("icc_profile", b"")[16:20] != _COLOUR_SPACES.get(image.mode, b"GRAY"):
        image.info.pop("icc_profile", None)
    return image


def _options(name: str, images: list[Image.Image]) -> dict[str, Any]:
    first, *others = images
    options = dict(_FORMATS[name].options)
    options |= {key: first.info[key] for key in ("icc_profile", "dpi") if key in first.info}
    if not others:
        return options
    options |= {"save_all": True, "append_images": others}
    if name in ("TIFF", "HEIF", "MPO"):
        for image in others:  # or they would get the first page's
            image.encoderinfo = {"icc_profile": image.info.get("icc_profile"), "dpi": image.info.get("dpi", (72, 72))}
        return options
    if any(image.size != first.size for image in others):
        raise ValueError("its pages differ in size; use .tif")
    animated = images[1:] if name == "PNG" and first.info.get("default_image") else images
    options["duration"] = [round(image.info.get("duration", 0)) for image in animated]
    if name != "GIF" or "loop" in first.info:
        options["loop"] = first.info.get("loop", 1)  # a GIF that says nothing of loops plays once
    if name == "GIF" and any(image.has_transparency_data for image in images):
        options["disposal"] = 2  # or each frame would show the one before through its holes
    return options


def write_pages(path: PathLike, pages: Sequence[Copy], label: str = "") -> None:
    """Write one file, in the format of its ending, with a seal that has the `label`."""
    if (name := image_format(path)) is None:
        raise Error(f"{path}: cannot write this format; use .png or .jpg")
    images = [_as_image(page, _FORMATS[name]) for page in pages]
    with replacing(path) as draft:
        try:
            images[0].save(draft, name, **_options(name, images))
        except (ValueError, RuntimeError, EOFError) as error:  # what the encoders raise, besides OSError
            raise Error(f"{path}: cannot write it: {cause(error)}") from error
        add_seal(draft, label)


def write_image(path: PathLike, pixels: np.ndarray) -> None:
    write_pages(path, [Copy(pixels, {})])

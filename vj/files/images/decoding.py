"""Opening image files with Pillow: which formats, how large, and which of their pictures count as pages."""

import contextlib
import inspect
import io
import os
import threading
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO, NamedTuple, TypeIs

import numpy as np
import simplejpeg
from PIL import Image, UnidentifiedImageError

from vj.errors import Error, cause, optional
from vj.files.images.pixels import MAX_PIXELS, check_size, is_sideways
from vj.files.paths import PathLike, refuse_address

FileContent = bytes | bytearray | memoryview | io.Reader[bytes]
ImageFile = PathLike | FileContent

PAGED_FORMATS = frozenset({"AVIF", "DCX", "FLI", "GIF", "HEIF", "MPO", "PNG", "TIFF", "WEBP"})

_COMMON_FORMATS = "JPEG", "PNG"  # Pillow opens these without importing all its plugins
# Programs for Ghostscript, drawings, wrappers around any other format, and what Pillow only names and cannot read.
_NOT_RASTERS = frozenset({"BUFR", "EPS", "GRIB", "HDF5", "IPTC", "MPEG", "WMF"})
_HEIC_BRANDS = b"heic", b"heix", b"heim", b"heis", b"hevc", b"mif1", b"msf1"
_ORIENTATION, _SUBFILE_TYPE, _MP_ENTRIES = 0x0112, 254, 0xB002  # tags
_PILLOWS_DEFAULT_LIMIT = 89_478_485  # pixels

_lifting = threading.RLock()


class Header(NamedTuple):
    """What an image file says of itself, without decoding."""

    format: str  # Pillow's name
    pages: int
    pixels: int  # of the first page
    transparent: bool


class Page[Content](NamedTuple):
    number: int | None  # from 0; None in a file of one picture
    time: float | None  # seconds from an animation's start
    content: Content


@contextlib.contextmanager
def _pillows_limit_lifted() -> Iterator[None]:
    """For one image that is too large for Pillow's default, as a phone's 200 megapixels are.

    Pillow has one limit for the whole program. If the program has set its own, that one holds.
    """
    with _lifting:
        before = Image.MAX_IMAGE_PIXELS
        if before == _PILLOWS_DEFAULT_LIMIT:
            Image.MAX_IMAGE_PIXELS = 2 * MAX_PIXELS  # AVIF's decoder takes half of it
        try:
            yield
        finally:
            Image.MAX_IMAGE_PIXELS = before


def _open_raster(file: BinaryIO) -> Image.Image:
    with contextlib.suppress(UnidentifiedImageError):
        return Image.open(file, formats=_COMMON_FORMATS)
    Image.init()
    return Image.open(file, formats=[name for name in Image.ID if name not in _NOT_RASTERS])


def _identified(file: BinaryIO) -> Image.Image:
    start = file.read(12)
    if start[4:8] == b"ftyp" and start[8:] in _HEIC_BRANDS:
        optional("pillow_heif", "reading HEIC", "heic").register_heif_opener()
    try:
        with contextlib.suppress(Image.DecompressionBombError, Image.DecompressionBombWarning):
            return _open_raster(file)
        with _pillows_limit_lifted():
            return _open_raster(file)
    except Image.DecompressionBombError:
        if Image.MAX_IMAGE_PIXELS != _PILLOWS_DEFAULT_LIMIT:
            raise
        raise Error(f"the image is over the limit of {MAX_PIXELS // 10**6} megapixels") from None
    except UnidentifiedImageError:
        raise Error("not an image in a known format" if start else "the file is empty") from None


def is_file_content(source: object) -> TypeIs[FileContent]:
    return isinstance(source, bytes | bytearray | memoryview) or hasattr(source, "read")


def name_of(source: ImageFile | Image.Image) -> str:
    """For messages."""
    if isinstance(source, str | os.PathLike):
        return str(source)
    if isinstance(source, Image.Image):
        return getattr(source, "filename", "") or "the PIL image"
    name = getattr(source, "name", None)
    return name if isinstance(name, str) else "the open file" if hasattr(source, "read") else "the bytes"


def content_of(source: FileContent) -> bytes:
    """A file that can seek is read from its start, and left where it was. So one upload may be passed many times."""
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source)
    file: Any = source
    if inspect.iscoroutinefunction(file.read):
        raise Error("it is read asynchronously; pass the bytes from `await file.read()`")
    if isinstance(file, io.TextIOBase):
        raise Error('it is open as text; open it with "rb"')
    if not (hasattr(file, "seekable") and file.seekable()):
        return file.read()
    position = file.tell()
    file.seek(0)
    content = file.read()
    file.seek(position)
    return content


@contextlib.contextmanager
def opened(source: ImageFile | Image.Image) -> Iterator[Image.Image]:
    """An image of which only the header has been decoded. What goes wrong with it later is named too."""
    name = name_of(source)
    if isinstance(source, str | os.PathLike):
        refuse_address(source)
    try:
        if isinstance(source, Image.Image):
            yield source
            return
        # Given a name, Pillow maps an uncompressed TIFF into memory, and garbles it if it lies on its side.
        with io.BytesIO(content_of(source)) if is_file_content(source) else open(source, "rb") as file:
            yield _identified(file)
    except Exception as error:  # Pillow's decoders raise a dozen types for a broken file
        raise Error(f"{name}: {cause(error)}") from error


def decode(image: Image.Image) -> None:
    """Load the pixels of the page that the image is at."""
    check_size(*image.size)
    share = 0.5 if image.format == "AVIF" else 1  # of the limit, which its decoder takes
    large = image.width * image.height > share * _PILLOWS_DEFAULT_LIMIT
    with _pillows_limit_lifted() if large else contextlib.nullcontext():
        image.load()


def jpeg_as_bgr(image: Any) -> np.ndarray | None:
    """The stored pixels of a flawless colour JPEG that has only been opened. Anything else is left to `decode`.

    Pillow decodes into four bytes a pixel, which then have to be copied twice. This gives the same pixels at once.
    """
    is_plain = image.format in ("JPEG", "MPO") and image.mode == "RGB" and image.tell() == 0
    if not (is_plain and image.tile and image.fp and not image.decoderconfig):
        return None
    check_size(*image.size)
    image.fp.seek(0)
    with contextlib.suppress(ValueError):
        return simplejpeg.decode_jpeg(image.fp.read(), "BGR", strict=True)
    return None


def orientation_of(image: Image.Image) -> int:
    orientation = image.getexif().get(_ORIENTATION, 1)
    return int(orientation) if orientation in range(1, 9) else 1


def seek_first_page(image: Any) -> list[int]:
    """Returns the index of each page. Previews and depth maps, which cameras add to a photo, are not pages."""
    indices = list(range(getattr(image, "n_frames", 1))) if image.format in PAGED_FORMATS else [image.tell()]
    if image.format == "MPO":
        kinds = [entry["Attribute"]["MPType"] for entry in image.mpinfo[_MP_ENTRIES]]
        indices = [index for index in indices if index == 0 or kinds[index].startswith("Multi-Frame")]
    elif image.format == "TIFF":
        indices = [index for index in indices if not _is_tiff_preview(image, index)]
        if not indices:
            raise Error("only a preview of it can be read; export a raw photo as JPEG or TIFF first")
    image.seek(indices[0])
    return indices


def _is_tiff_preview(image: Any, index: int) -> bool:
    image.seek(index)
    return bool(image.tag_v2.get(_SUBFILE_TYPE, 0) & 1)


def read_header(path: PathLike) -> Header:
    with opened(path) as image:
        pages = len(seek_first_page(image))
        return Header(image.format or "", pages, image.width * image.height, image.has_transparency_data)


def image_size(path: PathLike) -> tuple[tuple[int, int], int]:
    """The upright width and height, and the EXIF orientation."""
    with opened(path) as image:
        seek_first_page(image)
        check_size(*image.size)
        orientation = orientation_of(image)
        sideways = is_sideways(orientation) and image.format != "TIFF"  # whose size Pillow gives upright
        return image.size[::-1] if sideways else image.size, orientation


def read_pages[Content](path: ImageFile, convert: Callable[[Image.Image], Content]) -> Iterator[Page[Content]]:
    """What `convert` makes of each page of a document, or each frame of an animation, one at a time."""
    with opened(path) as image:
        indices = seek_first_page(image)
        elapsed = 0.0
        for number, index in enumerate(indices):
            image.seek(index)
            content = convert(image)
            duration = image.info.get("duration") if len(indices) > 1 else None
            if index == indices[-1]:
                image.close()  # frees Pillow's pixels before the caller sets to work
            yield Page(number if len(indices) > 1 else None, None if duration is None else elapsed, content)
            elapsed += (duration or 0) / 1000

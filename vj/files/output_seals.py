"""The seal by which vj knows a picture or video that it wrote, and that nobody has changed since.

A seal is a short text near the file's end: a label, and a checksum of all the bytes before it. A plain tag such as
EXIF's `Software` would not do, because editors keep tags. The text is wrapped in what the format skips as a comment.
"""

import os
import re
import struct
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO, NamedTuple

from vj.files.paths import PathLike

_SEAL = re.compile(rb"vj-seal:([a-z0-9-]{0,32}):([0-9a-f]{8})")
_TAIL = 128  # bytes, which hold a seal and what follows it
_BLOCK = 1 << 20


class _Wrapping(NamedTuple):
    wrap: Callable[[bytes], bytes]
    end_marker: int = 0  # bytes that must stay the file's last


def _png_chunk(text: bytes) -> bytes:
    chunk = b"vjSL" + text  # by its letter case: optional, private, and to be dropped by an editor
    return struct.pack(">I", len(text)) + chunk + struct.pack(">I", zlib.crc32(chunk))


_FREE_BOX = _Wrapping(lambda text: struct.pack(">I", 8 + len(text)) + b"free" + text)
_BY_SIGNATURE = {
    rb"\xff\xd8": _Wrapping(lambda text: b"\xff\xfe" + struct.pack(">H", 2 + len(text)) + text, 2),  # JPEG
    rb"\x89PNG": _Wrapping(_png_chunk, 12),
    rb"GIF8": _Wrapping(lambda text: b"\x21\xfe" + bytes([len(text)]) + text + b"\0", 1),
    rb"....(ftyp|jP  )": _FREE_BOX,  # MP4, QuickTime, HEIC, AVIF and JPEG 2000
    rb"\x1a\x45\xdf\xa3": _Wrapping(lambda text: bytes([0xEC, 0x80 | len(text)]) + text),  # Matroska's Void element
    rb"RIFF": _Wrapping(lambda text: b"JUNK" + struct.pack("<I", len(text)) + text + b"\0" * (len(text) % 2)),
    rb"": _Wrapping(lambda text: b"\n# " + text + b"\n"),  # readers of TIFF, BMP and the like stop before the end
}


def _wrapping(file: BinaryIO) -> _Wrapping:
    file.seek(0)
    start = file.read(8)
    return next(wrapping for signature, wrapping in _BY_SIGNATURE.items() if re.match(signature, start, re.DOTALL))


def _seal(file: BinaryIO, length: int, label: bytes) -> bytes:
    """The wrapped seal for the file's first `length` bytes."""
    wrap = _wrapping(file).wrap
    checksum = 0
    file.seek(0)
    for start in range(0, length, _BLOCK):
        checksum = zlib.crc32(file.read(min(_BLOCK, length - start)), checksum)
    return wrap(b"vj-seal:%b:%08x" % (label, checksum))


def add_seal(draft: Path, label: str = "") -> None:
    """Seal a complete file. `label` is up to 32 small letters, digits and hyphens."""
    with open(draft, "r+b") as file:
        length = file.seek(-_wrapping(file).end_marker, os.SEEK_END)
        end_marker = file.read()
        seal = _seal(file, length, label.encode())
        file.seek(length)
        file.write(seal + end_marker)


def seal_label(path: PathLike) -> str | None:
    """The label of an unbroken seal. None if there is no such seal, or no such file."""
    if not os.path.isfile(path):
        return None
    try:
        with open(path, "rb") as file:
            size, wrapping = os.path.getsize(path), _wrapping(file)
            file.seek(max(size - _TAIL, 0))
            if not (match := _SEAL.search(file.read())):
                return None
            length = max(size - wrapping.end_marker - len(wrapping.wrap(match[0])), 0)
            expected = _seal(file, length, match[1])
            return match[1].decode() if file.read(len(expected)) == expected else None
    except OSError:
        return None


def is_sealed(path: PathLike) -> bool:
    return seal_label(path) is not None

"""Text files as people and spreadsheets save them."""

import codecs
import io
import math
import re
from collections.abc import Iterator

lazy import chardet

from vj.errors import Error, cause
from vj.files.paths import PathLike, read_bytes

LARGEST_FILE = 512 << 20

_ENCODINGS = "utf-8", "utf-16", "cp1252"
_START = 1 << 16  # bytes


def _decoded(content: bytes) -> str:
    content = content.removeprefix(codecs.BOM_UTF8)
    # With nothing after it, a last byte such as Windows' é would pass for UTF-8 that was cut short. Two more bytes
    # keep UTF-16 whole.
    padded = content + b"\n\n"
    encoding = chardet.detect(padded, include_encodings=_ENCODINGS, max_bytes=len(padded))["encoding"]
    text = content.decode(encoding or "utf-8", errors="replace")  # a stray byte in a remark must not refuse the file
    return io.StringIO(text.lstrip("\ufeff"), newline=None).read()


def read_text(path: PathLike) -> str:
    """UTF-8, UTF-16 or Windows' Western text, with plain line feeds."""
    text = _decoded(read_bytes(path, LARGEST_FILE, may_be_empty=True))
    if "\0" in text:
        raise Error(f"{path}: this is not text; save it as UTF-8")
    return text


def read_lines(path: PathLike) -> list[str]:
    return io.StringIO(read_text(path)).readlines()


def read_start(path: PathLike) -> str | None:
    """Enough of a file to tell what kind of text it is. None if it is not text."""
    try:
        with open(path, "rb") as file:
            text = _decoded(file.read(_START))
    except OSError as error:
        raise Error(f"{path}: {cause(error)}") from error
    return None if "\0" in text else text


def filled_lines(path: PathLike) -> Iterator[tuple[int, str]]:
    """The number and text of each line that is neither blank nor a comment."""
    for number, line in enumerate(read_lines(path), 1):
        if (text := line.strip()) and not text.startswith("#"):
            yield number, text


def decimal(name: str, text: object) -> float:
    """A finite number, with a decimal point or comma; else a `ValueError` that names it."""
    plain = str(text).strip().replace("\u2212", "-")
    if "," in plain and re.fullmatch(r"[-+]?[1-9]\d?,\d{3}", plain):
        raise ValueError(f"{name} is {text!r}, which could be thousands or decimals; write it without the comma")
    try:
        value = float(plain.replace(",", "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise ValueError(f"{name} is {text!r}, not a number")
    return value

"""Finding and reading files, with errors that name them."""

import contextlib
import math
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from vj.errors import Error, cause, is_address

PathLike = str | os.PathLike[str]

IMAGE_SUFFIXES = frozenset(
    {".avif", ".bmp", ".gif", ".heic", ".heif", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg", ".mpo", ".pbm", ".pgm"}
    | {".png", ".pnm", ".ppm", ".tga", ".tif", ".tiff", ".webp"}
)
VIDEO_SUFFIXES = frozenset(
    {".3gp", ".avi", ".flv", ".h264", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".ogv", ".ts"}
    | {".webm", ".wmv"}
)
# Those of `video/encoding.py`, which is not imported to name an output because PyAV takes a while to load.
WRITTEN_VIDEO_SUFFIXES = frozenset({".avi", ".m4v", ".mkv", ".mov", ".mp4", ".webm"})


def suffix_of(path: PathLike) -> str:
    return os.path.splitext(path)[1].lower()


def shared_folder(folders: Iterable[str]) -> str:
    """The deepest folder that holds all these absolute ones. It is empty if they lie on several drives."""
    try:
        return os.path.commonpath(list(folders))
    except ValueError:
        return ""


def path_from(folder: PathLike, path: PathLike) -> str:
    """The way to `path`. Where there is none, from another drive or from no folder, its drive counts as a folder."""
    with contextlib.suppress(ValueError):
        if folder:
            return os.path.relpath(path, folder)
    return os.path.abspath(path).replace(":", "", 1).lstrip("\\/")


def refuse_address(path: PathLike) -> None:
    """Before the system refuses it, with an error that repeats its password."""
    if is_address(str(path)):
        raise Error(f"{path}: this is an address, not a file; download it first, or show a stream with `vj webcam`")


def read_bytes(path: PathLike, limit: int, may_be_empty: bool = False) -> bytes:
    """A whole file of at most `limit` bytes."""
    refuse_address(path)
    try:
        if os.stat(path).st_size > limit:
            raise OSError(f"the file is over the limit of {limit >> 20} MB")
        content = Path(path).read_bytes()
    except (OSError, ValueError) as error:
        raise Error(f"{path}: {cause(error)}") from error
    if not content and not may_be_empty:
        raise Error(f"{path}: the file is empty")
    return content


def check_readable(path: PathLike) -> None:
    refuse_address(path)
    try:
        with open(path, "rb") as file:
            if not file.read(1):
                raise OSError("the file is empty")
    except (OSError, ValueError) as error:
        raise Error(f"{path}: {cause(error)}") from error


def paths_in(folder: PathLike, depth: float = math.inf) -> Iterator[str]:
    """The files in a folder and up to `depth` folders below it, in order of name, without the hidden ones."""

    def refuse(error: OSError) -> None:
        raise Error(f"{error.filename}: {cause(error)}") from error

    seen = set()
    top = len(Path(folder).parts)
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:  # a link back to a folder above
            folders.clear()
            continue
        seen.add(real)
        deeper = len(Path(parent).parts) - top < depth
        folders[:] = sorted(name for name in folders if deeper and not name.startswith("."))
        yield from (os.path.join(parent, name) for name in sorted(names) if not name.startswith("."))


def files_in(folder: PathLike, depth: float = math.inf) -> list[Path]:
    return list(map(Path, paths_in(folder, depth)))


def identity(path: PathLike) -> object:
    """The same for every path to one file, through links or in other letter case; also if it is not there yet."""
    try:
        status = os.stat(path)
    except OSError:
        return os.path.realpath(path)
    except ValueError:  # no file can have this name
        return path
    return status.st_dev, status.st_ino

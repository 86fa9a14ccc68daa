"""Where compiled kernels are kept, and for which processor this run takes them."""

import contextlib
import functools
import hashlib
import json
import os
import re
import sys
import tempfile
from pathlib import Path

import llvmlite
import numba
from numba.core.registry import cpu_target
lazy import platformdirs

from vj.errors import Error
from vj.runtime.atomic_writes import write_bytes
from vj.runtime.compiling.targets import Target

_PACKAGE = Path(__file__).parents[2]

FILLING = "VJ_FILLING_CACHE"  # a variable of the environment
HOST = Target(*cpu_target.target_context.codegen().magic_tuple())  # what Numba compiles for in this process


@functools.cache
def fingerprint() -> str:
    """A hash of the compiler's versions, every module with compiled code, and the modules that those import.

    Numba's own cache looks only at a kernel's file, so it misses a change in a function or constant from another.
    """
    sources = {}
    for folder, subfolders, names in os.walk(_PACKAGE):
        subfolders[:] = [name for name in subfolders if name != "__pycache__"]
        for path in (os.path.join(folder, name) for name in names if name.endswith(".py")):
            with open(path, "rb", buffering=0) as file:
                sources[path[len(str(_PACKAGE)) + 1 : -3].replace(os.sep, ".")] = file.read()
    compiled = {name for name, text in sources.items() if b"vj.runtime.jit import" in text or b"numba" in text}
    imported = {other.decode() for name in compiled for other in re.findall(rb"\nfrom vj\.([\w.]+)", sources[name])}
    content = b"".join(sources.get(name, b"") for name in sorted(compiled | imported))
    versions = numba.__version__, llvmlite.__version__, sys.implementation.cache_tag
    return hashlib.sha256(content + repr(versions).encode()).hexdigest()[:12]


@functools.cache
def folders() -> tuple[Path, ...]:
    """All are read, whether or not they can be written to."""
    if numba.config.CACHE_DIR:
        return (Path(numba.config.CACHE_DIR, "vj").absolute(),)
    try:
        users = platformdirs.user_cache_path("vj", appauthor=False)
    except KeyError, RuntimeError:  # the user has no home
        users = Path()
    of_this_copy = users / f"kernels-{hashlib.sha256(os.fsencode(_PACKAGE)).hexdigest()[:12]}"
    return _PACKAGE / "__pycache__", *([of_this_copy] if users.is_absolute() else [])


@functools.cache
def writable_folder() -> Path | None:
    """The first that can be written to, cleared of the kernels of other releases unless several copies may share it."""
    for folder in folders():
        with contextlib.suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            for path in [*folder.glob("*.kernel"), *folder.glob("*.target")]:
                if fingerprint() not in path.name and not numba.config.CACHE_DIR:
                    path.unlink(missing_ok=True)
            return folder
    return None


def is_filling() -> bool:
    """Whether this process works for `vj compile`. It then compiles for its own target, and must save every kernel."""
    return FILLING in os.environ


def folder_to_fill() -> Path:
    if folder := writable_folder():
        return folder
    raise Error(f"{folders()[-1]} cannot be written to; set NUMBA_CACHE_DIR to a folder that can")


def record_target(target: Target = HOST) -> None:
    """Say that the cache is filled for the target, so that processors that can run its code take it."""
    write_bytes(folder_to_fill() / f"{target.digest}.{fingerprint()}.target", json.dumps(target).encode())


def _recorded_targets() -> list[Target]:
    targets = []
    for folder in folders():
        for path in sorted(folder.glob(f"*.{fingerprint()}.target")):
            with contextlib.suppress(OSError, ValueError, TypeError):
                target = Target(*json.loads(path.read_bytes()))
                if path.name.startswith(target.digest):
                    targets.append(target)
    return targets


@functools.cache
def chosen_target() -> Target:
    """The best that `vj compile` has filled the cache for and that this processor can run; or else this processor."""
    usable = [target for target in _recorded_targets() if HOST.runs_code_for(target) and not is_filling()]
    return max(usable, key=lambda target: (target == HOST, len(target.has)), default=HOST)

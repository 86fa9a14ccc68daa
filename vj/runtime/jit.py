"""How kernels are compiled and cached."""

import contextlib
import functools
import hashlib
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import caching, event, serialize
from numba.core.runtime import rtsys

from vj.errors import Error
from vj.runtime.atomic_writes import write_bytes

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels never allocate, so they need no reference counts, which would cost atomic operations in their loops.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


# `variable(0)` is an int64 in a kernel, where a plain 0 is a constant that each callee is compiled anew for.
variable = cast(Callable[[Any], int], np.int64)


@functools.cache
def _fingerprint() -> str:
    """Of all compiled code and its compiler. Numba's own cache misses a change in a file that a kernel calls into."""
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.parent.rglob("*.py")))
    compiled = b"".join(text for text in sources if b"vj.runtime.jit import" in text or b"import numba" in text)
    return hashlib.sha256(compiled + numba.__version__.encode()).hexdigest()[:12]


class _Cache(caching.FunctionCache):
    """A file for each signature and processor. With no index to share, two first runs cannot mix up their kernels."""

    def _path(self, signature: object, context: Any) -> Path:
        key = repr([signature, context.codegen().magic_tuple(), numba.config.BOUNDSCHECK])
        name = f"{self._impl.filename_base}.{hashlib.sha256(key.encode()).hexdigest()[:16]}.{_fingerprint()}.kernel"
        return Path(self.cache_path, name)

    def load_overload(self, signature: object, context: Any) -> object:
        """Numba's own first loads all that compiling would need, which takes half of a short run."""
        try:
            content = pickle.loads(self._path(signature, context).read_bytes())
        except (OSError, EOFError, pickle.UnpicklingError):
            return None
        rtsys.initialize(context)
        return self._impl.rebuild(context, content)

    def save_overload(self, signature: object, result: Any) -> None:
        path = self._path(signature, result.target_context)
        with contextlib.suppress(OSError, Error):  # on a full disk, the next run compiles again
            for old in path.parent.glob("*.kernel"):
                if _fingerprint() not in old.name:
                    old.unlink(missing_ok=True)
            write_bytes(path, serialize.dumps(self._impl.reduce(result)))


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL, and is cached on disk where Numba would cache it."""
    compiled = numba.njit(**_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # no folder is writable, not even the user's cache
        compiled._cache = _Cache(function)
    return cast(Function, compiled)


def with_fixed_types(compiled: Function) -> Function:
    """A kernel that is always called with the same types, so checks them only once: nested tuples take 50 µs."""
    entry = None

    def call(*arguments: object) -> object:
        nonlocal entry
        entry = entry or cast(Any, compiled).compile(tuple(map(numba.typeof, arguments)))
        return entry(*arguments)

    return cast(Function, call)


def subkernel(function: Function) -> Function:
    """Compile a function that only other compiled functions call."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inline(function: Function) -> Function:
    """Like `subkernel`, but copied into each caller, where constant arguments prune its branches."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function))


class _FirstCompile(event.Listener):
    def __init__(self, action: Callable[[], object]) -> None:
        self._actions = [action]

    def on_start(self, _: object) -> None:
        while self._actions:
            self._actions.pop()()

    def on_end(self, _: object) -> None:
        pass


def on_first_compile(action: Callable[[], object]) -> contextlib.AbstractContextManager[object]:
    """Within this context, call `action` once if a kernel has to be compiled."""
    return cast(
        contextlib.AbstractContextManager[object], event.install_listener("numba:compile", _FirstCompile(action))
    )

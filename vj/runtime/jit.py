"""The decorators that compile kernels with Numba.

Numba checks a signed index for being negative. In hot loops, indices are therefore cast to `np.uintp` or `np.uint32`.
"""

import contextlib
from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import overload

from vj.runtime.kernel_cache import KernelCache

# Kernels never allocate, so they need no reference counts, which would cost atomic operations in their loops.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


# Numba types a plain 0 as that very constant, and compiles a callee anew for it. `non_literal(0)` is an ordinary int64.
non_literal = cast(Callable[[Any], int], np.int64)


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL, and is cached on disk where Numba would cache it."""
    compiled = numba.njit(**_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # no folder is writable, not even the user's cache
        compiled._cache = KernelCache(function)
    return cast(Function, compiled)


def with_fixed_types[Function: Callable[..., Any]](compiled: Function) -> Function:
    """Wrap a kernel that is always called with the same types, and look those up on the first call only.

    For nested tuples of arrays, the lookup takes 50 µs.
    """
    entry = None

    def call(*arguments: object) -> object:
        nonlocal entry
        if entry is None:
            entry = cast(Any, compiled).compile(tuple(map(numba.typeof, arguments)))
        return entry(*arguments)

    return cast(Function, call)


def subkernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only other compiled functions call."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `subkernel`, but copied into each caller, where constant arguments prune its branches."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function))


def by_first_type(subkernels: dict[type, Callable[..., Any]]) -> Callable[..., Any]:
    """A function for compiled code that stands for one of `subkernels`: that for its first argument's `NamedTuple`."""

    def stand_in(*arguments: object) -> object:
        raise NotImplementedError("only compiled code can call this")

    @overload(stand_in, jit_options=_OPTIONS)
    def _choose(*arguments: Any) -> Any:
        chosen = subkernels[arguments[0].instance_class]

        def call(*arguments: Any) -> Any:
            return chosen(*arguments)

        return call

    return stand_in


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

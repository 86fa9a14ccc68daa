"""The decorators that compile kernels with Numba.

Numba checks a signed index for being negative. In hot loops, indices are therefore cast to `np.uintp` or `np.uint32`.
"""

import contextlib
import functools
from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from numba.core import event, types
from numba.core.registry import CPUDispatcher
from numba.core.types.misc import unliteral
from numba.extending import models, overload, register_model

from vj.runtime.compiling.kernel_cache import KernelCache
from vj.runtime.compiling.pipelines import KernelCompiler, SubkernelCompiler

# Kernels never allocate, so they need no reference counts, which would cost atomic operations in their loops.
_OPTIONS: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

to_int64 = cast(Callable[[Any], int], np.int64)  # for a narrower integer or a truth value, which `int` would not widen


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


class _SubkernelType(types.Dispatcher):
    def get_call_type(self, context: Any, arguments: Any, keywords: Any) -> Any:
        """Numba types a plain 0 as that very constant, and would compile the callee anew for it."""
        return super().get_call_type(context, tuple(map(unliteral, arguments)), keywords)


register_model(_SubkernelType)(models.OpaqueModel)


class _Subkernel:
    """Numba sees it only once a caller is compiled, so a run from the cache spends no time on it."""

    def __init__(self, function: Callable[..., Any], **options: bool) -> None:
        self._function = function
        self._options = _OPTIONS | options

    @functools.cached_property
    def _numba_type_(self) -> _SubkernelType:
        compile_it = numba.njit(pipeline_class=SubkernelCompiler, no_cpython_wrapper=True, **self._options)
        self._dispatcher = compile_it(self._function)  # its type refers to it only weakly
        return _SubkernelType(self._dispatcher)


class _Kernel(CPUDispatcher):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function, targetoptions={"nopython": True, **_OPTIONS}, pipeline_class=KernelCompiler)
        self._cache = KernelCache(function)
        self._as_subkernel = _Subkernel(function)

    @property
    def _numba_type_(self) -> _SubkernelType:
        """The cache holds only machine code, which a compiled caller could not copy."""
        return self._as_subkernel._numba_type_


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL, and is cached on disk."""
    return cast(Function, _Kernel(function))


def subkernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only other compiled functions call."""
    return cast(Function, _Subkernel(function))


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `subkernel`, but copied into each caller, where constant arguments prune its branches."""
    return cast(Function, _Subkernel(function, forceinline=True))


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

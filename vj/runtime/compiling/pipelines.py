"""Numba's compiler without the work that kernels do not need, which is over a third of the time of a first run.

Numba optimises every function twice, and makes machine code of it, even if it is only ever copied into others.
This module and `kernel_cache` use Numba's private parts, so `pyproject.toml` bounds Numba's version.
"""

import gc
from types import SimpleNamespace
from typing import Any

import llvmlite.binding as llvm
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _KernelLibrary(JITCodeLibrary):
    """The kernel and all that it calls are optimised together, once. They have no reference counts to prune first."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)

    def serialize_using_object_code(self) -> tuple[object, ...]:
        """Numba adds all of LLVM's code, and reads it back for the functions' names. Empty functions tell those."""
        names = (function.name for function in self.get_defined_functions())
        module = llvm.parse_assembly("".join(f'define void @"{name}"() {{ ret void }}\n' for name in names))
        return self.name, "object", (self._get_compiled_object(), module.as_bitcode())


class _SubkernelLibrary(_KernelLibrary):
    """It stays LLVM's code, for kernels to link."""

    @property
    def codegen(self) -> Any:
        return SimpleNamespace(set_env=lambda *_: None)  # only machine code has a place for Python's objects

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class KernelCompiler(Compiler):
    library_class: type[_KernelLibrary] = _KernelLibrary

    def compile_extra(self, function: Any) -> Any:
        self.state.library = self.library_class(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        was_collecting = gc.isenabled()
        gc.disable()  # compiling makes millions of objects, and searching them for cycles takes a tenth of its time
        try:
            return super().compile_extra(function)
        finally:
            if was_collecting:
                gc.enable()


class SubkernelCompiler(KernelCompiler):
    library_class = _SubkernelLibrary

"""The cache of compiled kernels on disk."""

import hashlib
import pickle
from collections.abc import Callable
from typing import Any

import numba
from numba.core import caching, serialize
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys

from vj.errors import Error
from vj.runtime.atomic_writes import write_bytes
from vj.runtime.compiling.cache_folders import HOST, chosen_target, fingerprint, folders, is_filling, writable_folder
from vj.runtime.compiling.targets import Target

_SEAL_SIZE = hashlib.sha256().digest_size


def _seal(name: str, content: bytes) -> bytes:
    return hashlib.sha256(name.encode() + content).digest()


class KernelCache(caching.NullCache):
    """A file for each signature and processor. With no index to share, two first runs cannot mix up their kernels.

    A file starts with a hash of its name and the rest of it. One that does not match is compiled again.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = f"{function.__module__}.{function.__name__}"

    def _name(self, signature: object, compiled_for: Target) -> str:
        """The chosen target sets the width of vectors, also in kernels that its cache lacks."""
        key = repr([signature, chosen_target(), compiled_for, numba.config.BOUNDSCHECK])
        return f"{self._function}.{hashlib.sha256(key.encode()).hexdigest()[:16]}.{fingerprint()}.kernel"

    def load_overload(self, signature: object, context: Any) -> object:
        """Numba's version of this method first loads all that compiling would need, which takes half of a short run."""
        for target in dict.fromkeys([chosen_target(), HOST]):
            name = self._name(signature, target)
            for folder in folders():
                try:
                    stored = (folder / name).read_bytes()
                except OSError:
                    continue
                seal, content = stored[:_SEAL_SIZE], stored[_SEAL_SIZE:]
                if seal == _seal(name, content):
                    uses_runtime, parts = pickle.loads(content)
                    if uses_runtime:
                        rtsys.initialize(context)
                    return CompileResult._rebuild(context, *parts, referenced_envs=())
        return None

    def save_overload(self, signature: object, result: Any) -> None:
        if folder := writable_folder():
            name = self._name(signature, HOST)
            *parts, _ = result._reduce()  # without the callees' Python objects, which no kernel uses
            uses_runtime = b"NRT_" in parts[0][2][0]  # Numba's own, which takes 30 ms to set up
            content = serialize.dumps((uses_runtime, parts))
            try:
                write_bytes(folder / name, _seal(name, content) + content)
            except OSError, Error:  # on a full disk, the next run compiles again
                if is_filling():
                    raise

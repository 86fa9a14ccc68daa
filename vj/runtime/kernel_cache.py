"""The cache of compiled kernels on disk."""

import contextlib
import functools
import hashlib
import pickle
import re
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, serialize
from numba.core.runtime import rtsys

from vj.errors import Error
from vj.runtime.atomic_writes import write_bytes

_PACKAGE = Path(__file__).parent.parent


@functools.cache
def _fingerprint() -> str:
    """A hash of Numba's version, every module with compiled code, and the modules that those import.

    Numba's own cache looks only at a kernel's file, so it misses a change in a function or constant from another.
    """
    sources = {path: path.read_bytes() for path in _PACKAGE.rglob("*.py")}
    compiled = {path for path, text in sources.items() if b"vj.runtime.jit import" in text or b"import numba" in text}
    names = {name.decode() for path in compiled for name in re.findall(rb"\nfrom vj\.([\w.]+)", sources[path])}
    imported = {_PACKAGE / f"{name.replace('.', '/')}.py" for name in names}
    content = b"".join(sources.get(path, b"") for path in sorted(compiled | imported))
    return hashlib.sha256(content + numba.__version__.encode()).hexdigest()[:12]


class KernelCache(caching.FunctionCache):
    """A file for each signature and processor. With no index to share, two first runs cannot mix up their kernels."""

    def _path(self, signature: object, context: Any) -> Path:
        key = repr([signature, context.codegen().magic_tuple(), numba.config.BOUNDSCHECK])
        name = f"{self._impl.filename_base}.{hashlib.sha256(key.encode()).hexdigest()[:16]}.{_fingerprint()}.kernel"
        return Path(self.cache_path, name)

    def load_overload(self, signature: object, context: Any) -> object:
        """Numba's version of this method first loads all that compiling would need, which takes half of a short run."""
        try:
            content = pickle.loads(self._path(signature, context).read_bytes())
        except OSError, EOFError, pickle.UnpicklingError:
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

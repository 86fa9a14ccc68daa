"""Jobs in processes of their own. Numba compiles on one thread, and for one processor, in each."""

import contextlib
import itertools
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence

from vj.cli.messages import tell
from vj.errors import Error
from vj.runtime.compiling.cache_folders import writable_folder
from vj.runtime.jit import on_first_compile
from vj.runtime.threads import thread_count


@contextlib.contextmanager
def _running(job: str, settings: dict[str, str]) -> Iterator[subprocess.Popen[str]]:
    """It imports as this process does. An exception ends it, and otherwise it is waited for."""
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "vj.cli.compiling", job],
        stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, errors="replace",
        env=os.environ | settings | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
    ) as process:  # fmt: skip
        try:
            yield process
        except BaseException:
            process.terminate()
            raise


def run_jobs(jobs: Sequence[str], settings: dict[str, str]) -> None:
    """Side by side if there are several cores. `settings` are added to their environment."""
    for together in itertools.batched(jobs, len(jobs) if thread_count(None) > 1 else 1, strict=False):
        with contextlib.ExitStack() as stack:
            for process in [stack.enter_context(_running(job, settings)) for job in together]:
                complaints = process.communicate()[1].splitlines()
                if process.returncode:
                    raise Error(complaints[-1] if complaints else f"compiling ended with status {process.returncode}")


@contextlib.contextmanager
def announced_compiling(runs_default_model: bool) -> Iterator[None]:
    """Tell the user if a kernel has to be compiled. A second core then compiles the model's last steps meanwhile."""
    helper = contextlib.ExitStack()

    def begin() -> None:
        if writable_folder() is None:
            tell("Compiling, as on every run, because no cache can be written; `vj compile` fills one beforehand.")
            return
        tell("Compiling for this processor; later runs start at once.")
        if runs_default_model and thread_count(None) > 1:
            with contextlib.suppress(OSError):
                helper.enter_context(_running("last_steps", {}))

    with helper, on_first_compile(begin):
        yield

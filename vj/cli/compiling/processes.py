"""Jobs in processes of their own. Numba compiles on one thread, and for one processor, in each."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from vj.cli.messages import tell
from vj.errors import Error
from vj.runtime.compiling.cache_folders import writable_folder
from vj.runtime.jit import on_first_compile
from vj.runtime.threads import thread_count


def _start(job: str, settings: dict[str, str]) -> subprocess.Popen[str]:
    """It imports this very copy of vj, and nothing from the current folder."""
    paths = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), str(Path(__file__).parents[3])]))
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "vj.cli.compiling", job],
        stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace",
        env=os.environ | settings | {"PYTHONPATH": paths},
    )  # fmt: skip


def run_job(job: str, settings: dict[str, str]) -> str:
    """The last line that it prints. `settings` are added to its environment."""
    with _start(job, settings) as process:
        try:
            lines = process.communicate()[0].splitlines() or [""]
        finally:
            process.terminate()
    if process.returncode:
        raise Error(lines[-1] or f"compiling ended with the status {process.returncode}")
    return lines[-1]


@contextlib.contextmanager
def announced_compiling(runs_default_model: bool) -> Iterator[None]:
    """Tell the user if a kernel has to be compiled. A second core then compiles the model's last steps meanwhile."""
    helpers = []

    def begin() -> None:
        if writable_folder() is None:
            tell("Compiling, as on every run, because no cache can be written; `vj compile` fills one beforehand.")
            return
        tell("Compiling for this processor; later runs start at once.")
        if runs_default_model and thread_count(None) > 1:
            with contextlib.suppress(OSError):
                helpers.append(_start("last_steps", {}))

    try:
        with on_first_compile(begin):
            yield
    except BaseException:
        for helper in helpers:
            helper.terminate()
        raise
    finally:
        for helper in helpers:
            helper.communicate()

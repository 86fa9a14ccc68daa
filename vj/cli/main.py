"""The entry point: runs a command, and turns what goes wrong into one line and an exit status."""

import contextlib
import gc
import importlib
import io
import os
import signal
import sys
import warnings
from typing import Any

from vj.cli.arguments import parse
from vj.cli.messages import complain
from vj.errors import Error, cause
from vj.runtime.atomic_writes import Terminated, abandon_drafts, stoppable
lazy from vj.cli.compiling.processes import announced_compiling

_SIGNALLED = 128  # plus the signal's number: the exit status by which shells report a signal
_HEADLESS = (
    "; on a machine without the libraries for windows, run: "
    "pip uninstall -y opencv-python && pip install --force-reinstall --no-deps opencv-python-headless"
)


def _run(module: str, command: str, **options: Any) -> int:
    for name, level in [("OPENCV_FFMPEG_LOGLEVEL", "-8"), ("OPENCV_LOG_LEVEL", "OFF")]:  # vj says what went wrong
        os.environ.setdefault(name, level)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin, and take time to start
    run_command = getattr(importlib.import_module(f"vj.cli.{module}"), command.replace("-", "_"))
    if not gc.isenabled():  # `program` has paused the collector, because importing makes many objects and no garbage
        gc.freeze()
        gc.enable()
    with announced_compiling(runs_default_model=module == "detect_commands" and "model" not in options):
        return int(run_command(**options))


def _status(options: dict[str, Any]) -> int:
    try:
        status = _run(**{name: value for name, value in options.items() if value is not None})
        sys.stdout.flush()
        return status
    except Error as error:
        complain(error)
    except BrokenPipeError:  # the reader has had enough, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (OSError, MemoryError) as error:
        complain(cause(error))
    except ImportError as error:
        complain(f"{cause(error)}{_HEADLESS if error.name == 'cv2' else ''}")
    return 1


def main(words: list[str] | None = None) -> int:
    options = vars(parse(words))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Image size .* exceeds limit")  # Pillow's, which is lower than vj's own
        warnings.showwarning = lambda message, *_, **__: complain(message)
        return _status(options)


def program() -> int:
    """After Ctrl-C or SIGTERM the outputs are closed, and the process need not wait for threads that are at work."""
    gc.disable()
    with stoppable():
        try:
            return main()
        except KeyboardInterrupt as stop:
            abandon_drafts()
            with contextlib.suppress(OSError):
                sys.stdout.flush()
            os._exit(_SIGNALLED + (stop.number if isinstance(stop, Terminated) else signal.SIGINT))

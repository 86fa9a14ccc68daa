"""How every file is written: as a hidden draft, which takes the file's place once it is complete."""

import contextlib
import os
import signal
import stat
import threading
import uuid
from collections.abc import Iterator
from pathlib import Path

from vj.errors import Error, cause, is_address

_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]

_open_drafts: set[Path] = set()
_creating = threading.Lock()


class Terminated(KeyboardInterrupt):
    """SIGTERM or SIGHUP came. Whatever tidies up after Ctrl-C does so after these too."""

    def __init__(self, number: int) -> None:
        self.number = number


def _terminate(number: int, _frame: object) -> None:
    raise Terminated(number)


@contextlib.contextmanager
def stoppable() -> Iterator[None]:
    """Let a signal that would kill the process unwind this block first. A program's own handlers are left alone."""
    on_main_thread = threading.current_thread() is threading.main_thread()
    handled = [number for number in _STOP_SIGNALS if on_main_thread and signal.getsignal(number) == signal.SIG_DFL]
    received = None
    try:
        for number in handled:
            signal.signal(number, _terminate)
        yield
    except Terminated as stop:
        received = stop.number
        raise
    finally:
        for number in handled:
            signal.signal(number, signal.SIG_DFL)
        if received is not None and received in handled:
            abandon_drafts()
            signal.raise_signal(received)


def abandon_drafts() -> None:
    """Remove the drafts of all threads, and let them start no more. Call it only when the process is about to end."""
    _creating.acquire(timeout=1)
    for draft in list(_open_drafts):
        with contextlib.suppress(OSError):
            draft.unlink()


@contextlib.contextmanager
def _draft(path: str | os.PathLike[str]) -> Iterator[tuple[Path, Path]]:
    """An empty file that is gone again afterwards, and the file beside it that `path` leads to."""
    if is_address(str(path)):
        raise Error(f"{path}: cannot write it: this is an address, not a file")
    target = Path(os.path.realpath(path))
    draft = target.parent / f".{uuid.uuid4().hex}.part{Path(path).suffix}"
    with stoppable():
        try:
            if target.exists() and not target.is_file():
                raise OSError("it is a folder" if target.is_dir() else "it is not an ordinary file")
            target.parent.mkdir(parents=True, exist_ok=True)
            with _creating:
                _open_drafts.add(draft)
                draft.touch(0o600 if target.exists() else 0o666, exist_ok=False)  # the old file may be private
            yield draft, target
        except OSError as error:
            raise Error(f"{path}: cannot write it: {cause(error)}") from error
        finally:
            with contextlib.suppress(OSError):
                draft.unlink()
            _open_drafts.discard(draft)


def _copy_permissions(old: os.stat_result, draft: Path) -> None:
    """As far as this user and the file system allow. Only root may give a file away, but a member may set its group."""
    if hasattr(os, "chown"):
        for owner, group in [(-1, old.st_gid), (old.st_uid, -1)]:
            with contextlib.suppress(OSError):
                os.chown(draft, owner, group)
    with contextlib.suppress(OSError):
        draft.chmod(stat.S_IMODE(old.st_mode))


def check_writable(path: str | os.PathLike[str]) -> None:
    """Fail now if `replacing` would fail after long work."""
    with _draft(path):
        pass


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A file to write, which takes the place and the mode of `path` if the block ends well. Folders are made."""
    with _draft(path) as (draft, target):
        yield draft
        if target.exists():
            _copy_permissions(target.stat(), draft)
        draft.replace(target)


def write_bytes(path: str | os.PathLike[str], content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)

"""Threads that wait to help with a kernel.

A picture is shared out five times in a few milliseconds. With the futures of `ThreadPoolExecutor`, those handovers
take a twentieth of the time at 1080p.
"""

import functools
import os
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any


@functools.cache
def _idle_inboxes(process: int) -> list[SimpleQueue[HelperCall[Any]]]:
    """One for each waiting thread. Keyed by process, because a forked child has none of its parent's threads."""
    return []


def _serve(inbox: SimpleQueue[HelperCall[Any]]) -> None:
    while True:
        inbox.get().run()


class HelperCall[Result]:
    """A call of `work` on another thread. That thread or `cancel` claims it, whichever comes first."""

    def __init__(self, work: Callable[[], Result]) -> None:
        self._work = work
        self._claim = threading.Lock()
        self._outcome: SimpleQueue[Result | BaseException] = SimpleQueue()
        self._idle = _idle_inboxes(os.getpid())
        try:
            self._inbox = self._idle.pop()
        except IndexError:
            self._inbox = SimpleQueue()
            threading.Thread(target=_serve, args=(self._inbox,), name="vj-helper", daemon=True).start()
        self._inbox.put(self)

    def run(self) -> None:
        if not self._claim.acquire(blocking=False):
            return
        outcome: Result | BaseException
        try:
            outcome = self._work()
        except BaseException as error:
            outcome = error
        self._idle.append(self._inbox)
        self._outcome.put(outcome)

    def cancel(self) -> bool:
        """Whether it had not started, and now never will."""
        cancelled = self._claim.acquire(blocking=False)
        if cancelled:
            self._idle.append(self._inbox)
        return cancelled

    def wait(self) -> Result | BaseException:
        """What a call that has started returns or raises."""
        return self._outcome.get()

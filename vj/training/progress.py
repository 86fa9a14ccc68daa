"""What training tells the user while it runs."""

import sys

from vj.errors import printable
from vj.runtime.progress import progress_bar


class Progress:
    """One bar for the work in hand, and lines of text above it. All goes to standard error."""

    def __init__(self, shown: bool) -> None:
        self._shown = shown
        self._bar = progress_bar("", None, "", shown=False)

    def begin(self, work: str, total: int | None, unit: str) -> None:
        self.end()
        self._bar = progress_bar(work, total, unit, self._shown)

    def advance(self, count: int = 1) -> None:
        self._bar.update(count)

    def end(self) -> None:
        self._bar.close()

    def say(self, *lines: str) -> None:
        self.end()
        for line in lines if self._shown else ():
            print(printable(line), file=sys.stderr, flush=True)

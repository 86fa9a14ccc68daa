"""Progress bars, and the lines that long work prints between them."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

from vj.errors import printable


def progress_bar(
    work: str, total: int | None, unit: str, shown: bool = True, items: Iterable[Any] | None = None
) -> tqdm[Any]:
    """A bar on standard error, if that is a terminal and the work takes a while. It clears itself when closed."""
    only_on_terminals = None
    disable = only_on_terminals if shown else True
    return tqdm(items, printable(work), total, leave=False, unit=f" {unit}", disable=disable, delay=0.3)


class Progress:
    """One bar for the current work, and lines of text above it. All goes to standard error."""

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
        if self._shown:
            for line in lines:
                print(printable(line), file=sys.stderr, flush=True)

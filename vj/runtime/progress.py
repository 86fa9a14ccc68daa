"""Progress bars."""

from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

from vj.errors import printable


def progress_bar(
    work: str, total: int | None, unit: str, shown: bool = True, items: Iterable[Any] | None = None
) -> "tqdm[Any]":
    """A bar on standard error, if that is a terminal and the work takes a while. It clears itself when closed."""
    only_on_terminals = None
    disable = only_on_terminals if shown else True
    return tqdm(items, printable(work), total, leave=False, unit=f" {unit}", disable=disable, delay=0.3)

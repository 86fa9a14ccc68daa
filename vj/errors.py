"""The error that every kind of bad input raises."""

import importlib
import math
import os
import re
from collections.abc import Sequence
from numbers import Integral, Real
from types import ModuleType

# What an address may hide a secret in. `Path` turns its two slashes into one, and a drive's letter is no scheme.
_LOGIN = re.compile(r"(\w\w:[/\\]{1,2})(?:\S*@|[^\s/:]+:(?!\d+[/\s])[^/@]*@)")
_QUERY = re.compile(r"(\w\w:[/\\][^\s?]*)\?\S*?(?=:?(?:\s|$))")
_PASSWORD_IN_PATH = re.compile(r"(?i)(\w\w:[/\\]\S*?(?:password|passwd|pwd|token)=)\S*?(?=:?(?:\s|$))")


def is_address(name: str) -> bool:
    """Whether it is a URL, and not the name of a file."""
    return bool(re.match(r"[a-zA-Z][\w+.-]+:[/\\]", name)) and not os.path.exists(name.partition(":")[0] + ":")


def without_secrets(text: str) -> str:
    """`text` without the passwords and keys of the addresses in it.

    >>> without_secrets("rtsp://me:secret@camera/live?key=123: no answer")
    'rtsp://camera/live: no answer'
    """
    for secret in (_LOGIN, _QUERY, _PASSWORD_IN_PATH):
        text = secret.sub(r"\1", text)
    return text


class Error(ValueError):
    """Bad input. The message is one line that names the file or option, and the cause."""

    def __init__(self, message: str = "") -> None:
        super().__init__(without_secrets(message))


def cause(error: BaseException) -> str:
    """What went wrong, on one line and without the path that `OSError` repeats."""
    text = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return " ".join(text.split())


def listed(names: Sequence[str]) -> str:
    """The first dozen, for a message."""
    return ", ".join([*names[:12], "..."] if len(names) > 12 else names)


def whole_number(name: str, value: object, low: int, high: float = math.inf) -> int:
    """`value` as an int, or an `Error` that names the option."""
    if isinstance(value, bool) or not isinstance(value, (int, Integral)) or not low <= int(value) <= high:
        span = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
        raise Error(f"{name} must be a whole number {span}, not {value!r}")
    return int(value)


def number(name: str, value: object, low: float, high: float) -> float:
    """`value` as a float, or an `Error` that names the option."""
    if isinstance(value, bool) or not isinstance(value, (float, Real)) or not low <= float(value) <= high:
        raise Error(f"{name} must be a number from {low:g} to {high:g}, not {value!r}")
    return float(value)


def optional(module: str, purpose: str, extra: str) -> ModuleType:
    """Import what one of the package's extras installs, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        command = f'pip install ".[{extra}]"'
        raise Error(f"{purpose} needs {module.split('.')[0]}; in vj's folder, run: {command}") from error


def printable(text: str) -> str:
    """`text` with line breaks and terminal codes spelled out."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)

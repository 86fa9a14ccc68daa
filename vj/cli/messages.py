"""What the commands say on standard error."""

import sys

from vj.errors import printable, without_secrets


def tell(text: str) -> None:
    print(printable(without_secrets(text)), file=sys.stderr)


def complain(problem: object) -> None:
    tell(f"vj: {problem}")


def counted(count: int, singular: str, plural: str = "") -> str:
    noun = singular if count == 1 else plural or f"{singular}s"
    return f"{count:,} {noun}"

"""Which files an output may replace. Commands check this before any work."""

import os
from collections.abc import Callable, Iterable, Sequence

from vj.errors import Error
from vj.files.output_seals import seal_label
from vj.files.paths import PathLike, identity
from vj.runtime.atomic_writes import check_writable

COVERED = "covered-"  # starts the label in the seal of a copy whose boxes are covered


def _holds_data(path: PathLike) -> bool:
    """An empty file, such as a program makes to reserve a name, has nothing to lose."""
    return os.path.isfile(path) and os.path.getsize(path) > 0


def protect_inputs(inputs: Iterable[PathLike], targets: Iterable[PathLike]) -> None:
    """Refuse a target that is an input under any name."""
    if by_identity := {identity(target): target for target in targets}:
        for source in inputs:
            if (target := by_identity.get(identity(source))) is not None:
                raise Error(f"{target}: an output would overwrite this input; write somewhere else")


def protect_pictures(targets: Iterable[PathLike], overwrite: bool, covering: bool = False) -> None:
    """Refuse to replace a picture or video that is not as vj wrote it, unless `overwrite` is set.

    A covered copy is meant to be published, so only a command that is `covering` too may replace it.
    """
    foreign = []
    for target in targets:
        if os.path.isdir(target):
            raise Error(f"{target}: cannot write it: it is a folder")
        if overwrite or not _holds_data(target):
            continue
        if (label := seal_label(target)) is None:
            foreign.append(target)
        elif label.startswith(COVERED) and not covering:
            raise Error(f"{target}: this is a covered copy; write somewhere else, or give --overwrite to uncover it")
    if foreign:
        others = f" (and {len(foreign) - 1:,} more like it)" if len(foreign) > 1 else ""
        raise Error(
            f"{foreign[0]}: this file is in the way{others}. vj did not write it, or it has been changed since;"
            " write somewhere else, or give --overwrite to replace it"
        )


def check_pictures(
    targets: Sequence[PathLike], inputs: Iterable[PathLike], overwrite: bool, covering: bool = False
) -> None:
    """All the checks for pictures and videos."""
    protect_inputs(inputs, targets)
    protect_pictures(dict.fromkeys(map(str, targets)), overwrite, covering)
    for one_of_its_folder in {os.path.dirname(target): target for target in targets}.values():
        check_writable(one_of_its_folder)


def check_same_kind(target: PathLike, kind: str, is_of_kind: Callable[[PathLike], bool]) -> None:
    """All the checks for a file that may replace only its like, as a model or a report does."""
    if _holds_data(target) and not is_of_kind(target):
        raise Error(f"{target}: this file is in the way, and it is not a {kind} that vj knows; write somewhere else")
    check_writable(target)

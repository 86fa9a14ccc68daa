"""A folder for each class, whose name is safe whatever the class is called."""

import ntpath
import re
import unicodedata
from pathlib import Path

from vj.files.output_names import distinct

_NOT_IN_A_FILE_NAME = re.compile(r"""[\\/:*?"<>|]|^[.\s]|[.\s]$""")  # on any system; a first dot would hide it
_LONGEST_FOLDER_NAME = 60  # letters, of up to four bytes each


def _folder_name(name: str) -> str:
    letters = unicodedata.normalize("NFC", name)[:_LONGEST_FOLDER_NAME]
    safe = _NOT_IN_A_FILE_NAME.sub("_", "".join(letter if letter.isprintable() else "_" for letter in letters))
    return f"_{safe}" if not safe or ntpath.isreserved(safe) else safe


def class_folders(parent: str, names: tuple[str, ...]) -> dict[str, Path]:
    """A folder of its own for each class, directly in `parent`."""
    return dict(zip(names, distinct(Path(parent, _folder_name(name)) for name in names), strict=True))

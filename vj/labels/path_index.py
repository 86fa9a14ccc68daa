"""Finding a picture by the end of its path, strictly: where the folders disagree, it is another picture."""

import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from vj.labels.export_splits import SPLIT_FOLDER, split_of
from vj.labels.image_finder import name_key

# Folders that the layout of an export adds, and that say nothing of which picture lies in them.
_LAYOUT = re.compile(rf"\.*|images|jpegimages|labels|annotations|dataset|default|obj_\w+_data|{SPLIT_FOLDER}")

PathParts = tuple[str, ...]


def _parts(name: str) -> PathParts:
    *folders, last = name_key(name).replace("\\", "/").split("/")
    return *(folder for folder in folders if not _LAYOUT.fullmatch(folder)), last


class PathIndex:
    """Of pictures, each with its path below the folder that it was found in. A name may lack its ending."""

    def __init__(self, pictures: Iterable[tuple[Path, str]]) -> None:
        self._by_relative: dict[PathParts, list[Path]] = defaultdict(list)
        self._by_end: dict[PathParts, list[Path]] = defaultdict(list)
        for path, relative in pictures:
            folders = _parts(str(path.absolute()))[:-1]
            relative_folders = _parts(relative)[:-1]
            for name in {name_key(path.name), name_key(path.stem)}:
                self._by_relative[(*relative_folders, name)].append(path)
                for start in range(len(folders) + 1):
                    self._by_end[(*folders[start:], name)].append(path)

    def find(self, name: str, split: str) -> Path:
        """`split` is that of the name's label file, if known. Raises a `ValueError` unless exactly one picture fits."""
        parts = _parts(name)
        split = split_of(Path(name)) or split
        tries = [self._by_relative.get(parts, []), self._by_end.get(parts, [])]
        if re.match(r"[/\\]|\w:", name):  # from another machine, where only the nearest folders need be the same
            tries += [self._by_end.get(parts[start:], []) for start in range(1, len(parts) - 1)]
        for candidates in tries:
            fitting = [path for path in candidates if not split or split_of(path.absolute()) in ("", split)]
            if len(fitting) > 1:  # a whole name counts before one that is another's without its ending
                fitting = [path for path in fitting if name_key(path.name) == parts[-1]] or fitting
            if len(fitting) > 1:
                raise ValueError(f"it could be {fitting[0]} or {fitting[1]}")
            if fitting:
                return fitting[0]
        raise ValueError(f"no input's path ends in {'/'.join(parts)}")

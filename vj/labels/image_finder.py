"""Finding the image that a name in a label file stands for, leniently: the nearest one of that name will do."""

import functools
import itertools
import operator
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from vj.labels.export_splits import split_named


def name_key(name: str) -> str:
    """Windows and macOS do not tell these names apart."""
    return unicodedata.normalize("NFC", name).casefold()


class ImageFinder:
    """A name is relative to its label file. Failing that, it is the end of the path of one of `images`."""

    def __init__(self, images: Callable[[], Iterable[Path]]) -> None:
        self._images = images

    @functools.cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        index = defaultdict(list)
        for image in self._images():
            for name in {image.name, image.stem}:
                index[name_key(name)].append(image)
                index[name_key(f"{image.parent.name}/{name}")].append(image)
        return index

    def find(self, name: str, file: Path) -> Path:
        """Raises a `ValueError` if there is no such image, or there are several."""
        name = name.replace("\\", "/")
        if name and os.path.isfile(file.parent / name):
            return file.parent / name
        return self.search(name, file)

    def search(self, name: str, file: Path) -> Path:
        parts = [name_key(part) for part in name.replace("\\", "/").split("/") if part not in ("", ".", "..")]
        if not parts:
            raise ValueError("it names no image")
        label_folders = file.absolute().parent.parts

        def closeness(image: Path) -> tuple[int, int, bool, int]:
            """How many of the name's folders match; then how close the image is to the label file."""
            folders = image.absolute().parent.parts
            return (
                _common_start([name_key(folder) for folder in reversed(folders)], reversed(parts[:-1])),
                _common_start(folders, label_folders),
                split_named(*folders[-2:]) == split_named(*label_folders[-2:], file.stem),
                _common_start(reversed(folders), reversed(label_folders)),
            )

        namesakes = self._by_name.get("/".join(parts[-2:])) or self._by_name.get(parts[-1], [])
        ranked = sorted(((closeness(image), image) for image in namesakes), reverse=True)
        is_absolute = re.match(r"[/\\]|\w:", name)  # then it is from another machine, whose folders may differ
        if not ranked or (ranked[0][0][0] < len(parts) - 1 and not is_absolute):
            raise ValueError(f"there is no image {name}")
        closest = [image for rank, image in ranked if rank == ranked[0][0]]
        # A picture in a subfolder would have that folder in its name, so it is no rival.
        best, *others = sorted(closest, key=lambda image: len(image.parts))
        if rival := next((image for image in others if best.parent not in image.parent.parents), None):
            raise ValueError(f"{name} could be {min(best, rival)} or {max(best, rival)}")
        return best


def _common_start(a: Iterable[str], b: Iterable[str]) -> int:
    """The length of their common start."""
    return len(list(itertools.takewhile(bool, map(operator.eq, a, b, strict=False))))

"""From the name in a label file to an image, and to the part of the split that it is in."""

import functools
import itertools
import operator
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from vj.files.text import filled_lines

_SPLITS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
_SPLITS |= dict.fromkeys(["val", "valid", "validation"], "valid")


def name_key(name: str) -> str:
    """Windows and macOS do not tell these names apart."""
    return unicodedata.normalize("NFC", name).casefold()


def split_named(*names: str) -> str:
    """The part that the last of these folders or files is named for, as are `valid` and `instances_val2017`."""
    words = (word for name in reversed(names) for word in re.findall("[a-z]+", name.lower()))
    return next((_SPLITS[word] for word in words if word in _SPLITS), "")


def listed_splits(root: Path) -> dict[str, str]:
    """The part of each image, by its name without ending, from VOC's `ImageSets/Main` or YOLO's `train.txt`."""
    lists = [folder / f"{name}.txt" for folder in (root, root / "ImageSets/Main") for name in _SPLITS]
    names = (
        (path, line.replace("\\", "/").split("/")[-1])
        for path in lists
        if path.is_file()
        for _, line in filled_lines(path)
    )
    return {key: _SPLITS[path.stem] for path, name in names for key in (name, os.path.splitext(name)[0])}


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
        return direct if name and os.path.isfile(direct := file.parent / name) else self.search(name, file)

    def search(self, name: str, file: Path) -> Path:
        parts = [name_key(part) for part in name.replace("\\", "/").split("/") if part not in ("", ".", "..")]
        if not parts:
            raise ValueError("it names no image")
        foreign, own = bool(re.match(r"[/\\]|\w:", name)), file.absolute().parent.parts

        def fit(image: Path) -> tuple[int, int, bool, int]:
            """How much of the name matches; then how close the image is to the label file."""
            folders = image.absolute().parent.parts
            tail = _shared([name_key(folder) for folder in folders[::-1]], parts[-2::-1])
            same_part = split_named(*folders[-2:]) == split_named(*own[-2:], file.stem)
            return tail, _shared(folders, own), same_part, _shared(folders[::-1], own[::-1])

        candidates = self._by_name.get("/".join(parts[-2:])) or self._by_name.get(parts[-1], [])
        fits = sorted(((fit(image), image) for image in candidates), reverse=True)
        if not fits or (fits[0][0][0] < len(parts) - 1 and not foreign):  # another machine's folders may differ
            raise ValueError(f"there is no image {name}")
        # A picture in a subfolder would have that folder in its name.
        best, *others = sorted((image for own, image in fits if own == fits[0][0]), key=lambda image: len(image.parts))
        if rival := next((image for image in others if best.parent not in image.parent.parents), None):
            raise ValueError(f"{name} could be {min(best, rival)} or {max(best, rival)}")
        return best


def _shared(a: Iterable[str], b: Iterable[str]) -> int:
    """The length of their common start."""
    return len(list(itertools.takewhile(bool, map(operator.eq, a, b))))

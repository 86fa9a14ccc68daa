"""Which part of an export's own split an image is in: "train", "valid" or "test"."""

import functools
import os
import re
from pathlib import Path

from vj.labels.keypoints import snake_case

SPLITS = "train", "valid", "test"  # an image that is listed in two is of the first
SPLIT_FOLDER = r"(train|val|valid|validation|test)(ing|\d{4})?"  # a pattern for a folder's whole name

_WORDS = dict.fromkeys(["training", "trainval", "train"], "train") | dict.fromkeys(["testing", "test"], "test")
_WORDS |= dict.fromkeys(["validation", "valid", "val"], "valid")
# Words that say what a file or folder holds, and nothing of what its pictures show.
_FILLER = (
    "(?:(?:image|img|photo|picture|label|annotation|anno|set|dataset|list|file|instance|keypoint|split|b?boxe?)s?"
    "|data|obj|person|auto|coco|voc|yolo|widerface|wider|bbx|gt|dev|info|xml|json|csv|txt)*+"
)
_SPLIT_NAME = re.compile(f"{_FILLER}({'|'.join(_WORDS)}){_FILLER}")
_LABEL_FOLDERS = "ann", "anns", "xmls", "fddbfolds", "widerfacesplit"


@functools.lru_cache(maxsize=1024)
def split_named(name: str) -> str:
    """The split that a folder, or a file without its ending, is named for and for nothing else.

    >>> [split_named(name) for name in ("Validation", "instances_train2017", "test_labels", "test_tubes")]
    ['valid', 'train', 'test', '']
    """
    match = _SPLIT_NAME.fullmatch(re.sub(r"[\W\d_]", "", name.lower()))
    return _WORDS[match[1]] if match else ""


def names_labels(name: str) -> bool:
    """Whether a folder's name says that it holds labels, and nothing else but a split.

    >>> [names_labels(name) for name in ("Annotations", "train_labels", "label_2", "FDDB-folds", "wine_labels")]
    [True, True, True, True, False]
    """
    letters = re.sub(r"[\W\d_]", "", name.lower())
    says_only_that = split_named(name) or re.fullmatch(_FILLER, letters)
    return letters in _LABEL_FOLDERS or bool(says_only_that and re.search("label|anno|xml", letters))


def split_of(path: Path) -> str:
    """The split that one of the two folders above a file is named for, if any."""
    folders = (folder for folder in reversed(path.parts[-3:-1]) if re.fullmatch(SPLIT_FOLDER, folder.lower()))
    return split_named(next(folders, ""))


def _split_and_rest(name: str) -> tuple[str, str]:
    """The split of the name's last word for one, and the name without that word."""
    words = re.findall(r"[^\W\d_]+", snake_case(name))
    for index, word in reversed(list(enumerate(words))):
        if word in _WORDS:
            return _WORDS[word], " ".join([*words[:index], "*", *words[index + 1 :]])
    return "", name


class SplitNames:
    """The splits that the files and folders below `root` are named for.

    A name with other words, such as `cars_test`, counts only beside its like for another split, such as `cars_train`.
    """

    def __init__(self, root: Path) -> None:
        root = Path(os.path.abspath(root))
        self._root_and_above = {root, *root.parents}
        self._splits_in = functools.cache(self._list_splits)
        self.of_folder = functools.cache(self._of_folder)

    @staticmethod
    def _list_splits(folder: Path) -> dict[str, set[str]]:
        splits: dict[str, set[str]] = {}
        for split, rest in (_split_and_rest(path.name) for path in folder.glob("*")):
            splits.setdefault(rest, set()).add(split)
        return splits

    def of_name(self, path: Path, stem: str) -> str:
        split, rest = _split_and_rest(path.name)
        return split_named(stem) or (split if split and len(self._splits_in(path.parent).get(rest, ())) > 1 else "")

    def _of_folder(self, folder: Path) -> str:
        """By its own name, or else that of the nearest folder above it."""
        folder = Path(os.path.abspath(folder))
        if folder in self._root_and_above or folder == folder.parent:
            return ""
        return self.of_name(folder, folder.name) or self.of_folder(folder.parent)

    def of_label_file(self, path: Path, is_named_for_image: bool) -> str:
        return ("" if is_named_for_image else self.of_name(path, path.stem)) or self.of_folder(path.parent)

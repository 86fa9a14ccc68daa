"""Which part of an export's own split an image is in: "train", "valid" or "test"."""

import os
import re
from pathlib import Path

from vj.files.text import filled_lines

_SPLITS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
_SPLITS |= dict.fromkeys(["val", "valid", "validation"], "valid")

SPLIT_FOLDER = r"(train|val|valid|validation|test)(ing|\d{4})?"  # a pattern for a folder's whole name


def split_named(*names: str) -> str:
    """The split that the last of these folders or files is named for, as are `valid` and `instances_val2017`."""
    words = (word for name in reversed(names) for word in re.findall("[a-z]+", name.lower()))
    return next((_SPLITS[word] for word in words if word in _SPLITS), "")


def split_of(path: Path) -> str:
    """The split that one of the two folders above a file is named for, if any."""
    return split_named(*(folder for folder in path.parts[-3:-1] if re.fullmatch(SPLIT_FOLDER, folder.lower())))


def listed_splits(root: Path) -> dict[str, str]:
    """The split of each image, by its name with and without its ending, from VOC's `ImageSets` or YOLO's lists."""
    splits = {}
    for folder in (root, root / "ImageSets/Main"):
        for list_name, split in _SPLITS.items():
            if (path := folder / f"{list_name}.txt").is_file():
                for _, line in filled_lines(path):
                    name = line.replace("\\", "/").split("/")[-1]
                    splits[name] = splits[os.path.splitext(name)[0]] = split
    return splits

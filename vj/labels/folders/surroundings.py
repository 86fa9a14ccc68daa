"""Where the images of a folder of labels may lie, and where the labels of a folder of images may."""

import contextlib
import os
from pathlib import Path
from typing import NamedTuple

from vj.errors import Error
from vj.files.paths import files_in
from vj.labels.export_splits import names_labels, split_named
from vj.labels.folders.survey import images_among
from vj.labels.image_finder import IMAGE_FOLDERS

_DEPTH = 6  # of folders below a label file in which its images are looked for


class ImagePlace(NamedTuple):
    root: Path
    only_image_folders: bool = False  # such as `images`, and none of the root's others

    def images(self) -> list[Path]:
        folders = [self.root]
        if self.only_image_folders:
            folders = [path for path in _entries(self.root) if path.name.lower() in IMAGE_FOLDERS and path.is_dir()]
        return images_among(path for folder in folders for path in _readable_files(folder, _DEPTH))


def _entries(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!.]*"))


def _readable_files(folder: Path, depth: int) -> list[Path]:
    """The user did not name this folder. It may be a home folder, not all of which can be read."""
    with contextlib.suppress(Error):
        return files_in(folder, depth)
    entries = _entries(folder)
    below = (file for path in entries if depth and os.path.isdir(path) for file in _readable_files(path, depth - 1))
    return [*filter(os.path.isfile, entries), *below]


def parent_of(folder: Path) -> Path:
    """Also of `.`, and of a link's target."""
    return folder.resolve().parent if folder.is_symlink() else Path(os.path.normpath(folder / ".."))


def _name(folder: Path) -> str:
    return os.path.basename(os.path.abspath(folder))


def image_places(folder: Path, holds_only_labels: bool = False) -> list[ImagePlace]:
    """Where to look for the images that label files in `folder` name, the likeliest place first."""
    parent = parent_of(folder)
    if names_labels(_name(folder)):
        return [ImagePlace(parent)]
    places = [ImagePlace(folder), ImagePlace(parent, only_image_folders=True)]
    if holds_only_labels:
        places.append(ImagePlace(parent))
    if names_labels(_name(parent)):  # as `labels/train`
        places.append(ImagePlace(parent_of(parent), only_image_folders=True))
    return places


def roots_above(folder: Path) -> list[Path]:
    """The folder above a folder of images; and the next, where the layout is like `images/train` or `train/images`."""
    parent = parent_of(folder)
    is_image_folder = _name(folder).lower() in IMAGE_FOLDERS
    is_nested = _name(parent).lower() in IMAGE_FOLDERS[:2] or (is_image_folder and split_named(_name(parent)))
    return [parent, parent_of(parent)] if is_nested else [parent]


def files_around(root: Path) -> list[Path]:
    """The files in a folder, and in its folders of labels."""
    files = []
    for path in _entries(root):
        if not os.path.isdir(path):
            files.append(path)
        elif names_labels(path.name):
            files += _readable_files(path, _DEPTH)
        elif path.name.lower() == "data":
            files += _readable_files(path, 0)
    return [path for path in files if os.access(path, os.R_OK)]


def list_files(root: Path) -> list[Path]:
    """The files of a set's root that may list the images of its splits."""
    folders = [root, *root.glob("ImageSets", case_sensitive=False), *root.glob("ImageSets/Main", case_sensitive=False)]
    return [path for folder in folders for path in _entries(folder)]

"""The images and videos that a command's inputs name. A file's content says which it is, and not its name."""

import contextlib
import os
from collections.abc import Callable
from typing import NamedTuple

from vj.errors import Error
from vj.files.images.decoding import Header, read_header
from vj.files.paths import IMAGE_SUFFIXES, VIDEO_SUFFIXES, PathLike, identity, paths_in, refuse_address, suffix_of
lazy from vj.files.video.containers import is_video_file

# Label files lie beside pictures in their thousands, and are not worth opening.
_TEXT_SUFFIXES = frozenset({".csv", ".json", ".md", ".txt", ".xml", ".yaml", ".yml"})


class Input(NamedTuple):
    name: str  # its path, as the user gave it
    relative: str  # to the folder that the user gave; for a file that was named, its own name
    is_video: bool = False
    header: Header | None = None  # None for a video, and for an image that cannot be read

    @property
    def has_frames(self) -> bool:
        """Whether it is a video, an animation, or a document of several pages."""
        return self.is_video or (self.header is not None and self.header.pages > 1)


class Inputs(NamedTuple):
    files: list[Input]
    problems: list[Error]  # of names that give no file
    strays: list[str]  # files in the folders that are neither images nor videos
    earlier_outputs: list[str]  # files in the folders that an earlier run wrote


def _header(path: PathLike) -> Header | None:
    with contextlib.suppress(Error):  # whoever reads its pixels says what is wrong
        return read_header(path) if os.path.isfile(path) else None
    return None


def is_image(path: PathLike) -> bool:
    """Whether a file in a folder is an image, or is named like one."""
    suffix = suffix_of(path)
    return suffix in IMAGE_SUFFIXES or (suffix not in _TEXT_SUFFIXES and _header(path) is not None)


def _examined(name: str, relative: str) -> Input:
    if header := _header(name):
        return Input(name, relative, header=header)
    if suffix_of(name) in VIDEO_SUFFIXES:
        return Input(name, relative, is_video=True)
    return Input(name, relative, is_video=os.path.isfile(name) and is_video_file(name))


def _is_within(path: str, folder: str) -> bool:
    """Whether `path` is the folder or lies below it, through links or in other letter case."""
    path, wanted = os.path.realpath(path), identity(folder)
    while identity(path) != wanted:
        if path == os.path.dirname(path):
            return False
        path = os.path.dirname(path)
    return True


def _add_folder(folder: str, inputs: Inputs, outputs: dict[str, Callable[[str], bool]]) -> None:
    # What is asked for by name is an input, even in an output folder.
    outputs = {output: test for output, test in outputs.items() if os.path.exists(output)}
    outputs = {output: test for output, test in outputs.items() if not _is_within(folder, output)}
    start = len(os.path.join(folder, ""))
    before = len(inputs.files)
    for path in paths_in(folder):
        if any(_is_within(path, output) and is_ours(path) for output, is_ours in outputs.items()):
            inputs.earlier_outputs.append(path)
            continue
        found = Input(path, "") if suffix_of(path) in _TEXT_SUFFIXES else _examined(path, path[start:])
        if found.header or found.is_video or suffix_of(path) in IMAGE_SUFFIXES:
            inputs.files.append(found)
        else:
            inputs.strays.append(path)
    if len(inputs.files) == before:
        raise Error(f"{folder}: the folder holds no images")


def list_inputs(names: list[str], outputs: dict[str, Callable[[str], bool]] | None = None) -> Inputs:
    """The files that were named, and those in the folders that were.

    `outputs` has a test for each output file or folder, which tells whether a file there is from an earlier run.
    Those are no inputs. The user's own pictures in such a place are, and so nothing can replace them.
    """
    inputs = Inputs([], [], [], [])
    for name in names:
        try:
            refuse_address(name)
            if os.path.isdir(name):
                _add_folder(name, inputs, outputs or {})
            else:
                inputs.files.append(_examined(name, os.path.basename(name)))
        except Error as error:
            inputs.problems.append(error)
    return inputs

"""The name of each input's copy and crops."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from vj.errors import Error
from vj.files.images.writing import holds_pages, image_format, name_for_copy
from vj.files.inputs import Input
from vj.files.paths import IMAGE_SUFFIXES, VIDEO_SUFFIXES, WRITTEN_VIDEO_SUFFIXES, identity, suffix_of

_CROP = re.compile(r"(.*)_\d+(-\d+)?\.png", re.IGNORECASE)


class Crops(NamedTuple):
    """Where one input's crops go."""

    start: Path  # of their names

    def path(self, frame: int | None, number: int) -> Path:
        return Path(f"{self.start}_{number}.png" if frame is None else f"{self.start}_{frame:06}-{number}.png")


def distinct(paths: Iterable[Path]) -> Iterator[Path]:
    """Each under its own name where that is free, also on a disk that ignores letter case."""
    taken, counts = set(), dict[Path, int]()
    for wanted in paths:
        target = wanted
        while (key := os.path.realpath(target).casefold()) in taken:
            counts[wanted] = counts.get(wanted, 1) + 1
            target = wanted.with_stem(f"{wanted.stem}-{counts[wanted]}")
        taken.add(key)
        yield target


def names_a_file(output: str) -> bool:
    return suffix_of(output) in IMAGE_SUFFIXES | VIDEO_SUFFIXES and not os.path.isdir(output)


def check_format(output: str, video: bool, pages: bool = False) -> None:
    """Refuse an ending that cannot hold a video, a picture, or a picture of several `pages`."""
    if video and suffix_of(output) not in WRITTEN_VIDEO_SUFFIXES:
        raise Error(f"{output}: cannot write a video in this format; use .mp4, .mov, .mkv, .webm or .avi")
    if not video and not image_format(output):
        raise Error(f"{output}: cannot write a picture in this format; use .png or .jpg")
    if pages and not holds_pages(output):
        raise Error(f"{output}: this format cannot hold all the pages or frames; use .tif, .gif, .webp or .png")


def check_folder(output: str) -> None:
    if not output or (os.path.exists(output) and not os.path.isdir(output)):
        raise Error(f"{output}: a file is in the way of the output folder" if output else "the output has no name")


def _name_in_folder(source: Input) -> str:
    if not source.is_video:
        return name_for_copy(source.relative, source.header)
    return source.relative if suffix_of(source.relative) in WRITTEN_VIDEO_SUFFIXES else f"{source.relative}.mp4"


def copy_targets(inputs: list[Input], output: str) -> list[Path]:
    """`output` is a file for one input, or else a folder, in which subfolders are kept."""
    if not names_a_file(output):
        check_folder(output)
        return list(distinct(Path(output, _name_in_folder(source)) for source in inputs))
    if len(inputs) > 1:
        raise Error(f"{output}: there are {len(inputs)} inputs, so name a folder")
    for source in inputs:
        check_format(output, source.is_video, source.has_frames and not source.is_video)
    return [Path(output)] * len(inputs)


def crop_targets(inputs: list[Input], folder: str) -> list[Crops]:
    check_folder(folder)
    pictures = (Path(folder, f"{os.path.splitext(source.relative)[0]}.png") for source in inputs)
    return [Crops(path.with_suffix("")) for path in distinct(pictures)]


def named_like_crops(crops: list[Crops], planned: Iterable[Path | str] = ()) -> list[str]:
    """The files that a crop could replace: among those that exist, and the `planned` ones."""
    prefixes = [target.start for target in crops]
    folders = {prefix.parent for prefix in prefixes}
    identities = {folder: identity(folder) for folder in folders}
    starts = {(identities[prefix.parent], prefix.name.casefold()) for prefix in prefixes}
    existing = (os.path.join(folder, name) for folder in folders if folder.is_dir() for name in os.listdir(folder))
    return [
        path
        for path in sorted({*existing, *map(str, planned)})
        if (match := _CROP.fullmatch(os.path.basename(path)))
        and (identity(os.path.dirname(path) or "."), match[1].casefold()) in starts
    ]

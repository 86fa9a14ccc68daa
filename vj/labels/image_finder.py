"""Finding the image that a name in a label file stands for."""

import contextlib
import functools
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from vj.labels.annotations import name_key
from vj.labels.export_splits import SPLIT_FOLDER, split_named, split_of

IMAGE_FOLDERS = "images", "jpegimages", "image", "imgs", "img", "photos", "pictures"
UPLOAD_PREFIX = re.compile(r"(?:.*/)?[0-9a-f]{8}(?:-|__)(?=[^/]+$)")  # what Label Studio puts before a file's name

# Folders that the layout of an export adds, and that say nothing of which picture lies in them.
_LAYOUT = re.compile(rf"images|jpegimages|labels|annotations|dataset|default|obj_\w+_data|{SPLIT_FOLDER}")
_ABSOLUTE = re.compile(r"[/\\]|\w:")
_DARKNET_DATA = re.compile(r"(?:.*/)?data/")  # its lists start from the program's folder, which keeps sets in `data`
_MATCHED_FOLDERS = 3  # of a label file's last folders, that are compared with an image's

Parts = tuple[str, ...]


def _parts(name: str) -> Parts:
    return tuple(part for part in name_key(name).replace("\\", "/").split("/") if part not in ("", ".", ".."))


def _without_layout(parts: Parts) -> Parts:
    return *(folder for folder in parts[:-1] if not _LAYOUT.fullmatch(folder)), *parts[-1:]


def _last(parts: Parts, count: int) -> Parts:
    return parts[max(len(parts) - count, 0) :]


class ImageFinder:
    """Finds one of `images` by the end of its path, which may lack its ending. Failing, it raises a `ValueError`.

    `find` and `search` take the image nearest to the label file if several fit, and `only` takes none then.
    With `folder`, the user has said where the images are, so the folders in a name need not be theirs.
    """

    def __init__(
        self,
        images: Callable[[], Iterable[Path]],
        folder: Path | None = None,
        relative_name: Callable[[Path], str] = str,
    ) -> None:
        self._images = functools.cache(lambda: list(images()))
        self._folder = folder
        self._relative_name = relative_name
        self._folders = functools.cache(lambda folder: _parts(os.path.abspath(folder)))
        self._by_place = functools.cache(self._group_by_place)

    def _index(self, ends_of: Callable[[Path], list[Parts]]) -> dict[Parts, list[Path]]:
        index = defaultdict(list)
        for image in self._images():
            names = {name_key(image.name), name_key(image.stem)}
            for folders in ends_of(image):
                for name in names:
                    index[*folders, name].append(image)
        return index

    @functools.cached_property
    def _by_end(self) -> dict[Parts, list[Path]]:
        @functools.cache
        def ends(folder: Path) -> list[Parts]:
            folders = _without_layout((*self._folders(folder), ""))[:-1]
            return [folders[start:] for start in range(len(folders) + 1)]

        return self._index(lambda image: ends(image.parent))

    @functools.cached_property
    def _by_relative_name(self) -> dict[Parts, list[Path]]:
        return self._index(lambda image: [_without_layout(_parts(self._relative_name(image)))[:-1]])

    def _ending_in(self, parts: Parts) -> list[Path]:
        images = self._by_end.get(_without_layout(parts), [])
        if len(parts) == 1:
            return images
        return [image for image in images if _last(self._folders(image.parent), len(parts) - 1) == parts[:-1]]

    def _group_by_place(self, parts: Parts) -> dict[tuple[Parts, Parts], list[Path]]:
        """The namesakes under each start and end of their folder's path. A set of videos' frames has thousands."""
        groups = defaultdict(list)
        for image in self._ending_in(parts):
            folders = self._folders(image.parent)
            for length in range(len(folders) + 1):
                for end in {_last(folders, count) for count in range(_MATCHED_FOLDERS + 1)}:
                    groups[folders[:length], end].append(image)
        return groups

    def _nearest(self, parts: Parts, file: Path) -> list[Path]:
        """The namesakes that share most of the label file's path: its start, then its end, then its split."""
        groups, folders = self._by_place(parts), self._folders(file.parent)
        start = next(folders[:length] for length in range(len(folders), -1, -1) if (folders[:length], ()) in groups)
        ends = (_last(folders, count) for count in range(_MATCHED_FOLDERS, -1, -1))
        images = next(groups[start, end] for end in ends if (start, end) in groups)
        split = split_named(file.stem) or split_of(file.absolute())
        images = [image for image in images if split_of(image.absolute()) == split] or images
        images = [image for image in images if image.parent.name.lower() in IMAGE_FOLDERS[:2]] or images
        next_door = [(*start, name) for name in IMAGE_FOLDERS[:2]]  # and not those of a set within the set
        return [image for image in images if self._folders(image.parent) in next_door] or images

    def search(self, name: str, file: Path, any_folder: bool = False) -> Path:
        """The name's folders must be the image's, unless it is absolute and so perhaps from another computer."""
        if not (parts := _parts(name)):
            raise ValueError("it names no image")
        for start in range(len(parts) if any_folder or _ABSOLUTE.match(name) else 1):
            if not (images := self._ending_in(parts[start:])):
                continue
            if len(images) > 1:
                images = self._nearest(parts[start:], file)
            # A picture in a subfolder would have that folder in its name, so it is no rival.
            best, *others = sorted(images, key=lambda image: len(image.parts))
            if rival := next((image for image in others if best.parent not in image.parent.parents), None):
                raise ValueError(f"{name} could be {min(best, rival)} or {max(best, rival)}")
            return best
        raise ValueError(f"there is no image {name}")

    def find(self, name: str, file: Path) -> Path:
        """A name is relative to its label file. Failing that, it is searched for."""
        name = name.replace("\\", "/")
        leads_out = bool(_ABSOLUTE.match(name)) or name.startswith("../")
        direct = os.path.join(self._folder or file.parent, name)
        if os.path.isfile(direct) and not (self._folder and leads_out):
            return Path(os.path.normpath(direct))
        try:
            return self.search(name, file, leads_out or bool(self._folder))
        except ValueError:
            if self._folder and UPLOAD_PREFIX.match(name):
                with contextlib.suppress(ValueError):
                    return self.search(UPLOAD_PREFIX.sub("", name), file)
            if darknets := _DARKNET_DATA.match(name):
                with contextlib.suppress(ValueError):
                    return self.search(name[darknets.end() :], file)
            raise

    def only(self, name: str, split: str) -> Path:
        """The one image whose folders agree with the name's, but for a layout's. `split` is the label file's."""
        parts = _without_layout(_parts(name))
        split = split_of(Path(name)) or split
        tries = [self._by_relative_name.get(parts, []), self._by_end.get(parts, [])]
        if _ABSOLUTE.match(name):  # from another computer, where only the nearest folders need be the same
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

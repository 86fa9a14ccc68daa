"""Which of a command's inputs each name in a list of boxes stands for.

Boxes on the wrong picture would leave its faces uncovered. So a name that leads to another picture is never taken for
an input of the same name, and one that fits several inputs stands for none.
"""

import contextlib
import filecmp
import os
import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from vj.errors import Error
from vj.files.inputs import Input
from vj.files.labels.finding import ImageFinder
from vj.files.labels.marks import Mark, where
from vj.files.labels.reading import LabelFiles
from vj.files.paths import IMAGE_SUFFIXES, VIDEO_SUFFIXES, identity, suffix_of
from vj.files.seals import is_sealed

_FRAME = re.compile(r"(?:(.*)/)?frame_(\d+)(?:\.\w+)?", re.IGNORECASE)  # as CVAT names a video's frames
_UPLOAD_PREFIX = re.compile(r"(?:.*/)?[0-9a-f]{8}(?:-|__)(?=[^/]+$)")  # what Label Studio puts before a file's name


class Assignment(NamedTuple):
    marks: dict[object, list[Mark]]  # by the input's `identity`
    unmatched: dict[str, str]  # the names that stand for no input, and why


def frame_name(name: str, frame: int) -> str:
    """What a page or frame is called, without an ending, in a format that has no place for its number."""
    return f"{name}/frame_{frame:06}"


def _original_name(name: str) -> str:
    """Without its endings, and what a labelling tool or vj adds to keep the names of its copies apart."""
    return re.sub(r"(-\d+)+$", "", _UPLOAD_PREFIX.sub("", name).partition(".")[0]).casefold()


class _Matcher:
    def __init__(self, labels: LabelFiles, inputs: list[Input]) -> None:
        paths = list({identity(source.name): Path(source.name) for source in inputs}.values())
        self._identities = set(map(identity, paths))
        self._with_frames = list({identity(each.name): Path(each.name) for each in inputs if each.has_frames}.values())
        self._by_original_name = defaultdict(list)
        for path in paths:
            self._by_original_name[_original_name(path.name)].append(path)
        self._beside_labels, self._among_inputs = labels.finder, ImageFinder(lambda: paths)
        # Names are relative to their list; but `vj detect` prints them relative to the folder that it runs in.
        self._lead_from_here: Counter[Path] = Counter()
        for file, name in {(mark.file, mark.image) for mark in labels.marks}:
            self._lead_from_here[file] += os.path.isfile(name) - os.path.isfile(file.parent / name)

    def _located(self, name: str, file: Path) -> Path | None:
        """The file that a name leads to, whether or not it is an input."""
        places = [file.parent / name, Path(name)]
        for place in reversed(places) if self._lead_from_here[file] > 0 else places:
            if os.path.isfile(place):
                return place
        with contextlib.suppress(ValueError):
            return self._beside_labels.search(name, file)
        return None

    def pictures(self, name: str, file: Path) -> list[Path]:
        """The inputs that are the named picture. Raises a `ValueError` if there are none."""
        located = self._located(name, file)
        if located and identity(located) in self._identities:
            return [located]
        if located and not is_sealed(located):
            namesakes = self._by_original_name[_original_name(located.name)]
            if twins := [path for path in namesakes if path.is_file() and filecmp.cmp(path, located, shallow=False)]:
                return twins  # an export holds copies of its pictures
            raise ValueError(f"it is {located}, which is not among the inputs")
        try:
            return [self._among_inputs.search(name, file)]
        except ValueError:
            if not _UPLOAD_PREFIX.match(name):
                raise
        return [self._among_inputs.search(_UPLOAD_PREFIX.sub("", name), file)]

    def whole_of_frame(self, folder: str | None, file: Path) -> list[Path]:
        """The video or document whose frames lie in `folder`; with None, in that of their own label `file`."""
        if folder is None and suffix_of(file.parent) in IMAGE_SUFFIXES | VIDEO_SUFFIXES:
            return [self._among_inputs.search(file.parent.name, file.parent)]
        if folder and suffix_of(folder) in IMAGE_SUFFIXES | VIDEO_SUFFIXES:
            return self.pictures(folder, file)
        with contextlib.suppress(ValueError):
            named = self._among_inputs.search(folder or file.parent.name, file)
            if identity(named) in map(identity, self._with_frames):
                return [named]
        if len(self._with_frames) != 1:
            raise ValueError("it names a frame but not its video, so the video must be the only one among the inputs")
        return self._with_frames

    def match(self, name: str, file: Path) -> tuple[list[Path], str]:
        """The inputs that a name stands for, and the number of the frame if the name holds that."""
        name = name.replace("\\", "/") if not os.path.isfile(name) else name
        try:
            return self.pictures(name, file), ""
        except ValueError:
            if not (frame := _FRAME.fullmatch(name)):
                raise
        return self.whole_of_frame(frame[1], file), frame[2]


def assign(labels: LabelFiles, inputs: list[Input]) -> Assignment:
    matcher, result = _Matcher(labels, inputs), Assignment(defaultdict(list), {})
    matches: dict[tuple[Path, str], tuple[list[object], str]] = {}
    for mark in labels.marks:
        if mark.box and not mark.image.strip():
            raise Error(f"{where(mark.file, mark.place)}: the box has no image; name one in every row")
        if (key := (mark.file, mark.image)) not in matches:
            try:
                paths, frame = matcher.match(mark.image, mark.file)
                matches[key] = list(map(identity, paths)), frame
            except ValueError as error:
                matches[key] = [], ""
                result.unmatched[mark.image] = str(error)
        sources, frame = matches[key]
        for source in sources:
            result.marks[source].append(mark._replace(frame=frame) if frame else mark)
    return result

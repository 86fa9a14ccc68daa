"""Which of a command's inputs each name in a list of boxes stands for.

Boxes on the wrong picture would leave its faces uncovered. So a name that leads to another picture is never taken for
an input of the same name, its folders must agree with the input's, and a name that fits several inputs stands for none.
"""

import contextlib
import functools
import hashlib
import os
import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from vj.errors import Error
from vj.files.inputs import Input
from vj.files.output_seals import is_sealed
from vj.files.paths import IMAGE_SUFFIXES, VIDEO_SUFFIXES, identity, path_from, suffix_of
from vj.labels.annotations import Annotation, location
from vj.labels.export_splits import split_of
from vj.labels.folders.surroundings import ImagePlace
from vj.labels.image_finder import UPLOAD_PREFIX, ImageFinder
from vj.labels.reading import LabelFiles

_FRAME = re.compile(r"(?:(.*)/)?frame_(\d+)(?:\.\w+)?", re.IGNORECASE)  # as CVAT names a video's frames
_ROBOFLOW_SUFFIX = re.compile(r"_\w{3,4}\.rf\.\w+$")


class Assignment(NamedTuple):
    annotations: dict[object, list[Annotation]]  # by the input's `identity`
    unmatched: dict[str, str]  # the names that stand for no input, and why


def _original_name(path: Path) -> str:
    """The letters and digits of a file's name, without its endings and what a labelling tool adds to it."""
    name = _ROBOFLOW_SUFFIX.sub("", UPLOAD_PREFIX.sub("", path.stem))
    return re.sub(r"[\W_]", "", name.partition(".")[0]).casefold()


def _digest(path: Path) -> bytes | None:
    with contextlib.suppress(OSError), open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").digest()
    return None


class _Matcher:
    def __init__(self, labels: LabelFiles, inputs: list[Input]) -> None:
        inputs = list({identity(source.name): source for source in inputs}.values())
        self._labels = labels
        self._identities = {identity(source.name) for source in inputs}
        self._with_frames = [Path(source.name) for source in inputs if source.has_frames]
        relative_names = {Path(source.name): source.relative for source in inputs}
        self._inputs = ImageFinder(relative_names.keys, relative_name=relative_names.__getitem__)
        below_root = functools.partial(path_from, labels.root)
        self._beside_labels = ImageFinder(ImagePlace(labels.root).images, relative_name=below_root)
        self._namesakes: dict[str, list[Path]] = defaultdict(list)
        for path in (Path(source.name) for source in inputs if os.path.isfile(source.name)):
            self._namesakes[_original_name(path)].append(path)
        self._by_content: dict[str, dict[bytes | None, list[Path]]] = {}
        # Names are relative to their list; but `vj detect` prints them relative to the folder that it runs in.
        self._lead_from_here: Counter[Path] = Counter()
        for file, name in {(annotation.file, annotation.image) for annotation in labels.annotations}:
            self._lead_from_here[file] += os.path.isfile(name) - os.path.isfile(file.parent / name)

    def _located(self, name: str, file: Path, split: str) -> Path | None:
        """The file that a name leads to, whether or not it is an input."""
        places = [file.parent / name, Path(name)]
        for place in reversed(places) if self._lead_from_here[file] > 0 else places:
            if os.path.isfile(place):
                return place
        with contextlib.suppress(ValueError):
            return self._beside_labels.only(name, split)
        return None

    def _twins(self, copy: Path) -> list[Path]:
        """The inputs of which a picture in an export is a copy."""
        if (name := _original_name(copy)) not in self._by_content:
            self._by_content[name] = defaultdict(list)
            for path in self._namesakes[name]:
                self._by_content[name][_digest(path)].append(path)
        return self._by_content[name].get(_digest(copy), []) if self._namesakes[name] else []

    def _pictures(self, name: str, file: Path) -> list[Path]:
        """The inputs that are the named picture. Raises a `ValueError` if there are none."""
        split = split_of(file.absolute()) if self._labels.format.one_file_each else ""
        located = self._located(name, file, split)
        if located and identity(located) in self._identities:
            return [located]
        if located and not is_sealed(located):
            if not (twins := self._twins(located)):
                raise ValueError(f"it is {located}, which is not among the inputs")
            with contextlib.suppress(ValueError):
                if (named := self._inputs.only(name, split)) in twins:
                    return [named]
            return twins
        try:
            return [self._inputs.only(name, split)]
        except ValueError:
            if not UPLOAD_PREFIX.match(name):
                raise
        return [self._inputs.only(UPLOAD_PREFIX.sub("", name), split)]

    def _whole_of_frames(self, folder: str, file: Path) -> list[Path]:
        """The video or document whose frames are listed in `folder`."""
        if suffix_of(folder) in IMAGE_SUFFIXES | VIDEO_SUFFIXES:
            return self._pictures(folder, file)
        with contextlib.suppress(ValueError):
            if (named := self._inputs.only(folder, "")) in self._with_frames:
                return [named]
        if len(self._with_frames) != 1:
            raise ValueError("it names a frame but not its video, so the video must be the only one among the inputs")
        return self._with_frames

    def match(self, name: str, file: Path) -> tuple[list[Path], str]:
        """The inputs that a name stands for, and the number of the frame if the name holds that."""
        if self._labels.format.one_file_each:  # which lies in the same subfolder as its picture does
            name = Path(path_from(self._labels.root, file.parent), name).as_posix()
        elif not os.path.isfile(name):
            name = name.replace("\\", "/")
        try:
            return self._pictures(name, file), ""
        except ValueError:
            if not (frame := _FRAME.fullmatch(name)):
                raise
        return self._whole_of_frames(frame[1] or "", file), frame[2]


def assign(labels: LabelFiles, inputs: list[Input]) -> Assignment:
    matcher = _Matcher(labels, inputs)
    result = Assignment(defaultdict(list), {})
    matches: dict[tuple[Path, str], tuple[list[object], str]] = {}
    for annotation in labels.annotations:
        if annotation.box and not annotation.image.strip():
            raise Error(f"{location(annotation.file, annotation.place)}: the box has no image; name one in every row")
        if (key := (annotation.file, annotation.image)) not in matches:
            try:
                paths, frame = matcher.match(annotation.image, annotation.file)
                matches[key] = list(map(identity, paths)), frame
            except ValueError as error:
                matches[key] = [], ""
                result.unmatched[annotation.image] = str(error)
        sources, frame = matches[key]
        for source in sources:
            result.annotations[source].append(annotation._replace(frame=frame) if frame else annotation)
    return result

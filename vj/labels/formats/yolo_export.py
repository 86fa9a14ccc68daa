"""Writing a YOLO data set, in one layout that Ultralytics, CVAT and Label Studio all import.

data.yaml, train.txt, val.txt      for Ultralytics and CVAT, which want `images` one folder down
dataset/classes.txt                for Label Studio, which is given this inner folder
dataset/images/, dataset/labels/
"""

import filecmp
import os
import shutil
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import yaml

from vj.errors import Error
from vj.files.images.decoding import Page, read_pages
from vj.files.images.writing import Copy, copy_of, write_pages
from vj.files.inputs import Input
from vj.files.output_names import check_folder, distinct
from vj.files.overwrite_checks import protect_inputs, protect_pictures
from vj.files.paths import files_in, path_from, shared_folder, suffix_of
from vj.labels.annotations import frame_name
from vj.labels.keypoints import mirror_order
from vj.runtime.atomic_writes import check_writable, replacing, write_bytes

_SETTINGS = "data.yaml"
_NOTE = "# Written by vj detect. Checksum of its inputs and labels: "
_IMPORTABLE = {".jpg": ("JPEG", "MPO"), ".jpeg": ("JPEG", "MPO"), ".png": ("PNG",)}  # as they are, by all three
_VALIDATION_STEP = 5  # Ultralytics needs a validation split, so every fifth image is listed as that


def was_written_here(folder: str) -> bool:
    settings = Path(folder, _SETTINGS)
    return settings.is_file() and _NOTE.encode() in settings.read_bytes()


def _is_copied(source: Input) -> bool:
    """Whether the data set gets the file itself. Of any other, it gets a JPEG of each page or frame."""
    formats = _IMPORTABLE.get(suffix_of(source.name), ())
    return source.header is not None and not source.has_frames and source.header.format in formats


def _label_names(inputs: list[Input]) -> list[str]:
    """Each one's path below `labels`, without an ending. Where names clash, their folders and endings are kept."""
    namesakes = defaultdict(list)
    for source in inputs:
        namesakes[os.path.splitext(source.relative)[0].casefold()].append(os.path.abspath(source.name))
    shared = {stem: shared_folder(map(os.path.dirname, paths)) for stem, paths in namesakes.items()}
    names = []
    for source in inputs:
        stem = os.path.splitext(source.relative)[0]
        if len(namesakes[stem.casefold()]) == 1:
            names.append(stem if _is_copied(source) else source.relative)
        else:
            names.append(max(source.relative, path_from(shared[stem.casefold()], source.name), key=len))
    return [path.as_posix() for path in distinct(map(Path, names))]


def _label_line(class_number: int, box: np.ndarray, keypoints: np.ndarray) -> str:
    """From shares of the image. Ultralytics refuses a keypoint outside it, so such a one counts as not labelled."""
    words = [str(class_number), *(f"{share:.8f}" for share in box)]
    words += [f"{x:.8f} {y:.8f} 2" if 0 <= min(x, y) <= max(x, y) <= 1 else "0 0 0" for x, y in keypoints]
    return " ".join(words) + "\n"


class YoloFolder:
    """Creating one checks that nothing would be lost. Then `add` each image or frame, and `close` it."""

    def __init__(
        self,
        folder: str,
        inputs: list[Input],
        class_names: tuple[str, ...],
        overwrite: bool,
        keypoint_names: tuple[str, ...] = (),
    ) -> None:
        check_folder(folder)
        self._keypoint_names = keypoint_names
        self._root = Path(folder)
        self._class_names = class_names
        self._inputs = inputs
        self._names = dict(zip(inputs, _label_names(inputs), strict=True))
        self._listed: dict[Path, None] = {}
        self._pages: Iterator[Page[Copy]] = iter(())  # those still to save, of the file in hand
        existing = files_in(folder) if self._root.is_dir() else []
        protect_inputs((source.name for source in inputs), existing)
        if existing and not overwrite and not self._is_unchanged():
            raise Error(
                f"{folder}: the folder holds other files than this command wrote, or labels that have been changed;"
                " name another with --output, or give --overwrite"
            )
        copies = {self._image_path(source, None): source.name for source in inputs if _is_copied(source)}
        pictures = (path for path in existing if path.is_relative_to(self._root / "dataset/images"))
        protect_pictures((path for path in pictures if not _same_bytes(path, copies.get(path))), overwrite)
        check_writable(self._root / _SETTINGS)

    def _settings(self) -> bytes:
        checksum = zlib.crc32(ascii([os.path.abspath(source.name) for source in self._inputs]).encode())
        for path in files_in(self._root):
            if path.suffix == ".txt":
                checksum = zlib.crc32(os.fsencode(path.relative_to(self._root)) + path.read_bytes(), checksum)
        classes = dict(enumerate(self._class_names))
        settings: dict[str, object] = {"train": "train.txt", "val": "val.txt", "names": classes}
        if names := list(self._keypoint_names):
            flipped = list(mirror_order(names, {}))
            by_class = {number: names.copy() for number in classes}  # YAML would write one list as an alias
            settings |= {"kpt_shape": [len(names), 3], "kpt_names": by_class, "flip_idx": flipped}
        return f"{_NOTE}{checksum:08x}\n{yaml.safe_dump(settings, sort_keys=False)}".encode()

    def _is_unchanged(self) -> bool:
        return was_written_here(str(self._root)) and (self._root / _SETTINGS).read_bytes() == self._settings()

    def _name(self, source: Input, frame: int | None) -> str:
        return self._names[source] if frame is None else frame_name(self._names[source], frame)

    def _image_path(self, source: Input, frame: int | None) -> Path:
        suffix = suffix_of(source.name) if _is_copied(source) else ".jpg"
        return self._root / "dataset/images" / f"{self._name(source, frame)}{suffix}"

    def _save_image(self, source: Input, frame: int | None, pixels: np.ndarray | None) -> None:
        if pixels is not None:
            write_pages(self._image_path(source, frame), [Copy(pixels, {})])
        elif _is_copied(source):
            with replacing(self._image_path(source, None)) as draft:
                shutil.copyfile(source.name, draft)
        else:  # page by page, so that a broken one, which gave no result, is never reached
            if not frame:
                self._pages = read_pages(source.name, copy_of)
            write_pages(self._image_path(source, frame), [next(self._pages).content])

    def add(
        self,
        source: Input,
        frame: int | None,
        size: tuple[int, int],
        boxes: np.ndarray,
        classes: np.ndarray,
        keypoints: np.ndarray,
        pixels: np.ndarray | None,
    ) -> None:
        """`classes` are names, and `keypoints` are (boxes, names, 2). `pixels` are those of a video's frame."""
        self._save_image(source, frame, pixels)
        shares = np.hstack([boxes[:, :2] + boxes[:, 2:] / 2, boxes[:, 2:]]) / np.tile(size, 2)
        lines = map(_label_line, map(self._class_names.index, classes), shares, keypoints / size, strict=True)
        write_bytes(self._root / "dataset/labels" / f"{self._name(source, frame)}.txt", "".join(lines).encode())
        self._listed[self._image_path(source, frame).relative_to(self._root)] = None

    def close(self) -> None:
        lines = [os.fsencode(f"./{path.as_posix()}\n") for path in self._listed]
        validation = slice(min(_VALIDATION_STEP, max(len(lines), 2)) - 1, None, _VALIDATION_STEP)
        write_bytes(self._root / "val.txt", b"".join(lines[validation]))
        del lines[validation]
        write_bytes(self._root / "train.txt", b"".join(lines))
        names = (" ".join(name.splitlines()) for name in self._class_names)  # a line's number is its class's
        write_bytes(self._root / "dataset/classes.txt", "\n".join([*names, ""]).encode(errors="surrogateescape"))
        write_bytes(self._root / _SETTINGS, self._settings())


def _same_bytes(path: Path, other: str | None) -> bool:
    return other is not None and filecmp.cmp(path, other, shallow=False)

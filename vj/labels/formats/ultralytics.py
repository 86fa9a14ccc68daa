"""Ultralytics' YAML file, which names the folders or lists of a data set's splits. The labels are YOLO's text."""

import functools
import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from vj.errors import Error
from vj.files.paths import IMAGE_SUFFIXES, files_in, suffix_of
from vj.files.text import filled_lines
from vj.labels.annotations import Annotation
from vj.labels.export_splits import split_named
from vj.labels.formats.yolo import CLASS_LISTS, classes_of, read_yolo_file

YAML_SUFFIXES = ".yaml", ".yml"

_SPLIT_KEYS = "train", "val", "valid", "validation", "test"


def entries_of(settings: dict[str, Any]) -> list[tuple[str, str]]:
    """Each folder or list that the file names, after its key."""
    values = {key: value if isinstance(value := settings.get(key), list) else [value] for key in _SPLIT_KEYS}
    return [(key, entry) for key, entries in values.items() for entry in entries if entry and isinstance(entry, str)]


def _written(name: object) -> PurePosixPath:
    return PurePosixPath(str(name).strip().replace("\\", "/"))


def _label_folder(folder: Path) -> Path:
    """The last `images` in the path becomes `labels`. Without one, the labels lie with the pictures."""
    for above in (folder, *folder.parents):
        if above.name.lower() == "images":
            places = (above.parent / name / folder.relative_to(above) for name in ("labels", "Labels"))
            return next(filter(os.path.isdir, places), folder)
    return folder


def _is_there(place: Path) -> bool:
    """An export may have been saved without its pictures."""
    return os.path.exists(place) or os.path.exists(_label_folder(place))


def _first_there(places: list[Path]) -> Path | None:
    return next(filter(_is_there, (Path(os.path.abspath(place)) for place in places)), None)


def _ends(written: PurePosixPath) -> list[Path]:
    """The ends of a path from another computer, longest first. Each keeps the part that says which split it is."""
    parts = [part for part in written.parts if part not in ("/", "..")]
    splits = [index for index, part in enumerate(parts) if split_named(part)]
    return [Path(*parts[start:]) for start in range(splits[-1] + 1 if splits else len(parts))]


def _exact(root: Path, entry: PurePosixPath, from_roboflow: bool) -> Path | None:
    """Roboflow writes `../train/images` for `train/images`."""
    places = [root / entry, root / str(entry).removeprefix("../")]
    return _first_there(places[::-1] if from_roboflow else places)


def root_of(path: Path, settings: dict[str, Any]) -> Path:
    """The folder that the entries start from: the first likely one in which the first entry is found."""
    here = path.absolute().parent
    (_, first), *_ = entries_of(settings)
    if not settings.get("path"):  # YOLOv5 keeps these files in `data`, and starts from the folder above
        likely = [here, here.parent] if here.name == "data" and "roboflow" not in settings else []
        return next((root for root in likely if _exact(root, _written(first), False)), here)
    written = _written(settings["path"])
    ends = [Path(*written.parts[start:]) for start in range(written.is_absolute(), len(written.parts))]
    likely = [here / written, *(here / end for end in ends), here, Path.cwd() / written]
    likely += [above / end for end in ends for above in (here / "datasets", here.parent, here.parent / "datasets")]
    return next((root for root in likely if os.path.isdir(root) and _exact(root, _written(first), False)), here)


def _listed_images(path: Path, root: Path) -> Iterator[Path]:
    @functools.cache
    def folder_of(written: PurePosixPath) -> Path:
        places = [path.parent / written, root / written]
        places += [above / end for end in _ends(written) for above in (path.parent, root)]
        return _first_there([*places, Path(written)]) or path.parent / written

    for _, line in filled_lines(path):
        if suffix_of(written := _written(line)) in IMAGE_SUFFIXES:
            yield folder_of(written.parent) / written.name


def _pairs(place: Path, root: Path) -> list[tuple[str, Path]]:
    """The name of each image in a folder or a list, and the path that its label file would have."""
    if place.is_file():
        images = [place] if suffix_of(place) in IMAGE_SUFFIXES else list(_listed_images(place, root))
    else:
        images = [file for file in files_in(place) if suffix_of(file) in IMAGE_SUFFIXES] if place.is_dir() else []
        if not images and _label_folder(place).is_dir():
            files = [file for file in files_in(_label_folder(place)) if file.suffix == ".txt"]
            return [(file.stem, file) for file in files if file.name not in CLASS_LISTS]
    label_folder = functools.cache(_label_folder)
    return [(str(image), label_folder(image.parent) / f"{image.stem}.txt") for image in images]


def read_data_set(path: Path, settings: dict[str, Any]) -> tuple[list[Annotation], list[tuple[str, str]]]:
    """The annotations, and what is left out, under headings. An image in two splits is of the first.

    An image without a label file has no objects, as for Ultralytics; but not where most images lack one.
    """
    root = root_of(path, settings)
    classes = classes_of(settings)
    annotations: list[Annotation] = []
    findings = []
    seen: dict[tuple[str, Path], str] = {}
    for key, entry in entries_of(settings):
        place = _exact(root, _written(entry), "roboflow" in settings)
        place = place or _first_there([above / end for end in _ends(_written(entry)) for above in (root, path.parent)])
        if not place or not (pairs := _pairs(place, root)):
            if key == "train":
                raise Error(
                    f"{path}: found no images for 'train: {entry}', starting from {os.path.normpath(root)};"
                    " correct that line, or name the folder that holds the images and labels"
                )
            findings.append(("Left out, because no images were found there", f"{path}, {key}: {entry}"))
            continue
        split = split_named(key)
        labelled = {file for _, file in pairs if os.path.isfile(file)}
        for name, file in pairs:
            if (name, file) in seen:
                if seen[name, file] != split:
                    findings.append((f"Taken as {seen[name, file]}, though listed as {split} too", name))
                continue
            seen[name, file] = split
            if file in labelled:
                annotations += (item._replace(image=name, split=split) for item in read_yolo_file(file, classes))
            elif not os.path.isfile(name):
                findings.append(("Left out, because neither the image nor a label file is there", name))
            elif 2 * len(labelled) >= len(pairs):
                annotations.append(Annotation(path, key, name, split=split))
                findings.append(("Taken to have no objects, because they have no label file", name))
            else:
                findings.append(("Left out, because no label file names them", name))
    if not annotations:
        raise Error(f"{path}: found no label files for its images; they belong in `labels`, beside `images`")
    return annotations, findings

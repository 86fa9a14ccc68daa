"""Sets of labels whose names have been looked up: the annotations of each real image."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from vj.errors import Error
from vj.labels.annotations import Annotation, location
from vj.labels.format_detection import LabelFormat
from vj.labels.image_finder import ImageFinder

Finding = tuple[str, str]  # a heading, and the file or place that it applies to


class LabelSet(NamedTuple):
    """One file that names many images, or one folder's files that each name one."""

    format: LabelFormat
    source: Path  # that file, or the first of those
    annotations: list[Annotation]
    by_image: dict[Path, list[Annotation]]  # in order of first mention
    missing: dict[str, Annotation]  # what is wrong with each name that leads to no image, and where it first stands

    @staticmethod
    def of(label_format: LabelFormat, source: Path, annotations: Iterable[Annotation]) -> LabelSet:
        """Before its names are looked up."""
        return LabelSet(label_format, source, list(annotations), {}, {})

    def located(self, finder: ImageFinder) -> LabelSet:
        by_name: dict[tuple[Path, str, str], list[Annotation]] = {}
        for annotation in self.annotations:
            by_name.setdefault((annotation.file, annotation.image, annotation.other_name), []).append(annotation)
        paths = {key: _find(finder, key[1], key[0]) for key in by_name}
        named = set(paths.values())
        by_image: dict[Path, list[Annotation]] = {}
        missing = {}
        for (file, name, other_name), annotations in by_name.items():
            path = paths[file, name, other_name]
            if isinstance(path, str) and other_name:
                other = _find(finder, other_name, file)
                path = other if isinstance(other, Path) and other not in named else path
            if isinstance(path, str):
                missing[f"{location(file, annotations[0].place)}: {path}"] = annotations[0]
                continue
            earlier = by_image.setdefault(path, [])
            if earlier and earlier[0].file != file and self.format.one_file_each:
                raise Error(f"{earlier[0].file} and {file} are both labels of {path}; remove one")
            earlier += annotations
        return self._replace(by_image=by_image, missing=missing)


def _find(finder: ImageFinder, name: str, file: Path) -> Path | str:
    """A string says why there is none."""
    try:
        return finder.find(name, file)
    except ValueError as error:
        return str(error)


def read_sets(label_format: LabelFormat, files: list[Path]) -> list[LabelSet]:
    groups: dict[Path, list[Annotation]] = {}
    for annotation in label_format.read(files):
        file = annotation.file
        groups.setdefault(file.parent if label_format.one_file_each else file, []).append(annotation)
    return [LabelSet.of(label_format, annotations[0].file, annotations) for annotations in groups.values()]


def image_key(path: Path) -> str:
    """The same for a relative and an absolute path."""
    return os.path.abspath(path)

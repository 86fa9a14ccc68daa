"""Finding the labels that a file or a folder stands for, and their images."""

import contextlib
import functools
from collections import defaultdict
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from vj.errors import Error
from vj.files.paths import files_in, shared_folder
from vj.labels.annotations import name_key
from vj.labels.export_splits import SplitNames
from vj.labels.folders.surroundings import ImagePlace, files_around, image_places, list_files, roots_above
from vj.labels.folders.survey import by_name, images_among, survey, without_runs
from vj.labels.folders.surveyed_sets import PLAIN_TABLE, follow_data_sets, read_other_sets
from vj.labels.folders.unread_formats import MOVE_IT, format_name, named_images, refusal
from vj.labels.format_detection import CROP_TABLE, CSV, LIKELIEST, OPENCV_LIST, YOLO, LabelFormat, format_of
from vj.labels.formats import ultralytics
from vj.labels.formats.lists.opencv import is_plain_list
from vj.labels.formats.yolo import read_settings
from vj.labels.image_finder import ImageFinder
from vj.labels.label_sets import Finding, LabelSet, image_key, read_sets

IMAGE_LIST = OPENCV_LIST._replace(name="images")  # names alone, which are no labels


class FoundLabels(NamedTuple):
    sets: list[LabelSet]
    root: Path  # the names of the folders below it may be those of splits
    files: list[Path]  # among which there may be lists of the splits' images
    pictures: list[Path]  # that the labels are expected to name
    findings: list[Finding]


def format_of_named(path: Path) -> LabelFormat:
    """For a file that the user has named."""
    if label_format := format_of(path):
        return label_format
    if format_name(path):
        raise refusal(path)
    label_format = LIKELIEST.get(path.suffix.lower(), OPENCV_LIST)
    return IMAGE_LIST if label_format is OPENCV_LIST and is_plain_list(path) else label_format


def _naming(labels: LabelSet, names: dict[str, Path]) -> LabelSet:
    """Only its annotations of images with these names."""
    rows = [row for row in labels.annotations if name_key(PureWindowsPath(row.image).name) in names]
    return labels._replace(annotations=rows)


class LabelSearch:
    """With `images`, all pictures are in that folder. Each place is listed once, for any number of sources.

    A search `of_negatives` passes over detections, and over labels nearby whose names may mean other pictures.
    """

    def __init__(self, images: Path | None, of_negatives: bool) -> None:
        self._of_negatives = of_negatives
        self._files_around = functools.cache(files_around)
        self._images = images
        self._pictures = images_among(files_in(images)) if images else []
        self._finder = functools.cache(lambda place: ImageFinder(place.images))
        self._given = ImageFinder(lambda: self._pictures, images)

    def _located(self, sets: list[LabelSet], places: list[ImagePlace]) -> tuple[list[LabelSet], Path]:
        """In the first place that has most of the images, or else the one that has the most; and its root."""
        if self._images:
            return [labels.located(self._given) for labels in sets], self._images
        tries = []
        for place in places:
            located = [labels.located(self._finder(place)) for labels in sets]
            tries.append((sum(len(labels.by_image) for labels in located), located, place.root))
            if tries[-1][0] > sum(len(labels.missing) for labels in located):
                break
        return max(tries, key=lambda attempt: attempt[0])[1:]

    def in_file(self, path: Path) -> FoundLabels | None:
        """Only what the file names. None for a YAML file that names only classes."""
        findings: list[Finding] = []
        if path.suffix.lower() in ultralytics.YAML_SUFFIXES:
            if not ultralytics.entries_of(settings := read_settings(path)):
                return None
            annotations, findings = ultralytics.read_data_set(path, settings)
            labels = LabelSet.of(YOLO, path, annotations)
        else:
            label_format = format_of_named(path)
            labels = LabelSet.of(label_format, path, label_format.read([path]))
        if not labels.annotations:
            raise Error(f"{path}: it names no images")
        sets, root = self._located([labels], image_places(path.parent))
        return FoundLabels(sets, root, [], [], findings)

    @staticmethod
    def _names_any(path: Path, pictures: list[Path], finder: ImageFinder) -> bool:
        """Whether a file that vj cannot read names some of these pictures, and not just namesakes of theirs."""
        keys = set(map(image_key, pictures))
        for name in named_images(path, by_name(pictures)):
            with contextlib.suppress(ValueError):
                if image_key(finder.search(name, path)) in keys:
                    return True
        return False

    def _labels_of(self, pictures: list[Path], root: Path) -> list[LabelSet]:
        """What the files around `root` say of these pictures. Those that name none of them are not read."""
        names, keys = by_name(pictures), set(map(image_key, pictures))
        found = survey([path for path in self._files_around(root) if any(named_images(path, names))], names)
        finder = self._given if self._images else self._finder(ImagePlace(root))
        for path in found.unread(names, beside_labels=bool(found.labels)):
            if self._names_any(path, pictures, finder):
                raise refusal(path, MOVE_IT)
        if not found.labels and root / PLAIN_TABLE in found.detections.get(CSV, []):
            found.labels[CSV].append(root / PLAIN_TABLE)
        sets = []
        for label_format, paths in found.labels.items():
            for labels in read_sets(label_format, paths):
                labels = _naming(labels, names).located(finder)
                by_image = {path: items for path, items in labels.by_image.items() if image_key(path) in keys}
                if by_image or (labels.missing and not self._of_negatives):
                    sets.append(labels._replace(by_image=by_image))
        return sets

    def _beside(self, folder: Path, pictures: list[Path]) -> FoundLabels | None:
        for root in roots_above(folder):
            if sets := self._labels_of(pictures, root):
                return FoundLabels(sets, root, list_files(root), pictures, [])
        return None

    def around(self, pictures: list[Path]) -> FoundLabels | None:
        """The labels of pictures that were named one by one, or in a plain list."""
        roots_of = functools.cache(lambda folder: [folder, *roots_above(folder)])
        sets: list[LabelSet] = []
        rest = pictures
        for level in range(3):
            by_root = defaultdict(list)
            for path in rest:
                for root in roots_of(path.parent)[level : level + 1]:
                    by_root[root].append(path)
            sets += (labels for root, own in by_root.items() for labels in self._labels_of(own, root))
            labelled = {image_key(path) for labels in sets for path in labels.by_image}
            rest = [path for path in rest if image_key(path) not in labelled]
        if not any(labels.by_image for labels in sets):
            return None
        return FoundLabels(sets, Path(shared_folder(image_key(path.parent) for path in pictures)), [], pictures, [])

    def in_folder(self, folder: Path) -> FoundLabels | None:
        """None for a folder of plain images."""
        files, runs = without_runs(files_in(folder), folder)
        own_pictures = images_among(files)
        pictures = self._pictures if self._images else own_pictures
        names = by_name(pictures)
        found = survey(files, names)
        findings = [("Passed over, as the results of another detector", str(path)) for path in runs]
        has_labels = bool(found.labels or found.data_sets)
        if path := next(found.unread(names, has_labels or bool(found.crop_tables)), None):
            raise refusal(path, f", or name the label file to read{MOVE_IT}" if has_labels else MOVE_IT)
        if not has_labels and own_pictures and (beside := self._beside(folder, own_pictures)):
            return beside
        sets = follow_data_sets(found, SplitNames(folder), findings)
        sets += read_other_sets(found, findings, has_others=bool(sets or found.crop_tables or self._of_negatives))
        if sets:
            findings += [("Passed over, because it has no boxes", str(path)) for path in found.crop_tables]
        else:  # the folder says which crops there are, so rows for deleted ones do not count
            sets = [_naming(labels, names) for labels in read_sets(CROP_TABLE, found.crop_tables)]
        if not any(labels.annotations for labels in sets):
            if found.labels:
                raise Error(f"{next(iter(found.labels.values()))[0]}: it names no images")
            return None
        places = image_places(folder, holds_only_labels=not own_pictures)
        sets, root = self._located(sets, [ImagePlace(folder), *places] if own_pictures else places)
        lists = files if root == folder else [*files, *list_files(root)]
        return FoundLabels(sets, root, lists, pictures, findings)

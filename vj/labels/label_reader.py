"""From the label files that a source stands for to one set of labelled images."""

import contextlib
import os
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from vj.errors import Error
from vj.files.images.decoding import image_size
from vj.files.paths import PathLike, refuse_address
from vj.labels.annotations import Annotation, location
from vj.labels.class_names import ClassChoice, Spellings, chosen_names, classes_in_order, with_boxes_of
from vj.labels.export_splits import SplitNames, split_named
from vj.labels.folders.agreement import choose
from vj.labels.folders.copies import with_copies_joined
from vj.labels.folders.label_search import IMAGE_LIST, FoundLabels, LabelSearch
from vj.labels.folders.owners_split import owners_split
from vj.labels.format_detection import CROP_TABLE
from vj.labels.label_sets import Finding, LabelSet, image_key
from vj.labels.labelled_images import LabelledImage, Labels, labelled_image

_MAX_FAULTY = 0.1  # a greater share of the images is a mistake in the source, and not a few stray files


def existing(source: PathLike) -> Path:
    refuse_address(source)
    if not os.path.exists(source):
        raise Error(f"{source}: no such file or folder")
    if not os.path.isdir(source) and not os.path.isfile(source):
        raise Error(f"{source}: labels cannot be read from a pipe or a device; save them as a file first")
    return Path(source)


def no_labels(source: Path) -> Error:
    return Error(f"{source}: found no labels (CSV, COCO, Pascal VOC, YOLO, CVAT, LabelMe, dlib or a list of boxes)")


def _as_one_object(crop: LabelledImage) -> LabelledImage:
    """With a box that is all of the image."""
    if len(crop.boxes) > 1:
        raise Error(f"{crop.path}: it has several rows of keypoints, so the table needs x, y, width and height too")
    with contextlib.suppress(Error):  # whoever reads its pixels says so
        crop.boxes[:, 2:] = image_size(crop.path)[0]
    return crop


class LabelReader:
    """Reads any number of sources, and gives each class one spelling in all of them.

    If `lenient`, a few images that are missing or of another size than their labels say are left out and listed.
    If `held_out_only`, so are any such images of the training split, where there is another split to measure on.
    """

    def __init__(
        self,
        class_name: ClassChoice = None,
        images: PathLike | None = None,
        lenient: bool = False,
        spellings: Spellings | None = None,
        of_negatives: bool = False,
        held_out_only: bool = False,
    ) -> None:
        if images is not None and not existing(images).is_dir():
            raise Error(f"{images}: --images must be a folder")
        self.wanted = chosen_names(class_name)
        self.search = LabelSearch(None if images is None else Path(images), of_negatives)
        self._lenient = lenient
        self._held_out_only = held_out_only
        self._spellings = spellings or Spellings()

    def _check_faults(self, faults: list[str], total: int, what: str) -> None:
        if len(faults) > _MAX_FAULTY * total * self._lenient:
            others = f" ({len(faults) - 1:,} more images {what})" if len(faults) > 1 else ""
            is_elsewhere = what == "are not found" and (len(faults) > total / 2 or " could be " in faults[0])
            raise Error(faults[0] + others + ("; --images FOLDER says where they are" if is_elsewhere else ""))

    def _missing(
        self, sets: list[LabelSet], taken: list[LabelSet], is_unused: Callable[[LabelSet, Annotation], bool]
    ) -> list[Finding]:
        """A set that names only other images is passed over, unless it is a part of what is to be evaluated."""
        formats = {labels.format for labels in taken}
        absent = [labels for labels in sets if not labels.by_image]
        passed_over = [labels for labels in absent if taken and (self._lenient or labels.format not in formats)]
        counted = taken + [labels for labels in absent if not taken or (not self._lenient and labels.format in formats)]
        missing = [fault for labels in counted for fault in labels.missing]
        needed = [fault for labels in counted for fault, item in labels.missing.items() if not is_unused(labels, item)]
        self._check_faults(needed, len(missing) + sum(len(labels.by_image) for labels in taken), "are not found")
        missing += [fault for labels in passed_over for fault in labels.missing]
        return [("Left out, because their images are not found", fault) for fault in missing]

    def _labels(self, found: FoundLabels, source: Path) -> Labels:
        names = SplitNames(found.root)
        present = with_copies_joined([labels for labels in found.sets if labels.by_image])
        taken, findings = choose(present, names)
        splits, doubts = owners_split(present, found.files, names)
        skips_training = self._held_out_only and {"train"} < set(splits.values())

        def is_unused(labels: LabelSet, item: Annotation) -> bool:
            split = item.split or names.of_label_file(item.file, labels.format.one_file_each)
            return skips_training and split == "train"

        findings = found.findings + findings + self._missing(found.sets, taken, is_unused)
        folders = source if source.is_dir() else source.parent, found.root
        own_splits = (split_named(os.path.basename(image_key(folder))) for folder in folders)
        whole = "" if splits else next(filter(None, own_splits), "")  # the source may be one split of a set
        by_image = {path: items for labels in taken for path, items in labels.by_image.items()}
        everything = [item for items in by_image.values() for item in items]
        findings += doubts + [(note, location(item.file, item.place)) for item in everything for note in item.notes]
        spelled = self._spellings.add(item.label for item in everything if item.box)

        images, objects, misfits = [], [], {}
        for path, items in by_image.items():
            items = [item for item in with_boxes_of(items, self.wanted) if item.box]
            items = [item._replace(label=spelled[item.label]) for item in items]
            try:
                images.append(labelled_image(path, items, splits.get(image_key(path), whole)))
                objects += items
            except Error as error:
                misfits[str(error)] = splits.get(image_key(path))
        needed = [misfit for misfit, split in misfits.items() if not (skips_training and split == "train")]
        self._check_faults(needed, len(by_image), "have another size")
        findings += [("Left out, as labelled at another size", misfit) for misfit in misfits]
        if taken[0].format is CROP_TABLE:
            images = list(map(_as_one_object, images))
        labelled = {os.path.realpath(path) for own in found.sets if found.pictures for path in own.by_image}
        return Labels(
            images,
            unlabelled=[path for path in found.pictures if os.path.realpath(path) not in labelled],
            format=" and ".join(dict.fromkeys(labels.format.name for labels in taken)),
            classes=classes_in_order(objects),
            files=tuple(dict.fromkeys([*(labels.source for labels in taken), *(item.file for item in everything)])),
            all_classes=Counter(spelled[item.label] for item in everything if item.box and item.label),
            findings=findings,
        )

    def of_folder(self, folder: Path) -> Labels | None:
        """None for a folder of plain images. Labels beside a folder of images count too.

        Read as plain images, labelled scenes would be learned as crops, or their objects mined as negatives.
        """
        found = self.search.in_folder(folder)
        return found and self._labels(found, folder)

    def read(self, source: PathLike) -> Labels:
        path = existing(source)
        found = self.search.in_folder(path) if path.is_dir() else self.search.in_file(path)
        if not found and not path.is_dir():
            found = self.search.in_folder(path.parent)
        if not found:
            raise no_labels(path)
        if found.sets[0].format is IMAGE_LIST and not found.sets[0].missing:
            found = self.search.around(list(found.sets[0].by_image)) or found
        return self._labels(found, path)


def check_has_objects(sources: list[Labels], name: object) -> None:
    """CVAT exports every mask as a crowd, which leaves a user with no objects and no idea why."""
    flags = [image.ignored for labels in sources for image in labels.images]
    crowds = [place for labels in sources for heading, place in labels.findings if heading.endswith("marked iscrowd")]
    if crowds and all(ignored.all() for ignored in flags):
        raise Error(
            f"{name}: there are no objects, because boxes with iscrowd set to 1 are ignored, as at {crowds[0]};"
            " if each is one object, set iscrowd to 0"
        )

"""Several sets of labels in one folder: parts of one whole, the same boxes twice, or rivals."""

import itertools
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vj.errors import Error
from vj.labels.annotations import Annotation, class_key, location
from vj.labels.export_splits import SplitNames
from vj.labels.format_detection import FDDB
from vj.labels.formats.ultralytics import YAML_SUFFIXES
from vj.labels.label_sets import Finding, LabelSet, image_key
from vj.labels.labelled_images import is_slip, places_on

# Edges this far apart are the same: converters round, and count pixels from 0 or from 1.
_TOLERANCE = 1.5  # pixels
_TOLERATED_SHARE = 0.01  # of the box's longer side, if that is more


class Choice(NamedTuple):
    sets: list[LabelSet]  # each with only the images that it is taken for
    findings: list[Finding]


def _class_detail(label: str) -> int:
    """A name says more than a number, and a number more than nothing."""
    return 0 if not label.strip() else 1 if label.strip().isdecimal() else 2


def _fullness(family: list[LabelSet]) -> tuple[int, ...]:
    objects = [item for labels in family for items in labels.by_image.values() for item in items if item.box]
    return (
        max(map(_class_detail, {item.label for item in objects}), default=0),
        len(objects),
        sum(len(labels.by_image) for labels in family),
        sum(bool(item.keypoints) + item.ignored for item in objects),
        sum(bool(item.size) and not item.relative for item in objects),
    )


def _family(labels: LabelSet) -> object:
    """The same for sets that are one export's folders or folds."""
    return labels.format if labels.format.one_file_each or labels.format is FDDB else labels.source


def _disagreement(item: Annotation, other_file: Path, image: Path, how: str = "has no such box") -> Error:
    if image_key(item.file) == image_key(other_file):
        return Error(f"{item.file}: two YAML files lead to it, and one {how}; name the YAML file to read")
    return Error(
        f"{item.file} and {other_file} disagree: the first has a box on {image} ({item.place}), and the second {how};"
        " name the label file or folder to read, or move the other away"
    )


class _Comparison:
    """Of a set with a fuller one. It may lack whole classes, and ignored boxes; nothing else may differ."""

    def __init__(self) -> None:
        self._shared_classes: set[str] = set()
        self._first_lacks: dict[str, Error] = {}  # for each class

    def add(self, image: Path, fuller: list[Annotation], lesser: list[Annotation]) -> list[Annotation]:
        """Returns `fuller`, with the keypoints and the marks to ignore that only `lesser` has."""
        ours, theirs = ([item for item in items if item.box] for items in (fuller, lesser))
        our_boxes, their_boxes = places_on(image, ours)[0], places_on(image, theirs)[0]
        our_edges = np.hstack([our_boxes[:, :2], our_boxes[:, :2] + our_boxes[:, 2:]])
        matched = np.zeros(len(ours), bool)
        for item, box in zip(theirs, their_boxes, strict=True):
            distances = np.abs(our_edges - [*box[:2], *(box[:2] + box[2:])]).max(axis=1)
            near = np.flatnonzero(distances <= max(_TOLERANCE, _TOLERATED_SHARE * box[2:].max()))
            alike = [index for index in near if _may_be_one_class(ours[index].label, item.label)]
            if alike:
                matched[alike] = True
                index = min(alike, key=distances.__getitem__)
                ours[index] = _completed(ours[index], item)
            elif len(near):
                how = f"calls it {ours[near[0]].label!r}, not {item.label!r}"
                raise _disagreement(item, fuller[0].file, image, how)
            elif not item.ignored and not is_slip(box):
                raise _disagreement(item, fuller[0].file, image)
        for item, box, is_matched in zip(ours, our_boxes, matched, strict=True):
            if is_matched:
                self._shared_classes.add(class_key(item.label))
            elif not item.ignored and not is_slip(box) and class_key(item.label) not in self._first_lacks:
                self._first_lacks[class_key(item.label)] = _disagreement(item, lesser[0].file, image)
        return [item for item in fuller if not item.box] + ours

    def finish(self) -> None:
        for key, error in self._first_lacks.items():
            if key in self._shared_classes or not self._shared_classes:
                raise error


def _may_be_one_class(label: str, other: str) -> bool:
    return class_key(label) == class_key(other) or min(_class_detail(label), _class_detail(other)) < 2


def _completed(item: Annotation, twin: Annotation) -> Annotation:
    if twin.keypoints and not item.keypoints and twin.relative == item.relative:
        item = item._replace(keypoints=twin.keypoints, partners=twin.partners)
    if twin.keypoint_faults and not item.keypoint_faults:
        item = item._replace(keypoint_faults=twin.keypoint_faults)
    return item._replace(ignored=True, notes=twin.notes) if twin.ignored and not item.ignored else item


def _refuse_merging(first: LabelSet, second: LabelSet) -> Error:
    return Error(
        f"{first.source} and {second.source} are two sets of labels, and not splits of one;"
        " name the one to read, or name both to train on them together"
    )


def _check_are_parts(sets: list[LabelSet], splits: SplitNames) -> None:
    """Sets are parts of one whole if each has a split or folders of images to itself."""
    owners: dict[object, LabelSet] = {}
    for labels in sets:
        is_yaml = labels.source.suffix.lower() in YAML_SUFFIXES
        if is_yaml and (owner := owners.setdefault(labels.source.parent, labels)) is not labels:
            raise _refuse_merging(owner, labels)
        split = splits.of_label_file(labels.source, labels.format.one_file_each)
        with_objects = (path for path, items in labels.by_image.items() if any(item.box for item in items))
        for folder in {path.parent for path in with_objects}:
            owner = owners.setdefault((split, image_key(folder)), labels)
            if _family(owner) != _family(labels):
                raise _refuse_merging(owner, labels)


def _check_formats(sets: list[LabelSet], splits: SplitNames) -> None:
    """Sets of different formats, with no image in common, are one whole only as different splits."""
    kinds = {(own.format, splits.of_label_file(own.source, own.format.one_file_each)): own for own in sets}
    for ((label_format, split), first), ((other_format, other_split), second) in itertools.combinations(
        kinds.items(), 2
    ):
        if label_format is not other_format and len({split, other_split} - {""}) < 2:
            raise _refuse_merging(first, second)


def choose(sets: list[LabelSet], splits: SplitNames) -> Choice:
    """Each image gets the labels of the fullest set that names it. Sets that disagree are an error."""
    if len(sets) == 1:
        return Choice(sets, [])
    families = defaultdict(list)
    for labels in sets:
        families[_family(labels)].append(labels)
    fullness = {key: _fullness(family) for key, family in families.items()}
    chosen = [labels._replace(by_image={}) for labels in sets]
    owners: dict[str, tuple[int, Path]] = {}
    comparisons: dict[tuple[object, object], _Comparison] = defaultdict(_Comparison)
    findings = []
    unrelated = []
    for index in sorted(range(len(sets)), key=lambda index: fullness[_family(sets[index])], reverse=True):
        labels = sets[index]
        fuller = None
        for path, annotations in labels.by_image.items():
            owner, its_path = owners.setdefault(image_key(path), (index, path))
            if owner == index:
                chosen[index].by_image[path] = annotations
                continue
            fuller = chosen[owner]
            comparison = comparisons[_family(fuller), _family(labels)]
            fuller.by_image[its_path] = comparison.add(path, fuller.by_image[its_path], annotations)
        adds_objects = any(item.box for items in chosen[index].by_image.values() for item in items)
        if adds_objects and not fuller:
            unrelated.append(labels)
        if fuller and adds_objects and fullness[_family(fuller)][0] != fullness[_family(labels)][0]:
            raise _refuse_merging(fuller, labels)  # their classes would not go together
        if fuller and not chosen[index].by_image:
            place = f"and the other {labels.format.name} files beside it" if labels.format.one_file_each else ""
            findings.append(
                ("Passed over, because other label files have the same boxes", location(labels.source, place))
            )
    for comparison in comparisons.values():
        comparison.finish()
    chosen = [labels for labels in chosen if labels.by_image]
    _check_are_parts(chosen, splits)
    _check_formats(unrelated, splits)
    return Choice(chosen, findings)

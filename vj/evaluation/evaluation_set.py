"""What detectors are measured on: one split of the labelled images, and the objects of the classes to evaluate."""

import itertools
import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vj.errors import Error, listed
from vj.evaluation.class_pairing import ClassPairing
from vj.evaluation.matching import ANY_CLASS, BOXES, ELLIPSES, LANDMARKS, GroundTruth
from vj.files.paths import PathLike
from vj.labels.keypoints import Keypoints
from vj.labels.labelled_images import Labels

SPLITS = "test", "valid", "train", "all"

_RULES = {"FDDB": ELLIPSES, "MIT+CMU": LANDMARKS}
_VIOLA_JONES_BUDGETS = 10, 31, 50, 65, 78, 95, 167
_FDDB_BUDGETS = 100, 284, 500, 1000
_FDDB_IMAGES = 2845


class EvaluationSet(NamedTuple):
    """The images to evaluate on, and the rules."""

    source: str
    paths: list[Path]
    truth: GroundTruth
    iou: float
    budgets: dict[str, float]  # false positives on the whole set, by name
    notes: list[str]
    keypoints: Keypoints  # of each object of the ground truth
    class_names: list[str]  # [""] if the labels name none
    classes: np.ndarray  # int64: each object's number among those, or `ANY_CLASS`

    @property
    def objects(self) -> np.ndarray:
        """The number in each image."""
        return np.bincount(self.truth.images[~self.truth.ignored], minlength=len(self.paths))

    def objects_of(self, class_number: int) -> np.ndarray:
        """The number in each image."""
        counted = ~self.truth.ignored & (self.classes == class_number)
        return np.bincount(self.truth.images[counted], minlength=len(self.paths))


def checked_split(present: set[str], split: str | None, source: PathLike) -> str:
    """By default, the part of a split set that is furthest from training."""
    if split is None:
        return next((name for name in ("test", "valid") if {name, "train"} <= present), "all")
    if split not in SPLITS or split not in {*present, "all"}:
        raise Error(f"{source}: the split must be {' or '.join(sorted({*present, 'all'} - {''}))}, not {split!r}")
    return split


def _budgets(rule: int, images: int, given: Sequence[float] | None) -> dict[str, float]:
    if given is None and rule == ELLIPSES:
        return {str(budget): budget * images / _FDDB_IMAGES for budget in _FDDB_BUDGETS}
    usual = _VIOLA_JONES_BUDGETS if rule == LANDMARKS else (0, math.ceil(images / 100), math.ceil(images / 10), images)
    return {f"{budget:g}": budget for budget in sorted(given or usual)}


def _class_numbers(names: list[str], pairing: ClassPairing) -> tuple[np.ndarray, np.ndarray]:
    """Of boxes with these names; and which of the boxes are of a class that is evaluated, or of none."""
    numbers = pairing.number_of(names)
    unnamed = 0 if len(pairing.names) == 1 else ANY_CLASS
    kept = np.array([name in numbers or not name.strip() for name in names], bool)
    return np.array([numbers.get(name, unnamed) for name in names], np.int64), kept


def make_evaluation_set(
    source: PathLike, labels: Labels, split: str, pairing: ClassPairing, iou: float, budgets: Sequence[float] | None
) -> EvaluationSet:
    images = [image for image in labels.images if split in ("all", image.split)]
    rule = _RULES.get(labels.format, BOXES)
    notes = []
    if split != "all":
        notes.append(f"This is the {split} split; --split all takes all {len(labels.images):,} images.")
    if unlabelled := labels.unlabelled:
        notes.append(f"{len(unlabelled):,} images have no labels and are left out, such as {unlabelled[0]}.")
    for heading, names in itertools.groupby(sorted(labels.findings), key=lambda finding: finding[0]):
        notes.append(f"{heading}: {listed([name for _, name in names])}")
    if rule == ELLIPSES and budgets is None:
        notes.append(f"FDDB's budgets count false positives per {_FDDB_IMAGES:,} images.")
    paths = [image.path for image in images]
    classes, kept = _class_numbers([name for image in images for name in image.classes], pairing)
    classes = classes[kept]
    truth = GroundTruth.of(images, rule).pick(kept)
    if unnamed := ((classes == ANY_CLASS) & ~truth.ignored).sum():
        notes.append(f"Labelled boxes without a class count neither way; there are {unnamed:,}.")
        truth = truth._replace(ignored=truth.ignored | (classes == ANY_CLASS))
    keypoints = Keypoints.join([image.keypoints for image in images])
    if faults := keypoints.faults:
        notes.append(f"Keypoints with {len(faults):,} faults are left out, such as {faults[0]}.")
    if truth.ignored.all():
        which = f" of the class {pairing.names[0]}" if pairing.is_chosen else ""
        where = "" if split == "all" else f" in the {split} split"
        raise Error(f"{source}: the labels hold no objects to find{which}{where}")
    counts = _budgets(rule, len(paths), budgets)
    notes += pairing.notes
    return EvaluationSet(str(source), paths, truth, iou, counts, notes, keypoints.pick(kept), pairing.names, classes)

"""The classes that a model learns."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from vj.cascade.checks import MAX_CLASSES
from vj.dataset.findings import Findings
from vj.dataset.sources import ImageRecord
from vj.errors import Error, listed

MIN_POSITIVES = 10


def _with_only(record: ImageRecord, names: tuple[str, ...]) -> ImageRecord:
    """Objects of other classes are ignored. They are not background, as they may be a misspelling of a class."""
    if record.boxes is None or not record.classes:
        return record
    is_learned = np.isin(record.classes, [*names, ""]) & (np.arange(len(record.boxes)) < record.objects)
    order = np.argsort(~is_learned, kind="stable")
    return record._replace(
        boxes=record.boxes[order],
        objects=int(is_learned.sum()),
        keypoints=record.keypoints and record.keypoints.pick(order),
        classes=tuple(record.classes[index] for index in order),
    )


def _require_names(records: list[ImageRecord], names: tuple[str, ...]) -> None:
    for record in records:
        if record.boxes is None or not all(record.classes[: record.objects] or [not record.objects]):
            kind = "a crop" if record.boxes is None else "a box without a class"
            raise Error(
                f"{record.name}: {kind} could show any of the classes {listed(list(names))};"
                " label it with its class, or learn only that class with --class"
            )


def choose_classes(
    records: list[ImageRecord], order: Sequence[str], findings: Findings
) -> tuple[tuple[str, ...], list[ImageRecord]]:
    """The names of the classes that have enough objects, in the labels' `order`, and the images with only those."""
    counts = Counter(name for record in records for name in record.classes[: record.objects] if name)
    if len(counts) <= 1:
        return tuple(counts), records
    names = tuple(name for name in dict.fromkeys([*order, *sorted(counts)]) if counts[name] >= MIN_POSITIVES)
    if not names:
        raise Error(f"no class has {MIN_POSITIVES} objects, which training needs; label some more photos")
    if len(names) > MAX_CLASSES:
        raise Error(f"a model has at most {MAX_CLASSES} classes, not {len(names):,}; choose some with --class")
    for name in sorted(counts.keys() - names):
        findings.note(
            f"Classes that are ignored, as they have under {MIN_POSITIVES} objects", f"{name}: {counts[name]}"
        )
    if len(names) > 1:
        _require_names(records, names)
    return names, [_with_only(record, names) for record in records]


def class_numbers(record: ImageRecord, names: tuple[str, ...]) -> np.ndarray:
    """Of each object in the image, or of the one that it is a crop of."""
    if len(names) < 2:
        return np.zeros(1 if record.boxes is None else record.objects, np.int64)
    return np.array([names.index(name) for name in record.classes[: record.objects]], np.int64)


def least_quantile_of_a_class(values: np.ndarray, classes: np.ndarray, share: float) -> float:
    """Of one value for each object. A quantile of all together would overlook a rare class of small objects."""
    return float(min(np.quantile(values[classes == each], share) for each in np.unique(classes)))

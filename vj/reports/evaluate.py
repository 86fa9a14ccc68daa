"""`vj.evaluate`: it checks the arguments, has `evaluation/` measure the detectors, and returns a report."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from vj.dataset.sources import Sources
from vj.detection.detector import Detector, ModelSource
from vj.errors import Error, number
from vj.evaluation.on_crops import evaluate_crops
from vj.evaluation.on_labelled_images import evaluate_labelled_images
from vj.files.paths import PathLike
from vj.reports.crop_report import CropReport
from vj.reports.detection_report import Report

DetectorSource = Detector | ModelSource


def _as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _detector_or_table(given: DetectorSource, options: dict[str, Any]) -> Detector | Path:
    if isinstance(given, Detector):
        if options:
            raise Error(f"{next(iter(options))} is for models; a Detector brings its own")
        return given
    if isinstance(given, str | os.PathLike) and Path(given).suffix.lower() in (".csv", ".tsv"):
        return Path(given)
    return Detector(given, **options)


def evaluate(
    detector: DetectorSource | Sequence[DetectorSource] | Mapping[str, DetectorSource],
    labels: PathLike | None = None,
    *,
    positives: Sources | None = None,
    negatives: Sources | None = None,
    class_name: str | None = None,
    images: PathLike | None = None,
    split: str | None = None,
    iou: float | None = None,
    false_positives: float | Sequence[float] | None = None,
    progress: bool = False,
    **options: Any,
) -> Report | CropReport:
    """Measure detectors on labelled images or, with `positives` and `negatives`, on crops.

    `detector` is a `Detector`, a model, or the path of a CSV of another tool's detections; or a list of those,
    or a dict of them by name. Models take the `options` of `Detector`.
    `labels` is a label file or a folder, in any format that training reads or that of a face benchmark.
    `images` is the folder of their pictures, if those are not where the labels say.
    `class_name` chooses one class; by default each class of the labels gets its figures, and they get a mean.
    `split` is "test", "valid", "train" or "all"; by default the first of those that the labels have.
    `iou` is the least overlap of a hit, by default 0.5. `false_positives` are the budgets, counted on the whole set.

    >>> report = evaluate(["face", "face-classic"], "labels.csv")  # doctest: +SKIP
    >>> report.results[0].curve.threshold_for(false_positives=10)  # doctest: +SKIP
    """
    given = _as_list(detector.values() if isinstance(detector, Mapping) else detector)
    sources = [_detector_or_table(source, options) for source in given]
    if not sources:
        raise Error("there is no detector to evaluate")
    names = list(detector) if isinstance(detector, Mapping) else [source.name for source in sources]
    names = [f"{name} ({index + 1})" if names.count(name) > 1 else name for index, name in enumerate(names)]

    if labels is not None and positives is None and negatives is None:
        budgets = None
        if false_positives is not None:
            budgets = [number("false_positives", budget, 0, 1e12) for budget in _as_list(false_positives)]
        given = list(zip(names, sources, strict=True))
        least_iou = number("iou", 0.5 if iou is None else iou, 0.01, 1)
        return Report(*evaluate_labelled_images(given, labels, images, class_name, split, least_iou, budgets, progress))

    if labels is not None or positives is None or negatives is None:
        raise Error("give either labelled images, or both positives and negatives")
    if images is not None:
        raise Error("--images says where the pictures of LABELS are, and does not go with --positives")
    for option, value in (("--iou", iou), ("--false-positives", false_positives)):
        if value is not None:
            raise Error(f"{option} is for boxes found in whole photos, and does not go with --positives")
    detectors = [source for source in sources if isinstance(source, Detector)]
    if len(detectors) < len(sources):
        raise Error("a table of detections needs labelled images, not crops")
    # Each detector goes through them again.
    positives, negatives = (list(each) if isinstance(each, Iterator) else each for each in (positives, negatives))
    named = zip(names, detectors, strict=True)
    return CropReport([evaluate_crops(name, model, positives, negatives, class_name, split) for name, model in named])

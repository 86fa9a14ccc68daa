"""`evaluate`: the way in."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from vj.dataset.sources import Sources
from vj.detection.detector import Detector, Model
from vj.errors import Error, number
from vj.evaluation.on_crops import CropReport, evaluate_crops
from vj.evaluation.on_labelled_images import evaluate_scenes
from vj.files.paths import PathLike
from vj.reports.detection_report import Report

DetectorSource = Detector | Model


def _entrant(given: DetectorSource, options: dict[str, Any]) -> Detector | Path:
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
    split: str | None = None,
    iou: float = 0.5,
    false_positives: float | Sequence[float] | None = None,
    progress: bool = False,
    **options: Any,
) -> Report | CropReport:
    """Measure detectors on labelled images or, with `positives` and `negatives`, on crops.

    `detector` is a `Detector`, a model, or the path of a CSV of another tool's detections; or a list of those,
    or a dict of them by name. Models take the `options` of `Detector`.
    `labels` is a label file or a folder, in any format that training reads or that of a face benchmark.
    `split` is "test", "valid", "train" or "all"; by default the first of those that the labels have.
    `iou` is the least overlap of a hit. `false_positives` are the budgets, counted on the whole set.

    >>> report = evaluate(["face", "face-classic"], "labels.csv")  # doctest: +SKIP
    >>> report.results[0].curve.threshold_for(false_positives=10)  # doctest: +SKIP
    """
    listed = detector.values() if isinstance(detector, Mapping) else detector
    entrants = [_entrant(own, options) for own in (listed if _several(listed) else [listed])]  # type: ignore[arg-type, union-attr]
    names = list(detector) if isinstance(detector, Mapping) else [getattr(own, "name", "") for own in entrants]
    names = [f"{name} ({index + 1})" if names.count(name) > 1 else name for index, name in enumerate(names)]
    if not entrants:
        raise Error("there is no detector to evaluate")
    if labels is not None and positives is None and negatives is None:
        budgets = false_positives if false_positives is None or _several(false_positives) else [false_positives]
        checked = None if budgets is None else [number("false_positives", own, 0, 1e12) for own in budgets]  # type: ignore[union-attr]
        pairs, overlap = list(zip(names, entrants, strict=True)), number("iou", iou, 0.01, 1)
        return Report(*evaluate_scenes(pairs, labels, class_name, split, overlap, checked, progress))
    if labels is not None or positives is None or negatives is None:
        raise Error("give either labelled images, or both positives and negatives")
    detectors = [(name, own) for name, own in zip(names, entrants, strict=True) if isinstance(own, Detector)]
    if len(detectors) < len(entrants):
        raise Error("a table of detections needs labelled images, not crops")
    return evaluate_crops(detectors, positives, negatives, class_name)


def _several(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)

"""Evaluation on labelled images."""

import collections
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from vj.detection.detector import Detector
from vj.evaluation.class_pairing import DetectorClasses, pair_classes
from vj.evaluation.confidence_intervals import bootstrap, intervals
from vj.evaluation.curves import Curve, Outcomes, mean_over_classes
from vj.evaluation.evaluation_set import EvaluationSet, checked_split, make_evaluation_set
from vj.evaluation.framing import apply_framing, fit_framing
from vj.evaluation.landmark_errors import landmark_figures
from vj.evaluation.matching import ELLIPSES, LANDMARKS, GroundTruth, Predictions, match_by_class
from vj.evaluation.predictions import DetectorRun, read_detections, run_detectors
from vj.files.paths import PathLike
from vj.labels.class_names import Spellings
from vj.labels.reading import read_labels
from vj.runtime.threads import thread_count

_HEIGHT_EDGES = 0, 24, 48, 96, 192, math.inf


@dataclass(frozen=True, eq=False)
class DetectorResult:
    """How one detector did. `figures` is plain data, and `docs/evaluating.md` lists its keys."""

    name: str
    figures: dict[str, Any]
    curve: Curve  # of all classes together
    predictions: Predictions
    matches: np.ndarray  # see `match`
    object_scores: np.ndarray  # that of the detection that matches each object; minus infinity if none does
    classes: np.ndarray  # each prediction's number among the set's classes
    class_curves: dict[str, Curve]  # of those that have objects


def _finite_or_none(value: float) -> float | None:
    return value if math.isfinite(value) else None


def _rates_by_height(truth: GroundTruth, detected: np.ndarray) -> list[dict[str, Any]]:
    heights = truth.boxes[:, 3]
    rows = []
    for low, high in itertools.pairwise(_HEIGHT_EDGES):
        within = (low <= heights) & (heights < high) & ~truth.ignored
        if within.any():
            row = {"from": low, "below": _finite_or_none(high), "objects": int(within.sum())}
            rows.append({**row, "detection_rate": float(detected[within].mean())})
    return rows


def _at_threshold(curve: Curve, threshold: float) -> dict[str, Any]:
    point = curve.point(threshold)
    return {
        "detection_rate": float(curve.rates[point]),
        "precision": float(curve.precisions[point]),
        "false_positives": int(curve.false_positives[point]),
    }


def _without_figures(name: str, detections: int) -> dict[str, Any]:
    """A class's figures, before any that need labels."""
    unknown = "detection_rate", "precision", "false_positives", "average_precision", "average_precision_interval"
    return {"name": name, "objects": 0, "detections": detections, **dict.fromkeys(unknown)}


def _class_figures(name: str, outcomes: Outcomes, threshold: float, resampled: np.ndarray) -> dict[str, Any]:
    curve = outcomes.curve()
    figures = _without_figures(name, int((outcomes.predictions.scores >= threshold).sum()))
    if not outcomes.objects.any():
        return figures | {"false_positives": _at_threshold(curve, threshold)["false_positives"]}
    figures |= {"objects": int(outcomes.objects.sum()), **_at_threshold(curve, threshold)}
    [interval] = intervals(resampled[:, None])
    return figures | {"average_precision": curve.average_precision, "average_precision_interval": interval}


def _unlabelled_class_figures(names: Sequence[str], run: DetectorRun) -> list[dict[str, Any]]:
    """For the classes that only the detector has. Nobody knows whether their boxes are right."""
    spellings = Spellings().add(names)
    reported = run.classes[run.predictions.scores >= run.threshold].tolist()
    counts = collections.Counter(map(spellings.get, reported))
    return [_without_figures(name, counts[name]) for name in sorted(set(spellings.values()))]


def _measure(
    name: str, run: DetectorRun, class_numbers: dict[str, int], test_set: EvaluationSet
) -> tuple[DetectorResult, np.ndarray]:
    """The result for the detections of the classes that have a number, and its overall figures from `bootstrap`."""
    predictions, threshold, seconds, landmarks, names = run.pick(np.isin(run.classes, list(class_numbers)))
    classes = np.array([class_numbers[its_name] for its_name in names.tolist()], np.int64)
    truth = test_set.truth
    framing = fit_framing(truth, predictions)
    framed = {"strict": predictions}
    if truth.rule != LANDMARKS:
        framed["fitted"] = apply_framing(predictions, framing)
    matches = {way: match_by_class(truth, test_set.classes, framed[way], classes, test_set.iou) for way in framed}
    pooled = {way: Outcomes(predictions, matches[way], test_set.objects) for way in matches}
    by_class = {
        way: [
            Outcomes(predictions.pick(classes == number), matches[way][classes == number], test_set.objects_of(number))
            for number in range(len(test_set.class_names))
        ]
        for way in matches
    }
    means = {way: mean_over_classes([outcomes.average_precision() for outcomes in by_class[way]]) for way in matches}
    used = "fitted" if truth.rule == ELLIPSES else "strict"
    curve = pooled[used].curve()
    named = dict(zip(test_set.class_names, by_class[used], strict=True))

    hits = matches[used] >= 0
    object_scores = np.full(len(truth.images), -np.inf)
    object_scores[matches[used][hits]] = predictions.scores[hits]
    reported = hits & (predictions.scores >= threshold)
    found = matches[used][reported]
    budgets = list(test_set.budgets.values())
    resampled, class_resampled = bootstrap(pooled[used], by_class[used], budgets, thread_count(None))
    precision_interval, *rate_intervals = intervals(resampled)
    framing_figures = {"used": used, "fit": dict(zip(("x", "y", "width", "height"), framing.tolist(), strict=True))}
    for way, outcomes in pooled.items():
        rate = _at_threshold(outcomes.curve(), threshold)["detection_rate"]
        framing_figures[way] = {"detection_rate": rate, "average_precision": means[way]}
    figures = {
        "name": name,
        "threshold": _finite_or_none(threshold),
        **_at_threshold(curve, threshold),
        "average_precision": means[used],
        "average_precision_interval": precision_interval,
        "classes": [
            _class_figures(its_name, outcomes, threshold, column)
            for (its_name, outcomes), column in zip(named.items(), class_resampled.T, strict=True)
        ],
        "seconds_per_image": seconds,
        "budgets": [
            {
                "name": label,
                "false_positives": budget,
                "detection_rate": curve.rate_at(budget),
                "interval": interval,
                "threshold": _finite_or_none(curve.threshold_for(budget)),
            }
            for (label, budget), interval in zip(test_set.budgets.items(), rate_intervals, strict=True)
        ],
        "heights": _rates_by_height(truth, np.isfinite(object_scores) & (object_scores >= threshold)),
        "framing": framing_figures,
        "landmarks": landmark_figures(test_set.keypoints.pick(found), landmarks.pick(reported), truth.boxes[found]),
    }
    curves = {its_name: outcomes.curve() for its_name, outcomes in named.items() if outcomes.objects.any()}
    return DetectorResult(name, figures, curve, predictions, matches[used], object_scores, classes, curves), resampled


def evaluate_labelled_images(
    detectors: list[tuple[str, Detector | Path]],
    source: PathLike,
    images: PathLike | None,
    class_name: str | None,
    split: str | None,
    iou: float,
    budgets: Sequence[float] | None,
    progress: bool,
) -> tuple[EvaluationSet, list[DetectorResult]]:
    """`detectors` are models and tables with their names. Each result but the first says how far ahead of that it is.

    Models run last, so that a fault in the labels, the tables or the classes shows early.
    """
    labels = read_labels(source, images=images, held_out_only=split not in ("train", "all"))
    split = checked_split({image.split for image in labels.images}, split, source)
    paths = [image.path for image in labels.images if split in ("all", image.split)]
    others = [image.path for image in labels.images if split not in ("all", image.split)] + labels.unlabelled
    tables = {given: read_detections(given, paths, others) for _, given in detectors if isinstance(given, Path)}
    their_classes = [
        DetectorClasses(name, tuple(np.unique(tables[given].classes).tolist()), is_table=True)
        if isinstance(given, Path)
        else DetectorClasses.of_model(name, given.cascade)
        for name, given in detectors
    ]
    labelled = (name for image in labels.images for name in image.classes)
    pairing = pair_classes(labelled, their_classes, class_name, str(source))
    test_set = make_evaluation_set(source, labels, split, pairing, iou, budgets)
    runs = iter(run_detectors([given for _, given in detectors if isinstance(given, Detector)], paths, progress))

    measured = []
    for (name, given), own, numbers in zip(detectors, their_classes, pairing.numbers, strict=True):
        run = tables[given] if isinstance(given, Path) else next(runs)
        result, resampled = _measure(name, run, numbers, test_set)
        if not pairing.is_chosen:
            result.figures["classes"] += _unlabelled_class_figures(sorted(set(own.names) - set(numbers)), run)
        measured.append((result, resampled))
    _, first_resampled = measured[0]
    for result, resampled in measured[1:]:
        precision, *rates = intervals(resampled - first_resampled)
        result.figures["difference_from_first"] = {"average_precision": precision, "detection_rates": rates}
    return test_set, [result for result, _ in measured]

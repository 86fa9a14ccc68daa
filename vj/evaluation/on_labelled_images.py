"""Evaluation on labelled images."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vj.errors import Error
from vj.evaluation.confidence_intervals import bootstrap, intervals
from vj.evaluation.curves import Curve, curve_of
from vj.evaluation.framing import apply_framing, fit_framing
from vj.evaluation.landmark_errors import landmark_figures
from vj.evaluation.matching import BOXES, ELLIPSES, LANDMARKS, GroundTruth, Predictions, match
from vj.evaluation.predictions import DetectorRun
from vj.files.paths import PathLike
from vj.labels.keypoints import Keypoints
from vj.labels.labelled_images import LabelledImage
from vj.labels.reading import read_labels
from vj.runtime.threads import thread_count

SPLITS = "test", "valid", "train", "all"

_RULES = {"FDDB": ELLIPSES, "MIT+CMU": LANDMARKS}
_VIOLA_JONES_BUDGETS = 10, 31, 50, 65, 78, 95, 167
_FDDB_BUDGETS = 100, 284, 500, 1000
_FDDB_IMAGES = 2845
_HEIGHT_EDGES = 0, 24, 48, 96, 192, math.inf


@dataclass(frozen=True, eq=False)
class DetectorResult:
    """How one detector did. `figures` is plain data, and `docs/evaluating.md` lists its keys."""

    name: str
    figures: dict[str, Any]
    curve: Curve
    predictions: Predictions
    matches: np.ndarray  # see `match`
    object_scores: np.ndarray  # that of the detection that matches each object; minus infinity if none does


class EvaluationSet(NamedTuple):
    """The images to evaluate on, and the rules."""

    source: str
    paths: list[Path]
    truth: GroundTruth
    iou: float
    budgets: dict[str, float]  # false positives on the whole set, by name
    notes: list[str]
    keypoints: Keypoints  # of each object of the ground truth

    @property
    def objects(self) -> np.ndarray:
        """The number in each image."""
        return np.bincount(self.truth.images[~self.truth.ignored], minlength=len(self.paths))


def _checked_split(images: list[LabelledImage], split: str | None, source: PathLike) -> str:
    """By default, the part of a split set that is furthest from training."""
    present = {image.split for image in images}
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


def _measure(name: str, run: DetectorRun, test_set: EvaluationSet, threads: int) -> tuple[DetectorResult, np.ndarray]:
    """The result, and its figures from `bootstrap`."""
    predictions, threshold, seconds, landmarks = run
    truth = test_set.truth
    objects = test_set.objects
    framing = fit_framing(truth, predictions)
    matches = {"strict": match(truth, predictions, test_set.iou)}
    if truth.rule != LANDMARKS:
        matches["fitted"] = match(truth, apply_framing(predictions, framing), test_set.iou)
    curves = {way: curve_of(predictions, matches[way], objects) for way in matches}
    used = "fitted" if truth.rule == ELLIPSES else "strict"
    curve = curves[used]
    point = curve.point(threshold)

    hits = matches[used] >= 0
    object_scores = np.full(len(truth.images), -np.inf)
    object_scores[matches[used][hits]] = predictions.scores[hits]
    reported = hits & (predictions.scores >= threshold)
    found = matches[used][reported]
    resampled = bootstrap(predictions, matches[used], objects, list(test_set.budgets.values()), threads)
    precision_interval, *rate_intervals = intervals(resampled)
    framing_figures = {"used": used, "fit": dict(zip(("x", "y", "width", "height"), framing.tolist(), strict=True))}
    for way, its_curve in curves.items():
        rate = float(its_curve.rates[point])
        framing_figures[way] = {"detection_rate": rate, "average_precision": its_curve.average_precision}
    figures = {
        "name": name,
        "threshold": _finite_or_none(threshold),
        "detection_rate": float(curve.rates[point]),
        "precision": float(curve.precisions[point]),
        "false_positives": int(curve.false_positives[point]),
        "average_precision": curve.average_precision,
        "average_precision_interval": precision_interval,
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
    return DetectorResult(name, figures, curve, predictions, matches[used], object_scores), resampled


def load_evaluation_set(
    source: PathLike, class_name: str | None, split: str | None, iou: float, budgets: Sequence[float] | None
) -> tuple[EvaluationSet, list[Path]]:
    """The set, and the other images of the source, which are not evaluated."""
    labels = read_labels(source, class_name)
    split = _checked_split(labels.images, split, source)
    images = [image for image in labels.images if split in ("all", image.split)]
    others = [image.path for image in labels.images if split not in ("all", image.split)] + labels.unlabelled
    rule = _RULES.get(labels.format, BOXES)
    notes = []
    if split != "all":
        notes.append(f"This is the {split} split; --split all takes all {len(labels.images):,} images.")
    if unlabelled := labels.unlabelled:
        notes.append(f"{len(unlabelled):,} images have no labels and are left out, such as {unlabelled[0]}.")
    if rule == ELLIPSES and budgets is None:
        notes.append(f"FDDB's budgets count false positives per {_FDDB_IMAGES:,} images.")
    paths = [image.path for image in images]
    truth = GroundTruth.of(images, rule)
    keypoints = Keypoints.join([image.keypoints for image in images])
    if faults := keypoints.faults:
        notes.append(f"Keypoints with {len(faults):,} faults are left out, such as {faults[0]}.")
    test_set = EvaluationSet(str(source), paths, truth, iou, _budgets(rule, len(paths), budgets), notes, keypoints)
    if not test_set.objects.any():
        raise Error(f"{source}: the labels hold no objects to find")
    return test_set, others


def measure_runs(names: list[str], runs: list[DetectorRun], test_set: EvaluationSet) -> list[DetectorResult]:
    """Each result but the first also says how far ahead of the first it is."""
    threads = thread_count(None)
    measured = [_measure(name, run, test_set, threads) for name, run in zip(names, runs, strict=True)]
    _, first_resampled = measured[0]
    for result, resampled in measured[1:]:
        precision, *rates = intervals(resampled - first_resampled)
        result.figures["difference_from_first"] = {"average_precision": precision, "detection_rates": rates}
    return [result for result, _ in measured]

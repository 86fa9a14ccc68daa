"""Evaluation on labelled images."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from vj.detection.detector import Detector
from vj.errors import Error
from vj.evaluation import matching
from vj.evaluation.curves import Curve, curve_of, intervals, resampled
from vj.evaluation.matching import BOXES, ELLIPSES, LANDMARKS, GroundTruth, Predictions
from vj.evaluation.predictions import DetectorRun, read_detections, run_detectors
from vj.files.paths import PathLike
from vj.labels.annotations import LabelledImage
from vj.labels.reading import read_labels
from vj.runtime.threads import thread_count

SPLITS = "test", "valid", "train", "all"

_RULES = {"FDDB": ELLIPSES, "MIT+CMU": LANDMARKS}
_PAPERS_BUDGETS = 10, 31, 50, 65, 78, 95, 167
_FDDB_BUDGETS, _FDDB_IMAGES = (100, 284, 500, 1000), 2845
_HEIGHTS = 0, 24, 48, 96, 192, math.inf


@dataclass(frozen=True, eq=False)
class Result:
    """How one detector did. `figures` is plain data, and `docs/evaluating.md` lists its keys."""

    name: str
    figures: dict[str, Any]
    curve: Curve
    found: Predictions
    claims: np.ndarray
    object_scores: np.ndarray  # that of the detection that claims each; minus infinity if none does


@dataclass(frozen=True, eq=False)
class Task:
    """The images to evaluate on, and the rules."""

    source: str
    paths: list[Path]
    truth: GroundTruth
    overlap: float
    budgets: dict[str, float]  # false positives on the whole set, by name
    notes: list[str]

    @property
    def objects(self) -> np.ndarray:
        return np.bincount(self.truth.images[~self.truth.ignored], minlength=len(self.paths))


def _chosen(images: list[LabelledImage], split: str | None, source: PathLike) -> tuple[list[LabelledImage], str]:
    """By default the part of a split set that is furthest from training."""
    present = {each.split for each in images}
    if split is None:
        split = next(name for name in SPLITS if name in present or name == "all") if "train" in present else "all"
        split = "all" if split == "train" else split
    if split not in SPLITS or split not in {*present, "all"}:
        raise Error(f"{source}: the split must be {' or '.join(sorted({*present, 'all'} - {''}))}, not {split!r}")
    return [each for each in images if split in ("all", each.split)], split


def _budgets(rule: int, images: int, given: Sequence[float] | None) -> dict[str, float]:
    if given is None and rule == ELLIPSES:
        return {str(budget): budget * images / _FDDB_IMAGES for budget in _FDDB_BUDGETS}
    usual = _PAPERS_BUDGETS if rule == LANDMARKS else (0, math.ceil(images / 100), math.ceil(images / 10), images)
    return {f"{budget:g}": budget for budget in sorted(given or usual)}


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None


def _result(name: str, gathered: DetectorRun, task: Task, threads: int) -> tuple[Result, np.ndarray]:
    """The result, and its figures on resampled sets."""
    (found, threshold, seconds), truth, objects = gathered, task.truth, task.objects
    framing = matching.fitted_framing(truth, found)
    ways = {"strict": found} | ({} if truth.rule == LANDMARKS else {"fitted": matching.reframed(found, framing)})
    claimed = {way: matching.match(truth, boxes, task.overlap) for way, boxes in ways.items()}
    curves = {way: curve_of(found, claims, objects) for way, claims in claimed.items()}
    used = "fitted" if truth.rule == ELLIPSES else "strict"
    claims, curve = claimed[used], curves[used]
    samples = resampled(found, claims, objects, list(task.budgets.values()), threads)
    object_scores = np.full(len(truth.images), -np.inf)
    object_scores[claims[claims >= 0]] = found.scores[claims >= 0]
    seen, point = np.isfinite(object_scores) & (object_scores >= threshold), curve.point(threshold)
    spread, sizes = intervals(samples), []
    for low, high in itertools.pairwise(_HEIGHTS):
        if (within := (low <= truth.boxes[:, 3]) & (truth.boxes[:, 3] < high) & ~truth.ignored).any():
            rate = float(seen[within].mean())
            sizes.append({"from": low, "below": _finite(high), "objects": int(within.sum()), "detection_rate": rate})
    figures = {
        "name": name,
        "threshold": _finite(threshold),
        "detection_rate": float(curve.rates[point]),
        "precision": float(curve.precisions[point]),
        "false_positives": int(curve.false_positives[point]),
        "average_precision": curve.average_precision,
        "average_precision_interval": spread[0],
        "seconds_per_image": seconds,
        "budgets": [
            {
                "name": label,
                "false_positives": budget,
                "detection_rate": curve.rate_at(budget),
                "interval": interval,
                "threshold": _finite(curve.threshold_for(budget)),
            }
            for (label, budget), interval in zip(task.budgets.items(), spread[1:], strict=True)
        ],
        "heights": sizes,
        "framing": {"used": used, "fit": dict(zip(("x", "y", "width", "height"), framing.tolist(), strict=True))}
        | {
            way: {"detection_rate": float(own.rates[point]), "average_precision": own.average_precision}
            for way, own in curves.items()
        },
    }
    return Result(name, figures, curve, found, claims, object_scores), samples


def evaluate_scenes(
    entrants: list[tuple[str, Detector | Path]], source: PathLike, class_name: str | None, split: str | None,
    overlap: float, budgets: Sequence[float] | None, progress: bool,
) -> tuple[Task, list[Result]]:  # fmt: skip
    labels = read_labels(source, class_name)
    images, split = _chosen(labels.images, split, source)
    rule, paths, notes = _RULES.get(labels.format, BOXES), [each.path for each in images], []
    if split != "all":
        notes.append(f"This is the {split} split; --split all takes all {len(labels.images):,} images.")
    if labels.unlabelled:
        notes.append(
            f"{len(labels.unlabelled):,} images have no labels and are left out, such as {labels.unlabelled[0]}."
        )
    if rule == ELLIPSES and budgets is None:
        notes.append(f"FDDB's budgets count false positives per {_FDDB_IMAGES:,} images.")
    task = Task(str(source), paths, GroundTruth.of(images, rule), overlap, _budgets(rule, len(paths), budgets), notes)
    if not task.objects.any():
        raise Error(f"{source}: the labels hold no objects to find")

    others = [each.path for each in labels.images if split not in ("all", each.split)] + labels.unlabelled
    tables = {own: read_detections(own, paths, others, class_name) for _, own in entrants if isinstance(own, Path)}
    detectors = [own for _, own in entrants if isinstance(own, Detector)]
    runs, threads = iter(run_detectors(detectors, paths, progress)), thread_count(None)
    pairs = [
        _result(name, tables[own] if isinstance(own, Path) else next(runs), task, threads) for name, own in entrants
    ]
    for result, samples in pairs[1:]:
        precision, *rates = intervals(samples - pairs[0][1])
        result.figures["difference_from_first"] = {"average_precision": precision, "detection_rates": rates}
    return task, [result for result, _ in pairs]

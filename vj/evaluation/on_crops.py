"""Evaluation on crops, each of which is one window."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from vj.cascade.model import Cascade
from vj.dataset.findings import Findings
from vj.dataset.sample_photos import PHOTO_SIZE, everyday_photos
from vj.dataset.sources import ImageRecord, Sources, list_images
from vj.detection.detector import Detector
from vj.detection.non_maximum_suppression import overlaps
from vj.detection.pipeline import judge_canvases, prepared
from vj.errors import Error
from vj.evaluation.curves import Curve
from vj.files.images.pixels import resize
from vj.files.images.reading import to_grey
from vj.files.paths import PathLike
from vj.rendering.drawing import cut_out
from vj.reports.pages import Chart, Table, as_text, legend, save_page
from vj.runtime.threads import parallel_map, spans
from vj.scan.patch_classifier import PatchClassifier

_FROM_A_PHOTO = 100  # windows
_DETAIL = 2  # later sections look at more pixels than the first


def _crops(
    records: list[ImageRecord], size: tuple[int, int], tallest: float | None, threads: int
) -> tuple[np.ndarray, float]:
    """The crops at one size, and their median height before. Give `tallest` for negatives: larger ones are photos."""

    def cut(index: int) -> list[tuple[np.ndarray, int]]:
        grey, boxes = to_grey(records[index].picture), records[index].boxes
        if tallest is None and boxes is not None:
            boxes = boxes[: records[index].objects]
        elif tallest is None or (boxes is None and len(grey) <= tallest):
            boxes = np.array([[0, 0, *grey.shape[::-1]]])
        else:
            rng, most = np.random.default_rng(index), min(np.divide(grey.shape[::-1], size))
            sizes = size * (most * np.exp(rng.uniform(-np.log(max(most, 1)), 0, (_FROM_A_PHOTO, 1))))
            windows = np.hstack([rng.random((_FROM_A_PHOTO, 2)) * (grey.shape[::-1] - sizes), sizes])
            boxes = windows if boxes is None else windows[overlaps(windows, boxes).max(axis=1, initial=0) < 0.1]
        return [(resize(crop := cut_out(grey, box, 0), size), len(crop)) for box in boxes]

    pairs = [pair for own in parallel_map(cut, range(len(records)), threads) for pair in own]
    if not pairs:
        raise Error(f"the {'negatives' if tallest else 'positives'} hold no crops")
    return np.array([crop for crop, _ in pairs]), float(np.median([height for _, height in pairs]))


def _sums(cascade: Cascade, crops: np.ndarray, threads: int) -> np.ndarray:
    """The last stage's sums; minus infinity for what is rejected."""
    judges, sums = [PatchClassifier(section) for section in cascade.sections], np.full(len(crops), -np.inf)
    (_, height, width), window = crops.shape, cascade.sections[0].window
    frame = np.array([[complex(width, height) / 2], [width / window[0]], [1j * height / window[1]]])

    def work(span: slice) -> None:
        survivors, _ = judge_canvases(cascade, judges, crops[span], frame.repeat(span.stop - span.start, axis=1))
        sums[span][survivors.indices] = survivors.sums

    parallel_map(work, spans(len(crops), 1024), threads)
    return sums


def _figures(name: str, detector: Detector, positives: Sources, negatives: Sources, class_name: str | None) -> Any:
    cascade, threads = detector.cascade, detector.threads
    width, height = (side * (_DETAIL if len(cascade.sections) > 1 else 1) for side in cascade.window)
    records = [
        list_images(sources, role, Findings(), class_name, cascade.window, test_split=True)
        for sources, role in [(positives, "positives"), (negatives, "negatives")]
    ]
    objects, usual = _crops(records[0], (width, height), None, threads)
    others, _ = _crops(records[1], (width, height), max(2 * usual, 3 * cascade.window[1]), threads)
    crops, true = np.concatenate([objects, others]), np.arange(len(objects) + len(others)) < len(objects)

    # A crop scores the number of stages that it passes, and less than one more for its margin in the last.
    scores, alive, stages = np.zeros(len(crops)), np.arange(len(crops)), []
    for number, part in enumerate(cascade.by_stage(), 1):
        margins = _sums(part, crops[alive], threads) - part.sections[-1].stage_thresholds[-1]
        alive, margins = alive[np.isfinite(margins)], margins[np.isfinite(margins)]
        scores[alive] = number
        hit_rate, false_alarm_rate = float(true[alive].sum() / len(objects)), float((~true[alive]).sum() / len(others))
        stages.append({"stage": number, "hit_rate": hit_rate, "false_alarm_rate": false_alarm_rate})
    scores[alive] += margins / (1 + margins)
    order = np.argsort(-scores)
    curve, photos = Curve.of(scores[order], true[order], ~true[order], len(objects)), everyday_photos()
    area = sum(photo.size for photo in photos) / np.prod(PHOTO_SIZE)
    return {
        "name": name,
        "positives": len(objects),
        "negatives": len(others),
        "hit_rate": hit_rate,
        "false_alarm_rate": false_alarm_rate,
        "windows_per_photo": prepared(cascade).levels(PHOTO_SIZE).windows,
        "false_boxes_per_photo": float(sum(len(detector.detect(photo)) for photo in photos) / area),
        "stages": stages,
        "roc": {"false_alarm_rates": (curve.false_positives / len(others)).tolist(), "hit_rates": curve.rates.tolist()},
    }


@dataclass(frozen=True, eq=False, repr=False)
class CropReport:
    """What `vj.evaluate` returns for crops. Printing it gives the tables."""

    results: list[dict[str, Any]]  # the figures of each detector

    def to_dict(self) -> dict[str, Any]:
        """Every figure, ready for JSON."""
        return {"results": self.results}

    def __repr__(self) -> str:
        return as_text(self._tables())

    def save(self, path: PathLike) -> None:
        """Write one self-contained HTML page."""
        save_page(path, "Evaluation on crops", [Chart("ROC", self._draw_curves), *self._tables()])

    def _tables(self) -> Iterator[str | Table]:
        for own in self.results:
            rate, windows = own["false_alarm_rate"], own["windows_per_photo"]
            rows = ([row["stage"], f"{row['hit_rate']:.2%}", f"{row['false_alarm_rate']:.3%}"] for row in own["stages"])
            yield Table(
                f"{own['name']}: hit rate {own['hit_rate']:.1%} on {own['positives']:,} positives,"
                f" false-alarm rate {rate:.3%} on {own['negatives']:,} negatives",
                [["after stage", "hit rate", "false-alarm rate"], *rows],
            )
            meaning = (
                f"this false-alarm rate means about {rate * windows:,.0f} false windows"
                if rate
                else f"so few negatives cannot rule out {min(3 / own['negatives'], 1) * windows:,.0f} false windows"
            )
            yield (
                f"A 640x480 photo has {windows:,} windows, so {meaning} on each. After grouping and the threshold,"
                f" a few everyday photos of that size get {own['false_boxes_per_photo']:.1f} false boxes each."
                " A scan also sees each object in many windows, and so finds more than the hit rate says."
                " Evaluate on labelled photos to know."
            )

    def _draw_curves(self, axes: Any) -> None:
        for own in self.results:
            axes.plot(own["roc"]["false_alarm_rates"], 100 * np.array(own["roc"]["hit_rates"]))
        axes.set_xscale("symlog", linthresh=1 / max(own["negatives"] for own in self.results))
        axes.set(xlabel="false-alarm rate", ylabel="hit rate, %", xlim=(0, 1), ylim=(0, 101))
        legend(axes, (own["name"] for own in self.results))


def evaluate_crops(
    detectors: list[tuple[str, Detector]], positives: Sources, negatives: Sources, class_name: str | None
) -> CropReport:
    return CropReport([_figures(*entrant, positives, negatives, class_name) for entrant in detectors])

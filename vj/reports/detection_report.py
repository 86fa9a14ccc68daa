"""The report of an evaluation on labelled images: as text, as plain data, and as a page."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from vj.evaluation.evaluation_set import EvaluationSet
from vj.evaluation.landmark_errors import CLOSE
from vj.evaluation.matching import BOXES, ELLIPSES, FALSE_POSITIVE, LANDMARKS, WIDEST_BOX
from vj.evaluation.on_labelled_images import DetectorResult
from vj.files.images.writing import read_visible
from vj.files.paths import PathLike
from vj.rendering.cropping import crop_with_outline
from vj.rendering.thumbnails import thumbnail
from vj.reports.class_figures import class_chart, class_table
from vj.reports.pages import (
    Chart,
    Gallery,
    PageItem,
    Table,
    as_text,
    for_notebook,
    legend,
    percent_range,
    save_page,
    with_interval,
)

_PICTURES_IN_A_GALLERY = 21
_NOTABLE = 0.01  # a difference in detection rate or average precision that framing alone makes

Figures = dict[str, Any]  # those of one detector


def _at_threshold(figures: Figures) -> list[str]:
    threshold, seconds = figures["threshold"], figures["seconds_per_image"]
    return [
        "none" if threshold is None else f"{threshold:g}",
        f"{figures['detection_rate']:.1%}",
        f"{figures['precision']:.1%}",
        f"{figures['false_positives']:,}",
        f"{1000 * seconds:.1f}" if seconds else "-",
    ]


def _rates(figures: Figures) -> list[str]:
    rates = [(budget["detection_rate"], budget["interval"]) for budget in figures["budgets"]]
    rates.append((figures["average_precision"], figures["average_precision_interval"]))
    return [with_interval(rate, interval) for rate, interval in rates]


def _thresholds(result: DetectorResult) -> list[str]:
    thresholds = (budget["threshold"] for budget in result.figures["budgets"])
    return ["-" if threshold is None else str(result.curve.rounded(threshold)) for threshold in thresholds]


def _by_height(figures: Figures) -> list[str]:
    return [f"{row['detection_rate']:.1%} of {row['objects']:,}" for row in figures["heights"]]


def _height_name(row: dict[str, Any]) -> str:
    return f"{row['from']} to {row['below'] - 1} px" if row["below"] else f"{row['from']} px or more"


def _lead(figures: Figures) -> list[str]:
    difference = figures["difference_from_first"]
    cells = []
    for low, high in (*difference["detection_rates"], difference["average_precision"]):
        text = percent_range([low, high], "+")
        cells.append(f"{text} (noise)" if low <= 0 <= high else text)
    return cells


def _landmark_table(results: list[DetectorResult]) -> Table:
    """Of the detectors whose landmarks could be compared."""
    names = list(dict.fromkeys(name for result in results for name in result.figures["landmarks"]["mean_errors"]))

    def column(result: DetectorResult) -> list[str]:
        figures = result.figures["landmarks"]
        each = (f"{figures['mean_errors'][name]:.2%}" if name in figures["mean_errors"] else "-" for name in names)
        means = f"{figures['mean_error']:.2%}", f"{figures['median_error']:.2%}"
        return [f"{figures['objects']:,}", *means, f"{figures['close']:.1%}", *each]

    rows = ["objects found", "mean", "median", f"landmarks within {CLOSE:.0%}", *names]
    return _table("Landmark error, as a share of the labelled box's side", rows, results, column)


def _framing_remark(figures: Figures) -> str:
    """Empty if the framing makes no difference."""
    framing = figures["framing"]
    strict, fitted = framing["strict"], framing.get("fitted", framing["strict"])
    if framing["used"] == "strict" and all(fitted[key] - strict[key] < _NOTABLE for key in strict):
        return ""
    fit = framing["fit"]
    return (
        f"{figures['name']} frames objects differently: the labels are {fit['width']:.2f} times as wide and"
        f" {fit['height']:.2f} times as tall, and their centre is off by {fit['x'] - 0.5:+.2f} and"
        f" {fit['y'] - 0.5:+.2f} of a box. With that framing fitted it finds {fitted['detection_rate']:.1%} (average"
        f" precision {fitted['average_precision']:.1%}); strictly, {strict['detection_rate']:.1%}"
        f" ({strict['average_precision']:.1%}). The tables use the {framing['used']} framing."
    )


def _table(
    title: str, row_names: list[str], results: list[DetectorResult], column: Callable[[DetectorResult], list[str]]
) -> Table:
    """With a column for each detector."""
    rows = zip(row_names, *map(column, results), strict=True)
    return Table(title, [["", *(result.name for result in results)], *rows])


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """What `vj.evaluate` returns for labelled images. Printing it gives the tables."""

    test_set: EvaluationSet
    results: list[DetectorResult]

    def to_dict(self) -> dict[str, Any]:
        """Every figure, ready for JSON."""
        return {
            "labels": self.test_set.source,
            "images": len(self.test_set.paths),
            "objects": int(self.test_set.objects.sum()),
            "ignored": int(self.test_set.truth.ignored.sum()),
            "notes": self.test_set.notes,
            "results": [result.figures for result in self.results],
        }

    def __repr__(self) -> str:
        return as_text(self._tables())

    def save(self, path: PathLike) -> None:
        """Write one self-contained HTML page: tables, curves, and the worst misses and false boxes."""
        save_page(path, "Evaluation", self._page())

    def _repr_html_(self) -> str:
        return for_notebook("Evaluation", self._page())

    @property
    def _has_several_classes(self) -> bool:
        return len(self.test_set.class_names) > 1

    def _page(self) -> Iterator[PageItem]:
        yield from self._tables()
        yield Chart("Curves", self._draw_curves, 2)
        for result in self.results:
            if self._has_several_classes:
                yield class_chart(result)
            yield self._worst_misses(result)
            yield self._worst_false_boxes(result)

    def _introduction(self) -> str:
        source, paths, truth, iou, _, notes, *_ = self.test_set
        rule = {
            BOXES: f"its intersection over union with an object is at least {iou:g}",
            ELLIPSES: f"its ellipse's intersection over union with a face is at least {iou:g}",
            LANDMARKS: f"it holds a face's eyes and mouth, and is at most {WIDEST_BOX:g} eye distances wide",
        }[truth.rule]
        if self._has_several_classes:
            rule += ", and their class is the same. Detection rates and false positives count all classes together"
        counts = f"{len(paths):,} images, {self.test_set.objects.sum():,} objects, {truth.ignored.sum():,} ignored"
        return " ".join([f"{source}: {counts}. A box is a hit if {rule}.", *notes])

    def _tables(self) -> Iterator[str | Table]:
        results = self.results
        first = results[0]
        budgets = [f"at {name}" for name in self.test_set.budgets]
        rates = [*budgets, "mean average precision" if self._has_several_classes else "average precision"]
        yield self._introduction()
        yield from (class_table(result) for result in results if len(result.figures["classes"]) > 1)
        names = ["threshold", "detection rate (recall)", "precision", "false positives", "ms per image, one thread"]
        yield _table("At each detector's threshold", names, results, lambda result: _at_threshold(result.figures))
        title = "Detection rate by false positives, with 95% intervals"
        yield _table(title, rates, results, lambda result: _rates(result.figures))
        yield _table("The threshold for each budget", budgets, results, _thresholds)
        heights = [_height_name(row) for row in first.figures["heights"]]
        yield _table("Detection rate by object height", heights, results, lambda result: _by_height(result.figures))
        if with_landmarks := [result for result in results if result.figures["landmarks"]]:
            yield _landmark_table(with_landmarks)
            for result in with_landmarks:
                if result.figures["landmarks"]["sides_exchanged"]:
                    yield f"The labels' left seems to be the right of {result.name}. Exchange those names in them."
        elif self.test_set.keypoints.names:
            listed = ", ".join(self.test_set.keypoints.names[:12])
            yield f"The labels have keypoints ({listed}), but no detection has landmarks of those names."
        if len(results) > 1:
            title = f"Points ahead of {first.name}, as 95% intervals"
            yield _table(title, rates, results[1:], lambda result: _lead(result.figures))
        for result in results:
            if remark := _framing_remark(result.figures):
                yield remark

    def _draw_curves(self, rates: Any, precisions: Any) -> None:
        for result in self.results:
            rates.step(result.curve.false_positives, 100 * result.curve.rates, where="post")
            precisions.plot(100 * result.curve.rates[1:], 100 * result.curve.precisions[1:])
        limit = max(1.2 * max(self.test_set.budgets.values()), 5)
        rates.set(xlabel="false positives", ylabel="detection rate, %", xlim=(0, limit), ylim=(0, 101))
        precisions.set(xlabel="recall, %", ylabel="precision, %", xlim=(0, 101), ylim=(0, 101))
        legend(rates, (result.name for result in self.results))

    def _picture(self, image: int, box: np.ndarray, class_number: int, remark: str) -> tuple[np.ndarray, str]:
        if self._has_several_classes:
            remark = f"{self.test_set.class_names[class_number]}, {remark}"
        path = self.test_set.paths[image]
        return thumbnail(crop_with_outline(read_visible(path), box), 144), f"{'/'.join(path.parts[-5:])}: {remark}"

    def _worst_misses(self, result: DetectorResult) -> Gallery:
        truth = self.test_set.truth
        scores = result.object_scores
        detected = np.isfinite(scores) & (scores >= (result.figures["threshold"] or -np.inf))
        worst_first = np.lexsort((-truth.boxes[:, 3], scores))
        missed = [index for index in worst_first if not detected[index] and not truth.ignored[index]]
        pictures = []
        for index in missed[:_PICTURES_IN_A_GALLERY]:
            remark = f"score {scores[index]:.3f}" if np.isfinite(scores[index]) else f"{truth.boxes[index, 3]:.0f} px"
            pictures.append(
                self._picture(truth.images[index], truth.boxes[index], self.test_set.classes[index], remark)
            )
        return Gallery(f"{result.name}: the worst misses, largest first", pictures)

    def _worst_false_boxes(self, result: DetectorResult) -> Gallery:
        images, boxes, scores = result.predictions
        false = np.flatnonzero(result.matches == FALSE_POSITIVE)[:_PICTURES_IN_A_GALLERY]
        pictures = [
            self._picture(images[index], boxes[index], result.classes[index], f"score {scores[index]:.3f}")
            for index in false
        ]
        return Gallery(f"{result.name}: the most confident false boxes", pictures)

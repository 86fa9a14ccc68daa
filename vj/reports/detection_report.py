"""The report on labelled images: as text, as plain data, and as a page."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from vj.evaluation.matching import BOXES, ELLIPSES, FALSE
from vj.evaluation.on_labelled_images import Result, Task
from vj.files.images.writing import read_visible
from vj.files.paths import PathLike
from vj.rendering.drawing import boxed, fitted
from vj.reports.pages import Chart, Gallery, PageItem, Table, as_text, legend, save_page

_SHOWN = 21
_NOTABLE = 0.01  # a difference in detection rate or average precision that framing alone makes


def _span(interval: list[float], sign: str = "") -> str:
    return " to ".join(f"{100 * end:{sign}.1f}" for end in interval)


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """What `vj.evaluate` returns for labelled images. Printing it gives the tables."""

    task: Task
    results: list[Result]  # one for each detector

    def to_dict(self) -> dict[str, Any]:
        """Every figure, ready for JSON."""
        return {
            "labels": self.task.source,
            "images": len(self.task.paths),
            "objects": int(self.task.objects.sum()),
            "ignored": int(self.task.truth.ignored.sum()),
            "notes": self.task.notes,
            "results": [result.figures for result in self.results],
        }

    def __repr__(self) -> str:
        return as_text(self._tables())

    def save(self, path: PathLike) -> None:
        """Write one self-contained HTML page: tables, curves, and the worst misses and false boxes."""
        parts: list[PageItem] = [*self._tables(), Chart("Curves", self._draw_curves, 2)]
        save_page(path, "Evaluation", [*parts, *(part for result in self.results for part in self._galleries(result))])

    def _table(self, title: str, rows: dict[str, Callable[[dict[str, Any]], object]]) -> Table:
        body = ([name, *(cell(result.figures) for result in self.results)] for name, cell in rows.items())
        return Table(title, [["", *(result.name for result in self.results)], *body])

    def _by_row(self, title: str, names: list[str], key: str, cell: Callable[[dict[str, Any]], str]) -> Table:
        columns = ([cell(row) for row in result.figures[key]] for result in self.results)
        return Table(title, [["", *(result.name for result in self.results)], *zip(names, *columns, strict=True)])

    def _tables(self) -> Iterator[str | Table]:
        task, budgets = self.task, [f"at {name}" for name in self.task.budgets]
        rule = {
            BOXES: f"its intersection over union with an object is at least {task.overlap:g}",
            ELLIPSES: f"its ellipse's intersection over union with a face is at least {task.overlap:g}",
        }.get(task.truth.rule, "it holds a face's eyes and mouth, and is at most 4.5 eye distances wide")
        counts = f"{len(task.paths):,} images, {task.objects.sum():,} objects, {task.truth.ignored.sum():,} ignored"
        yield " ".join([f"{task.source}: {counts}. A box is a hit if {rule}.", *task.notes])
        yield self._table(
            "At each detector's threshold",
            {
                "threshold": lambda own: "none" if own["threshold"] is None else f"{own['threshold']:g}",
                "detection rate (recall)": lambda own: f"{own['detection_rate']:.1%}",
                "precision": lambda own: f"{own['precision']:.1%}",
                "false positives": lambda own: f"{own['false_positives']:,}",
                "ms per image, one thread": lambda own: f"{1000 * s:.1f}" if (s := own["seconds_per_image"]) else "-",
            },
        )
        rates = self._by_row(
            "Detection rate by false positives, with 95% intervals",
            budgets,
            "budgets",
            lambda row: f"{row['detection_rate']:.1%} ({_span(row['interval'])})",
        )
        figures = [result.figures for result in self.results]
        precisions = (f"{own['average_precision']:.1%} ({_span(own['average_precision_interval'])})" for own in figures)
        yield rates._replace(rows=[*rates.rows, ["average precision", *precisions]])
        thresholds = (
            ["-" if row["threshold"] is None else result.curve.rounded(row["threshold"]) for row in own["budgets"]]
            for result, own in zip(self.results, figures, strict=True)
        )
        yield Table("The threshold for each budget", [rates.rows[0], *zip(budgets, *thresholds, strict=True)])
        heights = [
            f"{row['from']} to {row['below'] - 1} px" if row["below"] else f"{row['from']} px or more"
            for row in figures[0]["heights"]
        ]
        yield self._by_row(
            "Detection rate by object height",
            heights,
            "heights",
            lambda row: f"{row['detection_rate']:.1%} of {row['objects']:,}",
        )
        if len(figures) > 1:
            gaps = (own["difference_from_first"] for own in figures[1:])
            columns = (
                [
                    _span(gap, "+") + (" (noise)" if gap[0] <= 0 <= gap[1] else "")
                    for gap in (*own["detection_rates"], own["average_precision"])
                ]
                for own in gaps
            )
            rows = zip([*budgets, "average precision"], *columns, strict=True)
            title = f"Points ahead of {figures[0]['name']}, as 95% intervals"
            yield Table(title, [["", *(own["name"] for own in figures[1:])], *rows])
        yield from filter(None, map(_on_framing, figures))

    def _draw_curves(self, rates: Any, precisions: Any) -> None:
        for result in self.results:
            rates.step(result.curve.false_positives, 100 * result.curve.rates, where="post")
            precisions.plot(100 * result.curve.rates[1:], 100 * result.curve.precisions[1:])
        limit = max(1.2 * max(self.task.budgets.values()), 5)
        rates.set(xlabel="false positives", ylabel="detection rate, %", xlim=(0, limit), ylim=(0, 101))
        precisions.set(xlabel="recall, %", ylabel="precision, %", xlim=(0, 101), ylim=(0, 101))
        legend(rates, (result.name for result in self.results))

    def _galleries(self, result: Result) -> Iterator[Gallery]:
        truth, found, scores = self.task.truth, result.found, result.object_scores

        def picture(image: int, box: np.ndarray, remark: str) -> tuple[np.ndarray, str]:
            path = self.task.paths[image]
            return fitted(boxed(read_visible(path), box), 144), f"{'/'.join(path.parts[-5:])}: {remark}"

        missed = ~truth.ignored & ~(np.isfinite(scores) & (scores >= (result.figures["threshold"] or -np.inf)))
        worst = [index for index in np.lexsort((-truth.boxes[:, 3], scores)) if missed[index]][:_SHOWN]
        remarks = (f"score {scores[i]:.3f}" if np.isfinite(scores[i]) else f"{truth.boxes[i, 3]:.0f} px" for i in worst)
        yield Gallery(
            f"{result.name}: the worst misses, largest first",
            list(map(picture, truth.images[worst], truth.boxes[worst], remarks)),
        )
        false = np.flatnonzero(result.claims == FALSE)[:_SHOWN]
        remarks = (f"score {score:.3f}" for score in found.scores[false])
        yield Gallery(
            f"{result.name}: the most confident false boxes",
            list(map(picture, found.images[false], found.boxes[false], remarks)),
        )


def _on_framing(figures: dict[str, Any]) -> str:
    framing = figures["framing"]
    strict, fitted, fit = framing["strict"], framing.get("fitted", framing["strict"]), framing["fit"]
    if framing["used"] == "strict" and all(fitted[key] - strict[key] < _NOTABLE for key in strict):
        return ""
    return (
        f"{figures['name']} frames objects differently: the labels are {fit['width']:.2f} times as wide and"
        f" {fit['height']:.2f} times as tall, and their centre is off by {fit['x'] - 0.5:+.2f} and"
        f" {fit['y'] - 0.5:+.2f} of a box. With that framing fitted it finds {fitted['detection_rate']:.1%} (average"
        f" precision {fitted['average_precision']:.1%}); strictly, {strict['detection_rate']:.1%}"
        f" ({strict['average_precision']:.1%}). The tables use the {framing['used']} framing."
    )

"""Each class's part in the report of an evaluation: a table and a chart for each detector."""

from typing import Any

from vj.evaluation.on_labelled_images import DetectorResult
from vj.reports.pages import Chart, Table, legend, with_interval

_CURVES = 10  # Matplotlib has so many colours
_COLUMNS = {"objects": ",", "detections": ",", "detection_rate": ".1%", "precision": ".1%", "false_positives": ","}


def _row(name: str, figures: dict[str, Any], columns: dict[str, str]) -> list[str]:
    precision, interval = figures["average_precision"], figures["average_precision_interval"]
    cells = ("-" if figures[key] is None else format(figures[key], style) for key, style in columns.items())
    return [name, *cells, "-" if precision is None else with_interval(precision, interval)]


def class_table(result: DetectorResult) -> Table:
    header = ["class", *(key.replace("_", " ") for key in _COLUMNS), "average precision"]
    rows = [_row(figures["name"], figures, _COLUMNS) for figures in result.figures["classes"]]
    title, mean = _row("mean", result.figures, {})
    return Table(f"{result.name}: each class", [header, *rows, [title, *[""] * len(_COLUMNS), mean]])


def class_chart(result: DetectorResult) -> Chart:
    curves = sorted(result.class_curves.items(), key=lambda item: -item[1].objects)[:_CURVES]

    def draw(axes: Any) -> None:
        for _, curve in curves:
            axes.plot(100 * curve.rates[1:], 100 * curve.precisions[1:])
        axes.set(xlabel="recall, %", ylabel="precision, %", xlim=(0, 101), ylim=(0, 101))
        legend(axes, (name for name, _ in curves))

    which = "each class" if len(curves) == len(result.class_curves) else f"the {_CURVES} most frequent classes"
    return Chart(f"{result.name}: the curve of {which}", draw)

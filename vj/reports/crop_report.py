"""The report of an evaluation on crops: as text, as plain data, and as a page."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from vj.files.paths import PathLike
from vj.reports.pages import Chart, PageItem, Table, as_text, for_notebook, legend, save_page

_TITLE = "Evaluation on crops"


def _stage_table(result: dict[str, Any]) -> Table:
    rows = ([row["stage"], f"{row['hit_rate']:.2%}", f"{row['false_alarm_rate']:.3%}"] for row in result["stages"])
    title = (
        f"{result['name']}: hit rate {result['hit_rate']:.1%} on {result['positives']:,} positives,"
        f" false-alarm rate {result['false_alarm_rate']:.3%} on {result['negatives']:,} negatives"
    )
    return Table(title, [["after stage", "hit rate", "false-alarm rate"], *rows])


def _meaning_for_photos(result: dict[str, Any]) -> str:
    windows = result["windows_per_photo"]
    if rate := result["false_alarm_rate"]:
        meaning = f"this false-alarm rate means about {rate * windows:,.0f} false windows"
    else:
        upper_bound = min(3 / result["negatives"], 1)  # the rule of three, at 95% confidence
        meaning = f"so few negatives cannot rule out {upper_bound * windows:,.0f} false windows"
    return (
        f"A 640x480 photo has {windows:,} windows, so {meaning} on each. After non-maximum suppression and the"
        f" threshold, a few everyday photos of that size get {result['false_boxes_per_photo']:.1f} false boxes each."
        " A scan also sees each object in many windows, and so finds more than the hit rate says."
        " Evaluate on labelled photos to know."
    )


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
        save_page(path, _TITLE, self._page())

    def _repr_html_(self) -> str:
        return for_notebook(_TITLE, self._page())

    def _page(self) -> list[PageItem]:
        return [Chart("ROC", self._draw_curves), *self._tables()]

    def _tables(self) -> Iterator[str | Table]:
        for result in self.results:
            if result["notes"]:
                yield " ".join(result["notes"])
            yield _stage_table(result)
            yield _meaning_for_photos(result)

    def _draw_curves(self, axes: Any) -> None:
        for result in self.results:
            axes.plot(result["roc"]["false_alarm_rates"], 100 * np.array(result["roc"]["hit_rates"]))
        axes.set_xscale("symlog", linthresh=1 / max(result["negatives"] for result in self.results))
        axes.set(xlabel="false-alarm rate", ylabel="hit rate, %", xlim=(0, 1), ylim=(0, 101))
        legend(axes, (result["name"] for result in self.results))

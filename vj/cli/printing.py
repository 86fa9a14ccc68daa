"""Detections as text."""

import contextlib
import csv
import json
import sys
from collections.abc import Iterable
from typing import Any, Protocol

from tqdm import tqdm

from vj.cli.batch_loop import FrameResult
from vj.detection.detections import Detections
from vj.errors import printable


class Writer(Protocol):
    def add(self, result: FrameResult) -> None: ...

    def close(self) -> None: ...


def _safe_in_a_spreadsheet(name: str) -> str:
    """The same path, spelled so that no spreadsheet takes it for a formula, and no reader for a comment or padding."""
    return f"./{name}" if name.startswith(("=", "+", "-", "@", "#")) or name[0].isspace() else name


class Printer:
    """Prints image after image. CSV and JSON keep every digit of a score, because ties spoil a curve."""

    def __init__(self, style: str, names: Iterable[str], angles: bool = False, frames: bool = False) -> None:
        self._style = style
        self._csv = csv.writer(sys.stdout, lineterminator="\n")
        self._columns = ["x", "y", "width", "height", "score"]
        self._columns += ["angle"] if angles else []
        self._columns += ["frame", "time", "id"] if frames else []
        self._width = max(len("image"), max(len(printable(name)) for name in names))
        if style == "csv":
            self._csv.writerow(["image", *self._columns])
        elif style == "table":
            self._line("image", self._columns)

    def _line(self, name: str, cells: Iterable[object]) -> None:
        print(" ".join([printable(name).ljust(self._width), *(f"{cell!s:>7}" for cell in cells)]).rstrip())

    def add(self, result: FrameResult) -> None:
        under_a_bar = result.source.is_video and sys.stdout.isatty()
        with tqdm.external_write_mode() if under_a_bar else contextlib.nullcontext():
            self._print(result)
        sys.stdout.flush()

    def _print(self, result: FrameResult) -> None:
        when: dict[str, Any] = {}
        if result.frame is not None:
            when["frame"] = result.frame
        if result.time is not None:
            when["time"] = round(result.time, 3)
        rows = self._rows(result.detections)
        if self._style == "jsonl":
            print(json.dumps({"image": result.source.name, **when, "detections": rows}))
        elif self._style == "csv":
            for row in rows or [{}]:  # an image without detections gets a row without a box
                self._csv.writerow([_safe_in_a_spreadsheet(result.source.name), *self._cells(row | when)])
        else:
            self._print_for_reading(result, [row | when for row in rows])

    def _rows(self, detections: Detections) -> list[dict[str, Any]]:
        keys = "x", "y", "width", "height", "score", "angle", "id"
        arrays = *detections.boxes.T, detections.scores, detections.angles, detections.ids
        columns = {key: array.tolist() for key, array in zip(keys, arrays, strict=True) if key in self._columns}
        return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]

    def _cells(self, row: dict[str, Any]) -> list[object]:
        return [row.get(key, "") for key in self._columns]

    def _print_for_reading(self, result: FrameResult, rows: list[dict[str, Any]]) -> None:
        for row in rows:
            rounded = {"score": f"{row['score']:.3f}", "angle": f"{row.get('angle', 0):.1f}"}
            self._line(result.source.name, self._cells(row | rounded))
        if not rows and not result.source.is_video:
            text = "nothing found" if result.frame is None else f"nothing found in frame {result.frame}"
            self._line(result.source.name, [text])

    def close(self) -> None:
        pass

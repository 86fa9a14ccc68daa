"""Detections as text."""

import contextlib
import csv
import json
import sys
from collections.abc import Iterable
from typing import Any, Protocol

from tqdm import tqdm

from vj.cli.batch_loop import FrameResult
from vj.detection.detections import Detections, landmark_columns
from vj.errors import printable
from vj.labels.class_names import to_cell


class Writer(Protocol):
    def add(self, result: FrameResult) -> None: ...

    def close(self) -> None: ...


def _safe_in_a_spreadsheet(name: str) -> str:
    """The same path, spelled so that no spreadsheet takes it for a formula, and no reader for a comment or padding."""
    return f"./{name}" if name.startswith(("=", "+", "-", "@", "#")) or name[0].isspace() else name


class Printer:
    """Prints image after image. CSV and JSON keep every digit of a score, because ties spoil a curve."""

    def __init__(
        self,
        style: str,
        names: Iterable[str],
        angles: bool = False,
        frames: bool = False,
        landmarks: tuple[str, ...] = (),
        classes: bool = False,
    ) -> None:
        self._style = style
        self._csv = csv.writer(sys.stdout, lineterminator="\n")
        self._columns = ["x", "y", "width", "height", "score"]
        self._columns += ["angle"] if angles or landmarks else []
        self._columns += ["frame", "time", "id"] if frames else []
        self._landmark_columns = landmark_columns(landmarks)
        self._columns += self._landmark_columns
        self._columns += ["class"] if classes else []
        self._width = max(len("image"), max(len(printable(name)) for name in names))
        if style == "csv":
            self._csv.writerow(["image", *map(_safe_in_a_spreadsheet, self._columns)])
        elif style == "table":
            self._line("image", map(printable, self._columns))

    def _line(self, name: str, cells: Iterable[object]) -> None:
        aligned = (
            f" {printable(str(cell))}" if column == "class" else str(cell).rjust(max(len(column), 7))
            for cell, column in zip(cells, self._columns, strict=False)
        )
        print(" ".join([printable(name).ljust(self._width), *aligned]).rstrip())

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
                if "class" in row:
                    row["class"] = to_cell(row["class"])
                self._csv.writerow([_safe_in_a_spreadsheet(result.source.name), *self._cells(row | when)])
        else:
            self._print_for_reading(result, [row | when for row in rows])

    def _rows(self, detections: Detections) -> list[dict[str, Any]]:
        return [{key: record[key] for key in self._columns if key in record} for record in detections.records()]

    def _cells(self, row: dict[str, Any]) -> list[object]:
        return [row.get(key, "") for key in self._columns]

    def _print_for_reading(self, result: FrameResult, rows: list[dict[str, Any]]) -> None:
        for row in rows:
            rounded = {key: f"{row[key]:z.1f}" for key in ("angle", *self._landmark_columns) if key in row}
            rounded["score"] = f"{row['score']:.3f}"
            self._line(result.source.name, self._cells(row | rounded))
        if not rows and not result.source.is_video:
            text = "nothing found" if result.frame is None else f"nothing found in frame {result.frame}"
            self._line(result.source.name, [text])

    def close(self) -> None:
        pass

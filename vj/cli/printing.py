"""Detections as text."""

import contextlib
import csv
import json
import sys
from collections.abc import Iterable
from typing import Any, Protocol

from tqdm import tqdm

from vj.cli.batch_loop import FrameResult
from vj.errors import printable


class Writer(Protocol):
    def add(self, result: FrameResult) -> None: ...

    def close(self) -> None: ...


class Printer:
    """Prints image after image. CSV and JSON keep every digit of a score, because ties spoil a curve."""

    def __init__(self, style: str, names: Iterable[str], angles: bool = False, frames: bool = False) -> None:
        self._style, self._csv = style, csv.writer(sys.stdout, lineterminator="\n")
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
        name, found, when = result.source.name, result.found, dict[str, Any]()
        if result.frame is not None:
            when["frame"] = result.frame
        if result.time is not None:
            when["time"] = round(result.time, 3)
        others = zip(found.scores.tolist(), found.angles.tolist(), found.ids.tolist(), strict=True)
        keys = "x", "y", "width", "height", "score", "angle", "id"
        rows = [
            {key: value for key, value in zip(keys, (*box, *other), strict=True) if key in self._columns}
            for box, other in zip(found, others, strict=True)
        ]
        if self._style == "jsonl":
            print(json.dumps({"image": name, **when, "detections": rows}))
        elif self._style == "csv":
            # The same path, which no spreadsheet takes for a formula, and no reader for a comment or for padding.
            name = f"./{name}" if name.startswith(("=", "+", "-", "@", "#")) or name[0].isspace() else name
            self._csv.writerows([name, *((row | when).get(key, "") for key in self._columns)] for row in rows or [{}])
        elif rows:
            for row in rows:
                row |= when | {"score": f"{row['score']:.3f}", "angle": f"{row.get('angle', 0):.1f}"}
                self._line(name, (row.get(key, "") for key in self._columns))
        elif not result.source.is_video:
            self._line(name, ["nothing found" if result.frame is None else f"nothing found in frame {result.frame}"])

    def close(self) -> None:
        pass

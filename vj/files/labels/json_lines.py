"""The lines of JSON that `vj detect --format jsonl` prints."""

import json
from collections.abc import Iterator
from pathlib import Path

from vj.files.labels.marks import Mark, blame, pixel_box
from vj.files.text import decimal, filled_lines


def read_json_lines(path: Path) -> Iterator[Mark]:
    for number, line in filled_lines(path):
        with blame(path, place := f"line {number}"):
            record = json.loads(line)
            image = Mark(path, place, str(record["image"]), frame=str(record.get("frame", "")))
            marks = [image]
            for each in record["detections"]:
                box = pixel_box(*(decimal(side, each[side]) for side in ("x", "y", "width", "height")))
                marks.append(image._replace(box=box, track=str(each.get("id", ""))))
        yield from marks

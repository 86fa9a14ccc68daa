"""The lines of JSON that `vj detect --format jsonl` prints."""

import json
from collections.abc import Iterator
from pathlib import Path

from vj.files.text import decimal, filled_lines
from vj.labels.annotations import Annotation, errors_at, pixel_box


def read_json_lines(path: Path) -> Iterator[Annotation]:
    for number, line in filled_lines(path):
        with errors_at(path, place := f"line {number}"):
            record = json.loads(line)
            image = Annotation(path, place, str(record["image"]), frame=str(record.get("frame", "")))
            annotations = [image]
            for item in record["detections"]:
                box = pixel_box(*(decimal(side, item[side]) for side in ("x", "y", "width", "height")))
                annotations.append(
                    image._replace(box=box, label=str(item.get("class", "")), track=str(item.get("id", "")))
                )
        yield from annotations

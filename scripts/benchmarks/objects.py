"""Training on labelled photos as their owners laid them out, and how its cost grows with the labels."""

import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cv2
import earlier_commit
import numpy as np

import vj
from vj.labels.reading import read_labels

from benchmarks import duration, photos, process, publish, read_bgr, timed

# Times are scaled to the pace at which `face` of this commit takes so long for a photo of FDDB.
_PACE_COMMIT, _PACE_SECONDS = "ccf64b8", 6.7e-3
_TURNS = 5
_GRID = 4, 3  # cells of a made-up photo, each with one face
_CELL = 80  # pixels


def _pace(old: ProcessPoolExecutor, fddb: list[np.ndarray]) -> float:
    """What the machine's times are multiplied by."""
    return _PACE_SECONDS * len(fddb) / old.submit(earlier_commit.detect, "face", fddb, 1).result()[1]


def _measure(source: Path, model: Path, old: ProcessPoolExecutor, fddb: list[np.ndarray]) -> list[str]:
    before = _pace(old, fddb)
    training, peak = process("train", "--positives", source, "--output", model)
    training *= (before + _pace(old, fddb)) / 2
    figures = vj.evaluate(model, source).results[0].figures
    classes = ", ".join(f"{each['name']} {100 * each['average_precision']:.1f}" for each in figures["classes"])
    precision = f"{100 * figures['average_precision']:.1f}" + (f" ({classes})" if len(figures["classes"]) > 1 else "")

    images = [read_bgr(image.path) for image in read_labels(source).images if image.split == "test"]
    detector = vj.Detector(model, threshold=0, threads=1)
    seconds = np.median([timed(lambda: list(map(detector.detect, images))) * _pace(old, fddb) for _ in range(_TURNS)])
    megapixels = sum(image[..., 0].size for image in images) / 1e6
    times = seconds / len(images), seconds / megapixels, training
    return [f"`{source.name}`", precision, *map(duration, times), f"{peak:,.0f} MB"]


def _paste_faces(data: Path, folder: Path, count: int) -> None:
    """Labelled photos with so many faces: crops of various sizes, on parts of photos without any."""
    rng = np.random.default_rng(0)
    crops = sorted((data / "faces/images").iterdir())
    backgrounds = sorted((data / "backgrounds").rglob("*.jpg"))
    columns, rows = _GRID
    lines = ["image,x,y,width,height"]
    folder.mkdir()
    for number, first in enumerate(range(0, count, columns * rows)):
        photo = cv2.resize(read_bgr(backgrounds[number % len(backgrounds)]), (columns * _CELL, rows * _CELL))
        for cell in range(min(columns * rows, count - first)):
            width, height = rng.integers(36, 56, 2)
            x, y = np.array(divmod(cell, rows)) * _CELL + rng.integers(_CELL - 56, size=2)
            crop = read_bgr(crops[(first + cell) % len(crops)])
            photo[y : y + height, x : x + width] = cv2.resize(crop, (width, height))
            lines.append(f"{number}.jpg,{x},{y},{width},{height}")
        cv2.imwrite(str(folder / f"{number}.jpg"), photo)
    (folder / "boxes.csv").write_text("\n".join(lines))


def run(data: Path) -> None:
    fddb = [read_bgr(path) for path in photos(data / "fddb")[::10]]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        model = folder / "model.vj"
        _paste_faces(data, folder / "few", 36)
        vj.train(folder / "few", progress=False)  # compiles
        earlier_commit.unpack(_PACE_COMMIT, folder)
        with earlier_commit.worker(folder) as old:
            _pace(old, fddb[:1])  # compiles
            rows = [_measure(data / "objects" / each, model, old, fddb) for each in ("bccd", "raccoon")]
            print(f"Times were multiplied by about {_pace(old, fddb):.2f}.")
        publish("objects", ["set", "average precision", "a picture", "a megapixel", "training", "memory"], rows)

        costs = {}
        for count in (500, 5000, 50_000):
            _paste_faces(data, folder / str(count), count)
            costs[count] = process("train", "--positives", folder / str(count), "--output", model)
    rows = [[f"{count:,}", duration(seconds), f"{peak:,.0f} MB"] for count, (seconds, peak) in costs.items()]
    publish("label scaling", ["labelled objects", "time", "memory"], rows)

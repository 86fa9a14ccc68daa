"""Training on cars, and how the cost of training grows with the input."""

import re
import tempfile
import time
from pathlib import Path

import numpy as np

import vj
from vj.evaluation.curves import Curve

from benchmarks import duration, process, publish
from public_sets import face_crops


def car_rate(model: Path, folder: Path) -> float:
    """At 5 false positives, by UIUC's rule: centre and width are within a quarter of a car of the label's."""
    detector = vj.Detector(model, threshold=0)
    outcomes = []
    cars = 0
    for number, listed in re.findall(r"(\d+):(.*)", (folder / "trueLocations.txt").read_text()):
        places = [
            complex(int(left) + 50, (int(top) + 20) / 0.4) for top, left in re.findall(r"\((.*?),(.*?)\)", listed)
        ]
        cars += len(places)
        found = detector.detect(next(folder.glob(f"TestImages/test-{number}.*")))
        for (x, y, width, height), score in zip(found, found.scores, strict=True):
            centre = complex(x + width / 2, (y + height / 2) / 0.4)
            near = [place for place in places if np.hypot(abs(centre - place), width - 100) < 25][:1]
            places = [place for place in places if place not in near]
            outcomes.append((score, len(near)))
    scores, hits = np.array(sorted(outcomes, reverse=True)).T
    return Curve.of(scores, hits, 1 - hits, cars).rate_at(5)


def run(data: Path) -> None:
    cars = sorted((data / "cars/cars").iterdir())
    rows = []
    vj.train(cars[:20], data / "cars/not-cars", stages=14, progress=False)  # compiles
    with tempfile.TemporaryDirectory() as folder:
        for own in (cars, cars[::11]):
            model = Path(folder, "cars.vj")
            seconds, peak = process(
                "train", "--positives", *own, "--negatives", data / "cars/not-cars", "--output", model
            )
            rows.append([len(own), f"{car_rate(model, data / 'cars'):.1%}", duration(seconds), f"{peak:.0f} MB"])
    publish("cars", ["cars to learn from", "test cars found at 5 false positives", "time", "memory"], rows)

    faces = face_crops(data)[0]
    backgrounds = sorted((data / "backgrounds").rglob("*.jpg"))
    rows = []
    for count, step in [(300, 10), (3000, 10), (300, 1)]:
        started = time.perf_counter()
        vj.train(faces[:count], backgrounds[::step], progress=False)
        rows.append([count, len(backgrounds[::step]), time.perf_counter() - started])
    publish(
        "scaling",
        ["faces", "background photos", "time", "ratio"],
        ([*row[:2], duration(row[2]), f"{row[2] / rows[0][2]:.1f}x"] for row in rows),
    )

"""Accuracy and speed of the bundled models, beside OpenCV's cascades."""

import csv
import functools
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

import vj
from vj.reports.pages import legend
from vj.runtime.threads import parallel_map

from benchmarks import chart, collage, duration, photos, publish, race, read_bgr

PAPER = 76.1, 88.4, 91.4, 92.0, 92.1, 92.9, 93.9
STOCK = {
    "OpenCV `frontalface_default`": "haarcascade_frontalface_default.xml",
    "OpenCV `frontalface_alt2`": "haarcascade_frontalface_alt2.xml",
    "OpenCV LBP": "lbpcascade_frontalface.xml",
}
MODELS = "face", "face-classic"
TURN = (
    50  # images: enough that refilling the caches hardly counts, and few enough that all meet the machine at one pace
)


def ours(model):
    detector = vj.Detector(model, threshold=0, threads=1)
    return lambda pixels: ((found := detector.detect(pixels)).boxes, found.scores)


def theirs(path):
    classifier = cv2.CascadeClassifier(str(path))
    return lambda pixels: classifier.detectMultiScale2(pixels, 1.1, 3)


def in_turns(detectors: dict, labels: Path, folder: Path) -> tuple[dict[str, Path], dict[str, float]]:
    """Each one's table of boxes, and its seconds for an image. They take turns on BGR images."""
    paths = photos(labels)
    seconds = dict.fromkeys(detectors, 0.0)
    rows = {name: [["image", "x", "y", "width", "height", "score"]] for name in detectors}
    for detect in detectors.values():
        for path in paths[:10]:  # one photo may not reach every kernel
            detect(read_bgr(path))
    for first in range(0, len(paths), TURN):
        images = {path: read_bgr(path) for path in paths[first : first + TURN]}
        for name, detect in detectors.items():
            started = time.perf_counter()
            results = list(map(detect, images.values()))
            seconds[name] += (time.perf_counter() - started) / len(paths)
            for path, result in zip(images, results, strict=True):
                rows[name] += [[path.absolute(), *box, score] for box, score in zip(*result, strict=True)]
    tables = {name: folder / f"{index}.csv" for index, name in enumerate(rows)}
    for name, path in tables.items():
        with open(path, "w", newline="") as file:
            csv.writer(file).writerows(rows[name])
    return tables, seconds


def fddb(data: Path, folder: Path) -> None:
    """One run gives both accuracy and time."""
    cv2.setNumThreads(1)
    vj.load("face-classic").save(folder / "exported.xml")
    detectors = {f"`{model}`": ours(model) for model in MODELS}
    detectors["`face-classic`, run by OpenCV"] = theirs(folder / "exported.xml")
    detectors |= {name: theirs(data / "opencv/stock" / file) for name, file in STOCK.items()}
    paths = photos(data / "fddb")
    tables, seconds = in_turns(detectors, data / "fddb", folder)
    results = vj.evaluate(tables, data / "fddb").results
    rates = {own.name: [f"{row['detection_rate']:.1%}" for row in own.figures["budgets"]] for own in results}
    speeds = {name: seconds[next(iter(STOCK))] / own for name, own in seconds.items()}
    publish(
        "fddb",
        ["", "at 100", "at 284", "at 500", "at 1000", "per image", "speed"],
        ([name, *rates[name], duration(seconds[name]), f"{speeds[name]:.1f}x"] for name in rates),
    )

    points = [(model, own.curve, vj.load(model).scoring.threshold) for model, own in zip(MODELS, results, strict=False)]
    publish(
        "default threshold",
        ["", "threshold", "faces found", "false boxes in ten images"],
        (
            [f"`{model}`", least, f"{curve.rates[at]:.1%}", f"{10 * curve.false_positives[at] / len(paths):.2f}"]
            for model, curve, least in points
            for at in [curve.point(least)]
        ),
    )

    def draw(curves, trade):
        for own in results:
            curves.step(own.curve.false_positives * 2845 / len(paths), 100 * own.curve.rates, where="post")
            trade.semilogx(speeds[own.name], 100 * own.figures["budgets"][1]["detection_rate"], "o", markersize=9)
        curves.set(xlabel="false positives per 2,845 images", ylabel="faces found, %", xlim=(0, 1000), ylim=(40, 100))
        trade.set(xlabel="speed, in times OpenCV's default cascade", ylabel="faces found at 284, %", xlim=(0.5, 120))
        trade.set_xticks([1, 3, 10, 30], ["1x", "3x", "10x", "30x"])
        legend(curves, (name.replace("`", "") for name in rates))

    chart("fddb", draw, 2)


def mit_cmu(data: Path) -> None:
    detectors = {f"`{model}`": vj.Detector(model) for model in MODELS}
    detectors |= {name: vj.Detector(data / "opencv/stock" / file) for name, file in STOCK.items()}
    report = vj.evaluate(detectors, data / "mit-cmu")
    rows = [[own.name, *(f"{row['detection_rate']:.1%}" for row in own.figures["budgets"])] for own in report.results]
    published = ["Viola and Jones, as published", *(f"{rate}%" for rate in PAPER)]
    publish("mit-cmu", ["false positives", *report.test_set.budgets], [published, *rows])


def threads(data: Path) -> None:
    picture = collage(data, 1920, 1080)
    rows = []
    for model in MODELS:
        one, two = (vj.Detector(model, threads=count) for count in (1, 2))
        alone, shared, side_by_side = race(
            functools.partial(one.detect, picture),
            functools.partial(two.detect, picture),
            functools.partial(parallel_map, one.detect, [picture] * 2, 2),
            seconds=12,
        )
        same = np.array_equal(one.detect(picture).boxes, two.detect(picture).boxes)
        gains = f"{alone / shared:.2f}x", f"{2 * alone / side_by_side:.2f}x"
        rows.append([f"`{model}`", duration(alone), duration(shared), *gains, "yes" if same else "no"])
    publish("threads", ["1080p", "one thread", "two", "gain", "gain on two pictures", "same boxes"], rows)


def run(data: Path) -> None:
    threads(data)
    mit_cmu(data)
    with tempfile.TemporaryDirectory() as folder:
        fddb(data, Path(folder))

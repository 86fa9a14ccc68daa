"""The default model beside YuNet, a small neural network, at the sizes at which people run that.

YuNet is faster on OpenCV 5 than on OpenCV 4, so run this suite on 5.
"""

import tempfile
from pathlib import Path

import cv2
import numpy as np

import vj
from vj.evaluation.curves import curve_of
from vj.evaluation.framing import apply_framing, fit_framing
from vj.evaluation.matching import match
from vj.reports.pages import legend

from benchmarks import chart, duration, publish
from benchmarks.faces import in_turns, ours

MODEL = "yunet/face_detection_yunet_2023mar.onnx"
SIZES = {"YuNet, a third of the size": 1 / 3, "YuNet, half the size": 1 / 2, "YuNet, full size": 1}
SETS = {"FDDB": ("fddb", 0.1), "WIDER": ("wider/boxes.csv", 0.5), "masked": ("masks-test/boxes.csv", 0.5)}
CHANGES = {
    "`face`, in grey": lambda pixels: cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY),
    "`face`, red and blue swapped": lambda pixels: cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB),
}


def network_at(data: Path) -> cv2.FaceDetectorYN:
    if not (data / MODEL).is_file():
        raise SystemExit(f"{data / MODEL} is missing; data/README.md says where to get it")
    return cv2.FaceDetectorYN.create(str(data / MODEL), "", (320, 320), score_threshold=0.3)


def yunet(data: Path, scale: float):
    network = network_at(data)

    def detect(pixels):
        shrunk = pixels if scale == 1 else cv2.resize(pixels, None, fx=scale, fy=scale)
        network.setInputSize(shrunk.shape[1::-1])
        faces = network.detect(shrunk)[1]
        return ([], []) if faces is None else (faces[:, :4] / scale, faces[:, -1])

    return detect


def measure(detectors: dict, labels: Path, false_boxes: float) -> dict[str, tuple[float, float]]:
    """Each one's detection rate with fitted framing at so many false boxes for a photo, and its seconds for one."""
    with tempfile.TemporaryDirectory() as folder:
        tables, seconds = in_turns(detectors, labels, Path(folder))
        report = vj.evaluate(tables, labels)
    test_set = report.test_set
    results = {}
    for result in report.results:
        framed = apply_framing(result.predictions, fit_framing(test_set.truth, result.predictions))
        curve = curve_of(framed, match(test_set.truth, framed, test_set.iou), test_set.objects)
        results[result.name] = curve.rate_at(false_boxes * len(test_set.paths)), seconds[result.name]
    return results


def run(data: Path) -> None:
    cv2.setNumThreads(1)
    face = ours("face")
    detectors = {"`face`": face, **{name: yunet(data, scale) for name, scale in SIZES.items()}}
    changed = {name: lambda pixels, change=change: face(change(pixels)) for name, change in CHANGES.items()}
    by_set = {title: measure(detectors, data / labels, budget) for title, (labels, budget) in SETS.items()}
    seconds = {name: by_set["FDDB"][name][1] for name in detectors}
    speeds = {name: seconds["YuNet, half the size"] / own for name, own in seconds.items()}

    def rates(results, name):
        return [f"{own[name][0]:.1%}" for own in results.values()]

    rows = [[name, *rates(by_set, name), duration(seconds[name]), f"{speeds[name]:.2f}x"] for name in detectors]
    publish("yunet", ["", *SETS, "per FDDB photo", "speed"], rows)
    others = {title: measure(changed, data / labels, budget) for title, (labels, budget) in SETS.items()}
    publish("colour", ["", *SETS], ([name, *rates(others, name)] for name in changed))

    def draw(*panels):
        for axes, (title, results) in zip(panels, by_set.items(), strict=True):
            for names, style in [(["`face`"], "*"), (SIZES, "o-")]:
                found, times = np.array([results[name] for name in names]).T
                axes.plot(1000 * times, 100 * found, style, markersize=14 if style == "*" else 7)
            axes.set(title=title, xlabel="milliseconds for a photo", ylabel="faces found, %", xlim=0)
        legend(panels[0], ["face", "YuNet at 1/3, 1/2 and full size"])

    chart("yunet", draw, 3)

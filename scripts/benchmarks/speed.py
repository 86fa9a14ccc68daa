"""Every public function and command, on small and large inputs, beside a peer where there is one."""

import compileall
import os
import tempfile
from pathlib import Path

import cv2
import numpy as np
from skimage import data as samples
from skimage import feature, transform

import vj
from vj.evaluation.matching import BOXES, GroundTruth, Predictions, match
from vj.files.images.pixels import resize
from vj.files.images.reading import to_grey
from vj.files.images.writing import write_image
from vj.runtime.compiling.targets import BASELINES

from benchmarks import collage, duration, process, publish, race

ON_A_TARGET = """
import cv2, time, vj, zlib
photo, detector = cv2.imread(sys.argv[1]), vj.Detector(threshold=0, threads=1)
times = [(-time.perf_counter(), found := detector.detect(photo), time.perf_counter())[::2] for _ in range(9)]
open(sys.argv[2], "w").write(f"{min(map(sum, times))} {zlib.crc32(found.boxes.tobytes() + found.scores.tobytes())}")
"""


def pictures(data: Path) -> dict[str, np.ndarray]:
    face = resize(samples.astronaut()[30:210, 135:315, ::-1], (80, 80))
    sizes = {"VGA": (640, 480), "1080p": (1920, 1080), "12 MP": (4000, 3000), "100 MP": (11547, 8660)}
    return {
        "a 64x64 crop": resize(face, (64, 64)),
        **{name: collage(data, *size) for name, size in sizes.items()},
        "noise, 1080p": np.random.default_rng(0).integers(0, 256, (1080, 1920, 3), np.uint8),
        "flat, 1080p": np.full((1080, 1920, 3), 128, np.uint8),
        "a crowd of 500": np.tile(face, (20, 25, 1)),
    }


def compared(title: str, ours, peer: str = "", theirs=None) -> list[str]:
    ours()
    times = race(ours, *[theirs] * bool(theirs), seconds=0.6)
    return [
        title,
        duration(times[0]),
        *([peer, duration(times[1]), f"{times[1] / times[0]:.1f}x"] if theirs else [""] * 3),
    ]


def functions(data: Path, inputs: dict[str, np.ndarray], folder: Path) -> None:
    cv2.setNumThreads(-1)
    xml = str(data / "opencv/stock/haarcascade_frontalface_default.xml")
    peer = cv2.CascadeClassifier(xml)
    vga = inputs["VGA"]
    rng = np.random.default_rng(0)
    cascade = vj.load()
    rows = [
        compared(
            f"`detect`, {name}",
            lambda picture=picture: vj.detect(picture),
            "OpenCV",
            (lambda picture=picture: peer.detectMultiScale(picture)) if picture.size < 6e7 else None,
        )
        for name, picture in inputs.items()
    ]
    crops = to_grey(vga)[:, :24].reshape(20, 24, 24)
    pool = vj.haar_pool((24, 24), ["two-x"])
    boxes = np.hstack([rng.integers(0, 900, (5000, 2)), np.full((5000, 2), 40)]).astype(np.int32)
    places = rng.uniform(20, 200, (100_000, 4))
    truth = GroundTruth(np.arange(30_000) // 3, places[:30_000], np.zeros((30_000, 6)), np.zeros(30_000, bool), BOXES)
    images = rng.integers(10_000, size=100_000)
    scores = rng.random(100_000)

    def slow_features():
        return [feature.haar_like_feature(transform.integral_image(crop), 0, 0, 24, 24, "type-2-x") for crop in crops]

    for name in ("VGA", "12 MP"):
        path = folder / f"{name.replace(' ', '')}.jpg"
        picture = to_grey(inputs[name])
        rows.append(
            compared(
                f"`read_image`, {name}",
                lambda path=path: vj.read_image(path),
                "OpenCV",
                lambda path=path: cv2.imread(path),
            )
        )
        ours, theirs = (
            lambda own=picture, f=function: f(own) for function in (vj.integral_image, transform.integral_image)
        )
        rows.append(compared(f"`integral_image`, {name}", ours, "scikit-image", theirs))
    rows += [
        compared(
            "`haar_features`, 20 crops x 43,200", lambda: vj.haar_features(crops, pool), "scikit-image", slow_features
        ),
        compared("`haar_pool`, all of 24x24", lambda: vj.haar_pool((24, 24))),
        compared(
            "`groupRectangles`, 5,000",
            lambda: vj.groupRectangles(boxes, 2),
            "OpenCV",
            lambda: cv2.groupRectangles(boxes, 2),
        ),
        compared("`load`, `face`, again", vj.load),
        compared("`Cascade.save`, `face`", lambda: cascade.save(folder / "copy.vj")),
        compared("`detect_many`, 20 VGA files", lambda: list(vj.Detector().detect_many([folder / "VGA.jpg"] * 20))),
        compared("`hide`, 12 MP, 100 boxes", lambda: vj.hide(inputs["12 MP"], boxes[:100] * 3)),
        compared("`track`, 20 VGA frames", lambda: list(vj.track([vga] * 20))),
        compared(
            "matching 100,000 boxes on 10,000 images", lambda: match(truth, Predictions.of(images, places, scores), 0.5)
        ),
    ]
    publish("functions", ["all cores", "vj", "peer", "", "speed"], rows)


def commands(data: Path, folder: Path) -> None:
    lines = [
        "--help",
        "demo",
        "detect VGA.jpg",
        "detect 12MP.jpg",
        "detect 100MP.jpg",
        "detect 12MP.jpg --draw out.jpg",
        "hide VGA.jpg --boxes boxes.csv --output safe.jpg",
        "hide 12MP.jpg --boxes boxes.csv --output safe.jpg",
        "detect video/david.webm --draw out.mp4",
        "evaluate mit-cmu",
        "evaluate mit-cmu --report out.html",
        "inspect face",
        "inspect face VGA.jpg --report out.html",
        "convert face-classic out.xml",
        "boost tables/diabetes_scale.txt",
        "boost tables/letter-recognition.data",
    ]
    for name in ("video", "mit-cmu", "tables"):
        (folder / name).symlink_to((data / name).absolute())
    (folder / "boxes.csv").write_text("image,x,y,width,height\nVGA.jpg,99,99,99,99\n12MP.jpg,999,999,999,999\n")
    compileall.compile_dir(Path(vj.__file__).parent, quiet=1)  # as pip does
    first = process("detect", "VGA.jpg", cwd=folder, env={**os.environ, "NUMBA_CACHE_DIR": str(folder / "cache")})
    runs = {f"`vj {line}`": min(process(*line.split(), cwd=folder) for _ in range(2)) for line in lines}
    rows = {**runs, "the very first `vj detect`, which compiles": first}
    publish(
        "commands",
        ["whole process", "time", "memory"],
        ([name, duration(own[0]), f"{own[1]:.0f} MB"] for name, own in rows.items()),
    )


def targets(folder: Path) -> None:
    results = {}
    for name, cpu, features in [
        ("this processor", None, None),
        *((f"`{level}`", level, BASELINES[level]) for level in ("x86-64-v3", "x86-64-v2", "x86-64")),
    ]:
        settings = {"NUMBA_CPU_NAME": cpu, "NUMBA_CPU_FEATURES": features} if cpu else {}
        process(folder / "1080p.jpg", folder / "result", code=ON_A_TARGET, env={**os.environ, **settings})
        results[name] = (folder / "result").read_text().split()
    usual, boxes = results["this processor"]
    rows = (
        [name, f"{float(usual) / float(time):.2f}x", "yes" if own == boxes else "no"]
        for name, (time, own) in results.items()
    )
    publish("targets", ["Numba's target", "speed", "same boxes and scores"], rows)


def run(data: Path) -> None:
    inputs = pictures(data)
    with tempfile.TemporaryDirectory() as name:
        for size in ("VGA", "1080p", "12 MP", "100 MP"):
            write_image(Path(name, f"{size.replace(' ', '')}.jpg"), inputs[size])
        functions(data, inputs, Path(name))
        commands(data, Path(name))
        targets(Path(name))

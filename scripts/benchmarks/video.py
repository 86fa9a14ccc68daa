"""Tracking, video files, hiding, live delay and large batches."""

import csv
import itertools
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

import vj
from vj.detection.box_overlap import pairwise_iou
from vj.files.video.frames import Frame
from vj.files.video.live import Live
from vj.files.video.reading import Video
from vj.files.video.recording import recording
from vj.labels.reading import read_labels
from vj.rendering.hiding import STYLES

from benchmarks import collage, duration, photos, process, publish, race, read_bgr

ENDLESS = """
import itertools, numpy, skimage.data, vj
face = skimage.data.astronaut()[20:220:2, 120:360:2, 1]
frames = (numpy.roll(face, index % 9, 1) * (index % 200 < 130) for index in range(int(sys.argv[1])))
for _ in vj.track(frames): pass
"""


def david_labels(data: Path) -> dict[int, list[float]]:
    with open(data / "video/david.csv", newline="") as file:
        rows = list(csv.DictReader(file))
    return {int(row["frame"]): [float(row[key]) for key in ("x", "y", "width", "height")] for row in rows}


def holding_the_face(faces: vj.Detections, label: list[float]) -> vj.Detections:
    x, y, width, height = label
    centre = x + width / 2, y + height / 2
    return faces[((faces.corners[:, :2] <= centre) & (centre <= faces.corners[:, 2:])).all(axis=1)]


def jitter(places: list) -> float:
    """The mean absolute second difference from frame to frame. A frame without the face has NaN."""
    return np.nanmean(np.abs(np.diff(places, 2, axis=0)))


def david(data: Path, frames: list[np.ndarray]) -> None:
    labels = david_labels(data)
    rows = []
    for name, results in [
        ("each frame alone", map(vj.detect, frames)),
        ("tracked", (own for _, own in vj.track(frames))),
    ]:
        results = list(results)
        places = []
        false = 0
        ids = set()
        for number, label in labels.items():
            found = holding_the_face(results[number], label)
            box = found.boxes[0] if len(found) else np.full(4, np.nan)
            places.append([*(box[:2] + box[2:] / 2), *box[2:]])
            false += len(results[number]) > min(len(found), 1)
            ids |= set(found.ids.tolist())
        shares = f"{np.isfinite(places).mean():.1%}", f"{false / len(labels):.1%}"
        rows.append([name, *shares, len(ids) if rows else "", f"{jitter(places):.2f} px"])
    publish("david", ["", "frames with the face boxed", "with a false box", "ids", "jitter"], rows)


def frames_until_shown(detector: vj.Detector, before: list[np.ndarray], with_face: list[np.ndarray]) -> int:
    """Of those `with_face`, which is in their lower left corner. Boxes elsewhere do not count."""
    results = [faces for _, faces in vj.track(before + with_face, detector)][len(before) :]
    shown = [((faces.corners[:, 1] >= 480) & (faces.corners[:, 2] <= 320)).any() for faces in results]
    return shown.index(True) + 1


def cost(data: Path, frames: list[np.ndarray]) -> None:
    room = cv2.flip(collage(data, 1280, 720), 0)
    detector = vj.Detector(threads=1)
    rows = []
    near = [cv2.resize(frame, (1280, 960))[120:840] for frame in frames[300:420]]
    busy = [np.vstack([room[:480], np.hstack([frame, room[480:, 320:]])]) for frame in frames[300:420]]
    for name, own in [("a large face, plain walls", near), ("a small face, a busy scene", busy)]:
        times = race(lambda: list(map(detector.detect, own)), lambda: list(vj.track(own, detector)), seconds=8)  # noqa: B023
        rows.append([name, *(duration(time / len(own)) for time in times), f"{times[1] / times[0]:.2f}"])
    empty = room.copy()
    empty[480:, :320] = 128
    waits = [frames_until_shown(detector, [empty] * start, busy[:9]) for start in range(5, 10)]
    publish("tracking cost", ["720p, one thread", "each frame alone", "tracked", "ratio"], rows)

    with tempfile.TemporaryDirectory() as folder:
        with recording(path := Path(folder, "fast.avi"), Fraction(120)) as write:
            for number, pixels in enumerate(frames[:480]):
                write(Frame(number, number / 120, 1 / 120, pixels))
        with Live(path) as live:
            started = time.perf_counter()
            ends = []
            for frame in live:
                detector.detect(room)
                ends.append((time.perf_counter() - started, frame.time))
    work = np.median(np.diff(ends, axis=0)[:, 0])
    delay = -np.diff(ends).ravel()
    peaks = [process(count, code=ENDLESS)[1] for count in (1000, 50_000)]
    rows = [
        ["a new face shows in its frame number, at the latest", max(waits)],
        [
            "delay behind a source of 120 frames/s, in frames' work: median / worst",
            f"{np.median(delay) / work:.1f} / {delay.max() / work:.1f}",
        ],
        ["memory after 1,000 / 50,000 frames", "{:.0f} / {:.0f} MB".format(*peaks)],
    ]
    publish("live", ["", ""], rows)


def _film(path: Path, pictures: Iterable[np.ndarray]) -> None:
    """As a camera would: H.264 at 1080p and 30 frames a second, with B-frames and at 16 Mbit/s."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 30, {"preset": "veryfast"}, width=1920, height=1080, bit_rate=16 << 20)
        for pixels in pictures:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, "bgr24")))
        container.mux(stream.encode(None))


def files(data: Path, frames: list[np.ndarray]) -> None:
    tiles = [cv2.resize(read_bgr(path), (480, 360)) for path in photos(data / "wider")[:20]]
    wall = np.vstack([np.hstack(tiles[row : row + 5]) for row in range(0, 20, 5)])
    corners = (np.rint((1 + np.sin([step / 50, step / 70])) * (180, 240)).astype(int) for step in itertools.count())
    films = [
        ("one large face", 600, (cv2.resize(frame, (1920, 1440))[180:1260] for frame in frames[170:])),
        *(
            ("a pan over 20 photos of people", count, (wall[y:, x:][:1080, :1920] for y, x in corners))
            for count in (600, 3000)
        ),
    ]
    rows = []
    for name, count, pictures in films:
        with tempfile.TemporaryDirectory() as folder:
            _film(clip := Path(folder, "clip.mp4"), map(np.ascontiguousarray, itertools.islice(pictures, count)))
            with open(boxes := Path(folder, "boxes.csv"), "w") as file:
                subprocess.run([sys.executable, "-m", "vj", "detect", clip, "--format", "csv"], stdout=file, check=True)
            plain, _ = process("detect", clip)
            drawn, peak = process("detect", clip, "--draw", Path(folder, "out.mp4"))
            hidden, _ = process("hide", clip, "--boxes", boxes, "--output", Path(folder, "safe.mp4"))
        rates = (f"{count / seconds:.0f}" for seconds in (plain, drawn, hidden))
        rows.append([f"{name}, {count:,} frames", *rates, f"{peak:.0f} MB"])
    publish("video files", ["frames a second", "`detect`", "`detect --draw`", "`hide`", "memory with `--draw`"], rows)


def hiding(data: Path) -> None:
    """The faces that the default model finds in FDDB's photos, before and after it has its own boxes covered."""
    detector = vj.Detector()
    pictures = [vj.read_image(each.path) for each in read_labels(data / "fddb").images]
    found = list(detector.detect_many(pictures))
    rows = []
    for style in STYLES:
        again = detector.detect_many(vj.hide(*pair, style) for pair in zip(pictures, found, strict=True))
        left = sum(
            int((pairwise_iou(before.boxes, after.boxes).max(axis=1, initial=0) > 0.3).sum())
            for before, after in zip(found, again, strict=True)
        )
        rows.append([f"`{style}`", f"{sum(map(len, found)):,}", left])
    publish("hiding", ["style", "boxes covered", "found again"], rows)


def batches(data: Path) -> None:
    paths = photos(data / "fddb")
    rows = []
    for count, threads in [(1000, 2), (10_000, 2), (10_000, 1)]:
        with tempfile.TemporaryDirectory() as folder:
            for index in range(count):
                Path(folder, f"{index}.jpg").symlink_to(paths[index % len(paths)].absolute())
            seconds, peak = process("detect", folder, "--threads", threads, "--format", "csv")
        rows.append([f"{count:,}", threads, f"{count / seconds:.0f}", f"{peak:.0f} MB"])
    publish("batches", ["images", "threads", "images per second", "memory"], rows)


def run(data: Path) -> None:
    with Video(data / "video/david.webm") as video:
        frames = [frame.pixels for frame in video]
    david(data, frames)
    cost(data, frames)
    files(data, frames)
    hiding(data)
    batches(data)

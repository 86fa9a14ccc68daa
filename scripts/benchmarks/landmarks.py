"""The landmarks of `face` beside YuNet's: their error, their cost, and their jitter in a video."""

import functools
import itertools
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

import vj
from vj.evaluation.matching import LANDMARKS, GroundTruth, Predictions, match
from vj.files.video.reading import Video
from vj.labels.reading import read_labels

from benchmarks import duration, photos, publish, read_bgr, timed
from benchmarks.pasted_faces import pasted_faces
from benchmarks.video import david_labels, holding_the_face, jitter
from benchmarks.yunet import network_at

PASTED = 2000
YUNET_SHIFT = 0.5  # it counts from the first pixel's centre
LEAST_EYE_DISTANCE = 16
PHOTOS_IN_A_TURN = 5
PASSES = 12

# From BGR pixels to boxes, landmarks and tilts, best first.
Finder = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray, np.ndarray]]


def eye_line(points: np.ndarray) -> np.ndarray:
    """Its tilt in degrees anticlockwise, for (..., landmarks, 2)."""
    return -np.angle((points[..., 1, :] - points[..., 0, :]) @ np.array([1, 1j]), deg=True)


def ours(pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    faces = vj.detect(pixels)
    return faces.boxes, faces.landmarks, faces.angles


def yunet(data: Path) -> Finder:
    network = network_at(data)

    def find(pixels):
        network.setInputSize(pixels.shape[1::-1])
        faces = network.detect(pixels)[1]
        faces = np.zeros((0, 15)) if faces is None else faces
        points = faces[:, 4:14].reshape(-1, 5, 2) + YUNET_SHIFT
        return faces[:, :4], points, eye_line(points)

    return find


def eye_errors(find: Finder, data: Path) -> np.ndarray:
    """On MIT+CMU: each found face's worse eye, in eye distances."""
    errors = []
    for image in read_labels(data / "mit-cmu").images:
        boxes, points, _ = find(read_bgr(image.path))
        predictions = Predictions.of(np.zeros(len(boxes)), boxes, -np.arange(len(boxes), dtype=float))
        for found, face in zip(points, match(GroundTruth.of([image], LANDMARKS), predictions, 0.5), strict=True):
            eyes = image.keypoints.points[face, :2] if face >= 0 else np.zeros((2, 2))
            if (apart := np.linalg.norm(eyes[0] - eyes[1])) >= LEAST_EYE_DISTANCE:
                errors.append(np.linalg.norm(found[:2] - eyes, axis=1).max() / apart)
    return np.array(errors)


def pasted_errors(find: Finder, data: Path, count: int = PASTED) -> tuple[np.ndarray, np.ndarray]:
    """Of each found face: the mean error in sides, and the error of its tilt."""
    errors = []
    for face in pasted_faces(data, count):
        boxes, points, tilts = find(face.pixels)
        centre = face.points.mean(axis=0)
        holds = ((boxes[:, :2] <= centre) & (centre <= boxes[:, :2] + boxes[:, 2:])).all(axis=1)
        for best in np.flatnonzero(holds)[:1]:
            distances = np.linalg.norm(points[best] - face.points, axis=1)
            errors.append((distances.mean() / face.side, abs(tilts[best] - eye_line(face.points))))
    return tuple(np.transpose(errors))


class WithoutLandmarks(vj.Detector):
    """It runs the very same sections, from the same memory."""

    def detect(self, image):
        return self.detect_with_counts(self.read(image))[0]


def cost(data: Path) -> list[list[str]]:
    """The two detectors take short turns, and swap their photos in every other pass."""
    pictures = list(map(read_bgr, photos(data / "fddb")))
    turns = list(itertools.batched(pictures, PHOTOS_IN_A_TURN, strict=False))
    rows = []
    for name, threshold in [("the default threshold", None), ("a threshold of 0", 0)]:
        detectors = [kind(threshold=threshold, threads=1) for kind in (WithoutLandmarks, vj.Detector)]
        faces = sum(len(detectors[1].detect(picture)) for picture in pictures)
        seconds = np.zeros(2)
        for swap, (index, turn) in itertools.product(range(PASSES), enumerate(turns)):
            which = (index + swap) % 2
            seconds[which] += timed(functools.partial(list, map(detectors[which].detect, turn)))
        photo = duration(seconds[0] / (PASSES / 2) / len(pictures))
        share = seconds[1] / seconds[0] - 1
        rows.append([f"cost at {name}, with {faces / len(pictures):.1f} boxes a photo", f"{share:.1%} of {photo}"])
    return rows


def eyes_in_video(data: Path) -> tuple[np.ndarray, np.ndarray]:
    """On `david`: (frames, 2, 2) from each frame alone, and tracked. A frame without the face has NaN."""
    with Video(str(data / "video/david.webm")) as video:
        frames = [frame.pixels for frame in video]
    eyes = []
    for results in (list(map(vj.detect, frames)), [faces for _, faces in vj.track(frames)]):
        found = (holding_the_face(results[number], box) for number, box in david_labels(data).items())
        eyes.append(np.array([own.landmarks[0, :2] if len(own) else np.full((2, 2), np.nan) for own in found]))
    return tuple(eyes)


def run(data: Path) -> None:
    cv2.setNumThreads(1)
    rows = []
    for name, find in [("`face`", ours), ("YuNet", yunet(data))]:
        eyes = eye_errors(find, data)
        errors, tilt_errors = pasted_errors(find, data)
        pasted = f"{len(errors) / PASTED:.1%}", f"{errors.mean():.2%}", f"{np.median(tilt_errors):.1f}°"
        rows.append([name, f"{np.mean(eyes <= 0.1):.1%}", f"{np.mean(eyes <= 0.25):.1%}", *pasted])
    header = ["", "eyes within 0.1", "within 0.25", "pasted faces found", "mean error", "median error of the tilt"]
    publish("landmarks", header, rows)
    alone, tracked = eyes_in_video(data)
    distance = np.nanmean(np.linalg.norm(tracked - alone, axis=2))
    in_video = [
        ["jitter on `david`: each frame alone / tracked", f"{jitter(alone):.2f} / {jitter(tracked):.2f} px"],
        ["mean distance there between a tracked eye and that of the frame alone", f"{distance:.1f} px"],
    ]
    publish("landmark cost", ["", ""], [*cost(data), *in_video])

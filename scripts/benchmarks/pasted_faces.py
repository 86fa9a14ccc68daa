"""Faces with exact landmarks in scenes: the validation crops of `faces`, tilted and pasted onto photos."""

import csv
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from vj.labels.keypoints import FACE_LANDMARKS

import public_sets

MAX_TILT = 25  # degrees
SCENE_SIDE = 240


class PastedFace(NamedTuple):
    pixels: np.ndarray
    side: float  # of the crop, as pasted
    points: np.ndarray  # (5, 2)


def pasted_faces(data: Path, count: int) -> Iterator[PastedFace]:
    """Only crops whose points are from MediaPipe's mesh. Each is pasted at one to three times its size."""
    rng = np.random.default_rng(0)
    with open(data / "faces/attributes.csv") as table:
        rows = {Path(row["image"]).name: row for row in csv.DictReader(table) if row["points_from"] == "mesh"}
    scenes = sorted((data / "backgrounds").glob("*.jpg"))
    for path in [path for path in public_sets.face_crops(data)[1] if path.name in rows][:count]:
        row = rows[path.name]
        crop = cv2.imread(str(path))
        scene = cv2.resize(cv2.imread(str(rng.choice(scenes))), (SCENE_SIDE, SCENE_SIDE), interpolation=cv2.INTER_AREA)
        scale = 3 ** rng.random()
        middle = (len(crop) - 1) / 2
        matrix = cv2.getRotationMatrix2D((middle, middle), rng.uniform(-MAX_TILT, MAX_TILT), scale)
        matrix[:, 2] += SCENE_SIDE / 2 - middle + rng.uniform(-15, 15, 2)
        cv2.warpAffine(crop, matrix, scene.shape[:2], scene, cv2.INTER_LINEAR, cv2.BORDER_TRANSPARENT)
        points = np.array([[float(row[f"{name}_{axis}"]) for axis in "xy"] for name in FACE_LANDMARKS])
        moved = (points - 0.5) @ matrix[:, :2].T + matrix[:, 2] + 0.5
        yield PastedFace(scene, scale * len(crop), moved)

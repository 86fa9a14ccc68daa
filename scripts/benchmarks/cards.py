"""The model cards: who and what the bundled models find, on faces that they were not trained on."""

import csv
from pathlib import Path

import cv2
import numpy as np
from skimage.data import astronaut

import vj
from vj.files.images.pixels import resize
from vj.files.images.reading import to_grey
from vj.files.images.writing import write_image
from vj.rendering.drawing import draw_on

from benchmarks import publish
from benchmarks.faces import MODELS
from public_sets import ROOT, face_crops


def found(model: str, crops: list[np.ndarray]) -> np.ndarray:
    """Whether each has a box of at least half its height."""
    return np.array([(faces.boxes[:, 3] >= 48).any() for faces in vj.Detector(model).detect_many(crops)])


def changed(crops: list[np.ndarray]) -> dict[str, list[np.ndarray]]:
    def tilted(crop, angle):
        turn = cv2.getRotationMatrix2D((47.5, 47.5), angle, 1)
        return cv2.warpAffine(crop, turn, (96, 96), borderMode=cv2.BORDER_REFLECT)

    return {
        "tilted by 20° more": [tilted(crop, 20 * (-1) ** index) for index, crop in enumerate(crops)],
        "a third as bright": [crop // 3 for crop in crops],
        "blurred by 4% of the face": [cv2.GaussianBlur(crop, (0, 0), 4) for crop in crops],
        "lowest quarter covered": [cv2.rectangle(crop.copy(), (0, 72), (96, 96), (128,) * 3, -1) for crop in crops],
    }


def large_photos(data: Path) -> None:
    """Collages of the street scenes of `cars`, which are busy and have no faces, each with one face of 40 pixels."""
    rows = []
    detector = vj.Detector()
    rng = np.random.default_rng(0)
    streets = [to_grey(path) for path in sorted((data / "cars/TestImages").iterdir())]
    for name, (across, down) in {"0.3 megapixels": (2, 2), "2 megapixels": (5, 5), "12 megapixels": (12, 13)}.items():
        false = hits = 0
        for _ in range(10):
            cells = [cv2.resize(streets[index], (320, 240)) for index in rng.permutation(len(streets))]
            photo = np.block([cells[row * across : (row + 1) * across] for row in range(down)])
            photo[:80, :80] = resize(to_grey(astronaut(), "rgb")[15:215, 125:325], (80, 80))
            on_face = (detector.detect(photo).corners < 80).all(axis=1)
            false += (~on_face).sum()
            hits += on_face.any()
        rows.append([name, false, f"{hits} of 10"])
    publish("large photos", ["ten pictures of", "false boxes", "40-pixel face found"], rows)


def run(data: Path) -> None:
    paths = face_crops(data)[1]
    with open(data / "faces/attributes.csv", newline="") as file:
        listed = {Path(row["image"]).name: row for row in csv.DictReader(file)}
    crops = [cv2.resize(vj.read_image(path), (96, 96), interpolation=cv2.INTER_CUBIC) for path in paths]
    groups = {"all": np.ones(len(paths), bool)}
    for key in ("gender", "race", "age"):
        values = np.array([listed[path.name][key] for path in paths])
        order = sorted(set(values), key=lambda value: (key == "age" and len(value), value))
        groups |= {f"{key}: {value}": values == value for value in order}
    turns = np.abs([float(listed[path.name]["turn"] or "nan") for path in paths])
    groups |= {"frontal": turns < 0.05, "turned": (turns >= 0.05) & (turns <= 0.12), "near profile": turns > 0.12}
    results = [found(model, crops) for model in MODELS]
    rows = [[name, f"{own.sum():,}", *(f"{each[own].mean():.1%}" for each in results)] for name, own in groups.items()]
    for name, own in changed(crops[::4]).items():
        rows.append([name, f"{len(own):,}", *(f"{found(model, own).mean():.1%}" for model in MODELS)])
    publish("groups", ["", "faces", *(f"`{model}`" for model in MODELS)], rows)
    large_photos(data)

    photo = np.ascontiguousarray(astronaut()[:300, :, ::-1])
    write_image(ROOT / "docs/images/demo.jpg", draw_on(photo, vj.detect(photo)))

"""Small jobs that between them call every kernel, and so fill the cache. Each gets a folder for its files."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

import vj
from vj.cascade.sections import RegressionRanges, Role
from vj.detection.detector import Detector
from vj.detection.pipeline import make_classifier
from vj.features.colour.luma_chroma import LumaChroma
from vj.files.example_photos import everyday_photos, sample_photo
from vj.files.images.reading import read_image
from vj.rendering.drawing import in_colour
from vj.scan.windows import windows_at_boxes

_SCENE = 160, 120  # width, height


def last_steps(_folder: Path) -> None:
    """The default model's sections after the first, and its landmarks, while another process compiles the rest."""
    detector = Detector(threads=1)
    first, *_, last = detector.cascade.sections
    picture = LumaChroma(np.zeros((64, 64), np.uint8))
    boxes = np.full((1, 4), 20.0)
    windows = windows_at_boxes(boxes, np.ones(1), first.scanned_box)
    make_classifier(last, first.scanned_box).run(picture.to_octaves(1), windows)
    detector.find_landmarks(picture, boxes, np.zeros(1, np.float32))


def _detect_in_every_way(model: str | vj.Cascade) -> None:
    photo = read_image(sample_photo("astronaut.png"))
    for pixels in (photo, photo[::2, ::2], photo[..., ::-1], np.asfortranarray(photo), photo[..., 0], photo * 0):
        for is_writable in (True, False):
            view = pixels.view()
            view.setflags(write=is_writable)
            vj.draw(view, found := vj.detect(view, model))
    vj.crop(photo, found := vj.detect(photo, model, angles=[30], min_size=20))
    vj.hide(photo, found)
    list(vj.track([photo] * 4, Detector(model)))
    vj.CascadeClassifier(model).detectMultiScale(photo)


def ferns(_: Path) -> None:
    _detect_in_every_way("face")


def trees(_: Path) -> None:
    """OpenCV's cascades, and models whose later sections are trees too, as in `.vj` format 1."""
    classic = vj.load("face-classic")
    _detect_in_every_way(classic)
    [section] = classic.sections
    ranges = RegressionRanges(*[0.01] * len(RegressionRanges._fields))
    offsets = replace(
        section.first_stages(len(ranges)), role=Role.BOX_REGRESSOR, cumulative=False, regression_ranges=ranges
    )
    _detect_in_every_way(replace(classic, sections=(section, offsets, section)))


def _draw_object(picture: np.ndarray, x: int, y: int, radius: int, colour: tuple[int, int, int]) -> str:
    """A disc with two spots. Returns its box and their places, as cells of a table."""
    cv2.circle(picture, (x, y), radius, colour, cv2.FILLED)
    spots = [(x - radius // 2, y - radius // 3), (x + radius // 2, y - radius // 3)]
    for spot in spots:
        cv2.circle(picture, spot, radius // 5, (255, 255, 255), cv2.FILLED)
    return ",".join(map(str, [x - radius, y - radius, 2 * radius, 2 * radius, *spots[0], *spots[1]]))


def _write_scenes(folder: Path) -> list[np.ndarray]:
    """Labelled pictures of made-up objects of two classes. Returns crops of those."""
    rng = np.random.default_rng(0)
    photos = [cv2.resize(in_colour(read_image(path)), (400, 300)) for path in everyday_photos()]
    rows = ["image,class,x,y,width,height,left_spot_x,left_spot_y,right_spot_x,right_spot_y"]
    crops = []
    for index in range(60):
        left, top, x, y, radius = rng.integers((0, 0, 40, 40, 16), (240, 180, 120, 80, 30)).tolist()
        picture = photos[index % len(photos)][top : top + _SCENE[1], left : left + _SCENE[0]].copy()
        name, colour = [("red", (20, 20, 140)), ("blue", (140, 20, 20))][index % 2]
        rows.append(f"{index}.png,{name},{_draw_object(picture, x, y, radius, colour)}")
        cv2.imwrite(str(folder / f"{index}.png"), picture)
        crops.append(picture[y - radius : y + radius, x - radius : x + radius])
    (folder / "boxes.csv").write_text("\n".join(rows), encoding="utf-8")
    return crops


def training_on_crops(folder: Path) -> None:
    crops = _write_scenes(folder)
    for recipe in ("classic", "accurate"):
        model = vj.train(crops, everyday_photos(), recipe, stages=12, progress=False)
        vj.evaluate(model, positives=crops, negatives=everyday_photos())


def training_on_scenes(folder: Path) -> None:
    crops = _write_scenes(folder)
    vj.evaluate(vj.train(folder, progress=False), folder)
    vj.haar_features(crops[0][:9, :9, 0])
    for dtype in (np.uint8, np.int64, np.float64):
        vj.integral_image(crops[0].astype(dtype))


def tables(_: Path) -> None:
    rng = np.random.default_rng(0)
    table = rng.random((60, 3))
    for classes in (2, 3):
        vj.AdaBoost().fit(table, rng.integers(classes, size=len(table))).predict(table)

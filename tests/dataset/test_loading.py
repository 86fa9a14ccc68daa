import shutil

import cv2
import numpy as np
import pytest
from PIL import Image

import vj
from vj.dataset import image_checks
from vj.dataset.findings import Findings
from vj.dataset.loading import load_dataset
from vj.dataset.positives import CanvasFormat, box_canvas
from vj.dataset.sources import list_images
from vj.features.colour.luma_chroma import LumaChroma
from vj.runtime.progress import Progress

from helpers import PLACES, texture, write_vec


def load(positives, negatives=(), window=None):
    findings = Findings()
    records = (
        list_images(own, role, findings, None, window)
        for own, role in [(positives, "positives"), (negatives, "negatives")]
    )
    dataset, _ = load_dataset(*records, window, lambda size, _: CanvasFormat(size), 0, findings, 2, Progress(False))
    return dataset, "\n".join(findings.lines())


def counts(dataset):
    return [part.positives.total for part in dataset]


def crops(count, height=20, width=20, seed=0):
    return texture(np.random.default_rng(seed), count * height, width).reshape(count, height, width)


def test_sources_of_every_kind_mix(shapes, scenes, tmp_path):
    (tmp_path / "bg.txt").write_text("\r\n".join(str(path) for path in (shapes / "photos").iterdir()))
    colour = np.stack([crops(3, seed=1)] * 3, -1)
    deep = Image.fromarray(crops(1, 900, 900)[0].astype(np.uint16) * 257)
    vec = write_vec(tmp_path / "a.vec", crops(7, seed=2))
    dataset, _ = load(
        [shapes / "objects", scenes, vec, crops(5), colour, deep], [tmp_path / "bg.txt", shapes / "crops"]
    )
    assert sum(counts(dataset)) == 60 + 14 * len(PLACES) + 7 + 5 + 3 + 1
    assert [sum(len(part.photos) for part in dataset), sum(part.negative_crops for part in dataset)] == [12 + 14, 60]


@pytest.mark.parametrize(("size", "window"), [((40, 100), (38, 15)), ((19, 19), (19, 19))])
def test_the_window_takes_the_positives_shape(shapes, size, window):
    assert load(crops(12, *size), shapes / "photos")[0].training.positives.window == window


def test_a_vec_file_that_is_not_square_asks_for_its_window(shapes, tmp_path):
    samples = np.array([cv2.GaussianBlur(crop, (0, 0), 1) for crop in crops(30, 12, 48)])
    vec = write_vec(tmp_path / "a.vec", samples)
    with pytest.raises(vj.Error, match=r"--window WxH\. Likeliest first: 48x12"):
        load(vec, shapes / "photos")
    assert load(vec, shapes / "photos", (48, 12))[0].training.positives.window == (48, 12)


def test_the_check_lists_what_it_leaves_out_and_what_is_odd(scenes, tmp_path):
    shutil.copytree(scenes, tmp_path, dirs_exist_ok=True)
    for name in ("copy", "unlabelled"):
        shutil.copy(tmp_path / "images/1.png", tmp_path / f"images/{name}.png")
    (tmp_path / "images/3.png").write_text("hello")
    (tmp_path / "images/Thumbs.db").touch()
    with open(tmp_path / "boxes.csv", "a") as table:
        table.write("".join(f"\nimages/copy.png,{x},{y},{size},{size}" for x, y, size in PLACES))
        table.write("\nimages/5.png,900,0,30,30\nimages/6.png,100,100,80,20")
    dataset, report = load(tmp_path)
    assert sum(counts(dataset)) == 13 * len(PLACES) + 1
    for words in ["unlabelled.png", "3.png: not an image", "copy.png equals", "5.png: the box 900", "6.png: 80x20"]:
        assert words in report


def test_boxes_in_the_wrong_convention_are_refused(scenes, tmp_path):
    rows = [f"{scenes}/images/{index}.png,250,200,300,240" for index in range(14)]
    (tmp_path / "boxes.csv").write_text("\n".join(["image,x,y,width,height", *rows]))
    with pytest.raises(vj.Error, match="mostly outside the image, as are 14 of 14"):
        load(tmp_path / "boxes.csv")


def test_copies_of_an_image_are_never_on_both_sides_of_the_split(shapes, tmp_path):
    for index, crop in enumerate(crops(20)):
        for copy in range(3):
            cv2.imwrite(tmp_path / f"{index}_jpg.rf.{copy}a{index}f.png", crop // 48 + 10 * index + copy)
    training, validation = (
        {canvas.max() // 10 for canvas in part.positives.canvases.grey} for part in load(tmp_path, shapes / "photos")[0]
    )
    assert (len(training), len(validation), training & validation) == (17, 3, set())
    assert counts(load([crops(20), crops(20)[..., ::-1]], shapes / "photos")[0]) == [34, 6]


def test_an_exports_valid_part_is_held_back_and_its_test_part_untouched(scenes, tmp_path):
    for index, part in enumerate(["train"] * 8 + ["valid"] * 4 + ["test"] * 2):
        for folder in ("images", "labels"):
            (tmp_path / part / folder).mkdir(parents=True, exist_ok=True)
        shutil.copy(scenes / f"images/{index}.png", tmp_path / part / "images")
        lines = (f"0 {(x + size / 2) / 320} {(y + size / 2) / 240} {size / 320} {size / 240}" for x, y, size in PLACES)
        (tmp_path / part / f"labels/{index}.txt").write_text("\n".join(lines))
    dataset, report = load(tmp_path)
    assert (counts(dataset), [len(part.photos) for part in dataset]) == ([24, 12], [8, 4])
    assert "test split (2)" in report


def test_photos_past_the_memory_budget_are_read_again_and_give_the_same_model(shapes, monkeypatch):
    def model():
        return vj.train(shapes / "objects", shapes / "photos", stages=2, progress=False).sections[0].ferns.votes

    expected = model()
    monkeypatch.setattr(image_checks, "SCENE_MEMORY", 200_000)
    photos = [scene for part in load(shapes / "objects", shapes / "photos")[0] for scene in part.photos]
    assert sum(isinstance(scene.picture, LumaChroma) for scene in photos) == 2
    assert np.array_equal(model(), expected)


def test_beyond_the_image_a_canvas_has_the_mean_of_the_edge_as_a_coarse_scan_does():
    picture = LumaChroma(np.pad(np.full((94, 94), 200, np.uint8), 1))
    canvas = box_canvas(picture, np.array([0.0, 0, 96, 96]), CanvasFormat((24, 24), windows=3, any_shape=True)).grey
    outside = canvas[[10, 133, 72, 72], [72, 72, 10, 133]]
    assert outside.tolist() == [round(200 * 5 / 6)] * 4
    assert (canvas[50:94, 50:94] == 200).all()

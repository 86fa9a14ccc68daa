import contextlib
import io
import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
import yaml
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import vj
from vj.labels.reading import read_labels

from films import film
from helpers import moving_face


@pytest.fixture
def expected(run, astronaut):
    """The boxes in each picture of `photos`, by its name."""
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(astronaut[:400, :, ::-1])).save("photos/café 1.jpg", exif=exif)
    cv2.imwrite("photos/two.png", np.hstack([astronaut, astronaut[:, ::-1]]))
    return {path.name: vj.detect(path).boxes.tolist() for path in Path("photos").rglob("*.*")}


@pytest.mark.parametrize("kind", ["coco", "yolo"])
def test_an_export_reads_back_as_the_same_boxes(run, expected, kind):
    status, out, _ = run("detect", "photos", "--format", kind)
    Path("found.json").write_text(out)
    labels = read_labels("found.json" if kind == "coco" else "vj-labels", "face")
    assert (status, {each.path.name: each.boxes.round(3).tolist() for each in labels.images}) == (0, expected)
    assert (expected["blank.png"], len(expected["café 1.jpg"]), len(expected["two.png"]) >= 2) == ([], 1, True)


def test_pycocotools_reads_the_export_as_labels_and_as_results(run, expected):
    Path("found.json").write_text(run("detect", "photos", "--format", "coco")[1])
    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO("found.json")
        evaluation = COCOeval(truth, truth.loadRes(json.loads(Path("found.json").read_text())["annotations"]), "bbox")
        evaluation.evaluate(), evaluation.accumulate(), evaluation.summarize()
    boxes = {
        Path(own["file_name"]).name: [each["bbox"] for each in truth.imgToAnns[id]] for id, own in truth.imgs.items()
    }
    assert (boxes, evaluation.stats[0]) == (expected, pytest.approx(1))
    assert [(own["width"], own["height"]) for own in truth.imgs.values() if "caf" in own["file_name"]] == [(512, 400)]


def test_the_yolo_folder_has_what_each_tool_looks_for(run, expected, grey):
    shutil.copy("photos/café 1.jpg", "photos/two.jpg")
    film("photos/clip.mp4", moving_face(grey, 3))
    assert run("detect", "photos", "--format", "yolo", "--output", "set")[0] == 0
    settings = yaml.safe_load(Path("set/data.yaml").read_text())
    train, val = (Path("set", settings[part]).read_text().splitlines() for part in ("train", "val"))
    assert (settings["names"], Path("set/dataset/classes.txt").read_text()) == ({0: "face"}, "face\n")
    assert (len(train), len(val), len({Path(name).with_suffix("") for name in train + val})) == (7, 1, 8)
    for name in train + val:
        assert name.startswith("./dataset/images/")
        assert cv2.imread(f"set/{name}") is not None
        lines = Path("set", name.replace("/images/", "/labels/")).with_suffix(".txt").read_text().splitlines()
        assert all(len(line.split()) == 5 and 0 <= max(map(float, line.split())) <= 1 for line in lines)


def test_a_yolo_export_may_be_repeated_but_never_replaces_corrected_labels(run):
    assert [run("detect", ".", "--format", "yolo")[0] for _ in range(2)] == [0, 0]
    assert len(list(Path("vj-labels").rglob("*.png"))) == 3
    assert "name another" in run("detect", "photos", "--format", "yolo")[2]
    assert "overwrite this input" in run("detect", "vj-labels/dataset/images", "--format", "yolo", "--overwrite")[2]
    (label := Path("vj-labels/dataset/labels/face.txt")).write_text("0 0.5 0.5 0.2 0.2\n")
    assert (run("detect", ".", "--format", "yolo")[0], label.read_text()) == (1, "0 0.5 0.5 0.2 0.2\n")
    assert (run("detect", ".", "--format", "yolo", "--overwrite")[0], "0.5 0.5" in label.read_text()) == (0, False)


def test_a_broken_page_does_not_end_a_yolo_export(run, grey):
    Image.fromarray(grey).save("photos/a.tif", save_all=True, append_images=[Image.fromarray(grey)])
    Path("photos/a.tif").write_bytes(Path("photos/a.tif").read_bytes()[:-50_000])
    status, _, err = run("detect", "photos", "--format", "yolo")
    names = sorted(each.path.name for each in read_labels("vj-labels").images)
    assert (status, err.count("a.tif"), names) == (1, 1, ["blank.png", "face.png", "frame_000000.jpg"])

"""Training on labelled photos: several classes in one model, with boxes of each object's own shape."""

import json
import re
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

import vj
from vj.cascade import vj_file
from vj.cascade.model import Suppression
from vj.training import checkpoint, section_trainer
from vj.training.recipes import any_shape

from helpers import iou, texture

RED, BLUE = (40, 40, 220), (220, 40, 40)


def street(seed):
    """A red and a blue disc, which are equally bright; and a van of any shape, with a wide plate on it."""
    rng = np.random.default_rng(seed)
    picture = cv2.merge([texture(rng, 180, 260)] * 3)
    objects = []
    for name, colour, top in zip(("red", "blue"), (RED, BLUE), rng.permutation([5, 95]), strict=True):
        radius, x, y = rng.integers([13, 5, top], [22, 35, top + 35]).tolist()
        cv2.circle(picture, (x + radius, y + radius), radius, colour, -1)
        objects.append((name, (x, y, 2 * radius, 2 * radius)))
    x, y, width, height = rng.integers([85, 5, 80, 70], [105, 25, 150, 150]).tolist()
    cv2.rectangle(picture, (x, y, width, height), (30, int(rng.integers(70, 140)), 30), -1)
    plate = x + width // 2 - 24, y + height - 30, 48, int(rng.integers(13, 20))
    cv2.rectangle(picture, plate, (240, 240, 240), -1)
    return picture, [*objects, ("van", (x, y, width, height)), ("plate", plate)]


def write_labelled(folder, pictures):
    rows = ["image,x,y,width,height,class"]
    folder.mkdir(exist_ok=True)
    for index, (picture, objects) in enumerate(pictures):
        cv2.imwrite(folder / f"{index}.png", picture)
        rows += [f"{index}.png,{x},{y},{width},{height},{name}" for name, (x, y, width, height) in objects]
    (folder / "boxes.csv").write_text("\n".join(rows))
    return folder


@pytest.fixture(scope="module")
def streets(tmp_path_factory):
    return write_labelled(tmp_path_factory.mktemp("streets"), map(street, range(30)))


@pytest.fixture(scope="module")
def model(streets, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "streets.vj"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(any_shape, "_EFFORT", (0.25, 0.25))
        vj.train(streets, output=path, progress=False)
    return path


@pytest.fixture
def quickly(monkeypatch):
    monkeypatch.setattr(any_shape, "_EFFORT", (0.03, 0.03))
    monkeypatch.setattr(any_shape, "_FRONT_SAMPLES", (3000, 3000))
    monkeypatch.setattr(any_shape, "_MIDDLE_SAMPLES", (3000, 3000))


@pytest.mark.parametrize("seed", range(100, 106))
def test_one_model_finds_each_class_with_a_box_of_its_own_shape(model, seed):
    picture, objects = street(seed)
    found = vj.detect(picture, model)
    assert sorted(found.classes) == ["blue", "plate", "red", "van"]
    boxes = dict(zip(found.classes, found, strict=True))
    assert all(iou(boxes[name], box) > 0.7 for name, box in objects)


def test_the_order_of_the_channels_is_followed_for_every_kind_of_picture(model, tmp_path):
    bgr, _ = street(100)
    rgb = bgr[..., ::-1].copy()
    cv2.imwrite(tmp_path / "a.png", bgr)
    expected = vj.detect(bgr, model)
    for picture in (rgb, Image.fromarray(rgb), tmp_path / "a.png"):
        assert vj.detect(picture, model, color="rgb").records() == expected.records()
    swapped = vj.detect(rgb, model)
    assert iou(swapped[swapped.classes == "red"].boxes[0], expected[expected.classes == "blue"].boxes[0]) > 0.7
    assert sorted(vj.CascadeClassifier(model).detectMultiScale(bgr)[:, 0] // 80) == sorted(expected.boxes[:, 0] // 80)


def test_several_searches_leave_one_box_for_each_object(model):
    picture, _ = street(101)
    assert sorted(vj.detect(picture, model, angles=[-10, 10]).classes) == ["blue", "plate", "red", "van"]
    wall = cv2.merge([texture(np.random.default_rng(0), 700, 1000)] * 3)  # so large that each track has its own search
    wall[200:380, 300:560] = picture
    frames = [wall[:, shift : shift + 900].copy() for shift in range(0, 50, 2)]
    shown = [sorted(zip(found.classes, found.ids, strict=True)) for _, found in vj.track(frames, vj.Detector(model))]
    assert [name for name, _ in shown[1]] == ["blue", "plate", "red", "van"]
    assert all(each == shown[1] for each in shown[2:])


def test_the_scan_starts_at_the_smallest_labels_in_pixels_or_as_a_share(model):
    cascade = vj.load(model)
    assert cascade.recipe["mirror"]
    assert 24 < cascade.search.smallest_side < 28
    assert cascade.smallest_scale((2600, 1800)) == pytest.approx(cascade.smallest_scale((260, 180)), rel=0.02)
    coarse = replace(cascade, search=replace(cascade.search, smallest_side=150, smallest_share=0.45))
    picture, _ = street(100)
    assert vj.detect(picture, coarse).classes.tolist() == ["van"]
    assert len(vj.detect(picture, coarse, min_size=cascade.window[1])) == 4


def test_the_overlaps_from_which_two_boxes_are_one_object_are_saved(model, tmp_path):
    cascade = vj.load(model)
    assert cascade.suppression == any_shape._SUPPRESSION != Suppression()
    replace(cascade, suppression=replace(cascade.suppression, other_class_iou=0.01)).save(tmp_path / "strict.vj")
    assert len({"van", "plate"} & set(vj.detect(street(100)[0], tmp_path / "strict.vj").classes)) == 1


def test_a_model_whose_classes_do_not_fit_its_scorer_is_refused(model):
    cascade = vj.load(model)
    for faulty in (replace(cascade, classes=("a", "b")), replace(cascade, sections=cascade.sections[:1])):
        with pytest.raises(vj.Error, match="each class needs a stage"):
            vj.Detector(faulty)


def test_the_commands_report_each_class(model, run, tmp_path):
    test = write_labelled(tmp_path / "others", map(street, range(100, 108)))
    [figures] = json.loads(run("evaluate", test, "--model", model, "--format", "json")[1])["results"]
    assert [each["name"] for each in figures["classes"]] == ["blue", "plate", "red", "van"]
    assert figures["average_precision"] > 0.95
    rows = run("detect", test / "0.png", "--model", model, "--format", "csv")[1].splitlines()
    assert sorted(row.split(",")[-1] for row in rows) == ["blue", "class", "plate", "red", "van"]
    status, out, _ = run("inspect", model, test / "0.png", "--report", "model.html")
    assert (status, "class scorer" in out) == (0, True)
    [on_crops] = vj.evaluate(model, positives=test, negatives=test).results
    assert len(on_crops["stages"]) == vj.load(model).stage_count
    (test / "boxes.csv").rename(tmp_path / "photos/moved.csv")
    assert run("evaluate", "photos/moved.csv", "--images", test, "--model", model)[0] == 0


def test_a_seed_gives_one_model_on_any_threads_and_after_an_interruption(streets, quickly, tmp_path, monkeypatch):
    options = {"class_name": ["van", "red"], "stages": 2, "progress": False}
    whole = vj.train(streets, threads=1, **options)
    assert (whole.classes, whole.stage_count) == (("red", "van"), 2)
    save = checkpoint.Checkpoint.save

    def save_and_stop(self, state):
        save(self, state)
        if state.plan_index == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(checkpoint.Checkpoint, "save", save_and_stop)
    with pytest.raises(KeyboardInterrupt):
        vj.train(streets, output=tmp_path / "a.vj", threads=3, **options)
    assert vj_file.encode(vj.train(streets, output=tmp_path / "a.vj", threads=3, **options)) == vj_file.encode(whole)


def test_classes_that_are_each_others_mirror_images_are_kept_apart(tmp_path, quickly, capsys):
    def arrows(seed):
        rng = np.random.default_rng(seed)
        picture = texture(rng, 100, 200) // 2
        objects = []
        for name, left in zip(("left", "right"), rng.permutation([5, 105]), strict=True):
            x, y, side = rng.integers([left, 5, 30], [left + 40, 45, 50]).tolist()
            tip, base = (x, x + side) if name == "left" else (x + side, x)
            cv2.fillConvexPoly(picture, np.array([(tip, y + side // 2), (base, y), (base, y + side)]), 240)
            objects.append((name, (x, y, side, side)))
        return picture, objects

    cascade = vj.train(write_labelled(tmp_path, map(arrows, range(25))))
    assert "because left would then look like right" in capsys.readouterr().err
    for picture, objects in map(arrows, range(100, 105)):
        found = vj.detect(picture, cascade, threshold=0.7)
        assert all(iou(found[found.classes == name].boxes[0], box) > 0.5 for name, box in objects)


def test_a_large_photo_keeps_the_detail_of_a_rare_class_of_small_objects(tmp_path):
    large = [("large", (300 * (index % 6), 100 + 300 * (index // 6), 200, 200)) for index in range(18)]
    photos = [(cv2.resize(street(seed)[0], (1800, 1200)), [*large, ("small", (9, 9, 24, 24))]) for seed in range(10)]
    report = vj.train(write_labelled(tmp_path, photos), check=True, progress=False)
    assert "10 photos of 22 megapixels" in report.lines[-1]


def test_a_class_with_too_few_objects_is_ignored_aloud(tmp_path):
    pictures = list(map(street, range(12)))
    pictures[0][1][0] = "red.", pictures[0][1][0][1]
    report = vj.train(write_labelled(tmp_path, pictures), check=True, progress=False)
    assert report.faults["Classes that are ignored, as they have under 10 objects"] == ["red.: 1"]
    assert report.lines[-1].startswith("47 positives")


def test_what_cannot_be_learned_with_several_classes_gets_advice(streets, shapes):
    for positives, recipe in [(streets, "classic"), ([streets, shapes / "objects"], "accurate")]:
        with pytest.raises(vj.Error, match="--class"):
            vj.train(positives, recipe=recipe, progress=False)


@pytest.mark.parametrize("recipe", ["accurate", "classic"])
def test_objects_that_fill_their_photos_give_a_model(tmp_path, quickly, recipe):
    def close_up(seed):
        picture, objects = street(seed)
        x, y, width, height = dict(objects)["van"]
        return picture[y - 3 : y + height + 3, x - 3 : x + width + 3], [("van", (3, 3, width, height))]

    folder = write_labelled(tmp_path, map(close_up, range(20)))
    cascade = vj.train(folder, recipe=recipe, stages=4 if recipe == "classic" else None, progress=False)
    picture, [(_, box)] = close_up(100)
    assert iou(vj.detect(picture, cascade).boxes[0], box) > 0.5


def test_unlabelled_objects_among_the_negatives_are_named_and_not_mined(streets, quickly, capsys):
    rng = np.random.default_rng(0)
    negatives = [cv2.merge([texture(rng, 180, 260)] * 3) for _ in range(12)]
    planted = [1, 4, 7, 10]
    for index in planted:
        cv2.circle(negatives[index], (60 + 10 * index, 90), 18, RED, -1)
    cascade = vj.train(streets, negatives, class_name="red")
    report = capsys.readouterr().err
    assert "which was not mined (4)" in report
    assert sorted(map(int, re.findall(r"negatives\[(\d+)\]", report))) == planted
    assert [len(vj.detect(negatives[index], cascade)) for index in planted] == [1] * 4


def test_boxes_that_show_nothing_get_advice(tmp_path):
    boxes = [("a", (x, 40, 30, 30)) for x in (40, 130)]
    blank = [(np.pad(np.full((110, 200), 100, np.uint8), 1, constant_values=level), boxes) for level in range(12)]
    with pytest.raises(vj.Error, match=r"too little contrast.*lie on"):
        vj.train(write_labelled(tmp_path, blank), progress=False)


def test_negatives_that_give_no_stage_get_advice(shapes, monkeypatch):
    monkeypatch.setattr(section_trainer, "_MIN_NEGATIVES", 10**6)
    with pytest.raises(vj.Error, match=r"not even one stage.*Add a folder of whole photos"):
        vj.train(shapes / "objects", shapes / "crops", progress=False)

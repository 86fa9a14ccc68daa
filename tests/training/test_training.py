import re

import cv2
import numpy as np
import pytest

import vj
from vj.cascade import vj_file
from vj.cascade.model import Cascade, Search, Section
from vj.dataset.backgrounds import Scene, vary
from vj.features.patches import unpack
from vj.training.negative_mining import Miner
from vj.training.progress import Progress
from vj.training.stage_boosting import Targets

from helpers import assert_finds_the_objects, draw_object, iou, scene_with_objects, texture

QUIET = Progress(shown=False)


@pytest.mark.parametrize("variant", ["discrete", "real", "gentle"])
def test_each_classic_stage_meets_its_targets_and_prints_a_line(shapes, capsys, variant):
    cascade = vj.train(
        shapes / "objects", shapes / "photos", "classic", hit_rate=0.99, false_alarm_rate=0.4, variant=variant
    )
    stages = cascade.figures["stages"]
    assert all(stage["hit_rate"] >= 0.99 and stage["false_alarm_rate"] <= 0.4 for stage in stages)
    assert len(re.findall(r"stage \d+: +\d+ stumps", capsys.readouterr().err)) == len(stages) > 1
    assert_finds_the_objects(cascade)


def test_the_default_recipe_ends_in_trees_on_channels(shapes, tmp_path):
    vj.train(shapes / "objects", [shapes / "photos", shapes / "crops"], output=tmp_path / "model.vj", progress=False)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model.vj", "model.vj.samples.png"]
    cascade = vj.load(tmp_path / "model.vj")
    assert cascade.recipe["name"] == "accurate"
    assert cascade.sections[-1].channels
    assert cascade.sections[-1].trees.sizes.max() > 1
    assert_finds_the_objects(cascade)


def test_a_table_gives_positives_and_the_negatives_around_them(scenes):
    assert_finds_the_objects(vj.train(scenes / "boxes.csv", recipe="classic", progress=False))


@pytest.mark.parametrize("recipe", ["classic", "accurate"])
def test_a_seed_gives_one_model_on_any_number_of_threads(shapes, recipe):
    def model(seed, threads):
        return vj_file.encode(
            vj.train(shapes / "objects", shapes / "photos", recipe, seed, threads=threads, stages=3, progress=False)
        )

    assert model(1, 1) == model(1, 3) != model(2, 3)


def test_crops_alone_train_and_the_report_says_what_to_expect_and_add(shapes, capsys):
    cascade = vj.train(shapes / "objects", shapes / "crops", "classic", window=(16, 16))
    report = capsys.readouterr().err
    assert cascade.window == (16, 16)
    assert "false boxes on a 640x480 photo" in report
    assert "add a folder of whole photos" in report


@pytest.mark.parametrize("seed", range(25))
def test_boxes_follow_their_picture_through_every_variation(seed):
    picture = cv2.circle(np.zeros((160, 200), np.uint8), (130, 60), 25, 255, -1)
    varied, [box] = vary(Scene(picture, (200, 160), np.array([[105.0, 35, 51, 51]])), np.random.default_rng(seed))
    assert iou(cv2.boundingRect((varied > varied.max() / 2).astype(np.uint8)), box) > 0.85


def test_no_negative_is_mined_from_an_object():
    picture = np.random.default_rng(0).integers(0, 100, (120, 120), np.uint8)
    picture[30:60, 30:60] += 155
    miner = Miner([Scene(picture, (120, 120), np.array([[30.0, 30, 30, 30]]))], Search(), 1, 1, QUIET)
    section = Section((24, 24))
    negatives = miner.mine(Cascade((section,)), 20_000, 20, np.random.default_rng(0))
    shares = (unpack(negatives.patches, section.shape) > 127).mean(axis=(1, 2))
    assert len(shares) > 15_000
    assert 0.3 < np.quantile(shares, 0.999) < 0.8


def test_a_threshold_gives_what_is_left_over_to_the_hit_rate():
    positives, targets = np.arange(1000.0), Targets(hit_rate=0.9, false_alarm_rate=0.5, fewest=1, most=9)
    kept = [np.mean(positives >= targets.threshold(positives, np.arange(100.0) + shift)) for shift in (500, 0, -500)]
    assert kept == pytest.approx([0.9, 0.95, 0.998], abs=0.001)


def test_bad_input_is_named_before_any_long_work(shapes, tmp_path):
    objects, photos = shapes / "objects", shapes / "photos"
    for name in ("empty", "flat"):
        (tmp_path / name).mkdir()
    for index in range(12):
        cv2.imwrite(tmp_path / f"flat/{index}.png", np.full((30, 30), index, np.uint8))
    (tmp_path / "broken.png").write_text("hello")
    for arguments, options, message in [
        ((tmp_path / "missing", photos), {}, "missing: no such"),
        ((objects, tmp_path / "empty"), {}, "empty: the folder holds no images"),
        ((objects, tmp_path / "broken.png"), {}, "broken.png: not an image"),
        ((objects / "1.png", photos), {}, "at least 10"),
        ((objects, shapes), {}, "both the positives and the negatives"),
        ((objects, []), {}, "needs negatives"),
        ((tmp_path / "flat", photos), {}, "too little contrast"),
        ((objects, photos, "best"), {}, "recipe"),
        ((objects, photos), {"window": (2, 2)}, "window"),
        ((objects, photos), {"hit_rate": 99}, "hit_rate"),
    ]:
        with pytest.raises(vj.Error, match=message):
            vj.train(*arguments, **options, progress=False)


def test_depth_and_the_switch_against_mirroring_are_followed():
    rng = np.random.default_rng(0)

    def letter(size):
        return cv2.putText(texture(rng, size, size) // 2, "F", (size // 6, size * 7 // 8), 0, size / 28, 255, size // 9)

    crops, photos = np.array([letter(32) for _ in range(60)]), [texture(rng, 200, 200) for _ in range(8)]
    picture = np.hstack([letter(60), texture(rng, 60, 60), letter(60)[:, ::-1]])
    for mirror, count in [(True, 2), (False, 1)]:
        cascade = vj.train(crops, photos, "classic", mirror=mirror, depth=2, stages=6, progress=False)
        assert (len(vj.detect(picture, cascade, min_size=50)), cascade.sections[0].trees.sizes.max()) == (count, 3)


def test_unlabelled_objects_among_the_negatives_are_shown_and_not_learned(tmp_path, capsys):
    rng = np.random.default_rng(0)
    crops, photos = (
        [draw_object(texture(rng, 32, 32), 0, 0, 32, rng) for _ in range(67)],
        [texture(rng, 240, 320) for _ in range(20)],
    )
    for photo, crop in zip(photos[::3], crops[60:], strict=True):
        photo[70:118, 90:138] = cv2.resize(crop, (48, 48))
    cascade = vj.train(crops[:60], photos, output=tmp_path / "model.vj")
    listed = re.findall(r"negatives\[(\d+)\]", capsys.readouterr().err.split("seem to hold the object")[1])
    assert len(listed) == 5
    assert all(int(number) % 3 == 0 for number in listed)
    assert vj.read_image(tmp_path / "model.vj.suspects.png").size
    assert_finds_the_objects(cascade)


def test_opencvs_class_gives_the_detectors_boxes_for_a_model_that_ends_in_its_first_section(shapes):
    cascade = vj.train(shapes / "objects", shapes / "photos", stages=3, progress=False)
    scene = scene_with_objects(1000)
    expected = vj.detect(scene, cascade).boxes
    assert (len(cascade.sections), len(expected) > 0) == (1, True)
    assert np.array_equal(vj.CascadeClassifier(cascade).detectMultiScale(scene), expected)

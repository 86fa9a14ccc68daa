import re

import cv2
import numpy as np
import pytest

import vj
from vj.cascade import vj_file

from helpers import assert_finds_the_objects, iou, scene_with_objects, texture


@pytest.mark.parametrize("variant", ["discrete", "real", "gentle"])
def test_each_classic_stage_meets_its_targets_and_prints_a_line(shapes, capsys, variant):
    cascade = vj.train(
        shapes / "objects", shapes / "photos", "classic", hit_rate=0.99, false_alarm_rate=0.4, variant=variant
    )
    stages = cascade.figures["stages"]
    assert all(stage["hit_rate"] >= 0.99 and stage["false_alarm_rate"] <= 0.4 for stage in stages)
    assert len(re.findall(r"stage \d+: +\d+ stumps", capsys.readouterr().err)) == len(stages) > 1
    assert_finds_the_objects(cascade)


def test_the_default_recipe_ends_in_ferns_on_patches(shapes, tmp_path):
    vj.train(shapes / "objects", [shapes / "photos", shapes / "crops"], output=tmp_path / "model.vj", progress=False)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model.vj", "model.vj.samples.png"]
    cascade = vj.load(tmp_path / "model.vj")
    assert cascade.recipe["name"] == "accurate"
    assert len(cascade.sections) > 1
    assert {section.feature_type for section in cascade.sections} == {"cells"}
    assert_finds_the_objects(cascade)


def test_a_table_gives_positives_and_the_negatives_around_them(scenes):
    assert_finds_the_objects(vj.train(scenes / "boxes.csv", recipe="classic", progress=False))


@pytest.mark.parametrize("recipe", ["classic", "accurate"])
def test_a_seed_gives_one_model_on_any_number_of_threads(shapes, recipe):
    def model(seed, threads):
        return vj.train(shapes / "objects", shapes / "photos", recipe, seed, threads=threads, stages=3, progress=False)

    first, on_three_threads, other_seed = model(1, 1), model(1, 3), model(2, 3)
    assert vj_file.encode(first) == vj_file.encode(on_three_threads)
    assert first.sections[0].stage_thresholds.tolist() != other_seed.sections[0].stage_thresholds.tolist()


def test_crops_alone_train_and_the_report_says_what_to_expect_and_add(shapes, capsys):
    cascade = vj.train(shapes / "objects", shapes / "crops", "classic", window=(16, 16))
    report = capsys.readouterr().err
    assert cascade.window == (16, 16)
    assert "false boxes on a 640x480 photo" in report
    assert "add a folder of whole photos" in report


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

    crops = np.array([letter(32) for _ in range(60)])
    photos = [texture(rng, 200, 200) for _ in range(8)]
    picture = np.hstack([letter(60), texture(rng, 60, 60), letter(60)[:, ::-1]])
    for mirror, count in [(True, 2), (False, 1)]:
        cascade = vj.train(crops, photos, "classic", mirror=mirror, depth=2, stages=6, progress=False)
        assert (len(vj.detect(picture, cascade, min_size=50)), cascade.sections[0].trees.sizes.max()) == (count, 3)


def test_opencvs_class_gives_the_detectors_boxes_for_a_model_that_ends_in_its_first_section(shapes):
    cascade = vj.train(shapes / "objects", shapes / "photos", stages=3, progress=False)
    scene = scene_with_objects(1000)
    expected = vj.detect(scene, cascade).boxes
    assert (len(cascade.sections), len(expected) > 0) == (1, True)
    assert np.array_equal(vj.CascadeClassifier(cascade).detectMultiScale(scene), expected)


@pytest.mark.parametrize(("wanted", "other"), [((40, 170, 40), (200, 50, 200)), ((40, 40, 220), (220, 40, 40))])
def test_colour_tells_an_object_from_its_likeness_in_another_colour(wanted, other):
    """Green against magenta, and red against blue. Each two are equally bright."""
    rng = np.random.default_rng(0)

    def disc(size, colour):
        return cv2.circle(cv2.merge([texture(rng, size, size)] * 3), (size // 2,) * 2, size * 2 // 5, colour, -1)

    crops = [disc(32, wanted) for _ in range(80)]
    photos = [np.hstack([disc(96, other), cv2.merge([texture(rng, 96, 200)] * 3)]) for _ in range(30)]
    cascade = vj.train(crops, photos, stages=5, progress=False)
    [box] = vj.detect(np.hstack([disc(60, other), disc(60, wanted)]), cascade)
    assert iou(box, (60, 0, 60, 60)) > 0.5


@pytest.mark.parametrize(("variant", "depth", "window"), [("discrete", 1, (8, 8)), ("gentle", 8, (64, 8))])
def test_ferns_follow_the_variant_the_depth_and_the_window(shapes, tmp_path, variant, depth, window):
    options = {"variant": variant, "depth": depth, "window": window, "stages": 2, "progress": False}
    vj.train(shapes / "objects", shapes / "photos", output=tmp_path / "model.vj", **options)
    cascade = vj.load(tmp_path / "model.vj")
    assert (cascade.window, cascade.sections[0].ferns.depth) == (window, depth)
    assert all(stage["false_alarm_rate"] < 0.75 for stage in cascade.figures["stages"])

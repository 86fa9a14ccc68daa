import contextlib
import io
import json
import re

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import vj
from vj.evaluation.curves import Curve
from vj.evaluation.matching import ELLIPSES, GroundTruth, Predictions, match

HEADER = "image,x,y,width,height"


def evaluate(folder, labels, *detections, **options):
    """Rows of labels end in `ignore`, and those of detections in a score."""
    for index, rows in enumerate([labels, *detections]):
        lines = [f"{HEADER},{'score' if index else 'ignore'}", *(",".join(map(str, row)) for row in rows)]
        (folder / f"{index}.csv").write_text("\n".join(lines))
    for name, *_ in labels:
        (folder / name).touch()
    return vj.evaluate([folder / f"{index + 1}.csv" for index in range(len(detections))], folder / "0.csv", **options)


@settings(max_examples=15)
@given(st.integers(0, 2**32))
def test_average_precision_equals_pycocotools(tmp_path_factory, seed):
    rng = np.random.default_rng(seed)
    boxes = rng.uniform(15, 90, (40, 4))
    images = np.arange(40) % 8
    crowds = rng.random(40) < 0.15
    copied = rng.integers(40, size=120)
    found = np.abs(boxes[copied] + rng.normal(0, 7, (120, 4))) + 2
    scores = rng.random(120)
    report = evaluate(
        tmp_path_factory.mktemp("coco"),
        [(f"{image}.png", *box, int(crowd)) for image, box, crowd in zip(images, boxes, crowds, strict=True)],
        [(f"{image}.png", *box, score) for image, box, score in zip(images[copied], found, scores, strict=True)],
    )

    def rows(images, boxes, key, values):
        return [
            {"id": index + 1, "image_id": int(image), "category_id": 1, "bbox": list(box), "area": 1, key: value}
            for index, (image, box, value) in enumerate(zip(images, boxes, values, strict=True))
        ]

    with contextlib.redirect_stdout(io.StringIO()):
        truth = COCO()
        truth.dataset = {"info": {}, "images": [{"id": index} for index in range(8)], "categories": [{"id": 1}]}
        truth.dataset["annotations"] = rows(images, boxes, "iscrowd", crowds)
        truth.createIndex()
        theirs = COCOeval(truth, truth.loadRes(rows(images[copied], found, "score", scores)), "bbox")
        theirs.evaluate(), theirs.accumulate(), theirs.summarize()
    assert report.results[0].figures["average_precision"] == pytest.approx(theirs.stats[1], abs=1e-12)


@given(st.integers(0, 2**32))
def test_the_overlap_of_ellipses_is_that_of_their_pixels(seed):
    rng = np.random.default_rng(seed)
    major, minor = rng.uniform(60, 150, 2)
    angle = rng.uniform(-3, 3)
    box = rng.uniform(120, 230, 4)
    places = np.arange(0.5, 500) + 1j * np.arange(0.5, 500)[:, None]
    turned = (places - (250 + 250j)) * np.exp(-1j * angle)
    own = places - complex(*(box[:2] + box[2:] / 2))
    a, b = np.hypot(turned.real / major, turned.imag / minor) < 1, np.hypot(own.real / box[2], own.imag / box[3]) < 0.5
    details = np.array([[major, minor, angle, 250, 250, 0]])
    overlap = (a & b).sum() / (a | b).sum()
    truth = GroundTruth(np.zeros(1, int), np.array([[0.0, 0, 500, 500]]), details, np.zeros(1, bool), ELLIPSES)
    found = Predictions.of(np.zeros(1), box[None], np.ones(1))
    assert [match(truth, found, overlap + slack)[0] for slack in (-0.005, 0.005)] == [0, -1]


def test_second_boxes_are_false_ignored_objects_count_neither_way_and_ties_stay_together(tmp_path):
    labels = [("a.png", 0, 0, 20, 20, 0), ("a.png", 50, 0, 20, 20, 1), ("b.png", 0, 0, 100, 100, 0), ("c.png",)]
    found = [("a.png", 0, 0, 20, 20, 9), ("a.png", 50, 0, 20, 20, 8), ("a.png", 1, 0, 20, 20, 7)]
    [result] = evaluate(tmp_path, labels, [*found, ("b.png", 0, 0, 99, 99, 5), ("c.png", 0, 0, 9, 9, 5)]).results
    assert [result.curve.rate_at(budget) for budget in (0, 1, 2)] == [0.5, 0.5, 1]
    assert [result.curve.threshold_for(budget) for budget in (0, 1, 2)] == [9, 9, 5]
    assert [result.figures[key] for key in ("detection_rate", "precision", "false_positives")] == [1, 0.5, 2]
    assert [(row["from"], row["objects"]) for row in result.figures["heights"]] == [(0, 1), (96, 1)]


def test_framing_that_costs_matches_is_named_and_a_small_difference_is_noise(tmp_path):
    labels = [(f"{index}.png", 100, 100, 60, 90, 0) for index in range(50)]
    exact = [(*row[:5], 1) for row in labels]
    report = evaluate(tmp_path, labels, exact, exact[1:], [(row[0], 105, 130, 50, 50, 1) for row in labels])
    framing = report.results[2].figures["framing"]
    assert (framing["strict"]["detection_rate"], framing["fitted"]["detection_rate"]) == (0, 1)
    assert str(report).count("frames objects differently") == 1
    assert re.search(r"at 0 +-\d\.0 to \+0\.0 \(noise\) +-100\.0 to -100\.0\n", str(report))


def test_missing_images_and_strangers_are_named_with_file_and_line(tmp_path):
    with pytest.raises(vj.Error, match=r"1\.csv, line 3: among the labelled images, there is no image z\.png"):
        evaluate(tmp_path, [("a.png", 0, 0, 9, 9, 0)], [("a.png",), ("z.png", 0, 0, 9, 9, 1)])
    with pytest.raises(vj.Error, match=r"a\.png: the file is empty"):
        vj.evaluate("face", tmp_path / "0.csv")
    (tmp_path / "a.png").unlink()
    with pytest.raises(vj.Error, match=r"0\.csv, line 2: there is no image a\.png"):
        vj.evaluate("face", tmp_path / "0.csv")


def test_a_detector_that_finds_nothing_scores_zero(tmp_path):
    report = evaluate(tmp_path, [("a.png", 0, 0, 9, 9, 0)], [("a.png",)])
    [figures] = json.loads(json.dumps(report.to_dict(), allow_nan=False))["results"]
    assert (figures["average_precision"], figures["budgets"][0]["threshold"], "0.0%" in str(report)) == (0, None, True)


def test_a_printed_threshold_is_short_and_gives_the_same():
    curve = Curve.of(np.array([0.87490177, 0.34197904, 0.34191, 0.1]), np.ones(4), np.zeros(4), 4)
    assert [curve.rounded(own) for own in curve.thresholds[1:]] == [0.874, 0.34197, 0.341, 0.1]


@pytest.mark.parametrize("fault", ["gone.png,20,20,200,200,512,512", "1.png,20,20,200,200,900,700"])
def test_a_faulty_training_image_stops_only_an_evaluation_that_needs_it(tmp_path, astronaut, fault):
    for index in range(3):
        cv2.imwrite(tmp_path / f"{index}.png", np.roll(astronaut, index, axis=0))

    def evaluate(split_of_the_fault, **options):
        rows = [f"{index}.png,175,65,275,170,512,512,{split}" for index, split in [(0, "train"), (2, "test")]]
        lines = ["filename,xmin,ymin,xmax,ymax,width,height,split", *rows, f"{fault},{split_of_the_fault}"]
        (tmp_path / "boxes.csv").write_text("\n".join(lines))
        return vj.evaluate("face", tmp_path / "boxes.csv", **options)

    report = evaluate("train")
    assert report.results[0].figures["detection_rate"] == 1
    assert "Left out" in str(report)
    for split_of_the_fault, split in [("train", "all"), ("train", "train"), ("test", None)]:
        with pytest.raises(vj.Error, match=fault.split(",")[0]):
            evaluate(split_of_the_fault, split=split)

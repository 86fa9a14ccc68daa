import json
import re
from pathlib import Path

import cv2
import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from several_classes import model_finding

import vj

LEFT, MIDDLE, RIGHT = (20, 40, 60, 60), (150, 40, 60, 60), (300, 200, 100, 50)


def write(name, header, rows):
    lines = [f"image,x,y,width,height,{header}", *(",".join(map(str, row)) for row in rows)]
    Path(name).write_text("\n".join(lines), encoding="utf-8")
    return name


def labels(*names):
    """Of `face.png`, with one box for each name."""
    return write(
        "labels.csv",
        "class",
        [("face.png", *box, name) for box, name in zip((LEFT, RIGHT, MIDDLE), names, strict=False)],
    )


def table(*names):
    return write(
        "found.csv",
        "score,class",
        [("face.png", *box, 1, name) for box, name in zip((LEFT, RIGHT), names, strict=False)],
    )


def by_class(report, index=0):
    return {row["name"]: (row["objects"], row["average_precision"]) for row in report.results[index].figures["classes"]}


@pytest.mark.parametrize(("seed", "iou", "images"), [(0, 0.5, 8), (1, 0.75, 8), (2, 0.5, 1)])
def test_each_class_and_the_mean_equal_pycocotools(tmp_path, monkeypatch, seed, iou, images):
    """c has no detections, d has only crowds, and the labels lack e. One image has over 100 boxes of a class."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(seed)
    boxes, places, classes = rng.uniform(15, 90, (80, 4)), np.arange(80) % images, rng.choice(list("aabcd"), 80)
    crowds = (rng.random(80) < 0.1) | (classes == "d")
    copied = rng.integers(80, size=400)
    found, scores = np.abs(boxes[copied] + rng.normal(0, 5, (400, 4))) + 2, rng.random(400)
    found_classes = np.where(rng.random(400) < 0.8, classes[copied], rng.choice(list("abde"), 400))
    found_classes[found_classes == "c"] = "a"
    objects = list(zip(places.tolist(), boxes.tolist(), classes, crowds.astype(int).tolist(), strict=True))
    detections = list(zip(places[copied].tolist(), found.tolist(), found_classes, scores, strict=True))
    for index in range(images):
        Path(f"{index}.png").touch()
    files = [
        write(name, f"class,{last}", [(f"{image}.png", *box, *others) for image, box, *others in rows])
        for name, last, rows in [("found.csv", "score", detections), ("labels.csv", "ignore", objects)]
    ]
    [result] = vj.evaluate(*files, iou=iou).results

    def annotations(rows, key):
        return [
            {"id": number, "image_id": image, "category_id": ord(name), "bbox": box, "area": 1, key: value}
            for number, (image, box, name, value) in enumerate(rows, 1)
        ]

    truth = COCO()
    truth.dataset = {"info": {}, "images": [{"id": index} for index in range(images)]}
    truth.dataset["categories"] = [{"id": ord(name)} for name in "abcde"]
    truth.dataset["annotations"] = annotations(objects, "iscrowd")
    truth.createIndex()
    theirs = COCOeval(truth, truth.loadRes(annotations(detections, "score")), "bbox")
    theirs.params.iouThrs, theirs.params.maxDets = np.array([iou]), [1, 10, 1000]
    theirs.evaluate(), theirs.accumulate(), theirs.summarize()
    expected = [None if value < 0 else value for value in theirs.eval["precision"][0, :, :, 0, -1].mean(axis=0)]
    assert [row["name"] for row in result.figures["classes"]] == list("abcde")
    assert [row["average_precision"] for row in result.figures["classes"]] == pytest.approx(expected, abs=1e-12)
    assert result.figures["average_precision"] == pytest.approx(theirs.stats[1 if iou == 0.5 else 2], abs=1e-12)
    assert (min(expected[:2]) > 0.01, expected[2:]) == (True, [0, None, None])


def test_a_model_is_scored_by_class_in_text_json_and_html(run, monkeypatch):
    model_finding(monkeypatch, ["CAFE\u0301", "<i>", "extra"], (LEFT, 0, 2000), (RIGHT, 0, 30), (MIDDLE, 2))
    words = "evaluate", labels("café", "<i>", "unlearned"), "--model", "mine.vj"
    [figures] = json.loads(run(*words, "--format", "json")[1])["results"]
    rows = [(row["name"], row["objects"], row["detections"], row["average_precision"]) for row in figures["classes"]]
    assert rows == [("<i>", 1, 0, 0), ("café", 1, 2, 1), ("unlearned", 1, 0, 0), ("extra", 0, 1, None)]
    assert (figures["average_precision"], figures["false_positives"]) == (pytest.approx(1 / 3), 1)
    assert figures["average_precision_interval"] == pytest.approx([1 / 3] * 2)
    text = run(*words, "--report", "page.html")[1]
    assert re.search(r"\ncafé +1 +2 +100.0% +50.0% +1 +100.0% .*\nunlearned.*\nextra.*\nmean +33.3%", text)
    assert ("has not learned unlearned" in text, "figures of mine.vj: extra." in text) == (True, True)
    page = Path("page.html").read_text(encoding="utf-8")
    assert ("<i>" in page, "<td>&lt;i&gt;</td>" in page, "face.png: café, score" in page) == (False, True, True)


def test_our_own_table_scores_as_its_model_does(run, monkeypatch):
    cascade = model_finding(monkeypatch, ["+ve", "-ve"], (LEFT, 0), (RIGHT, 1))
    Path("found.csv").write_text(run("detect", "face.png", "--model", "mine.vj", "--format", "csv")[1])
    report = vj.evaluate([cascade, "found.csv"], labels("+ve", "-ve", "-ve"))
    assert by_class(report) == by_class(report, 1) == {"+ve": (1, 1), "-ve": (2, pytest.approx(51 / 101))}


@pytest.mark.parametrize(
    ("model", "labelled", "chosen", "expected", "note"),
    [
        (["x"], ["a"], None, {"a": (1, 1)}, ""),
        ([], [""], None, {"": (1, 1)}, ""),
        (["A "], ["a", "b"], None, {"a": (1, 1)}, "Only the class a is evaluated.* also have b"),
        ([], ["mine", "b"], None, {"mine": (1, 1)}, "Only the class mine is evaluated.*"),
        ([], ["a", "b"], "a", {"a": (1, 1)}, ""),
        (["x"], ["a", "b"], "a", {"a": (1, 1)}, "mine.vj finds x, which counts as a"),
        (["a", "b"], ["b", "a"], "B", {"b": (1, 0)}, "Other classes are left out .*: a"),
        (["a", "b"], [""], "a", {"a": (1, 1)}, "Other classes are left out .*: b"),
        (["a", "b"], ["a"], None, {"a": (1, 1), "b": (0, None)}, "Classes that the labels do not have .*: b"),
        (["a", "b"], ["a", "b", ""], None, {"a": (1, 1), "b": (1, 0)}, "Labelled boxes without a class .* 1"),
    ],
)
def test_classes_are_paired_and_the_report_says_how(run, monkeypatch, model, labelled, chosen, expected, note):
    report = vj.evaluate(model_finding(monkeypatch, model, (LEFT, 0)), labels(*labelled), class_name=chosen)
    assert by_class(report) == expected
    assert re.fullmatch(note, " ".join(report.to_dict()["notes"]).removesuffix("."))


@pytest.mark.parametrize(
    ("models", "labelled", "chosen", "message"),
    [
        ([["x"]], "ab", None, "finds only 'x', .* choose one with --class: a, b"),
        ([["a"], ["b"]], "ab", None, "different classes, .* --class"),
        (["ab"], [""], None, "the labels name none; choose one with --class"),
        (["ab"], "ab", "Nothing", "there is no class 'Nothing', only a, b"),
        (["xy"], "ab", None, "its classes are x, y, and not a, b"),
        (["ax"], "ab", "b", "its classes are a, x, and not b"),
    ],
)
def test_an_unclear_pairing_is_an_error(run, monkeypatch, models, labelled, chosen, message):
    with pytest.raises(vj.Error, match=message):
        vj.evaluate([model_finding(monkeypatch, names) for names in models], labels(*labelled), class_name=chosen)


def test_a_table_is_measured_on_all_classes_unless_one_is_chosen(run, monkeypatch):
    source = labels("a", "b")
    assert by_class(vj.evaluate(table("a"), source)) == {"a": (1, 1), "b": (1, 0)}
    assert by_class(vj.evaluate(table(), source)) == {"a": (1, 0), "b": (1, 0)}
    assert by_class(vj.evaluate(table("", ""), source, class_name="a"))["a"][0] == 1
    assert by_class(vj.evaluate([table("a", "b"), model_finding(monkeypatch, ["b"])], source)) == {"b": (1, 1)}
    for names, message in [([""], "names no classes, .* --class"), (["a", ""], "some of its boxes have no class")]:
        with pytest.raises(vj.Error, match=message):
            vj.evaluate(table(*names), source)


def test_a_class_that_only_another_split_has_is_not_in_the_mean(run, astronaut):
    for split in ("train", "test"):
        Path(split).mkdir()
        cv2.imwrite(f"{split}/face.png", astronaut)
    write("labels.csv", "class", [("train/face.png", *RIGHT, "b"), ("test/face.png", *LEFT, "a")])
    write("found.csv", "score,class", [("test/face.png", *LEFT, 1, "a"), ("test/face.png", *RIGHT, 1, "b")])
    report = vj.evaluate("found.csv", "labels.csv")
    figures = json.loads(json.dumps(report.to_dict(), allow_nan=False))["results"][0]
    assert (by_class(report), figures["average_precision"]) == ({"a": (1, 1), "b": (0, None)}, 1)
    assert figures["false_positives"] == figures["classes"][1]["false_positives"] == 1

import contextlib
import io
import json
import os
import re
import runpy
import shutil
import subprocess
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
from skimage import data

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
    boxes, images, crowds = rng.uniform(15, 90, (40, 4)), np.arange(40) % 8, rng.random(40) < 0.15
    copied = rng.integers(40, size=120)
    found, scores = np.abs(boxes[copied] + rng.normal(0, 7, (120, 4))) + 2, rng.random(120)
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
    (major, minor), angle, box = rng.uniform(60, 150, 2), rng.uniform(-3, 3), rng.uniform(120, 230, 4)
    places = np.arange(0.5, 500) + 1j * np.arange(0.5, 500)[:, None]
    turned, own = (places - (250 + 250j)) * np.exp(-1j * angle), places - complex(*(box[:2] + box[2:] / 2))
    a, b = np.hypot(turned.real / major, turned.imag / minor) < 1, np.hypot(own.real / box[2], own.imag / box[3]) < 0.5
    details, overlap = np.array([[major, minor, angle, 250, 250, 0]]), (a & b).sum() / (a | b).sum()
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


@pytest.mark.parametrize(
    ("name", "options", "floors"),
    [
        ("fddb", [], {"face": 86.5, "face-classic": 79}),
        ("mit-cmu", ["--min-size", 16], {"face": 91, "face-classic": 88}),
    ],
)
def test_benchmarks_agree_with_the_independent_scorer_and_the_models_hold_their_floors(
    public, run, name, options, floors
):
    if not os.environ.get("VJ_SCORER"):
        pytest.skip("VJ_SCORER does not name a scorer")
    score = runpy.run_path(os.environ["VJ_SCORER"])[name.replace("-", "_")]
    for model, floor in floors.items():
        Path("found.csv").write_text(
            run("detect", public / name, "--model", model, "--threshold", 0, "--format", "csv", *options)[1]
        )
        [figures] = json.loads(run("evaluate", public / name, "--detections", "found.csv", "--format", "json")[1])[
            "results"
        ]
        rates = [100 * row["detection_rate"] for row in figures["budgets"]]
        assert rates == pytest.approx(list(score(public / name, "found.csv").values()), abs=0.3)
        assert rates[1] >= floor


def test_crops_get_a_row_for_each_stage_and_a_warning(grey):
    faces = [grey[65 + shift : 170 + shift, 173:278] for shift in range(-2, 3)]
    report = vj.evaluate(["face", "face-classic"], positives=faces, negatives=[data.brick(), data.grass()[:50, :50]])
    for model, own in zip(["face", "face-classic"], report.results, strict=True):
        alarms = [row["false_alarm_rate"] for row in own["stages"]]
        assert (own["negatives"], len(alarms)) == (101, len(vj.load(model).figures["stages"]))
        assert own["hit_rate"] >= 0.8
        assert alarms == sorted(alarms, reverse=True) != [0] * len(alarms)
    assert re.search(r"640x480 photo has [\d,]+ windows, so .* [\d,]+ false windows", str(report))


def test_inspect_describes_any_model_and_draws_the_effort_on_the_face(run):
    status, out, _ = run("inspect", "face", "face.png")
    shares = [float(share) for share in re.findall(r"([\d.]+)%", out)]
    assert (status, len(shares), shares) == (0, len(vj.load().figures["stages"]), sorted(shares, reverse=True))
    assert 10 < float(re.search(r"costs ([\d.]+) features", out)[1]) < 100
    heat = vj.read_image("face-effort.png")[..., 1:].mean(axis=2)
    assert heat[105:130, 215:235].mean() > np.quantile(heat, 0.98)
    assert "LBP 24x24" in run("inspect", data.lbp_frontal_face_cascade_filename(), "--report", "lbp.html")[1]


PROBE = """<script>onload = () => document.title = JSON.stringify({
  loaded: [...document.images].map(image => image.naturalWidth > 0), scripts: document.scripts.length,
  text: document.body.innerText.includes("onerror=alert(1)")})</script>"""


@pytest.mark.skipif(not shutil.which("chromium") and not os.environ.get("CI"), reason="needs Chromium")
@pytest.mark.parametrize("command", ["evaluate", "inspect", "boost"])
def test_a_report_opens_whole_in_a_browser_and_names_stay_text(run, astronaut, tmp_path, command):
    name = "_<img src=x onerror=alert(1)>$^$"
    cv2.imwrite(f"{name}.png", astronaut)
    vj.load().save(f"{name}.vj")
    Path("labels.csv").write_text(f"{HEADER}\n{name}.png,10,300,80,80\n")
    Path("table.csv").write_text(f"{name},label\n" + "".join(f"{row},{row % 7 > 2}\n" for row in range(70)))
    words = {
        "evaluate": ["labels.csv", "--model", f"{name}.vj"],
        "inspect": [f"{name}.vj"],
        "boost": ["table.csv", "--compare"],
    }
    assert run(command, *words[command], "--report", "report.html")[0] == 0
    page = Path("report.html").read_text(encoding="utf-8")
    assert not re.search(r'(src|href)="(?!data:)', page)
    Path("report.html").write_text(page + PROBE, encoding="utf-8")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += " disable-sync dump-dom user-data-dir=profile" + " no-sandbox" * (
        hasattr(os, "geteuid") and not os.geteuid()
    )
    browser = ["chromium", *(f"--{flag}" for flag in flags.split()), (tmp_path / "report.html").as_uri()]
    dom = subprocess.run(browser, capture_output=True, text=True, timeout=90).stdout
    seen = json.loads(re.search("<title>(.*?)</title>", dom)[1])
    assert (set(seen["loaded"]), seen["scripts"], seen["text"]) == ({True}, 1, True)


def test_a_detector_that_finds_nothing_scores_zero(tmp_path):
    report = evaluate(tmp_path, [("a.png", 0, 0, 9, 9, 0)], [("a.png",)])
    [figures] = json.loads(json.dumps(report.to_dict(), allow_nan=False))["results"]
    assert (figures["average_precision"], figures["budgets"][0]["threshold"], "0.0%" in str(report)) == (0, None, True)


def test_a_printed_threshold_is_short_and_gives_the_same():
    curve = Curve.of(np.array([0.87490177, 0.34197904, 0.34191, 0.1]), np.ones(4), np.zeros(4), 4)
    assert [curve.rounded(own) for own in curve.thresholds[1:]] == [0.874, 0.34197, 0.341, 0.1]

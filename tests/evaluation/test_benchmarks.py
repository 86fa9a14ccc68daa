import json
import os
import runpy
from pathlib import Path

import pytest

import vj

OPTIONS = {"fddb": {}, "mit-cmu": {"min_size": 16}}


@pytest.mark.parametrize(
    ("name", "budget", "floors"),
    [("fddb", "284", {"face": 0.895, "face-classic": 0.825}), ("mit-cmu", "31", {"face": 0.91, "face-classic": 0.88})],
)
def test_the_bundled_models_hold_their_floors(public, name, budget, floors):
    report = vj.evaluate(list(floors), public / name, **OPTIONS[name])
    for result, floor in zip(report.results, floors.values(), strict=True):
        [rate] = [row["detection_rate"] for row in result.figures["budgets"] if row["name"] == budget]
        assert rate >= floor


@pytest.mark.skipif(not os.environ.get("VJ_SCORER"), reason="VJ_SCORER does not name a scorer")
@pytest.mark.parametrize(("name", "floor"), [("wider", 84), ("masks-test", 80)])
def test_the_default_model_holds_its_floors_in_scenes_and_on_masks(public, run, name, floor):
    _, table, _ = run("detect", public / name / "images", "--threshold", 0, "--format", "csv")
    Path("found.csv").write_text(table)
    assert runpy.run_path(os.environ["VJ_SCORER"])["boxes"](public / name, "found.csv")[50] >= floor


@pytest.mark.skipif(not os.environ.get("VJ_SCORER"), reason="VJ_SCORER does not name a scorer")
@pytest.mark.parametrize("model", ["face", "face-classic"])
@pytest.mark.parametrize("name", OPTIONS)
def test_the_rates_agree_with_an_independent_scorer(public, run, name, model):
    score = runpy.run_path(os.environ["VJ_SCORER"])[name.replace("-", "_")]
    options = [f"--{key.replace('_', '-')}={value}" for key, value in OPTIONS[name].items()]
    _, table, _ = run("detect", public / name, "--model", model, "--threshold", 0, "--format", "csv", *options)
    Path("found.csv").write_text(table)
    _, report, _ = run("evaluate", public / name, "--detections", "found.csv", "--format", "json")
    [figures] = json.loads(report)["results"]
    rates = [100 * row["detection_rate"] for row in figures["budgets"]]
    assert rates == pytest.approx(list(score(public / name, "found.csv").values()), abs=0.3)


@pytest.mark.skipif(not os.environ.get("VJ_SCORER"), reason="VJ_SCORER does not name a scorer")
def test_the_default_models_eyes_hold_their_floors(public, run):
    Path("found.csv").write_text(run("detect", public / "mit-cmu", "--landmarks", "--format", "csv")[1])
    rates = runpy.run_path(os.environ["VJ_SCORER"])["eyes"](public / "mit-cmu", "found.csv")
    assert (rates[0.1] >= 55, rates[0.25] >= 97) == (True, True)

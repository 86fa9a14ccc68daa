import re
from dataclasses import replace

import cv2
import pytest
from skimage import data

import vj


def test_crops_get_a_row_for_each_stage_and_a_warning(grey):
    faces = [grey[65 + shift : 170 + shift, 173:278] for shift in range(-2, 3)]
    report = vj.evaluate(["face", "face-classic"], positives=faces, negatives=[data.brick(), data.grass()[:50, :50]])
    for model, result in zip(["face", "face-classic"], report.results, strict=True):
        alarms = [row["false_alarm_rate"] for row in result["stages"]]
        assert (result["negatives"], len(alarms)) == (101, len(vj.load(model).figures["stages"]))
        assert result["hit_rate"] >= 0.8
        assert alarms == sorted(alarms, reverse=True)
        assert alarms[0] > 0.1 > 0.02 > alarms[-1]
    assert re.search(r"640x480 photo has [\d,]+ windows, so .* [\d,]+ false windows", str(report))


@pytest.fixture
def split_set(tmp_path, grey):
    """Four photos to train on, two to validate and one to test. Each has a face and a flag."""
    rows = ["image,x,y,width,height,class"]
    for index, split in enumerate(["train"] * 4 + ["valid"] * 2 + ["test"]):
        (tmp_path / split).mkdir(exist_ok=True)
        cv2.imwrite(tmp_path / split / f"{index}.png", grey[:200, :300])
        rows += [f"{split}/{index}.png,175,65,100,105,face", f"{split}/{index}.png,10,10,50,50,flag"]
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    return tmp_path / "labels.csv"


@pytest.mark.parametrize(("split", "photos"), [(None, 1), ("valid", 2), ("train", 4), ("all", 7)])
def test_crops_come_from_the_split_and_the_class_that_whole_photos_would(split_set, grey, split, photos):
    report = vj.evaluate("face", positives=split_set, negatives=[split_set, grey[:30, :30]], split=split)
    [result] = report.results
    assert (result["positives"], result["hit_rate"]) == (photos, 1)
    assert 20 * photos < result["negatives"] <= 100 * photos + 1
    assert "Only the class face" in str(report)
    assert (f"positives are those of the {split or 'test'} split" in str(report)) == (split != "all")


@pytest.mark.parametrize(("split", "crops"), [(None, 1), ("train", 4), ("all", 7)])
def test_plain_crops_have_the_splits_of_their_folders(split_set, grey, split, crops):
    split_set.unlink()
    [result] = vj.evaluate("face", positives=split_set.parent, negatives=[grey[:30, :30]], split=split).results
    assert result["positives"] == crops


@pytest.mark.parametrize("option", [{"iou": 0.5}, {"false_positives": 0}])
def test_options_for_whole_photos_are_refused(grey, option):
    with pytest.raises(vj.Error, match="does not go with --positives"):
        vj.evaluate("face", positives=[grey], negatives=[grey[:30, :30]], **option)


def test_a_split_or_a_class_that_the_crops_lack_is_an_error(split_set, grey):
    with pytest.raises(vj.Error, match="the positives: the split must be all, not 'test'"):
        vj.evaluate("face", positives=[grey], negatives=[grey[:30, :30]], split="test")
    with pytest.raises(vj.Error, match="choose one with --class: face, flag"):
        vj.evaluate(replace(vj.load("face"), name="cats.vj"), positives=split_set, negatives=[grey[:30, :30]])

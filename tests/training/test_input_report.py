import re
import shutil
from pathlib import Path

import pytest

import vj
from vj.dataset.findings import Findings
from vj.dataset.sources import list_images

from helpers import PLACES
from label_files import YOLO, table, write


@pytest.fixture
def labelled(run, scenes):
    """`set/labels.csv` has 14 images, of which 2 are for testing. One of its objects is misspelled."""
    shutil.copytree(scenes / "images", "set/images")
    rows = [
        f"{index}.png,{x},{y},{size},{size},ring,{'test' if index > 11 else 'train'}"
        for index in range(14)
        for x, y, size in PLACES
    ]
    rows[0] = rows[0].replace("ring", "ring.")
    Path("set/labels.csv").write_text("\n".join(["image,x,y,width,height,class,split", *rows]))
    return Path("set/labels.csv")


def test_a_check_lists_each_class_and_split_and_writes_nothing(run, labelled):
    before = set(Path().rglob("*"))
    status, out, err = run("train", "--positives", "set", "--check")
    assert (status, "Nothing was trained" in out, set(Path().rglob("*"))) == (0, True, before)
    for line in [f"CSV labels in {re.escape(str(labelled))}", "train +test", "images +12 +2"]:
        assert re.search(line, err)
    assert re.search(r"class ring +35 in 12 +6 in 2\n +class ring\. +1 in 1 +0 in 0", err)
    assert "background: ring. (1)" in run("train", "--positives", "set", "--check", "--class", "ring")[2]
    assert "background" not in run("train", "--positives", "set", "--check", "--class", "ring", "--class", "ring.")[2]


def test_in_python_a_check_returns_the_counts_and_the_faults(labelled):
    moved = shutil.move(labelled, "photos")
    report = vj.train(moved, images="set/images", check=True, progress=False)
    assert report.objects == {"ring": {"train": 35, "test": 6}, "ring.": {"train": 1}}
    assert [Path(name).name for name in report.faults["Left untouched, as the test split"]] == ["12.png", "13.png"]
    assert "35 in 12" in str(report)


def test_every_fault_is_saved_beside_the_model_but_never_over_a_users_file(run, labelled):
    write(Path("set"), " ".join(f"images/new{index}.jpg" for index in range(9)))
    Path("set/images/5.png").unlink()
    words = "train", "--positives", "set", "--check", "--output", "set/m.vj"
    assert [run(*words)[0] for _ in range(2)] == [0, 0]
    text = (faults := Path("set/m.vj.faults.txt")).read_text()
    assert (text.count(".jpg"), "there is no image 5.png" in text, Path("set/m.vj").exists()) == (9, True, False)
    faults.write_text(text + "My own notes")
    assert ("in the way" in run(*words)[2], faults.read_text()) == (True, text + "My own notes")


def test_many_missing_images_are_an_error(run, labelled):
    for index in range(2):
        Path(f"set/images/{index}.png").unlink()
    assert "no image 0.png (1 more" in run("train", "--positives", "set", "--check")[2].splitlines()[-1]


def test_options_that_the_input_cannot_follow_are_errors(run, labelled, scenes, shapes):
    for source, option, message in [
        ("set", ["--class", "Nothing"], "no class 'Nothing', only ring, ring."),
        (scenes, ["--class", "ring"], "have no classes"),
        (shapes / "objects", ["--class", "ring"], "have no labels"),
        (shapes / "objects", ["--images", "set"], "have no labels"),
        ("set", ["--images", "nowhere"], "nowhere: no such"),
    ]:
        status, _, err = run("train", "--positives", source, "--check", *option)
        assert (status, message in err) == (1, True), err
    with pytest.raises(SystemExit):
        run("train", "--positives", "set")


def test_a_class_has_one_spelling_in_all_sources_and_need_be_in_only_one(tmp_path):
    write(tmp_path / "first", "a.jpg", {"all.csv": table("a.jpg", label="Caf\u00e9")})
    write(tmp_path / "second", "b.jpg", {"b.txt": YOLO + "1 .5 .5 .1 .1", "classes.txt": "cafe\u0301\nbar"})
    records = list_images([tmp_path / "first", tmp_path / "second"], "positives", Findings(), ["CAF\u00c9", "bar"])
    assert [record.classes for record in records] == [("Caf\u00e9",), ("Caf\u00e9", "bar")]


def test_named_files_of_different_classes_add_up_and_a_later_correction_is_listed(tmp_path):
    texts = {
        name: table("a.jpg", box=[x, 1, 9, 9], label=name[:3]) for name, x in [("cat", 1), ("dog", 20), ("cat2", 40)]
    }
    write(tmp_path, "a.jpg", texts)
    for other, lefts, lines in [("dog", [1, 20], 0), ("cat2", [40], 2)]:
        [record] = list_images([tmp_path / "cat", tmp_path / other], "positives", findings := Findings())
        assert (record.boxes[:, 0].tolist(), record.objects, len(findings.lines())) == (lefts, len(lefts), lines)


def test_a_corrected_export_of_detections_is_a_second_source(run, labelled):
    assert run("detect", "photos", "--format", "yolo", "--output", "more")[0] == 0
    Path("more/dataset/labels/blank.txt").write_text("0 0.5 0.5 0.1 0.1\n")
    report = vj.train(["set", "more"], check=True, progress=False)
    assert {name: sum(counts.values()) for name, counts in report.objects.items()} == {
        "ring": 41,
        "ring.": 1,
        "face": 2,
    }

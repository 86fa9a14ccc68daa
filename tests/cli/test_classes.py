import csv
import io
import json
from pathlib import Path

import cv2
import numpy as np
import pytest
import yaml
from several_classes import model_finding

import vj
from vj.detection.pixel_aspect import on_resized
from vj.labels.class_names import from_cell, to_cell
from vj.labels.reading import read_labels
from vj.rendering.class_folders import class_folders

from helpers import write_video

NAMES = "=1+1", "never found", "<b>é/人\x1b[2J"
LEFT, RIGHT = (20, 40, 60, 60), (300, 200, 100, 50)
MINE = "--model", "mine.vj"


@pytest.fixture
def cascade(monkeypatch):
    return model_finding(monkeypatch, NAMES, (LEFT, 2, 2000), (RIGHT, 0, 30))


def test_detections_list_their_classes_last_and_keep_them_when_cut_or_resized(cascade, astronaut):
    found = vj.detect(astronaut, cascade)
    assert [list(record.items())[-1] for record in found.records()] == [("class", NAMES[2]), ("class", NAMES[0])]
    assert json.loads(json.dumps(found[1:].to_dict()))["classes"] == [NAMES[0]]
    assert on_resized(found, astronaut, astronaut[::2]).to_dict()["classes"] == [NAMES[2], NAMES[0]]
    assert "<td>&lt;b&gt;é/人\\x1b[2J</td>" in found._repr_html_()
    assert vj.detect(astronaut * 0, cascade).to_dict()["classes"] == []


def test_a_model_whose_labels_named_no_class_has_no_class_column(run, astronaut):
    faces = vj.detect(astronaut)
    assert (faces.classes.tolist(), "classes" in faces.to_dict(), "class" in faces.records()[0]) == (["face"], 0, 0)
    assert run("detect", "face.png", "--format", "csv")[1].startswith("image,x,y,width,height,score\n")


def test_every_table_ends_in_the_class_as_harmless_text(run, cascade):
    header, blank, *rows = csv.reader(io.StringIO(run("detect", "photos", *MINE, "--format", "csv", "--landmarks")[1]))
    assert (header[-2:], blank[-1], [row[-1] for row in rows]) == (["right_mouth_y", "class"], "", [NAMES[2], "'=1+1"])
    listed = json.loads(run("detect", "face.png", *MINE, "--format", "jsonl")[1])["detections"]
    assert [row["class"] for row in listed] == [NAMES[2], NAMES[0]]
    table = run("detect", "face.png", *MINE)[1]
    assert [line.split()[-1] for line in table.splitlines()] == ["class", "<b>é/人\\x1b[2J", "=1+1"]
    assert "classes =1+1, never found, <b>é/人\\x1b[2J;" in run("inspect", "mine.vj")[1]


@pytest.mark.parametrize("command", [["detect"], ["detect", "--no-track"], ["webcam", "--no-window", "--no-track"]])
def test_a_video_s_rows_have_their_classes(run, monkeypatch, grey, command):
    model_finding(monkeypatch, NAMES, (LEFT, 2), ((100, 40, 50, 50), 0))
    write_video("clip.mp4", [cv2.merge([grey[:120, :160]] * 3)] * 2)  # so small that it is always scanned whole
    rows = csv.DictReader(io.StringIO(run(*command, "clip.mp4", *MINE, "--format", "csv")[1]))
    assert {(row["x"], row["class"]) for row in rows if row["x"]} == {("20", NAMES[2]), ("100", "'=1+1")}


def test_one_named_class_gets_the_column_but_no_folder_or_colour(run, monkeypatch, astronaut):
    unnamed = vj.draw(astronaut, vj.detect(astronaut, model_finding(monkeypatch, [], (LEFT, 0))))
    assert np.array_equal(
        vj.draw(astronaut, vj.detect(astronaut, model_finding(monkeypatch, ["a"], (LEFT, 0)))), unnamed
    )
    assert run("detect", "face.png", *MINE, "--format", "csv", "--crops", "crops")[1].endswith(",a\n")
    assert list(Path("crops").iterdir()) == [Path("crops/face_0.png")]


def test_exports_list_every_class_and_read_back(run, monkeypatch):
    names = ["no", "a: #b", "Zoë 人"]
    model_finding(monkeypatch, names, (LEFT, 2, 2000), (RIGHT, 0, 30))
    Path("found.json").write_text(run("detect", "face.png", *MINE, "--format", "coco")[1])
    categories = json.loads(Path("found.json").read_text())["categories"]
    assert [(category["id"], category["name"]) for category in categories] == list(enumerate(names, 1))
    assert run("detect", "face.png", *MINE, "--format", "yolo", "--landmarks")[0] == 0
    settings = yaml.safe_load(Path("vj-labels/data.yaml").read_text())
    assert (settings["names"], list(settings["kpt_names"])) == (dict(enumerate(names)), [0, 1, 2])
    assert Path("vj-labels/dataset/classes.txt").read_text(encoding="utf-8").splitlines() == names
    for source in ("found.json", "vj-labels"):
        [image] = read_labels(source).images
        assert (image.classes, image.boxes.round().tolist()) == ((names[2], names[0]), [list(LEFT), list(RIGHT)])


@pytest.mark.parametrize("kind", ["csv", "jsonl", "coco", "yolo"])
def test_hide_covers_one_class_of_our_own_list(run, cascade, astronaut, kind):
    boxes = {"csv": "list.csv", "jsonl": "list.jsonl", "coco": "list.json", "yolo": "vj-labels"}[kind]
    out = run("detect", "face.png", *MINE, "--format", kind)[1]
    if kind != "yolo":
        Path(boxes).write_text(out, encoding="utf-8")
    assert run("hide", "face.png", "--boxes", boxes, "--class", "=1+1", "--output", "safe.png")[0] == 0
    covered = cv2.imread("safe.png")
    assert (np.ptp(covered[200:250, 300:400]), np.array_equal(covered[:180], astronaut[:180])) == (0, True)


def test_hide_says_that_it_covers_boxes_without_a_class(run):
    Path("list.csv").write_text("image,x,y,width,height,class\nface.png,1,1,9,9,\nface.png,20,1,9,9,a\n")
    status, _, err = run("hide", "face.png", "--boxes", "list.csv", "--class", "a", "--output", "safe.png")
    assert (status, "no class for 1 box" in err) == (0, True)


def test_crops_go_into_a_folder_for_each_class_and_replace_no_other_picture(run, cascade, astronaut):
    assert [run("detect", ".", *MINE, "--crops", "crops")[0] for _ in range(2)] == [0, 0]
    crops = {path.as_posix(): cv2.imread(path).shape[:2] for path in Path("crops").glob("*/*.png")}
    assert crops == {"crops/_b_é_人_[2J/face_0.png": (60, 60), "crops/=1+1/face_1.png": (50, 100)}
    assert sorted(path.name for path in Path("crops").iterdir()) == ["=1+1", "_b_é_人_[2J", "never found"]
    cv2.imwrite("crops/=1+1/face_1.png", astronaut)
    assert "in the way" in run("detect", "face.png", *MINE, "--crops", "crops")[2]


def test_any_class_gets_a_visible_folder_of_its_own():
    names = "..", "../up", "a/b", "a:b", "A_B", "CON", ".hidden", "end.", "人" * 200, "C:\\x", "\udc80"
    folders = list(class_folders("out", names).values())
    assert {folder.parent for folder in folders} == {Path("out")}
    expected = ["__", "_._up", "a_b", "a_b-2", "A_B-3", "_CON", "_hidden", "end_", "人" * 60, "C__x", "_"]
    assert [folder.name for folder in folders] == expected


@pytest.mark.parametrize("name", ["-ve", "@x", " =1", "'=1", "'tis", "a-b", ""])
def test_a_cell_is_never_a_formula_and_gives_its_name_back(name):
    assert (to_cell(name).lstrip().startswith(tuple("=+-@")), from_cell(to_cell(name))) == (False, name)


def test_each_class_is_drawn_in_its_colour_with_a_name_that_can_be_read(monkeypatch):
    image = np.ones((300, 420, 3), np.uint8)

    def drawn(names, *rows):
        return vj.draw(image, vj.detect(image, model_finding(monkeypatch, names, *rows)))

    both, alone = drawn("ab", (LEFT, 0), (RIGHT, 1)), drawn("ab", (RIGHT, 1))
    assert np.abs(both[70, 20].astype(int) - both[220, 300]).max() > 100
    assert np.array_equal(both[150:], alone[150:])
    assert not np.array_equal(alone, drawn("ac", (RIGHT, 1)))
    assert np.array_equal(drawn(["a", "\U00013000"], (RIGHT, 1)), drawn(["a", "class 1"], (RIGHT, 1)))
    assert drawn(["a", "w" * 30], (RIGHT, 1))[198, 299].max() > 1  # the label has moved left, to stay in the picture

import csv
import json
from pathlib import Path

import cv2
import numpy as np
import pytest

import vj
from vj.labels.reading import read_labels

from helpers import moving_face, write_video


@pytest.fixture
def pair(run, astronaut):
    """A photo with two faces, of which the left one is smaller."""
    picture = np.hstack([np.pad(cv2.resize(astronaut, (256, 256)), ((0, 256), (0, 0), (0, 0))), astronaut])
    cv2.imwrite("pair.png", picture)
    return vj.detect(picture)


def test_tables_gain_landmarks_only_when_asked(run, pair):
    assert run("detect", "pair.png", "--format", "csv")[1].startswith("image,x,y,width,height,score\n")
    rows = list(
        csv.DictReader(run("detect", "pair.png", "photos/blank.png", "--format=csv", "--landmarks")[1].splitlines())
    )
    line = json.loads(run("detect", "pair.png", "--format=jsonl", "--landmarks")[1])
    expected = [{key: value for key, value in record.items() if key != "id"} for record in pair.records()]
    assert [{key: float(row[key]) for key in list(row)[1:]} for row in rows[:2]] == line["detections"] == expected
    assert rows[2]["nose_x"] == ""
    header, first, _ = run("detect", "pair.png", "--landmarks")[1].splitlines()
    assert (len(first), first.split()[-1]) == (len(header), f"{pair.landmarks[0, 4, 1]:.1f}")


@pytest.mark.parametrize("format", ["csv", "coco", "yolo"])
def test_exported_landmarks_read_back_as_keypoints(run, pair, format):
    out = run("detect", "pair.png", "--format", format, "--landmarks")[1]
    source = Path({"csv": "list.csv", "coco": "list.json", "yolo": "vj-labels"}[format])
    if format != "yolo":
        source.write_text(out)
    [image] = read_labels(source).images
    assert image.keypoints.names == pair.landmark_names
    assert image.keypoints.points == pytest.approx(pair.landmarks, abs=0.006)


def test_evaluation_points_out_labels_whose_left_is_the_persons_left(run):
    table = run("detect", "face.png", "--format=csv", "--landmarks")[1].replace("score", "note")
    for text, expected in [
        (table, False),
        (table.replace("left", "L").replace("right", "left").replace("L", "right"), True),
    ]:
        Path("labels.csv").write_text(text)
        assert ("Exchange those names" in run("evaluate", "labels.csv")[1]) == expected


def test_another_tools_landmarks_are_evaluated(run, pair):
    Path("labels.csv").write_text("image,x,y,width,height,nose_x,nose_y\npair.png,0,0,50,200,20,20")
    rows = [
        "image,x,y,width,height,score,nose_x,nose_y",
        "pair.png,300,0,50,200,0.2,0,0",
        "pair.png,0,0,50,200,0.9,23,24",
    ]
    Path("found.csv").write_text("\n".join(rows))
    [result] = json.loads(run("evaluate", "labels.csv", "--detections", "found.csv", "--format=json")[1])["results"]
    assert result["landmarks"]["mean_errors"] == {"nose": 0.05}


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ([], {}),
        (["--align"], {"align": True}),
        (["--crop-size=80x100", "--margin=0.4"], {"size": (80, 100), "margin": 0.4}),
    ],
)
def test_saved_crops_equal_those_from_python(run, pair, flags, options):
    status, out, _ = run("detect", "pair.png", "--crops", "crops", "--largest", *flags)
    largest = pair.largest()
    assert (status, len(pair), largest.boxes[0, 0] > 256, len(out.splitlines())) == (0, 2, True, 2)
    [path] = Path("crops").iterdir()
    assert path.name == f"pair_{largest.ids[0]}.png"
    assert np.array_equal(cv2.imread(path), vj.crop("pair.png", largest, **options)[0])


def test_a_video_gives_aligned_crops_and_landmarks(run, grey):
    write_video("clip.mp4", moving_face(grey, 4))
    out = run("detect", "clip.mp4", "--crops", "crops", "--align", "--landmarks", "--format=csv")[1]
    assert [bool(row["nose_y"]) for row in csv.DictReader(out.splitlines())] == [False, True, True, True]
    assert [cv2.imread(path).shape for path in Path("crops").iterdir()] == [(112, 112, 3)] * 3


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--align"], "need --crops"),
        (["--crops=c", "--margin=30"], "from 0 to 4"),
        (["--crops=c", "--align", "--model=face-classic"], "this model has none"),
        (["--landmarks", "--model=face-classic"], "face-classic has no landmarks"),
    ],
)
def test_options_that_cannot_work_are_refused_before_any_output(run, flags, message):
    status, out, err = run("detect", "face.png", *flags)
    assert (status, out, message in err, Path("c").exists()) == (1, "", True, False)

import csv
import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

import vj
from vj.runtime.progress import progress_bar


def test_the_demo_prints_a_face_and_saves_the_picture(run, astronaut):
    status, out, _ = run("demo")
    [(x, y, _, height)] = vj.detect(astronaut)
    assert (status, out.splitlines()[1].split()[:3]) == (0, ["astronaut.png", str(x), str(y)])
    assert vj.read_image("vj-demo.png")[y + height // 2, x].tolist() == [80, 230, 60]


def test_all_formats_give_the_librarys_boxes_and_only_the_table_rounds_its_scores(run):
    found = vj.detect("face.png", threshold=0)
    expected = [[*box, score] for box, score in zip(found, found.scores.tolist(), strict=True)]
    table, rows, lines = (
        run("detect", "photos", "--threshold", 0, "--format", name)[1] for name in ("table", "csv", "jsonl")
    )
    rows = list(csv.reader(io.StringIO(rows)))
    lines = [json.loads(line) for line in lines.splitlines()]
    assert rows[:2] == [["image", "x", "y", "width", "height", "score"], [str(Path("photos/blank.png")), *[""] * 5]]
    assert lines[0]["detections"] == []
    assert [list(map(float, row[1:])) for row in rows[2:]] == expected
    assert [list(each.values()) for each in lines[1]["detections"]] == expected
    rounded = [[*map(str, row[:4]), f"{row[4]:.3f}"] for row in expected]
    assert [line.split()[1:] for line in table.splitlines()[2:]] == rounded


def test_angles_add_a_column(run, astronaut):
    cv2.imwrite("side.png", np.rot90(astronaut, -1))
    header, row, *_ = run("detect", "--angles", "-90,90", "side.png", "--format", "csv")[1].splitlines()
    assert (header.split(",")[-1], float(row.split(",")[-1])) == ("angle", pytest.approx(-93, abs=2))


def test_bad_files_get_a_line_each_and_the_others_their_results(run):
    Path("empty").mkdir()
    Path("photos/broken.jpg").write_text("hello")
    status, out, err = run("detect", "missing.png", "empty", "photos", "--format", "csv")
    assert (status, len(out.splitlines())) == (1, 3)
    assert err.splitlines() == [
        "vj: empty: the folder holds no images",
        "vj: missing.png: No such file or directory",
        f"vj: {Path('photos/broken.jpg')}: not an image in a known format",
    ]


def test_a_bad_model_gets_one_line(run):
    assert run("detect", "face.png", "--model", "cars.vj") == (1, "", "vj: cars.vj: No such file or directory\n")


def test_drawings_keep_their_folders_and_never_collide(run):
    assert run("detect", "face.png", "photos", "photos/more/face.png", "--draw", "out")[0] == 0
    names = sorted(path.relative_to("out").as_posix() for path in Path("out").rglob("*.png"))
    assert names == ["blank.png", "face-2.png", "face.png", "more/face.png"]


def test_several_inputs_need_a_folder(run):
    assert run("detect", "photos", "--draw", "one.png") == (
        1,
        "",
        "vj: one.png: there are 2 inputs, so name a folder\n",
    )


def test_pictures_are_known_by_their_content_and_other_files_are_counted(run):
    for name in ("a.jpg_large", "noext", "not a film.mp4"):
        shutil.copy("face.png", f"photos/{name}")
    Path("photos/notes.txt").write_text("hello")
    Path("photos/more/letter.pdf").write_text("%PDF-1.4")
    status, out, err = run("detect", "photos", "--draw", "out")
    assert (status, len(out.splitlines()), err.startswith("Skipped 2 files, as not an image")) == (0, 6, True)
    assert all(Path("out", name).exists() for name in ("a.jpg_large.png", "noext.png", "not a film.mp4.png"))


@pytest.mark.parametrize(("ending", "times"), [("tif", ["", "", ""]), ("gif", ["0.0", "0.1", "0.3"])])
def test_every_page_is_scanned_and_drawn(run, grey, ending, times):
    blank, *others = (Image.fromarray(own) for own in (grey * 0, grey, grey[:, ::-1]))
    blank.save(name := f"a.{ending}", save_all=True, append_images=others, duration=[100, 200, 300])
    rows = list(csv.DictReader(io.StringIO(run("detect", name, "--format", "csv", "--draw", "out", "--crops", "c")[1])))
    assert [(row["frame"], bool(row["x"])) for row in rows] == [("0", False), ("1", True), ("2", True)]
    assert ([row["time"] for row in rows], Image.open(f"out/{name}").n_frames) == (times, 3)
    assert sorted(os.listdir("c")) == ["a_000001-0.png", "a_000002-0.png"]


@pytest.mark.parametrize(
    "words",
    [
        "detect http://user:secret@127.0.0.1/x",
        "detect http://127.0.0.1/x.mp4?key=secret --draw out",
        "detect rtsp://127.0.0.1/user=me&password=secret",
        "detect face.png --model https://user:se/cret@secret@127.0.0.1/a.vj",
        "detect face.png --draw ftp://user:secret@127.0.0.1/a.png",
        "inspect face http://user:secret@127.0.0.1/x.jpg --draw a.png",
        "evaluate http://user:secret@127.0.0.1/labels.csv",
        "train --positives http://user:secret@127.0.0.1/x --output a.vj",
        "hide face.png --boxes http://user:secret@127.0.0.1/x --output safe",
        "demo http://user:secret@127.0.0.1/x",
    ],
)
def test_no_message_has_a_password(run, capsys, words):
    try:
        status, *texts = run(*words.split())
    except SystemExit as stop:
        status = stop.code
        texts = capsys.readouterr()
    assert (status > 0, "127.0.0.1" in texts[1], "secret" in "".join(texts)) == (True, True, False)


@pytest.mark.parametrize("option", ["--model", "--draw", "--threshold"])
def test_a_second_value_does_not_replace_the_first_in_silence(run, capsys, option):
    with pytest.raises(SystemExit):
        run("detect", "face.png", option, "0", option, "1")
    assert f"{option} is given twice" in capsys.readouterr().err


def test_progress_bars_show_only_on_a_terminal(monkeypatch):
    for terminal in (False, True):
        monkeypatch.setattr(sys, "stderr", stream := io.StringIO())
        stream.isatty = lambda terminal=terminal: terminal
        with progress_bar("work", 3, "steps") as bar:
            assert bar.disable is not terminal


@pytest.mark.skipif(sys.platform == "win32", reason="no such file names there")
def test_file_names_stay_text(run):
    name = '=SUM(1,2)"\x1b[2J\n.png'
    Path("face.png").rename(name)
    assert list(csv.reader(io.StringIO(run("detect", name, "--format", "csv")[1])))[1][0] == f"./{name}"
    assert json.loads(run("detect", name, "--format", "jsonl")[1])["image"] == name
    assert r"\x1b[2J\n.png" in run("detect", name)[1]


def test_a_closed_pipe_ends_quietly(run):
    process = subprocess.Popen(
        [sys.executable, "-m", "vj", "detect", "photos"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    process.stdout.close()
    assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_an_xml_output_selects_the_classic_recipe_and_converts_back(run, shapes):
    sources = "--positives", shapes / "objects", "--negatives", shapes / "photos", shapes / "crops"
    assert run("train", *sources, "--output", "models/a.xml", "--window", "20x18", "--stages", 2, "--seed", 3)[0] == 0
    assert run("convert", "models/a.xml", "a.vj")[0] == 0
    cascade = vj.load("a.vj")
    assert (cascade.window, cascade.recipe["name"], cascade.recipe["seed"], len(cascade.figures["stages"])) == (
        (20, 18),
        "classic",
        3,
        2,
    )
    assert "overwrite" in run("convert", "a.vj", "./a.vj")[2]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["a.xml", "--recipe", "accurate"], "only the classic"),
        (["face.png"], "must end in"),
        (["face.png/a.vj"], "cannot write"),
    ],
)
def test_a_bad_output_fails_before_training(run, words, message):
    status, _, err = run("train", "--positives", "missing", "--negatives", "missing", "--output", *words)
    assert status == 1
    assert message in err

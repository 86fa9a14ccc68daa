import contextlib
import glob
import os
import shutil
import stat
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import HealthCheck, event, given, settings
from hypothesis import strategies as st
from PIL import Image

import vj

from films import film, noise


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "words",
    [
        "detect photos/blank.png --draw face.png",
        "detect --draw face.png photos/blank.png",
        "detect face.png --draw photos/more",
        "detect face.png --crops kept",
        "detect clip.mp4 --draw holiday.mp4",
        "webcam clip.mp4 --no-window --draw holiday.mp4",
        "hide photos/blank.png --boxes boxes.csv --output face.png",
        "demo --draw face.png",
        "inspect face photos/blank.png --draw face.png",
        "train --positives SHAPES/objects --negatives SHAPES/photos --stages 1 --output kept/a.vj",
    ],
)
def test_only_overwrite_replaces_a_picture_that_vj_did_not_write_and_then_a_second_run_works(run, shapes, words):
    os.mkdir("kept")
    for name in ("kept/face_0.png", "kept/a.vj.samples.png"):
        shutil.copy("photos/blank.png", name)
    shutil.copy(film("clip.mp4", noise(3)), "holiday.mp4")
    Path("boxes.csv").write_text("image,x,y,width,height\nphotos/blank.png")
    words = words.replace("SHAPES", str(shapes)).split()
    before = contents()
    status, out, err = run(*words)
    assert (status, out, "--overwrite" in err, contents()) == (1, "", True, before)
    assert run(*words, "--overwrite")[0] == 0
    assert sum(contents()[path] != content for path, content in before.items()) == 1
    assert run(*words)[0] == 0


def test_a_drawing_that_was_edited_is_no_longer_vjs_own(run):
    assert run("detect", "face.png", "--draw", "out.jpg")[0] == 0
    Image.open("out.jpg").rotate(3).save("out.jpg")
    assert "has been changed" in run("detect", "face.png", "--draw", "out.jpg")[2]


@pytest.mark.parametrize(
    "words",
    [
        "face.png --draw face.png",
        "face.png --draw .",
        "photos --draw photos/more/..",
        "photos/more --draw link",
        "photos/more --draw hard.png",
        "trip --draw trip/day",
        "face.png face_0.png --crops .",
        "face.png later/face.png --draw later",
    ],
)
def test_not_even_overwrite_replaces_an_input(run, words):
    Path("link").symlink_to("photos/more")
    os.link("photos/more/face.png", "hard.png")
    os.makedirs("trip/day")
    for name in ("trip/a.png", "trip/day/a.png"):
        shutil.copy("face.png", name)
    assert run("detect", "face.png", "--crops", ".")[0] == 0
    before = contents()
    status, _, err = run("detect", *words.split(), "--overwrite")
    assert (status, "would overwrite this input" in err, contents()) == (1, True, before)


def test_an_output_folder_among_the_inputs_holds_no_inputs_but_the_users_own(run):
    first = run("detect", "photos", "--draw", "photos/out", "--crops", "photos/faces")
    second = run("detect", "photos", "--draw", "photos/out", "--crops", "photos/faces")
    assert (first[:2], "Skipped 3 files, as an earlier output" in second[2]) == (second[:2], True)
    shutil.copy("face.png", "photos/out/mine.png")
    assert "mine.png" in run("detect", "photos", "--draw", "photos/out", "--crops", "photos/faces")[1]


def test_a_model_replaces_only_a_model_and_a_report_only_a_report(run):
    for name in ("labels.xml", "notes.vj", "index.html"):
        Path(name).write_text("<annotation>mine</annotation>")
    before = contents()
    for words in ("convert face-classic labels.xml", "convert face notes.vj", "inspect face --report index.html"):
        assert "is in the way" in run(*words.split())[2]
    assert "is in the way" in run("train", "--positives", "x", "--output", "labels.xml", "--overwrite")[2]
    with pytest.raises(vj.Error):
        vj.load().save("notes.vj")
    assert contents() == before
    Path("reserved.vj").touch()
    for words in ("convert face-classic a.xml", "convert face reserved.vj", "inspect face --report a.html"):
        assert [run(*words.split())[0] for _ in range(2)] == [0, 0]


@pytest.mark.skipif(sys.platform == "win32", reason="no such modes there")
@pytest.mark.parametrize(
    "words",
    [
        "detect face.png --draw a.png",
        "detect clip.mp4 --draw a.mp4",
        "convert face a.vj",
        "inspect face --report a.html",
    ],
)
def test_every_kind_of_output_keeps_its_mode(run, words):
    film("clip.mp4", noise(2))
    run(*words.split())
    os.chmod(output := words.split()[-1], 0o600)
    assert (run(*words.split())[0], stat.S_IMODE(os.stat(output).st_mode)) == (0, 0o600)


def test_crops_of_equal_names_do_not_collide(run, astronaut):
    cv2.imwrite("face.jpg", astronaut)
    assert run("detect", "face.png", "face.jpg", "photos/more/face.png", "--crops", "faces")[0] == 0
    assert sorted(path.name for path in Path("faces").iterdir()) == ["face-2_0.png", "face-3_0.png", "face_0.png"]
    [(x, y, width, height)] = vj.detect(astronaut)
    assert np.array_equal(vj.read_image("faces/face_0.png"), astronaut[y : y + height, x : x + width])
    cv2.imwrite("face_0.png", astronaut)
    assert "of their own" in run("detect", "face.png", "face_0.png", "--crops", "out", "--draw", "out")[2]


def test_a_crop_does_not_show_what_was_erased(run, astronaut):
    alpha = np.full((512, 512), 255, np.uint8)
    alpha[150:160] = 0
    cv2.imwrite("erased.png", np.dstack([astronaut, alpha]))
    assert run("detect", "erased.png", "--crops", "faces")[0] == 0
    crop = cv2.imread("faces/erased_0.png", cv2.IMREAD_UNCHANGED)
    assert ((crop[..., 3] == 0).all(axis=1).sum(), crop[crop[..., 3] == 0].any()) == (10, False)


FOLDERS = [".", "a", "A", "a/b", "a/a", "b"]
NAMES = ["x.png", "X.png", "x.PNG", "x_0.png", "x-2.png", "x.png.png", "x"]
PATHS = st.builds(os.path.join, st.sampled_from([*FOLDERS, "link"]), st.sampled_from(NAMES))
PLACES = st.sampled_from([*FOLDERS, "link", "new", "a/new", "a/b/..", "link/.."]) | PATHS
WILDCARDS = st.sampled_from(["*", "*.png", "a/*", "*/x*", "**/*.png"])


@pytest.mark.skipif(sys.platform == "win32", reason="needs links")
@settings(max_examples=10 * settings().max_examples, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    files=st.lists(PATHS, min_size=1, max_size=6),
    linked_folder=st.sampled_from(FOLDERS),
    links=st.lists(st.tuples(st.sampled_from([os.symlink, os.link]), st.integers(0, 5), PATHS), max_size=2),
    inputs=st.lists(st.integers(0, 5) | PLACES | WILDCARDS, min_size=1, max_size=3),
    option=st.sampled_from(["--draw", "--crops", "--format yolo --output", "hide"]),
    output=PLACES | WILDCARDS,
    overwrite=st.booleans(),
)
def test_no_arrangement_changes_a_file_that_was_there(
    run, grey, files, linked_folder, links, inputs, option, output, overwrite
):
    """With --overwrite, that holds for the inputs. An integer stands for one of the files."""
    with tempfile.TemporaryDirectory() as folder:
        os.mkdir(inner := Path(folder, "inner"))  # so that link/.. stays in the folder
        with contextlib.chdir(inner):
            for name in FOLDERS:
                os.makedirs(name, exist_ok=True)
            os.symlink(linked_folder, "link")
            for index, name in enumerate(files):
                Image.fromarray(grey[20 + index : 220 : 3, 130:330:3]).save(name, "PNG")
            for link, index, name in links:
                with contextlib.suppress(FileExistsError):
                    link(os.path.abspath(files[index % len(files)]), name)

            def expanded(word):
                word = files[word % len(files)] if isinstance(word, int) else word
                return sorted(glob.glob(word, recursive=True))[:9] or [word]

            target, *slipped = expanded(output)
            sources = [*slipped, *(name for word in inputs for name in expanded(word))]
            Path(folder, "list.csv").write_text(
                "image,x,y,w,h\n" + "".join(f"{os.path.abspath(name)},9,9,9,9\n" for name in files)
            )
            hide = ["hide", "--boxes", "../list.csv", "--output"]
            words = [*(hide if option == "hide" else ["detect", *option.split()]), target, *sources]
            before = {path: path.read_bytes() for path in inner.rglob("*") if path.is_file()}
            if overwrite:
                named = [path for name in map(Path, sources) for path in (name, *name.rglob("*")) if path.is_file()]
                before = {path.absolute(): path.read_bytes() for path in named}
            status = run(*words, *["--overwrite"] * overwrite)[0]
            event(f"exit status {status}")
            assert {path: path.read_bytes() for path in before} == before
            assert not list(inner.rglob(".*.part*"))

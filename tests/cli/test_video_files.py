import csv
import functools
import io
import os
import signal
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np
import pytest

import vj

from films import beep_span, film, pictures, times_of
from helpers import iou, moving_face


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.mark.parametrize("ending", ["mp4", "avi", "webm"])
def test_a_video_gives_a_row_for_each_frame_and_a_drawing_of_the_same_size_and_rate(run, grey, ending):
    film("clip.mp4", moving_face(grey, 10), rate=12.5)
    status, out, _ = run("detect", "clip.mp4", "--format", "csv", "--draw", f"out.{ending}", "--crops", "faces")
    assert [(row["frame"], row["time"], row["id"]) for row in table(out)[:3]] == [
        ("0", "0.0", ""),
        ("1", "0.08", "0"),
        ("2", "0.16", "0"),
    ]
    frames = pictures(f"out.{ending}")
    assert (status, times_of(f"out.{ending}"), frames[0].shape) == (
        0,
        pytest.approx(np.arange(10) / 12.5),
        (240, 320, 3),
    )
    assert np.ptp(frames[5].astype(int), axis=2).max() > 60 > np.ptp(frames[0].astype(int), axis=2).max()
    assert len(list(Path("faces").glob("clip_*-0.png"))) == 9
    assert all(row["x"] for row in table(run("detect", "clip.mp4", "--format", "csv", "--no-track")[1]))


def test_a_phones_rotation_flag_is_followed(run, grey):
    film("clip.mp4", [np.rot90(frame) for frame in moving_face(grey, 4)], matrix=(0, 1, -1, 0))
    assert 30 < int(table(run("detect", "clip.mp4", "--format", "csv", "--draw", "out.mp4")[1])[-1]["x"]) < 60
    assert cv2.VideoCapture("out.mp4").read()[1].shape == (240, 320, 3)


def test_faces_are_sought_unsqueezed_and_their_boxes_are_on_the_stored_pixels(run, grey):
    squeezed = [cv2.resize(frame, (160, 240), interpolation=cv2.INTER_AREA) for frame in moving_face(grey, 4)]
    film("clip.mp4", squeezed, sample_aspect_ratio=Fraction(2))
    row = table(run("detect", "clip.mp4", "--format", "csv", "--crops", "faces")[1])[-1]
    box = tuple(int(row[key]) for key in ("x", "y", "width", "height"))
    assert iou(box, (23, 65, 50, 105)) > 0.7
    assert list(list(vj.track("clip.mp4"))[-1][1]) == [box]
    assert vj.read_image("faces/clip_000003-0.png").shape == (box[3], 2 * box[2], 3)


def test_a_video_is_known_by_its_content(run, grey):
    os.renames(film("clip.mp4", moving_face(grey, 3)), "in/download")
    assert (len(table(run("detect", "in", "--format", "csv", "--draw", "out")[1])), os.listdir("out")) == (
        3,
        ["download.mp4"],
    )


@pytest.mark.skipif(sys.platform == "win32", reason="no such signals there")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_leaves_a_playable_file_and_no_draft(run, grey, name):
    number = getattr(signal, name)
    film("clip.mp4", moving_face(grey, 30) * 100, options={"preset": "ultrafast"}, sound=("aac", 120))
    words = [sys.executable, "-m", "vj", "detect", "clip.mp4", "--format", "csv", "--draw", "out/a.mp4"]
    listen = functools.partial(signal.signal, number, signal.SIG_DFL)  # a shell's background jobs ignore some
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, preexec_fn=listen) as process:
        assert all(process.stdout.readline() for _ in range(30))
        process.send_signal(number)
        assert (b"Traceback" in process.communicate()[1], process.returncode) == (False, 128 + number)
    times = times_of("out/a.mp4")
    assert (28 <= len(times) < 3000, os.listdir("out")) == (True, ["a.mp4"])
    assert beep_span("out/a.mp4")[1] == pytest.approx(times[-1], abs=0.15)


@pytest.mark.parametrize(
    ("name", "frames", "status"),
    [
        ("interlaced.mts", 25, 0),
        ("trimmed.mp4", 100, 0),
        ("long-sound.mkv", 75, 0),
        ("hole.mkv", 71, 1),
        ("vfr.mkv", 28, 0),
        ("vfr-sound.mp4", 65, 0),
        ("slowmo.mp4", 24, 0),
        ("anamorphic.mp4", 25, 0),
        ("rotated.mp4", 25, 0),
        ("hlg.mov", 25, 0),
    ],
)
def test_odd_files_from_other_programs_give_their_frames_and_a_copy(run, public, name, frames, status):
    source = public / "cases/video" / name
    result = run("detect", source, "--format", "csv", "--no-track", "--draw", "out.mp4")
    rows = table(result[1])
    assert (result[0], len({row["frame"] for row in rows})) == (status, frames)
    assert name in ("hole.mkv", "vfr-sound.mp4") or all(row["x"] for row in rows)
    assert np.diff(times_of("out.mp4")) == pytest.approx(np.diff(times_of(source)), abs=1e-4)

"""What differs on Windows and macOS, as far as it can be shown on any system."""

import ntpath
import shutil
import sys
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from vj.cli import webcam_loop
from vj.cli.arguments import parse
from vj.files import paths


def test_wildcards_that_the_shell_left_are_filled_in(run):
    shutil.copytree("photos", "trip [2026]")
    status, out, _ = run("detect", "*.png", "trip [2026]/*/fa?e.png", "--format", "csv")
    assert (status, [row.split(",")[0] for row in out.splitlines()[1:]]) == (
        0,
        ["face.png", "trip [2026]/more/face.png"],
    )
    assert parse(["train", "--check", "--positives", "photos/*.png"]).positives == ["photos/blank.png"]
    status, _, err = run("detect", "*.jpg")
    assert (status, "*.jpg" in err) == (1, True)


@pytest.mark.skipif(sys.platform == "win32", reason="no file has such a name there")
def test_a_file_whose_name_has_a_wildcard_is_itself(run):
    shutil.copy("face.png", "f*.png")
    assert parse(["detect", "f*.png"]).inputs == ["f*.png"]


def test_paths_may_lie_on_several_drives(monkeypatch):
    monkeypatch.setattr(paths, "os", SimpleNamespace(path=ntpath))
    assert paths.path_from(r"C:\lists", r"C:\photos\a.jpg") == r"..\photos\a.jpg"
    assert paths.path_from(r"C:\lists", r"D:\photos\a.jpg") == r"D\photos\a.jpg"
    assert paths.shared_folder([r"C:\photos\a", r"C:\photos\b"]) == r"C:\photos"
    assert paths.path_from(paths.shared_folder([r"C:\photos", r"D:\photos"]), r"C:\photos\a.jpg") == r"C\photos\a.jpg"


@pytest.mark.parametrize(
    ("system", "key", "goes_on"), [("darwin", -1, True), ("darwin", 113, False), ("linux", -1, False)]
)
def test_a_window_that_is_not_visible_is_only_minimised_on_macos(monkeypatch, system, key, goes_on):
    for name, result in [("imshow", None), ("waitKey", key), ("getWindowProperty", 0)]:
        monkeypatch.setattr(cv2, name, lambda *_, result=result: result)
    monkeypatch.setattr(webcam_loop, "sys", SimpleNamespace(platform=system))
    assert webcam_loop._show(np.zeros((9, 9), np.uint8)) == goes_on

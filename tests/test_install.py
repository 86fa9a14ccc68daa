import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import pytest

ROOT = Path(__file__).parent.parent


@pytest.mark.skipif(not os.environ.get("CI"), reason="downloads the build tool; runs where CI is set")
def test_a_wheel_and_a_git_url_install_the_same_and_it_detects_and_trains_elsewhere(tmp_path, shapes):
    def run(*words, **options):
        return subprocess.run(words, check=True, cwd=tmp_path, capture_output=True, text=True, **options).stdout

    shutil.copytree(ROOT, tmp_path / "source", ignore=shutil.ignore_patterns(".*", "__pycache__", "data"))
    for words in ("init -q", "add .", "-c user.name=test -c user.email=test@example.invalid commit -qm test"):
        run("git", "-C", "source", *words.split())
    pip = sys.executable, "-m", "pip"
    run(*pip, "wheel", "--no-deps", "./source")
    installed = {}
    for name, source in [("wheel", next(tmp_path.glob("vj-*.whl"))), ("git", f"git+{(tmp_path / 'source').as_uri()}")]:
        run(*pip, "install", "--no-deps", "--no-compile", "--target", name, source)
        package = tmp_path / name / "vj"
        installed[name] = {path.relative_to(package).as_posix(): path.read_bytes() for path in package.rglob("*.*")}
    assert installed["wheel"] == installed["git"]
    source = tmp_path / "source/vj"
    assert installed["wheel"].keys() == {path.relative_to(source).as_posix() for path in source.rglob("*.*")}
    assert {"py.typed", "models/face.vj", "models/face-classic.vj"} <= installed["wheel"].keys()

    environment = {**os.environ, "PYTHONPATH": str(tmp_path / "wheel")}
    command = tmp_path / "wheel/bin/vj"
    assert str(tmp_path) in run(sys.executable, "-c", "import vj; print(vj.__file__)", env=environment)
    assert "astronaut.png" in run(command, "demo", env=environment)
    if sys.platform == "linux" and "QT" in cv2.getBuildInformation().split("GUI:")[1][:40]:
        (tmp_path / "libGL.so.1").touch()  # it is found first, and cannot be loaded
        broken = {**environment, "LD_LIBRARY_PATH": str(tmp_path)}
        error = subprocess.run([command, "demo"], cwd=tmp_path, capture_output=True, text=True, env=broken).stderr
        assert re.fullmatch(r"vj: .*libGL.* pip install .*opencv-python-headless\n", error)
    sources = "--positives", shapes / "objects", "--negatives", shapes / "photos"
    assert "Saved" in run(command, "train", *sources, "--stages", "2", "--output", "a.vj", env=environment)

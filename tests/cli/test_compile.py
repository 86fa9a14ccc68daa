import importlib
import os
import pkgutil
import subprocess
import sys
from pathlib import Path

import pytest
from numba.core.registry import CPUDispatcher

import vj
from vj.files.example_photos import sample_photo

pytestmark = pytest.mark.skipif(not os.environ.get("CI"), reason="compiles everything anew; runs where CI is set")


def kernel_names():
    for module in pkgutil.walk_packages(vj.__path__, "vj."):
        if not module.name.endswith("__main__"):
            for value in vars(importlib.import_module(module.name)).values():
                if isinstance(value, CPUDispatcher):
                    yield f"{value.__module__}.{value.__name__}"


def test_after_compiling_everything_no_command_compiles(tmp_path, shapes, scenes):
    """`.ci/run` names an empty cache, and the other tests then use what this one has compiled."""
    cache = Path(os.environ.get("NUMBA_CACHE_DIR") or tmp_path / "cache")

    def run(*words):
        environment = {**os.environ, "NUMBA_CACHE_DIR": str(cache)}
        command = [sys.executable, "-m", "vj", *map(str, words)]
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=True)

    assert str(cache) in run("compile", "--all").stdout
    filled = sorted(path.name for path in cache.rglob("*.kernel"))
    assert set(kernel_names()) <= {name.rsplit(".", 3)[0] for name in filled}
    photo = sample_photo("astronaut.png")
    for words in [
        ("demo",),
        ("detect", photo, "--model", "face-classic", "--angles", "20"),
        (
            "train",
            "--positives",
            shapes / "objects",
            "--negatives",
            shapes / "photos",
            "--stages",
            2,
            "--output",
            "a.vj",
        ),
        ("evaluate", scenes, "--model", "a.vj"),
    ]:
        assert "Compiling" not in run(*words).stderr
    assert sorted(path.name for path in cache.rglob("*.kernel")) == filled

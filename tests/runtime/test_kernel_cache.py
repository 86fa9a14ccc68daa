import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import vj
from vj.runtime.compiling.targets import BASELINES, Target, baseline

DEMO = """
import vj
from vj.runtime.vector_operations import TARGET_FEATURES
boxes = vj.integral_image([[1, 2], [3, 4]])
print(boxes[1, 1], len(vj.features.integral_images._integrate.stats.cache_hits), TARGET_FEATURES or "-")
"""
RECORD = "from vj.runtime.compiling.cache_folders import record_target; record_target()"


@pytest.fixture
def start(tmp_path):
    """Starts Python beside a copy of the package that has no cache yet."""
    shutil.copytree(Path(vj.__file__).parent, tmp_path / "vj", ignore=shutil.ignore_patterns("__pycache__"))
    usual = {name: value for name, value in os.environ.items() if not name.startswith(("NUMBA_", "PYTHONPATH"))}

    def start(code=DEMO, **settings):
        environment = usual | {"XDG_CACHE_HOME": str(tmp_path / "cache")} | settings
        environment = {name: value for name, value in environment.items() if value is not None}
        return subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path, env=environment, stdout=subprocess.PIPE)

    return start


def outcome(process):
    """Whether the kernel came from the cache, and the features that it was compiled for."""
    total, hits, features = process.communicate()[0].decode().split()
    assert (process.returncode, total) == (0, "10")
    return hits == "1", features


def test_the_cache_serves_two_first_runs_at_once_and_notices_an_upgrade(start, tmp_path):
    (tmp_path / "vj/__pycache__").touch()  # as good as read-only, even for root
    for process in (start(), start()):
        outcome(process)
    assert outcome(start())[0]
    with open(tmp_path / "vj/runtime/vector_operations.py", "a") as source:
        source.write("# a new release\n")
    assert not outcome(start())[0]
    assert len(list(tmp_path.rglob("*.kernel"))) == (sys.platform == "linux")


def test_a_damaged_kernel_is_compiled_again(start, tmp_path):
    outcome(start())
    [path] = tmp_path.rglob("*.kernel")
    whole = path.read_bytes()
    middle = whole.index(b"\x7fELF" if sys.platform == "linux" else b"object") + 200
    for damaged in (whole[:middle] + bytes([whole[middle] ^ 4]) + whole[middle + 1 :], b""):
        path.write_bytes(damaged)
        assert not outcome(start())[0]
    assert outcome(start())[0]


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="the baselines are those of x86")
def test_a_baselines_cache_serves_other_processors_without_being_written_to(start, tmp_path):
    settings = {"NUMBA_CPU_NAME": "x86-64-v2", "NUMBA_CPU_FEATURES": BASELINES["x86-64-v2"]}
    outcome(start(f"{RECORD}\n{DEMO}", **settings))
    filled = sorted(tmp_path.rglob("*.kernel"))
    no_writing = "import tempfile; tempfile.TemporaryFile = lambda **_: open('/nonexistent/x', 'w')\n"
    for cpu in (None, "nehalem"):
        process = start(no_writing + DEMO, NUMBA_CPU_NAME=cpu, HOME=None, XDG_CACHE_HOME=None)
        assert outcome(process) == (True, BASELINES["x86-64-v2"])
    assert outcome(start(no_writing + DEMO, NUMBA_CPU_NAME="generic")) == (False, "-")  # it lacks SSE4
    assert sorted(tmp_path.rglob("*.kernel")) == filled
    assert outcome(start(f"{RECORD}\n{DEMO}"))[1] != BASELINES["x86-64-v2"]  # this processor's own comes first


def test_a_processor_runs_only_code_whose_features_it_has():
    triple = "x86_64-unknown-linux-gnu"
    older, newer = (Target(triple, "a", BASELINES["x86-64-v3"] + more) for more in (",-avx512f", ",+avx512f,-sse4a"))
    assert newer.runs_code_for(older)
    assert not older.runs_code_for(newer)
    assert not older.runs_code_for(Target(triple, "skylake-avx512", ""))  # the name alone implies features
    assert not older._replace(triple="aarch64-unknown-linux-gnu").runs_code_for(Target(triple, "x86-64", ""))
    assert baseline("x86-64-v3", older).cpu == "x86-64-v3"
    with pytest.raises(vj.Error, match="cannot run code for x86-64-v4"):
        baseline("x86-64-v4", older)


@pytest.mark.skipif(sys.platform == "win32", reason="it limits the size of files")
def test_compiling_onto_a_full_disk_fails_and_records_nothing(start, tmp_path):
    full_disk = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))\n"
    process = start(full_disk + "from vj.cli.main import main; raise SystemExit(main(['compile']))")
    assert (process.communicate()[0], process.returncode) == (b"", 1)
    assert not list(tmp_path.rglob("*.target"))

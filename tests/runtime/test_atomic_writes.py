import os
import signal
import stat
import subprocess
import sys

import pytest

import vj
from vj.runtime.atomic_writes import replacing, write_bytes

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs modes, links and signals")


@posix
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o444, 0o755])
def test_a_replaced_file_keeps_its_mode_and_its_draft_is_private(tmp_path, mode):
    (path := tmp_path / "a").write_bytes(b"old")
    path.chmod(mode)
    with replacing(path) as draft:
        assert stat.S_IMODE(draft.stat().st_mode) == 0o600
        draft.write_bytes(b"new")
    assert (path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) == (b"new", mode)


@posix
def test_a_new_file_gets_the_usual_mode_and_a_link_stays_a_link(tmp_path):
    (tmp_path / "usual").touch()
    (tmp_path / "link").symlink_to("far/away")
    write_bytes(tmp_path / "link", b"new")
    assert ((tmp_path / "link").is_symlink(), (tmp_path / "far/away").read_bytes()) == (True, b"new")
    assert (tmp_path / "far/away").stat().st_mode == (tmp_path / "usual").stat().st_mode


@posix
def test_only_an_ordinary_file_is_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for path, message in [(tmp_path / "pipe", "not an ordinary file"), (tmp_path, "a folder")]:
        with pytest.raises(vj.Error, match=message):
            write_bytes(path, b"new")


@pytest.mark.parametrize(("failure", "raised"), [(KeyboardInterrupt, KeyboardInterrupt), (OSError, vj.Error)])
def test_a_failure_leaves_the_old_file_and_no_draft(tmp_path, failure, raised):
    def fail():
        with replacing(tmp_path / "a") as draft:
            draft.write_bytes(b"half")
            raise failure

    (tmp_path / "a").write_bytes(b"old")
    with pytest.raises(raised):
        fail()
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"a": b"old"}


WRITING = """
import signal, threading, time
from vj.runtime.atomic_writes import replacing
{setup}
def write(name):
    with replacing(name):
        started.wait()
        time.sleep(30)
started = threading.Barrier(2, lambda: print(flush=True))
threading.Thread(target=write, args=["b"], daemon=True).start()
write("a")
"""


@posix
def test_sigterm_still_kills_a_program_but_leaves_no_draft_of_any_thread(tmp_path):
    with subprocess.Popen(
        [sys.executable, "-c", WRITING.format(setup="")], cwd=tmp_path, stdout=subprocess.PIPE
    ) as own:
        own.stdout.readline()
        assert len(list(tmp_path.iterdir())) == 2
        own.terminate()
    assert (own.returncode, list(tmp_path.iterdir())) == (-signal.SIGTERM, [])


@posix
def test_a_programs_own_handler_is_left_alone(tmp_path):
    code = WRITING.format(setup="signal.signal(signal.SIGTERM, lambda *_: exit(7))")
    with subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path, stdout=subprocess.PIPE) as own:
        own.stdout.readline()
        own.terminate()
    assert own.returncode == 7

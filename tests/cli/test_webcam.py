import contextlib
import http.server
import os
import shutil
import subprocess
import sys
import threading
import time

import cv2
import pytest

import vj
from vj.files.video import live
from vj.files.video.reading import Video

from helpers import moving_face, write_video


@pytest.fixture
def stream(grey):
    """The address of a motion JPEG stream on loopback, at 50 frames a second. Its path is the number of frames."""
    pictures = [cv2.imencode(".jpg", frame)[1].tobytes() for frame in moving_face(grey, 40)]

    class Camera(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            with contextlib.suppress(OSError):
                for index in range(int(self.path[1:])):
                    picture = pictures[index % len(pictures)]
                    header = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(picture)
                    self.wfile.write(header + picture + b"\r\n")
                    time.sleep(0.02)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://user:secret@127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_slow_reader_gets_the_newest_frame(grey, tmp_path):
    with live.Live(write_video(tmp_path / "clip.avi", moving_face(grey, 20), 100, "MJPG"), (160, 160)) as source:
        next(source)
        source._thread.join()
        assert [(frame.number, frame.pixels.shape) for frame in source] == [(19, (120, 160, 3))]


def test_without_a_display_it_says_so_and_prints_and_records_until_the_stream_stops(run, stream, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
    status, out, err = run("webcam", f"{stream}/150", "--draw", "out.mp4", *["--no-window"] * (sys.platform != "linux"))
    assert (status, "No window" in err, "secret" in out + err) == (1, sys.platform == "linux", False)
    assert err.endswith("the stream stopped\n")
    with Video("out.mp4") as video:
        assert len(list(video)) > 0 < len(out.splitlines()) - 1


@pytest.mark.skipif(sys.platform != "linux", reason="the causes are told apart on Linux")
@pytest.mark.parametrize(
    ("exists", "frames", "message"),
    [(False, 0, "no such camera"), (True, 0, "busy"), (True, 10, "unplugged")],
)
def test_a_missing_a_busy_and_an_unplugged_camera_are_told_apart(run, stream, monkeypatch, exists, frames, message):
    capture = cv2.VideoCapture(f"{stream}/{frames}") if frames else cv2.VideoCapture()
    monkeypatch.setattr(cv2, "VideoCapture", lambda _: capture)
    for module, name in [(os.path, "exists"), (os, "access")]:
        real = getattr(module, name)
        monkeypatch.setattr(
            module, name, lambda path, *more, real=real: exists if path == "/dev/video7" else real(path, *more)
        )
    status, _, err = run("webcam", 7, "--no-window")
    assert (status, message in err, capture.isOpened()) == (1, True, False)


def test_tracking_a_stream_releases_it_when_the_loop_ends(stream):
    assert any(faces for _, faces in vj.track(f"{stream}/9999"))
    assert "vj-capture" not in [thread.name for thread in threading.enumerate()]


@pytest.mark.skipif(not (shutil.which("Xvfb") and shutil.which("xdotool")), reason="needs Xvfb and xdotool")
@pytest.mark.skipif("QT" not in cv2.getBuildInformation().split("GUI:")[1][:40], reason="this OpenCV has no Qt windows")
@pytest.mark.parametrize("action", ["key", "close"])
def test_the_window_ends_on_q_and_on_closing(stream, action):
    from Xlib import X, display, protocol

    with contextlib.ExitStack() as stack:

        def start(*words, **options):
            stack.callback(
                (process := stack.enter_context(subprocess.Popen(words, stdout=subprocess.PIPE, **options))).terminate
            )
            return process

        name = ":" + start("Xvfb", "-displayfd", "1", "-nolisten", "tcp").stdout.readline().decode().strip()
        environment = {**os.environ, "DISPLAY": name}
        program = start(sys.executable, "-m", "vj", "webcam", f"{stream}/9999", "--format", "csv", env=environment)
        assert all(program.stdout.readline() for _ in range(20))
        number = subprocess.check_output(
            ["xdotool", "search", "--onlyvisible", "--name", "^vj$"], env=environment
        ).split()[0]
        if action == "key":
            subprocess.run(["xdotool", "windowfocus", "--sync", number, "key", "q"], env=environment, check=True)
        else:  # what a window manager sends for a click on the cross
            screen = display.Display(name)
            window = screen.create_resource_object("window", int(number))
            atom = screen.intern_atom
            data = 32, [atom("WM_DELETE_WINDOW"), X.CurrentTime, 0, 0, 0]
            window.send_event(protocol.event.ClientMessage(window=window, client_type=atom("WM_PROTOCOLS"), data=data))
            screen.sync()
        program.communicate(timeout=20)
        assert program.returncode == 0

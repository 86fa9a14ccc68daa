"""A live source, shown in a window and recorded."""

import contextlib
import subprocess
import sys
import time
from collections.abc import Generator
from pathlib import Path

import cv2
import numpy as np

from vj.detection.detections import Detections
from vj.detection.detector import Detector
from vj.detection.pixel_aspect import detect_in_frame, with_square_pixels
from vj.files.video.frames import Frame
from vj.files.video.live import Live
from vj.files.video.recording import recording
from vj.rendering.drawing import draw_label, draw_on
from vj.tracking.tracker import Tracker

_TITLE = "vj"
_QUIT = ord("q"), ord("Q"), 27


def why_no_window() -> str | None:
    """Without a display, OpenCV's toolkit aborts the whole process. So another process tries first."""
    trial = subprocess.run([sys.executable, "-P", "-c", "import cv2; cv2.namedWindow('vj')"], capture_output=True)
    if not trial.returncode:
        return None
    return (
        "this OpenCV is headless (opencv-python has windows)"
        if b"not implemented" in trial.stderr
        else "there is no display"
    )


def _show(picture: np.ndarray) -> bool:
    """Whether the user wants to go on."""
    cv2.imshow(_TITLE, picture)
    if cv2.waitKey(1) & 255 in _QUIT:
        return False
    if sys.platform == "darwin":  # where the window cannot be closed, and counts as not visible while it is minimised
        return True
    try:
        return cv2.getWindowProperty(_TITLE, cv2.WND_PROP_VISIBLE) != 0
    except cv2.error:  # some toolkits no longer know a window that was closed
        return False


def _compile_kernels(detector: Detector) -> None:
    """Before the clock runs."""
    noise = np.random.default_rng(0).integers(0, 256, (200, 200), np.uint8)
    detector.detect(noise)
    detector.find_landmarks(detector.read(noise), np.full((1, 4), 50.0), np.zeros(1, np.float32))


def watch(
    live: Live, detector: Detector, track: bool, window: bool, record: Path | None, largest: bool = False
) -> Generator[tuple[Frame, Detections]]:
    """The newest frames and their detections, until the source ends or the user closes the window."""
    find = Tracker(detector) if track else detector.detect
    interval = float(1 / live.rate)
    _compile_kernels(detector)
    with contextlib.ExitStack() as stack:
        write = record and stack.enter_context(recording(record, live.rate))
        if window:
            cv2.namedWindow(_TITLE, cv2.WINDOW_AUTOSIZE | cv2.WINDOW_GUI_NORMAL)
            stack.callback(cv2.destroyAllWindows)
        before = time.perf_counter()
        for frame in stack.enter_context(live):
            detections = detect_in_frame(find, frame)
            if largest:
                detections = detections.largest()
            now = time.perf_counter()
            interval = 0.9 * interval + 0.1 * (now - before)
            before = now
            yield frame, detections
            if window or write:
                draw_on(frame.pixels, detections, track)
            if write:
                write(frame._replace(pixels=frame.pixels.copy()))
            if window:
                picture = with_square_pixels(frame.pixels, frame.pixel_aspect)
                draw_label(picture, f"{1 / interval:.0f} frames/s", 0, 0, 0.5)
                if not _show(picture):
                    break

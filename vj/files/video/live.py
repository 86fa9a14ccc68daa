"""Cameras and streams, which do not wait for their reader."""

import os
import threading
import time
from collections.abc import Iterator
from typing import Self

from vj.errors import is_address, without_secrets
from vj.files.images.pixels import rescale
from vj.files.paths import PathLike
from vj.files.video.camera import Camera
from vj.files.video.frames import Frame, SourceFailed
from vj.files.video.reading import Video

Device = int | PathLike  # a camera's number or device file, a stream's address, or a video file
CAMERA_SIZE = 640, 480


def _camera(device: Device) -> int | str | None:
    if isinstance(device, int) or (str(device).isdecimal() and not os.path.isfile(device)):
        return int(str(device))
    return str(device) if str(device).startswith(("/dev/video", "/dev/v4l/")) else None


def is_live(device: Device) -> bool:
    return _camera(device) is not None or is_address(str(device))


class Live:
    """Captures on a thread of its own and hands over only the newest frame, so that delay never builds up.

    A camera is asked for `size`, and larger frames are shrunk to fit it. A recording plays at its own pace.
    Use it in a `with` block.
    """

    def __init__(self, device: Device, size: tuple[int, int] | None = None) -> None:
        camera = _camera(device)
        self._size = size or (None if camera is None else CAMERA_SIZE)
        self._source: Camera | Video
        if camera is None:
            self._source = Video(str(device), live=is_live(device))
            self._paced = not is_live(device) or self._source.duration > 0
        else:
            self._source = Camera(camera, size or CAMERA_SIZE)
            self._paced = False
        self.name = without_secrets(self._source.name)
        self.rate = self._source.rate
        self._changed = threading.Condition()
        self._stop = threading.Event()
        self._newest: Frame | None = None
        self._end: BaseException | None = None
        self._thread = threading.Thread(target=self._capture, name="vj-capture", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join(0.5)  # a stream that stalls is released when its read gives up

    def _capture(self) -> None:
        end: BaseException = StopIteration()
        try:
            with self._source as source:
                started = None
                for frame in source.frames():
                    started = started or time.monotonic() - (frame.time if self._paced else 0)
                    if self._stop.wait(started + frame.time - time.monotonic() if self._paced else 0):
                        return
                    with self._changed:
                        self._newest = frame if self._paced else frame._replace(time=time.monotonic() - started)
                        self._changed.notify()
            if not self._paced:
                raise SourceFailed(f"{self.name}: the stream stopped")
        except Exception as error:
            end = error
        finally:
            with self._changed:
                self._end = end
                self._changed.notify()

    def __iter__(self) -> Iterator[Frame]:
        return self

    def __next__(self) -> Frame:
        with self._changed:
            while self._newest is None:
                if self._end:
                    raise self._end
                self._changed.wait(0.2)  # in steps, so that Ctrl-C gets through on Windows too
            frame = self._newest
            self._newest = None
        height, width = frame.pixels.shape[:2]
        if self._size and (scale := min(self._size[0] / width, self._size[1] / height)) < 1:
            return frame._replace(pixels=rescale(frame.pixels, scale))
        return frame

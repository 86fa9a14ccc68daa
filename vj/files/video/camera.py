"""A camera, through OpenCV."""

import itertools
import os
import sys
from collections.abc import Iterator
from fractions import Fraction
from typing import Self

import cv2

from vj.errors import Error
from vj.files.video.frames import USUAL_RATE, Frame, SourceFailed

_BUSY = "another program may be using it"


class Camera:
    """A camera, by its number or its device file, which is asked for frames of `size`. Use it in a `with` block."""

    def __init__(self, device: int | str, size: tuple[int, int]) -> None:
        self.name = f"camera {device}"
        if isinstance(device, int) and not 0 <= device < 100:  # OpenCV takes the hundreds for a driver
            raise Error(f"{self.name}: a camera's number is from 0 to 99")
        self._capture = cv2.VideoCapture(device)
        if not self._capture.isOpened():
            raise Error(f"{self.name}: {_why_not_open(device)}")
        self._capture.set(cv2.CAP_PROP_FRAME_WIDTH, size[0])
        self._capture.set(cv2.CAP_PROP_FRAME_HEIGHT, size[1])
        rate = self._capture.get(cv2.CAP_PROP_FPS)
        self.rate = Fraction(rate if 1 <= rate < 1000 else USUAL_RATE).limit_denominator(1001)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._capture.release()

    def frames(self) -> Iterator[Frame]:
        """Their times are nominal. A camera never ends, so this ends in `SourceFailed`."""
        for number in itertools.count():
            delivered, pixels = self._capture.read()
            if not delivered:
                reason = "it was unplugged, or stopped" if number else f"it gives no picture; {_BUSY}"
                raise SourceFailed(f"{self.name}: {reason}")
            yield Frame(number, float(number / self.rate), float(1 / self.rate), pixels)


def _why_not_open(device: int | str) -> str:
    node = device if isinstance(device, str) else f"/dev/video{device}"
    if sys.platform != "linux":
        return f"there is no such camera, the privacy settings forbid it, or {_BUSY}"
    if not os.path.exists(node):
        return f"there is no such camera ({node} does not exist)"
    if not os.access(node, os.R_OK | os.W_OK):
        return f"no permission to use {node}; join the group 'video'"
    return f"it is busy; {_BUSY}"

"""Opening a video file or stream with FFmpeg, and keeping the times of its packets in order."""

import contextlib
import os
from fractions import Fraction

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from av.video.stream import VideoStream

from vj.errors import Error
from vj.files.paths import PathLike, check_readable

# FFmpeg would also show a text file as video, and follow a playlist to other files and addresses.
_CONTAINERS = "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,mxf,dv,rm,nut,wtv,ivf,yuv4mpegpipe"
_BARE_STREAMS = "h263,h264,hevc,m4v,mpegvideo,obu,mjpeg,mpjpeg,jpeg_pipe,gif,apng"
_PATIENCE = 10  # seconds to wait for a stream
_MIN_JUMP = 0.5  # seconds backwards, at which a stream has started its clock anew


def ffmpeg_name(path: PathLike) -> str:
    """A path that FFmpeg cannot take for an address."""
    return f"file:{os.path.abspath(path)}"


def open_file(path: PathLike, formats: str = f"{_CONTAINERS},{_BARE_STREAMS}") -> InputContainer:
    check_readable(path)
    options = {"format_whitelist": formats, "protocol_whitelist": "file"}
    options["fflags"] = "+sortdts"  # an AVI is then read by its index, so frames after damage keep their times
    try:
        return av.open(ffmpeg_name(path), "r", container_options=options)
    except av.FFmpegError as error:
        raise Error(f"{path}: not a video in a known format, or one that is cut short") from error


def open_stream(address: str) -> InputContainer:
    options = {"rtsp_flags": "prefer_tcp"} if address.lower().startswith("rtsp") else {}  # UDP loses packets
    try:
        return av.open(address, "r", container_options=options, timeout=_PATIENCE)
    except av.FFmpegError as error:
        raise Error(f"{address}: no video stream answers there ({error.strerror})") from None  # it has the password


def picture_stream(container: InputContainer) -> VideoStream | None:
    """The main one. A cover picture is stored as a video stream too."""
    best = container.streams.best("video")
    return best if isinstance(best, VideoStream) and Disposition.attached_pic not in best.disposition else None


def is_video_file(path: PathLike) -> bool:
    """By its content. Some photos, such as HEIC and raw ones, are one frame in a video's container."""
    try:
        with open_file(path, _CONTAINERS) as container:
            stream = picture_stream(container)
            return stream is not None and stream.frames != 1
    except Error:
        return False


def peak_rate(path: PathLike) -> float:
    """Frames a second in a file's busiest second. Its nominal rate may hold for only a part of it."""
    stamps = []
    with open_file(path) as container, contextlib.suppress(av.FFmpegError):
        if stream := picture_stream(container):
            second = 1 / fraction(stream.time_base)
            for packet in container.demux(stream):
                if packet.pts is not None:
                    stamps.append(float(packet.pts / second))
    times = np.unique(stamps)
    return float((times.searchsorted(times + 0.999) - np.arange(len(times))).max(initial=0))


class Clock:
    """Turns one stream's time stamps into seconds from `origin`, which always rise.

    A raw stream has no stamps, and in recordings that were joined end to end they start again.
    """

    def __init__(self, time_base: Fraction, origin: float) -> None:
        self._tick = float(time_base)
        self._origin = origin
        self._last: float | None = None
        self._end = 0.0

    def time_of(self, stamp: int | None, duration: float) -> float:
        time = self._end if stamp is None else stamp * self._tick - self._origin
        if self._last is not None and time < self._last - _MIN_JUMP:
            self._origin -= self._end - time
            time = self._end
        elif self._last is not None:
            time = max(time, self._last + self._tick)
        self._last = time
        self._end = time + duration
        return time


def fraction(rational: av.AVRational) -> Fraction:
    """0 for what FFmpeg does not know."""
    return Fraction(rational.numerator, rational.denominator or 1) if rational else Fraction(0)

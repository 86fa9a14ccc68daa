"""The frames of a video file or stream."""

import contextlib
from collections.abc import Iterator
from fractions import Fraction
from typing import Any, NamedTuple, Self

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream

from vj.errors import Error
from vj.files.images.pixels import check_size, is_sideways, on_white, upright
from vj.files.paths import PathLike
from vj.files.video.containers import Clock, fraction, open_file, open_stream, picture_stream
from vj.files.video.corruption import CorruptionLog
from vj.files.video.frames import USUAL_RATE, Frame, SourceFailed
from vj.runtime.threads import read_ahead

_FRAMES_AHEAD = 4
_RUN_UP = 0.1  # seconds by which sound may start before 0, for its decoder's sake
_ALPHA_DECODERS = {"vp8": "libvpx", "vp9": "libvpx-vp9"}  # FFmpeg's own decoders pass over WebM's transparency
_FIELD_BLEND = np.array([0.25, 0.5, 0.25])  # down a column: it mixes an interlaced frame's two moments evenly
# EXIF's orientation, by the signs of a display matrix's a, b, c and d.
_ORIENTATIONS = {(-1, 0, 0, 1): 2, (-1, 0, 0, -1): 3, (1, 0, 0, -1): 4}
_ORIENTATIONS |= {(0, 1, 1, 0): 5, (0, 1, -1, 0): 6, (0, -1, -1, 0): 7, (0, -1, 1, 0): 8}


class VideoLayout(NamedTuple):
    """How a video's pixels are stored and meant, which its copy keeps. The colour codes are FFmpeg's."""

    size: tuple[int, int]
    pixel_aspect: Fraction = Fraction(1)
    orientation: int = 1  # EXIF's
    display_matrix: tuple[int, ...] | None = None
    colorspace: int = 6  # BT.601
    primaries: int = 2  # unspecified
    transfer: int = 2


def _layout(frame: av.VideoFrame, size: tuple[int, int], pixel_aspect: Fraction) -> VideoLayout:
    orientation = 1
    matrix = None
    if side_data := frame.side_data.get("DISPLAYMATRIX"):
        matrix = tuple(np.frombuffer(bytes(side_data), np.int32).tolist())
        corner = np.array(matrix, float)[[0, 1, 3, 4]]
        a, b, c, d = (np.sign(corner) * (np.abs(corner) > np.abs(corner).max() / 4)).astype(int).tolist()
        orientation = _ORIENTATIONS.get((a, b, c, d), 1)
    layout = VideoLayout(size, pixel_aspect or Fraction(1), orientation, matrix)
    layout = layout._replace(primaries=frame.color_primaries, transfer=frame.color_trc)
    return layout if frame.format.is_rgb or not frame.colorspace else layout._replace(colorspace=frame.colorspace)


def _decoder(stream: VideoStream) -> Any:
    decoder: Any = stream.cctx
    transparent = any(key.lower() == "alpha_mode" and value == "1" for key, value in stream.metadata.items())
    if transparent and decoder.name in _ALPHA_DECODERS:
        decoder = av.CodecContext.create(_ALPHA_DECODERS[decoder.name], "r")
    decoder.thread_count = 1  # with more, FFmpeg neither conceals nor reports all damage
    return decoder


class Video:
    """A video file or, with `live`, a stream's address. Use it in a `with` block, and go through it once.

    A damaged file gives every frame that can be read, and then raises `SourceFailed`.
    """

    def __init__(self, name: PathLike, live: bool = False) -> None:
        self.name = str(name)
        self._live = live
        self._closing = contextlib.ExitStack()
        self._container = self._closing.enter_context(open_stream(self.name) if live else open_file(name))
        stream = picture_stream(self._container)
        if stream is None or stream.cctx is None:
            self._container.close()
            raise Error(f"{name}: it holds no video that can be decoded")
        self._stream = stream
        self._decoder = _decoder(stream)
        # What the container tells players to cut off: the top, bottom, left and right.
        self._crop = np.frombuffer(stream.cctx.coded_side_data.get("frame_cropping", bytes(16)), "<u4").tolist()
        rates = (fraction(rate) for rate in (stream.guessed_rate, stream.average_rate))
        self.rate = next((rate for rate in rates if 0 < rate < 1000), Fraction(USUAL_RATE))  # nominal, if it varies
        self.time_base = fraction(stream.time_base)
        start = (self._container.start_time or 0) / 1e6
        self.origin = 0.0 if -_RUN_UP < start < 0 else start  # the time stamp that counts as 0 s
        self.duration = max(self._container.duration or 0, 0) / 1e6  # as the header says; 0 for a live source
        self.layout: VideoLayout | None = None  # known from the first frame on
        self._first_size: tuple[int, int] | None = None
        self._converter = VideoReformatter()
        self._corruption = CorruptionLog(self._container, stream)

    @property
    def expected_frames(self) -> int | None:
        """Roughly, for a progress bar."""
        return round(self.duration * (fraction(self._stream.average_rate) or self.rate)) or None

    @property
    def lost_only_its_end(self) -> bool:
        """Whether the frames of a damaged file have the numbers that they had in the whole one."""
        return not self._corruption.gaps()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    def __iter__(self) -> Iterator[Frame]:
        """The frames, decoded a few ahead on another thread."""
        return self._closing.enter_context(read_ahead(self.frames(), _FRAMES_AHEAD))

    def _packets(self) -> Iterator[av.Packet | None]:
        """Those of the picture, and then None, which drains the decoder."""
        try:
            for packet in self._container.demux():
                self._corruption.note_packet(packet)
                if packet.stream_index == self._stream.index and packet.size:
                    yield packet
        except av.FFmpegError:
            self._corruption.note_fault()
        yield None

    def _decoded(self) -> Iterator[av.VideoFrame]:
        started = False  # a recording of a broadcast starts with packets that need earlier ones, which is no damage
        for packet in self._packets():
            started = started or packet is None or packet.is_keyframe
            try:
                yield from self._decoder.decode(packet)
            except av.FFmpegError:
                if started:
                    self._corruption.note_fault()
            if packet is not None and packet.is_corrupt:
                self._corruption.note_broken_packet()

    def _pixels(self, frame: av.VideoFrame) -> np.ndarray:
        """BGR, as stored, and with nothing that a player would not show."""
        self._first_size = self._first_size or (frame.width, frame.height)
        check_size(*self._first_size)
        transparent = frame.format.has_palette or any(part.is_alpha for part in frame.format.components)
        try:
            converted = self._converter.reformat(
                frame, *self._first_size, "bgra" if transparent else "bgr24", threads=1
            )
        except av.FFmpegError as error:
            raise Error(f"{self.name}: cannot convert its pixels ({error.strerror})") from error
        (top, bottom, left, right), (width, height) = self._crop, self._first_size
        pixels = converted.to_ndarray()
        if top + bottom < height and left + right < width:
            pixels = pixels[top : height - bottom, left : width - right]
        pixels = on_white(pixels)
        if frame.interlaced_frame:
            return cv2.sepFilter2D(pixels, -1, np.ones(1), _FIELD_BLEND)
        # Pixels that needed no converting are the decoder's own, from which it will predict the next frame.
        return pixels.copy() if converted is frame else np.ascontiguousarray(pixels)

    def frames(self) -> Iterator[Frame]:
        """The frames, each decoded when it is asked for. All have the first one's size."""
        clock = Clock(self.time_base, self.origin)
        for number, frame in enumerate(self._decoded()):
            pixels = self._pixels(frame)
            self.layout = self.layout or _layout(frame, pixels.shape[1::-1], fraction(self._stream.sample_aspect_ratio))
            layout = self.layout
            duration = float(frame.duration * self.time_base or 1 / self.rate)
            time = max(clock.time_of(frame.best_effort_timestamp, duration), 0.0)
            self._corruption.note_frame(time, duration)
            if frame.is_corrupt or frame.decode_error_flags:
                self._corruption.note_fault()
            if self._live:
                self._corruption.forget()  # a stream may run for months, and its damage is not reported
            aspect = 1 / layout.pixel_aspect if is_sideways(layout.orientation) else layout.pixel_aspect
            yield Frame(number, time, duration, upright(pixels, layout.orientation), float(aspect))
        if self._live:
            return
        if self.layout is None:
            raise Error(f"{self.name}: none of the video's frames can be decoded")
        if findings := self._corruption.findings(self.name):
            raise SourceFailed(f"{self.name}: the video is damaged: {findings}")

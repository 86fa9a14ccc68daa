"""From frames to a video file: the codecs, and what a copy keeps of its source."""

import collections
import contextlib
import math
import warnings
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import av
from av.video.reformatter import ColorRange, VideoReformatter

from vj.files.images.pixels import as_stored
from vj.files.paths import suffix_of
from vj.files.video.containers import ffmpeg_name, peak_rate
from vj.files.video.frames import Frame
from vj.files.video.reading import Video, VideoLayout
from vj.files.video.sound import Sound, SoundCodecs


class _VideoFormat(NamedTuple):
    muxer: str
    encoder: str
    options: dict[str, str]
    sound: SoundCodecs
    turns: bool  # players follow its rotation flag; in the others, the pixels are turned


# Without B-frames, packets come in the order of their frames, and each can be given its frame's own duration.
_H264 = {"preset": "superfast", "crf": "20", "bf": "0"}
_VP9 = {"deadline": "realtime", "cpu-used": "8", "row-mt": "1", "crf": "26", "b": "0", "lag-in-frames": "0"}
_MJPEG = {"qmin": "3", "qmax": "3"}
_MP4 = _VideoFormat("mp4", "libx264", _H264, SoundCodecs(("aac", "mp3"), "aac"), turns=True)
_IN_QUICKTIME = "aac", "alac", "pcm_s16le", "pcm_s16be", "pcm_s24le", "pcm_s24be"
_IN_MATROSKA = "aac", "mp2", "mp3", "ac3", "eac3", "opus", "vorbis", "flac", "alac", "pcm_s16le", "pcm_s24le"
_FORMATS = {
    ".mp4": _MP4,
    ".m4v": _MP4,
    ".mov": _MP4._replace(muxer="mov", sound=SoundCodecs(_IN_QUICKTIME, "aac")),
    ".mkv": _MP4._replace(muxer="matroska", sound=SoundCodecs(_IN_MATROSKA, "aac")),
    ".webm": _VideoFormat("webm", "libvpx-vp9", _VP9, SoundCodecs(("opus", "vorbis"), "libopus"), turns=False),
    ".avi": _VideoFormat("avi", "mjpeg", _MJPEG, SoundCodecs((), "pcm_s16le"), turns=False),
}
_LIVE_TIME_BASE = Fraction(1, 90_000)
_FINEST_TIME_BASE = Fraction(1, 1_000_000)
_BT601 = 6


class Encoder:
    """Writes frames at their own times, in the format of the path's ending. No metadata of the `source` is copied."""

    def __init__(self, path: Path, rate: Fraction, source: Video | None) -> None:
        self._format = _FORMATS[suffix_of(path)]
        self._rate = rate
        self._source = source
        self._time_base = max(source.time_base, _FINEST_TIME_BASE) if source else _LIVE_TIME_BASE
        if self._format.muxer == "avi":  # which has a slot for each frame in place of a time
            peak = peak_rate(source.name) if source else 0
            self._rate = Fraction(peak) if peak > math.ceil(rate) else rate
            self._time_base = 1 / self._rate
        settings = {"movflags": "+faststart"} if self._format.muxer in ("mp4", "mov") else {}
        self._output = av.open(ffmpeg_name(path), "w", self._format.muxer, container_options=settings)
        self._converter = VideoReformatter()
        self._durations: collections.deque[int] = collections.deque()  # of the frames that are in the encoder
        self._last_stamp = -1
        self._stream: Any = None
        self._sound: Sound | None = None

    def _layout_for(self, frame: Frame) -> VideoLayout:
        size = frame.pixels.shape[1::-1]
        aspect = Fraction(frame.pixel_aspect).limit_denominator(10_000)
        layout = (self._source and self._source.layout) or VideoLayout(size)
        if not self._format.turns or not self._source:
            layout = layout._replace(size=size, pixel_aspect=aspect, orientation=1, display_matrix=None)
        return layout._replace(colorspace=_BT601) if self._format.encoder == "mjpeg" else layout

    def _start(self, frame: Frame) -> None:
        layout = self._layout = self._layout_for(frame)
        stream = self._stream = self._output.add_stream(self._format.encoder, self._rate, self._format.options)
        codec: Any = stream.cctx
        codec.width, codec.height = layout.size
        # H.264 halves the colour's resolution only if both sides are even.
        odd = self._format.encoder == "libx264" and (codec.width % 2 or codec.height % 2)
        codec.pix_fmt = "yuv444p" if odd else "yuv420p"
        codec.color_range = ColorRange.JPEG if self._format.encoder == "mjpeg" else ColorRange.MPEG
        codec.colorspace = layout.colorspace
        codec.color_primaries = layout.primaries
        codec.color_trc = layout.transfer
        codec.time_base = stream.time_base = self._time_base
        codec.sample_aspect_ratio = layout.pixel_aspect
        codec.thread_type = "AUTO"
        if layout.display_matrix:
            self._stream.set_display_matrix(layout.display_matrix)
        if self._source:
            self._sound = Sound(self._source, self._output, self._format.sound)
            if self._sound.left_out:
                warnings.warn(f"{self._source.name}: a sound track in an unknown codec is left out", stacklevel=1)

    def _mux(self, picture: av.VideoFrame | None) -> None:
        for packet in self._stream.cctx.encode(picture):
            packet.stream, packet.time_base = self._stream, self._time_base
            packet.duration = self._durations.popleft()
            self._output.mux(packet)

    def add(self, frame: Frame) -> None:
        """The frame's pixels may be turned in place."""
        if self._stream is None:
            self._start(frame)
        stamp = round(frame.time / self._time_base)
        codec = self._stream.cctx
        if stamp <= self._last_stamp and not self._source:  # a camera that runs ahead of an AVI's slots
            return
        stored = av.VideoFrame.from_numpy_buffer(as_stored(frame.pixels, self._layout.orientation), "bgr24")
        picture = self._converter.reformat(
            stored, *self._layout.size, codec.pix_fmt,
            dst_colorspace=codec.colorspace, dst_color_range=codec.color_range, threads=1,
        )  # fmt: skip
        picture.pts = self._last_stamp = max(stamp, self._last_stamp + 1)
        picture.time_base = self._time_base
        self._durations.append(max(round(frame.duration / self._time_base), 1))
        self._mux(picture)
        if self._sound:
            self._sound.copy_until(frame.time + frame.duration)

    def finish(self, whole: bool) -> None:
        """If the copy is `whole`, sound that outlasts the picture is copied too."""
        self._mux(None)
        if self._sound:
            if whole:
                self._sound.copy_until(math.inf)
            self._sound.finish()
        self._output.close()

    def close(self) -> None:
        if self._sound:
            self._sound.close()
        with contextlib.suppress(av.FFmpegError):  # after `finish` this does nothing, and else the file is not kept
            self._output.close()

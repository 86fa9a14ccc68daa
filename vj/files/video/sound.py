"""Carrying a video's sound over into its copy."""

import contextlib
import io
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import av
from av.container import OutputContainer

from vj.files.video.containers import Clock, fraction, open_file
from vj.files.video.reading import Video

_ENCODED_RATE = 48_000  # samples a second, which every encoder takes
_LAYOUTS = {1: "mono", 2: "stereo", 6: "5.1"}  # by their channels; any other is mixed down to the next of these
_BITS_PER_CHANNEL = 96_000  # a second


class SoundCodecs(NamedTuple):
    kept: tuple[str, ...]  # those that players expect in the container
    encoder: str  # for all others


def _can_copy(source: Any, muxer: str, codecs: SoundCodecs) -> bool:
    """A muxer may refuse a codec at some sample rates, so it is asked with a file in memory."""
    if source.cctx.codec.canonical_name not in codecs.kept:
        return False
    try:
        with av.open(io.BytesIO(), "w", muxer) as trial:
            trial.add_stream_from_template(source)
            trial.start_encoding()
    except av.FFmpegError:
        return False
    return True


class _Track:
    """One sound track. Its packets are copied if the container can hold them, and else encoded anew."""

    def __init__(self, source: Any, output: OutputContainer, codecs: SoundCodecs, origin: float) -> None:
        self._source = source
        self._output = output
        self._time_base = fraction(source.time_base)
        self._clock = Clock(self._time_base, origin)
        self._copied = _can_copy(source, output.format.name, codecs)
        self._stream: Any
        if self._copied:
            self._stream = output.add_stream_from_template(source)
        else:
            channels = max(count for count in _LAYOUTS if count <= max(source.cctx.channels, 1))
            self._stream = output.add_stream(codecs.encoder, _ENCODED_RATE, layout=_LAYOUTS[channels])
            self._stream.cctx.bit_rate = channels * _BITS_PER_CHANNEL
        self._resampler: av.AudioResampler | None = None
        self._resampled_from: object = None
        self._encoded = 0.0  # seconds
        self._stream.disposition = source.disposition  # which track a player takes by default
        self._stream.metadata.clear()
        if source.language:
            self._stream.metadata["language"] = source.language

    def place(self, packet: av.Packet) -> float | None:
        """Give the packet its time in the copy, and return that. None for what was trimmed off the original."""
        duration = float((packet.duration or 0) * self._time_base)
        time = self._clock.time_of(packet.pts, duration)
        if time + 2 * duration < 0 or (packet.is_discard and time > 0):  # a decoder needs one packet to start up
            return None
        packet.pts = packet.dts = round(time / self._time_base)
        return time

    def write(self, packet: av.Packet) -> None:
        if self._copied:
            packet.stream = self._stream
            self._output.mux(packet)
            return
        try:
            frames = self._source.cctx.decode(packet)
        except av.FFmpegError:  # a damaged packet becomes a moment of silence
            return
        for frame in frames:
            # A broadcast may change from stereo to surround sound at any moment.
            if (setup := (frame.format.name, frame.layout.name, frame.sample_rate)) != self._resampled_from:
                self._encode(None)
                self._resampler = self._new_resampler(frame.sample_rate)
                self._resampled_from = setup
            self._encode(frame)

    def _new_resampler(self, rate: int) -> av.AudioResampler:
        """It fills a late start and any gap with silence, so that the sound stays with the picture."""
        options = {"async": "1", "first_pts": str(math.ceil(self._encoded * rate)), "min_hard_comp": "0.02"}
        codec = self._stream.cctx
        frame_size = 1024  # without a size, it would let sound of the right format pass as it is
        return av.AudioResampler(codec.format, codec.layout, _ENCODED_RATE, frame_size, options)

    def _encode(self, frame: av.AudioFrame | None) -> None:
        for resampled in self._resampler.resample(frame) if self._resampler else ():
            self._encoded += resampled.samples / _ENCODED_RATE
            self._output.mux(self._stream.encode(resampled))

    def finish(self) -> None:
        if not self._copied:
            self._encode(None)
            self._output.mux(self._stream.encode(None))


class Sound:
    """Reads the video's file a second time, so that sound never waits in memory for the picture."""

    def __init__(self, video: Video, output: OutputContainer, codecs: SoundCodecs) -> None:
        self._input = open_file(video.name)
        usable = [stream for stream in self._input.streams.audio if stream.cctx and stream.cctx.sample_rate]
        self.left_out = len(self._input.streams.audio) - len(usable)  # tracks in codecs that FFmpeg does not know
        self._tracks = {stream.index: _Track(stream, output, codecs, video.origin) for stream in usable}
        self._packets = self._timed_packets(usable)
        self._reached = -math.inf

    def _timed_packets(self, streams: list[Any]) -> Iterator[tuple[float, _Track, av.Packet]]:
        with contextlib.suppress(av.FFmpegError):  # whoever reads the picture reports the damage
            for packet in self._input.demux(*streams) if streams else ():
                track = self._tracks[packet.stream_index]
                if packet.size and (time := track.place(packet)) is not None:
                    yield time, track, packet

    def copy_until(self, time: float) -> None:
        while self._reached < time and (timed := next(self._packets, None)):
            self._reached, track, packet = timed
            track.write(packet)

    def finish(self) -> None:
        for track in self._tracks.values():
            track.finish()

    def close(self) -> None:
        self._input.close()

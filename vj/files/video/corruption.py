"""Telling a damaged video from a whole one.

A header's count of frames is no evidence, because a trimmed file keeps the count of the original. Nor is a gap in time
alone, because a screen recording has no frames while nothing moves. A gap counts where the file is broken as well.
"""

import bisect
import math
import os
from typing import Any

from av.container import InputContainer
from av.video.stream import VideoStream

from vj.files.paths import PathLike

_MIN_GAP = 0.5  # of a frame's duration: less is rounding
_NEAR = 1.0  # seconds between a gap and the fault that explains it
_MATROSKA = "matroska,webm"
# The most bytes of structure between two packets, in the containers whose demuxers pass over damage without a word.
_OVERHEADS = {_MATROSKA: 256, "flv": 256, "ogg": 1024, "rm": 1024, "asf": 8192, "mxf": 8192}
_TRAILER = 1024  # the most bytes of tags after the last packet
_INDEX_ENTRY = 48  # and of an index there, for each packet
_LISTED = 3


class CorruptionLog:
    """Is told of each packet, frame and fault of one reading, and then says what is wrong with the file."""

    def __init__(self, container: InputContainer, stream: VideoStream) -> None:
        self._container = container
        self._stream = stream
        self._overhead = _OVERHEADS.get(container.format.name, math.inf)
        self._faults: list[float] = []  # times at which the demuxer or the decoder complained
        self._hints: list[float] = []  # times of what is damage only beside a gap, such as bytes passed over
        self._gaps: list[tuple[float, float]] = []
        self._read_to: int | None = None  # byte
        self._packets = 0
        self._packets_end = 0.0  # seconds, of any stream
        self._frames_end: float | None = None
        self._last_frame = 0.0

    def note_packet(self, packet: Any) -> None:
        self._packets += 1
        if packet.pts is not None and packet.time_base:
            self._packets_end = max(self._packets_end, float((packet.pts + (packet.duration or 0)) * packet.time_base))
        if packet.pos is not None:
            if self._read_to is not None and packet.pos > self._read_to + self._overhead:
                self._hints.append(self._last_frame)
            side_data = sum(item.data_size for item in packet.iter_sidedata())
            self._read_to = max(self._read_to or 0, packet.pos) + packet.size + side_data

    def note_frame(self, time: float, duration: float) -> None:
        if self._frames_end is not None and time > self._frames_end + _MIN_GAP * duration:
            self._gaps.append((self._frames_end, time))
        self._last_frame = time
        self._frames_end = time + duration

    def note_fault(self) -> None:
        """At the newest frame."""
        self._faults.append(self._last_frame)

    def note_broken_packet(self) -> None:
        """MPEG-TS also calls a packet broken where two whole recordings were joined, so there it proves nothing."""
        (self._hints if self._container.format.name == "mpegts" else self._faults).append(self._last_frame)

    def forget(self) -> None:
        for notes in (self._faults, self._hints, self._gaps):
            notes.clear()

    def _is_cut_short(self, path: PathLike) -> bool:
        """Whether the file lacks bytes that its own structure accounts for, or its last part could not be read."""
        size = os.path.getsize(path)
        index = self._stream.index_entries
        if self._container.format.name.startswith("mov"):
            return len(index) > 0 and index[len(index) - 1].pos + index[len(index) - 1].size > size
        unread = size - (self._read_to or size)
        ends_early = self._packets_end + _NEAR / 4 < (self._container.duration or 0) / 1e6
        if ends_early and unread > _TRAILER + _INDEX_ENTRY * self._packets:
            return True
        with open(path, "rb") as file:
            start = file.read(128)
        if start.startswith(b"RIFF"):
            return size < int.from_bytes(start[4:8], "little") < 0xFFFFFFFF
        if self._container.format.name == _MATROSKA:
            end = _segment_end(start)
            return end > size if end else unread > _TRAILER
        return False

    def gaps(self) -> list[tuple[float, float]]:
        """The start and end of each stretch whose frames were lost."""
        evidence = sorted(self._faults + self._hints)
        return [(start, end) for start, end in self._gaps if _any_between(evidence, start - _NEAR, end + _NEAR)]

    def findings(self, path: PathLike) -> str:
        """Empty for a whole file."""
        gaps = self.gaps()
        edges = sorted(edge for gap in gaps for edge in gap)
        places = [(start, f"frames are missing from {start:.2f} to {end:.2f} s") for start, end in gaps]
        if self._is_cut_short(path):
            end = self._frames_end or 0.0
            bisect.insort(edges, end)
            places.append((end, f"it is cut short at {end:.2f} s"))
        for time in self._faults:
            if not _any_between(edges, time - _NEAR, time + _NEAR):
                bisect.insort(edges, time)
                places.append((time, f"it does not decode cleanly at {time:.2f} s"))
        more = f"; and in {len(places) - _LISTED} more places" if len(places) > _LISTED else ""
        return "; ".join(text for _, text in sorted(places)[:_LISTED]) + more


def _any_between(ordered: list[float], low: float, high: float) -> bool:
    return bisect.bisect_left(ordered, low) < bisect.bisect_right(ordered, high)


def _segment_end(start: bytes) -> int:
    """The byte at which a Matroska file says that it ends; 0 if it was written as a stream, and does not say."""
    at = start.find(b"\x18\x53\x80\x67") + 4
    if at < 4 or at + 8 > len(start):
        return 0
    length = 9 - start[at].bit_length()  # the size's leading zeros count its bytes
    unknown = (1 << 7 * length) - 1
    size = int.from_bytes(start[at : at + length]) & unknown
    return 0 if size == unknown else at + length + size

"""Writing a video on a thread of its own, so that encoding overlaps the caller's work."""

import collections
import contextlib
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path

import av

from vj.errors import Error
from vj.files.output_seals import add_seal
from vj.files.video.encoding import Encoder
from vj.files.video.frames import Frame, SourceFailed
from vj.files.video.reading import Video
from vj.runtime.atomic_writes import replacing

_FRAMES_WAITING = 4


class _Recorder:
    """All that touches the encoder runs on one thread, where Ctrl-C cannot break into it."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="vj-encode")
        self._waiting: collections.deque[Future[None]] = collections.deque()
        self.has_frames = False

    def write(self, frame: Frame) -> None:
        self._waiting.append(self._thread.submit(self._encoder.add, frame))
        self.has_frames = True
        if len(self._waiting) > _FRAMES_WAITING:
            self._waiting.popleft().result()

    def finish(self, draft: Path, label: str, whole: bool) -> KeyboardInterrupt | None:
        """Returns a Ctrl-C that came meanwhile, because the file is nearly done. A second one is raised."""
        self._waiting.append(self._thread.submit(self._encoder.finish, whole))
        self._waiting.append(self._thread.submit(add_seal, draft, label))
        try:
            self._wait()
        except KeyboardInterrupt as interrupt:
            self._wait()
            return interrupt
        return None

    def _wait(self) -> None:
        for task in self._waiting:
            task.result()

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)
        self._encoder.close()


@contextlib.contextmanager
def recording(
    path: Path, rate: Fraction, source: Video | None = None, label: str = ""
) -> Iterator[Callable[[Frame], None]]:
    """A function that adds a frame, whose pixels it takes over. The copy of a `source` gets its sound and layout.

    The frames so far become a playable file, with `label` in its seal, also if the caller is stopped or the source
    fails. Any other error leaves no file.
    """
    stopped: BaseException | None = None
    with replacing(path) as draft:
        try:
            with contextlib.closing(_Recorder(Encoder(draft, rate, source))) as recorder:
                try:
                    yield recorder.write
                except (KeyboardInterrupt, GeneratorExit, SourceFailed) as reason:
                    stopped = reason
                if not recorder.has_frames:
                    raise stopped or OSError("there was no frame")
                whole = stopped is None or isinstance(stopped, SourceFailed)
                stopped = recorder.finish(draft, label, whole) or stopped
        except av.FFmpegError as error:
            raise Error(f"{path}: cannot write it: {error.strerror}") from error
    if stopped:
        raise stopped

import contextlib
import functools
import http.server
import os
import queue
import shutil
import signal
import subprocess
import threading
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

import vj
from vj.files.video.frames import Frame, SourceFailed
from vj.files.video.reading import Video
from vj.files.video.recording import recording

from films import beep_span, film, noise, packet_places, pictures, stored_frames, times_of

ENDINGS = "mp4", "mov", "mkv", "webm", "avi"
UNEVEN = [0, 0.04, 0.08, 0.2, 0.24, 1, 2, 2.04, 3]


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(path):
    """The frames, and what is wrong with the file."""
    frames = []
    try:
        with Video(path) as video:
            for frame in video:
                frames.append(frame)
    except SourceFailed as error:
        return frames, str(error)
    return frames, None


def copied(source, target):
    with Video(source) as video, recording(Path(target), video.rate, video) as write:
        for frame in video:
            write(frame)
    return target


def difference(a, b):
    assert a.shape == b.shape
    return np.abs(a.astype(int) - b).mean()


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize(("source", "sound"), [("a.mkv", "flac"), ("a.mp4", "aac")])
def test_a_copy_keeps_each_frames_time_and_all_the_sound_and_no_metadata(source, sound, ending):
    film(source, noise(9), UNEVEN, sound=(sound, 5))
    frames, damage = read(source)
    assert (damage, [frame.time for frame in frames]) == (None, pytest.approx(UNEVEN, abs=0.002))
    times = times_of(copy := copied(source, f"b.{ending}"))
    assert np.subtract(times, times[0]) == pytest.approx(UNEVEN, abs=0.002)
    assert np.subtract(beep_span(copy), times[0]) == pytest.approx((0.5, 5), abs=0.03)
    assert max(map(difference, pictures(copy), noise(9), strict=False)) < 8
    assert (read(copy)[1], b"SECRET" in Path(source).read_bytes()) == (None, True)
    assert not any(private in Path(copy).read_bytes() for private in (b"SECRET", b"48.85", b"loci", b"\xa9xyz"))


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize(
    ("matrix", "shown"),
    [
        ((0, 1, -1, 0), lambda stored: np.rot90(stored, -1)),
        ((0, -1, 1, 0), np.rot90),
        ((-1, 0, 0, -1), lambda stored: np.rot90(stored, 2)),
        ((-1, 0, 0, 1), np.fliplr),
        ((0, 1, 1, 0), lambda stored: stored.swapaxes(0, 1)),
    ],
)
def test_frames_are_upright_and_a_copy_is_shown_the_same(matrix, shown, ending):
    film("a.mp4", noise(2), matrix=matrix, sample_aspect_ratio=Fraction(4, 3))
    for path in ("a.mp4", copied("a.mp4", f"b.{ending}")):
        frame = read(path)[0][1]
        assert difference(frame.pixels, shown(noise(2)[1])) < 8
        assert frame.pixel_aspect == pytest.approx(4 / 3 if matrix[0] else 3 / 4, abs=0.01)


def test_an_mp4_copy_is_h264_and_keeps_the_rotation_flag_and_the_meaning_of_its_colours():
    tags = {"colorspace": 9, "color_primaries": 9, "color_trc": 18}  # HLG
    film("a.mov", noise(2), matrix=(0, -1, 1, 0), pix_fmt="yuv420p10le", **tags)
    with av.open(copied("a.mov", "b.mp4")) as container:
        frame = next(container.decode(video=0))
        assert (container.streams.video[0].cctx.name, frame.format.name, frame.rotation) == ("h264", "yuv420p", 90)
        assert {name: getattr(frame, name) for name in tags} == tags
    assert difference(pictures("a.mov")[0], pictures("b.mp4")[0]) < 4


@pytest.mark.parametrize("ending", ENDINGS)
def test_an_odd_size_and_a_slow_motion_rate_are_kept(ending):
    film("a.mp4", noise(24, (97, 65)), rate=239.917, pix_fmt="yuv444p")
    copy = copied("a.mp4", f"b.{ending}")
    assert pictures(copy)[0].shape == (65, 97, 3)
    assert times_of(copy) == pytest.approx(times_of("a.mp4"), abs=0.001)


def test_interlaced_frames_are_pictures_without_combing():
    combed = np.zeros((64, 96, 3), np.uint8)
    combed[::2] = 200
    film("a.mts", [combed] * 5, options={"flags": "+ildct+ilme", "x264-params": "tff=1"})
    frames, damage = read("a.mts")
    assert (stored_frames("a.mts")[0].interlaced_frame, len(frames), damage, frames[0].time) == (True, 5, None, 0)
    assert np.abs(frames[2].pixels.astype(int) - 100).max() < 8


def test_a_trimmed_file_gives_only_its_part_and_is_whole():
    film("a.mp4", noise(50), [(index - 20) / 25 for index in range(50)], options={"g": "250"})
    with av.open("a.mp4") as container:
        assert container.streams.video[0].frames == 50
    frames, damage = read("a.mp4")
    assert (len(frames), damage, len(pictures(copied("a.mp4", "b.mp4")))) == (30, None, 30)


def test_a_headers_count_of_frames_is_no_evidence():
    content = bytearray(Path(film("a.avi", noise(20), codec="mpeg4")).read_bytes())
    for chunk, offset in [(b"avih", 24), (b"strh", 40)]:
        content[content.index(chunk) + offset] = 200
    Path("a.avi").write_bytes(content)
    frames, damage = read("a.avi")
    assert (len(frames), damage) == (20, None)


def test_recordings_that_were_joined_or_have_no_time_stamps_play_on():
    Path("joined.ts").write_bytes(Path(film("a.ts", noise(25))).read_bytes() * 2)
    for path, count in [("joined.ts", 50), (film("a.h264", noise(25)), 25)]:
        frames, damage = read(path)
        assert (damage, [frame.time for frame in frames]) == (None, pytest.approx(np.arange(count) / 25, abs=0.002))


KINDS = {
    "a.mkv": {"container": {"cluster_time_limit": "400"}},
    "a.webm": {"codec": "libvpx", "container": {"cluster_time_limit": "400"}},
    "a.mp4": {"container": {"movflags": "+faststart"}},
    "a.avi": {"codec": "mjpeg", "pix_fmt": "yuvj420p"},
}


@pytest.mark.parametrize("name", KINDS)
def test_a_hole_gives_the_other_frames_at_their_times_and_a_copy_and_then_names_the_gap(name):
    content = Path(film(name, noise(100), **KINDS[name])).read_bytes()
    start, end = (packet_places(name)[index][0] for index in (45, 65))
    Path(name).write_bytes(content[:start] + bytes(end - start) + content[end:])
    frames, damage = read(name)
    assert 70 <= len(frames) <= 82
    assert (frames[-1].time, difference(frames[-1].pixels, noise(100)[-1]) < 30) == (pytest.approx(3.96), True)
    assert "frames are missing from 1." in damage
    with pytest.raises(SourceFailed):
        copied(name, "b.mp4")
    assert times_of("b.mp4") == pytest.approx([frame.time for frame in frames], abs=0.002)


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize("reserved", [False, True])
def test_a_file_that_is_cut_short_between_two_frames_says_so(name, reserved):
    content = Path(film(name, noise(100), **KINDS[name])).read_bytes()
    end = packet_places(name)[50][0]
    Path(name).write_bytes(content[:end].ljust(len(content) * reserved, b"\0"))
    frames, damage = read(name)
    assert (45 <= len(frames) <= 50, "the video is damaged" in damage) == (True, True)


def test_only_video_files_are_opened():
    film("private.ts", noise(3))
    Path("list.mp4").write_text("ffconcat version 1.0\nfile private.ts\n")
    Path("notes.mp4").write_text("Dear diary\n" * 200)
    for name in ("list.mp4", "notes.mp4"):
        with pytest.raises(vj.Error, match="not a video in a known format"):
            Video(name)


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_recording_with_dropped_frames_plays_at_real_speed(ending):
    with recording(Path(f"a.{ending}"), Fraction(25)) as write:
        for number, (time, pixels) in enumerate(zip(UNEVEN, noise(9), strict=True)):
            write(Frame(number, time, 0.04, pixels))
    assert times_of(f"a.{ending}") == pytest.approx(UNEVEN, abs=0.002)


@pytest.mark.parametrize(("reason", "kept"), [(KeyboardInterrupt, True), (SourceFailed, True), (vj.Error, False)])
def test_a_recording_is_kept_when_it_is_stopped_and_not_after_an_error(reason, kept):
    def record():
        with recording(Path("a.mp4"), Fraction(25)) as write:
            write(Frame(0, 0, 0.04, noise(1)[0]))
            raise reason

    with pytest.raises(reason):
        record()
    assert os.listdir() == ["a.mp4"] * kept


def test_leaving_a_video_early_ends_its_thread():
    with Video(film("a.mp4", noise(50))) as video:
        next(iter(video))
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("vj-ahead")]


PLAYER = """<video src="b.mp4" muted autoplay></video><script>
const video = document.querySelector("video"), tell = text => fetch("/told/" + text);
video.onerror = () => tell("error");
video.onended = () => tell([video.videoWidth, video.videoHeight, Math.round(10 * video.duration),
    video.getVideoPlaybackQuality().totalVideoFrames > 0, video.webkitAudioDecodedByteCount > 0]);
</script>"""


@pytest.mark.skipif(not shutil.which("chromium") or os.name != "posix", reason="needs Chromium")
@pytest.mark.parametrize("size", [(96, 64), (97, 65)])
def test_chromium_plays_an_mp4_copy_with_its_sound(tmp_path, size):
    copied(film("a.avi", noise(25, size), codec="mpeg4", sound=("pcm_s16le", 1)), "b.mp4")
    Path("index.html").write_text(PLAYER)
    told = queue.Queue()

    class Site(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            if self.path.startswith("/told/"):
                told.put(self.path.removeprefix("/told/"))

    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-sync"
    flags = [*flags.split(), "--disable-component-update", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
    flags += ["--no-proxy-server", "--remote-debugging-port=0", f"--user-data-dir={tmp_path / 'profile'}"]
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []
    with contextlib.ExitStack() as stack:
        handler = functools.partial(Site, directory=tmp_path)
        server = stack.enter_context(http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler))
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        stack.callback(server.shutdown)
        words = ["chromium", *flags, f"http://127.0.0.1:{server.server_port}/"]
        browser = stack.enter_context(subprocess.Popen(words, stderr=subprocess.DEVNULL, start_new_session=True))
        stack.callback(os.killpg, browser.pid, signal.SIGKILL)
        assert told.get(timeout=90) == f"{size[0]},{size[1]},10,true,true"
    assert cv2.VideoCapture("b.mp4").read()[0]


@pytest.mark.parametrize(
    ("name", "codec", "layout"),
    [("a.mov", "qtrle", "argb"), ("a.mkv", "ffv1", "yuva420p"), ("a.webm", "libvpx-vp9", "yuva420p")],
)
def test_what_is_transparent_does_not_show(name, codec, layout):
    pixels = np.dstack([noise(1)[0], np.repeat(np.uint8([255, 0]), 32)[:, None].repeat(96, axis=1)])
    frames, damage = read(film(name, [pixels] * 3, codec=codec, pix_fmt=layout))
    assert (damage, [frame.time for frame in frames]) == (None, pytest.approx([0, 0.04, 0.08]))
    assert (frames[2].pixels[36:].min() > 245, difference(frames[2].pixels[:28], pixels[:28, :, :3]) < 8) == (
        True,
        True,
    )


def test_what_the_container_crops_off_does_not_show():
    content = Path(film("a.mkv", noise(2), container={"write_crc32": "0"})).read_bytes()
    display_unit, crop_left = b"\x54\xb2\x81\x04", b"\x54\xcc\x81\x20"  # Matroska's elements
    Path("a.mkv").write_bytes(content.replace(display_unit, crop_left, 1))
    assert difference(pictures(copied("a.mkv", "b.mp4"))[1], noise(2)[1][:, 32:]) < 8


def test_a_broadcasts_clock_may_wrap_and_its_sound_be_latm():
    settings = {"output_ts_offset": str(2**33 / 90_000 - 2), "mpegts_flags": "latm"}
    film("a.ts", noise(100), sound=("aac", 4), container=settings)
    times = times_of(copied("a.ts", "b.mp4"))
    assert np.diff(times) == pytest.approx(np.full(99, 0.04))
    assert np.subtract(beep_span("b.mp4"), times[0]) == pytest.approx((0.5, 4), abs=0.05)


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("rate", [8000, 48_000])
def test_mp3_sound_is_kept_at_any_rate(ending, rate):
    film("a.avi", noise(50), codec="mpeg4", sound=("libmp3lame", 2, rate))
    assert beep_span(copied("a.avi", f"b.{ending}")) == pytest.approx(beep_span("a.avi"), abs=0.05)


def test_an_avi_copy_keeps_up_with_a_rate_that_rises():
    times = [index / 10 for index in range(50)] + [5 + index / 30 for index in range(60)]
    film("a.mp4", noise(110), times, rate=30)
    assert times_of(copied("a.mp4", "b.avi")) == pytest.approx(times, abs=0.02)

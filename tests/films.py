"""Video files with the oddities of real ones, written and read without vj."""

from fractions import Fraction

import av
import numpy as np


def film(path, frames, times=None, rate=25, codec="libx264", options=None, sound=None, container=None, **settings):
    """`times` are in seconds. `sound` is a codec, a length and perhaps a sample rate; it beeps from 0.5 s on.

    `settings` are the codec's, but for `matrix`, which is a display matrix's a, b, c and d.
    """
    times = [index / rate for index in range(len(frames))] if times is None else times
    time_base = 1 / Fraction(rate).limit_denominator(1000)
    with av.open(str(path), "w", container_options=container) as output:
        output.metadata.update(location="+48.8500+002.2900/", title="SECRET")
        stream = output.add_stream(codec, 1 / time_base, options or {"g": "10"})
        stream.metadata["title"] = stream.metadata["handler_name"] = "SECRET"
        if matrix := settings.pop("matrix", None):
            a, b, c, d = (65536 * own for own in matrix)
            stream.set_display_matrix([a, b, 0, c, d, 0, 0, 0, 1 << 30])
        stream.cctx.height, stream.cctx.width = frames[0].shape[:2]
        for name, value in settings.items():
            setattr(stream.cctx, name, value)
        packets = _beep(output, *sound) if sound else []
        for pixels, time in zip(frames, times, strict=True):
            frame = av.VideoFrame.from_ndarray(
                np.ascontiguousarray(pixels), "bgr24" if pixels.shape[2] == 3 else "bgra"
            )
            frame.pts = round(time / time_base)
            frame.time_base = time_base
            packets += stream.encode(frame)
        packets += stream.encode(None)
        output.mux(sorted(packets, key=lambda packet: (packet.dts or 0) * float(packet.time_base)))
    return path


def _beep(output, codec, seconds, rate=48_000):
    stream = output.add_stream(codec, rate, layout="mono")
    stream.metadata["title"] = stream.metadata["handler_name"] = "SECRET"
    moments = np.arange(round(seconds * rate)) / rate
    samples = (0.5 * np.sin(3000 * moments) * (moments >= 0.5)).astype(np.float32)
    frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
    frame.sample_rate = rate
    frame.pts = 0
    frame.time_base = Fraction(1, rate)
    return stream.encode(frame) + stream.encode(None)


def stored_frames(path):
    with av.open(str(path)) as container:
        return list(container.decode(video=0))


def pictures(path):
    return [frame.to_ndarray(format="bgr24") for frame in stored_frames(path)]


def times_of(path):
    return [frame.time for frame in stored_frames(path)]


def beep_span(path):
    """The times at which the beep starts and ends."""
    with av.open(str(path)) as container:
        resampler = av.AudioResampler("flt", "mono")
        loud = []
        for frame in container.decode(audio=0):
            for mono in resampler.resample(frame):
                loud += list(frame.time + np.flatnonzero(np.abs(mono.to_ndarray()[0]) > 0.2) / frame.sample_rate)
    return loud[0], loud[-1]


def packet_places(path):
    """Where each of the picture's packets starts in the file, and its size."""
    with av.open(str(path)) as container:
        return [(packet.pos, packet.size) for packet in container.demux(video=0) if packet.size]


def noise(count, size=(96, 64)):
    """Smooth pictures that all differ, and that a codec keeps well."""
    rng = np.random.default_rng(0)
    blocks = rng.integers(30, 220, (count, size[1] // 16 + 1, size[0] // 16 + 1, 3), np.uint8)
    return list(blocks.repeat(16, axis=1).repeat(16, axis=2)[:, : size[1], : size[0]])

"""OpenCV's `.vec` files of positives, from `opencv_createsamples`.

Twelve bytes hold the count, the pixels of a sample and two unused numbers. Each sample is a zero byte and int16 pixels.
"""

import math
import struct

import numpy as np

from vj.errors import Error
from vj.files.paths import PathLike, read_bytes

LARGEST_FILE = 1 << 30


def _likely_widths(samples: np.ndarray) -> list[int]:
    """The widths that divide a sample into rows, those first at which a row is most like the next."""
    size = samples.shape[1]
    some = samples[:200].astype(np.float32)
    widths = [width for width in range(4, min(size // 4, 4096) + 1) if size % width == 0]

    def roughness(width: int) -> float:
        below, left, right = (np.abs(some[:, step:] - some[:, :-step]).mean() for step in (width, width - 1, width + 1))
        return float(below if below < min(left, right) else below + 255)  # at a true width, straight down is best

    return sorted(widths, key=lambda width: (roughness(width), width * width != size))


def read_vec(path: PathLike, window: tuple[int, int] | None = None) -> np.ndarray:
    """uint8 (n, height, width). The file does not hold the shape: it is `window` if that fits, or else square."""
    content = read_bytes(path, LARGEST_FILE)
    count, size = struct.unpack_from("<ii", content.ljust(8))
    if count < 1 or size < 16 or len(content) != 12 + count * (1 + 2 * size):
        raise Error(f"{path}: not a .vec file, or one that is cut short")
    records = np.frombuffer(content, np.uint8, offset=12).reshape(count, -1)
    samples = records[:, 1:].copy().view("<i2").clip(0, 255).astype(np.uint8)
    if window and math.prod(window) == size:
        return samples.reshape(count, window[1], window[0])
    widths = _likely_widths(samples)
    side = math.isqrt(size)
    if side * side == size and widths[0] == side:
        return samples.reshape(count, side, side)
    shapes = ", ".join(f"{width}x{size // width}" for width in widths[:5]) or "none"
    raise Error(f"{path}: a .vec file does not hold its shape; give it as --window WxH. Likeliest first: {shapes}")

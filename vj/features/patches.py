"""Integral images of separate windows, `LANES` patches side by side in one block."""

from typing import NamedTuple

import numpy as np

from vj.features.gradient_channels import CELL, channel_layout, integrate_channels
from vj.features.integral_images import Layout, gain, tilt
from vj.features.rectangles import Features, Located, haar_value, locate
from vj.runtime.jit import kernel, subkernel, variable
from vj.runtime.vectors import LANES, Vector, aligned, bits, full, load, round_up, store, take, transpose, where

UNNORMALISED = -1.0  # as a contrast floor: features are left as they are, and no window is too flat


class PatchFormat(NamedTuple):
    """The size of a patch, how its bytes are stored, and the block that it is integrated into."""

    width: int
    height: int
    pitch: int  # bytes from one row to the next: whole words
    size: int  # bytes from one patch to the next: whole vectors of words, with room to copy past the end
    layout: Layout
    block: int  # table entries in a block
    tilted: bool
    channels: bool
    floor: float  # of contrast


def patch_format(
    window: tuple[int, int], floor: float = 0.0, tilted: bool = False, channels: bool = False
) -> PatchFormat:
    """With `channels`, the window counts cells, and the patch has a rim of one pixel around them."""
    width, height = (CELL * side + 2 for side in window) if channels else window
    pitch = round_up(width, 4)
    if channels:
        layout = channel_layout(window[0])
    else:
        layout = Layout(plane=(height + 1) * (pitch + 1) * LANES, row=(pitch + 1) * LANES, phases=1, column=LANES)
    block = (window[1] + 1) * layout.row * (1 + tilted)
    return PatchFormat(
        width, height, pitch, round_up(pitch * height + 32, 4 * LANES), layout, block, tilted, channels, floor
    )


def pack(crops: np.ndarray, shape: PatchFormat) -> np.ndarray:
    """uint8 crops (n, height, width) as patches: rows of `shape.size` bytes."""
    patches = np.empty((len(crops), shape.size), np.uint8)
    unpack(patches, shape)[:] = crops
    return patches


def unpack(patches: np.ndarray, shape: PatchFormat) -> np.ndarray:
    """A view of patches as crops."""
    return patches[:, : shape.height * shape.pitch].reshape(-1, shape.height, shape.pitch)[..., : shape.width]


@subkernel
def _integrate_grey(words: np.ndarray, shape: PatchFormat, table: np.ndarray, origin: int) -> tuple[Vector, Vector]:
    """Returns the sums and the sums of squares that `gain` takes."""
    row, source = shape.layout.row, 0
    squares = full(0)
    for y in range(shape.height):
        running = row_squares = full(0)
        above = origin + y * row + LANES
        for x in range(0, shape.pitch, 4):
            word = load(words, source)
            source += LANES
            for byte in range(4):
                pixel = (word >> (8 * byte)) & 255
                running = running + pixel
                store(table, above + row, load(table, above) + running)
                above += LANES
                if 0 < x + byte < shape.width - 1:
                    row_squares = row_squares + pixel * pixel
        if 0 < y < shape.height - 1:
            squares = squares + row_squares
    if shape.tilted:
        tilt(table, origin, shape.width, shape.height, shape.layout)
    top, bottom, right = origin + row + LANES, origin + (shape.height - 1) * row + LANES, (shape.width - 2) * LANES
    return load(table, top) + load(table, bottom + right) - load(table, top + right) - load(table, bottom), squares


@subkernel
def integrate_block(
    patches: np.ndarray,
    starts: np.ndarray,
    first: int,
    shape: PatchFormat,
    words: np.ndarray,
    table: np.ndarray,
    origin: int,
) -> tuple[Vector, int]:
    """Integrate the patches that begin at `starts[first : first + LANES]` into the block at `origin`.

    Returns their gains, and as bits the lanes with enough contrast. `words` is scratch, `shape.size * LANES` bytes.
    """
    for start in range(0, shape.pitch * shape.height, 4 * LANES):
        transpose(patches, starts, first, start, words, start // 4 * LANES)
    if shape.channels:
        integrate_channels(words, shape.width // CELL - 1, shape.height // CELL - 1, shape.pitch // 4, table, origin)
    else:
        total, squares = _integrate_grey(words, shape, table, origin)
        if shape.floor >= 0:
            factor, varied = gain(total, squares, (shape.width - 2) * (shape.height - 2), shape.floor)
            return where(varied, factor, 0.0), bits(varied)
    return full(1.0), -1


@kernel
def _measure(
    patches: np.ndarray, starts: np.ndarray, shape: PatchFormat, located: Located,
    words: np.ndarray, table: np.ndarray, values: np.ndarray,
) -> None:  # fmt: skip
    count = len(located.forms)
    for block in range(len(values)):
        factor, _ = integrate_block(patches, starts, block * LANES, shape, words, table, variable(0))
        for index in range(count):
            corners = take(located.corners, index * located.corners.shape[1])
            weights = located.weights[index, 0], located.weights[index, 1], located.weights[index, 2]
            value = haar_value(variable(located.forms[index]), table, variable(0), corners, weights)
            store(values, (block * count + index) * LANES, value * factor)


class FeatureExtractor:
    """Computes a set of features on patches, with the scanner's own arithmetic."""

    def __init__(self, features: Features, shape: PatchFormat) -> None:
        self._shape, self._located = shape, locate(features, shape.layout)
        self.batch = round_up(
            min(1 + 2**20 // (1 + len(features.planes)), 1024)
        )  # patches whose values stay in the cache

    def in_blocks(self, patches: np.ndarray) -> np.ndarray:
        """float32 (blocks, features, LANES). The last block is filled up with the last patch."""
        shape, padded = self._shape, round_up(len(patches))
        starts = (np.minimum(np.arange(padded), len(patches) - 1) * shape.size).astype(np.int32)
        values = np.empty((padded // LANES, len(self._located.forms), LANES), np.float32)
        words, table = aligned(shape.size // 4 * LANES, np.int32), aligned(shape.block, np.int32)
        _measure(patches, starts, shape, self._located, words, table, values)
        return values

    def __call__(self, patches: np.ndarray) -> np.ndarray:
        """float32 (patches, features)."""
        return self.in_blocks(patches).transpose(0, 2, 1).reshape(round_up(len(patches)), -1)[: len(patches)]

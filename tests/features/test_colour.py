import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from plain_ferns import amplified, amplified_difference, average

from vj.features.colour.luma_chroma import LumaChroma, to_luma_chroma
from vj.features.colour.octaves import neutral_chroma

seeds = st.integers(0, 2**32)
sides = st.integers(2, 150)


def quarters(pixels):
    even = pixels[: len(pixels) // 2 * 2, : pixels.shape[1] // 2 * 2].astype(int)
    return even[::2, ::2], even[1::2, ::2], even[::2, 1::2], even[1::2, 1::2]


@given(seeds, sides, sides)
def test_the_planes_of_colour_are_differences_over_the_brightness(seed, height, width):
    pixels = np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)
    a, b, c, d = quarters(pixels)
    blue, green, red = np.moveaxis(average(average(a, b), average(c, d)), 2, 0)
    brightness = average(average(blue, red), green)
    grey, red_blue, green_magenta = to_luma_chroma(pixels).planes
    assert (grey == average(average(pixels[..., 0].astype(int), pixels[..., 2]), pixels[..., 1])).all()
    assert (red_blue == amplified(np.abs(red - blue), 32768, brightness, 16)).all()
    expected = 64 + 256 * (green - average(blue, red)) / (brightness + 16)
    assert np.abs(green_magenta - expected.clip(0, 127)).max() < 2


@given(seeds, sides, sides)
def test_swapping_red_and_blue_changes_nothing(seed, height, width):
    pixels = np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)
    for swapped in (pixels[..., ::-1], pixels[..., ::-1].copy()):
        assert all(map(np.array_equal, to_luma_chroma(pixels).planes, to_luma_chroma(swapped).planes, strict=True))


@given(seeds, sides, sides)
def test_true_colour_tells_red_from_blue_in_the_order_that_is_stated(seed, height, width):
    bgr = np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)
    a, b, c, d = quarters(bgr)
    blue, green, red = np.moveaxis(average(average(a, b), average(c, d)), 2, 0)
    expected = amplified_difference(red - blue, 32768, average(average(blue, red), green), 16)
    view, copy = bgr[..., ::-1], bgr[..., ::-1].copy()
    for picture, color in [(bgr, "bgr"), (view, "rgb"), (copy, "rgb"), (Image.fromarray(copy), "rgb")]:
        assert (to_luma_chroma(picture, color, true_colour=True).chroma[0] == expected).all()


@pytest.mark.parametrize("true_colour", [False, True])
def test_grey_pixels_in_three_channels_are_neutral(grey, true_colour):
    pixels = np.dstack([grey] * 3)
    without = to_luma_chroma(pixels, true_colour=true_colour)
    assert not without.chroma
    assert (without.grey == grey).all()
    pixels[-2:, -2:] = 0, 255, 0
    chroma = to_luma_chroma(pixels, true_colour=true_colour).chroma
    assert [np.unique(plane[:-1]).tolist() for plane in chroma] == [[level] for level in neutral_chroma(true_colour)]
    flat, table = without.cropped(0, 0, 9, 9).resized((8, 8)).to_octaves(1)
    assert tuple(flat[table["start"][1:, 0]]) == neutral_chroma(true_colour)


def test_what_lies_beyond_a_warped_picture_is_black_in_true_colour(astronaut):
    shifted = to_luma_chroma(astronaut, true_colour=True).warped(np.array([[1.0, 0, 99], [0, 1, 0]]), (512, 512), False)
    assert [np.unique(plane[:, -20:]).tolist() for plane in shifted.planes] == [[0], [64], [64]]


@given(seeds, sides, sides, st.integers(1, 3))
def test_each_octave_has_the_means_of_the_one_before(seed, height, width, count):
    rng = np.random.default_rng(seed)
    pictures = [to_luma_chroma(rng.integers(0, 256, (height, width, 3), np.uint8)) for _ in range(count)]
    stack = LumaChroma.stack(pictures)
    pixels, table = stack.to_octaves(4)
    for expected, octaves in zip(stack.planes, table, strict=True):
        for start, *size in octaves.tolist():
            assert tuple(size) == expected.shape[:0:-1]
            assert (pixels[start : start + expected.size] == expected.ravel()).all()
            if min(size) > 1:
                expected = np.array([(sum(quarters(plane)) + 2) // 4 for plane in expected])


@settings(max_examples=40)
@given(seeds, st.tuples(sides, sides) | st.tuples(st.integers(800, 900), st.integers(500, 700)), st.integers(1, 3))
def test_octaves_that_threads_make_with_the_planes_equal_those_that_are_made_afterwards(seed, shape, threads):
    pixels = np.random.default_rng(seed).integers(0, 256, (*shape, 3), np.uint8)
    together = to_luma_chroma(pixels, with_octaves=True, threads=threads).octaves
    afterwards = to_luma_chroma(pixels).to_octaves(together.table.shape[1])
    assert (together.table == afterwards.table).all()
    assert min(together.table[0, -1].tolist()[1:]) == 1
    for start, width, height in together.table.ravel().tolist():
        assert (together.pixels[start:][: width * height] == afterwards.pixels[start:][: width * height]).all()

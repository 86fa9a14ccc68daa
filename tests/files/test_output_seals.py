from fractions import Fraction

import cv2
import numpy as np
import pillow_heif
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import vj
from vj.files.images.writing import Copy, write_image, write_pages
from vj.files.output_seals import is_sealed, seal_label
from vj.files.video.frames import Frame
from vj.files.video.recording import recording

from films import noise, pictures

pillow_heif.register_heif_opener()


@pytest.mark.parametrize("ending", ["jpg", "png", "gif", "webp", "tif", "bmp", "ppm", "tga", "jp2", "avif", "heic"])
def test_a_sealed_picture_still_reads_and_saving_it_again_breaks_the_seal(tmp_path, ending):
    [pixels] = noise(1)
    path = tmp_path / f"a.{ending}"
    write_pages(path, [Copy(pixels, {})], "some-label")
    assert seal_label(path) == "some-label"
    assert np.abs(vj.read_image(path).astype(int) - pixels).mean() < 8
    if ending in ("jpg", "png", "webp", "tif", "bmp", "ppm"):
        assert np.abs(cv2.imread(path).astype(int) - pixels).mean() < 8
    with Image.open(path) as image:
        image.load()
        image.save(path)
    assert not is_sealed(path)


@pytest.mark.parametrize(("ending", "marker"), [("jpg", b"\xff\xd9"), ("png", b"IEND\xaeB`\x82"), ("gif", b";")])
def test_a_format_with_an_end_marker_still_ends_in_it(tmp_path, ending, marker):
    write_image(path := tmp_path / f"a.{ending}", noise(1)[0])
    assert path.read_bytes().endswith(marker)
    with Image.open(path) as image:
        image.verify()


@pytest.mark.parametrize("ending", ["mp4", "mov", "mkv", "webm", "avi"])
def test_a_sealed_video_still_plays(tmp_path, ending):
    with recording(path := tmp_path / f"a.{ending}", Fraction(25), label="x") as write:
        for number, pixels in enumerate(noise(3)):
            write(Frame(number, number / 25, 1 / 25, pixels))
    assert (seal_label(path), len(pictures(path)), cv2.VideoCapture(path).read()[0]) == ("x", 3, True)


@given(st.floats(0, 0.999), st.integers(0, 7))
def test_any_flipped_bit_before_the_end_marker_breaks_the_seal(tmp_path_factory, place, bit):
    write_image(path := tmp_path_factory.getbasetemp() / "flipped.jpg", noise(1)[0])
    content = bytearray(path.read_bytes())
    content[int(place * (len(content) - 2))] ^= 1 << bit
    path.write_bytes(content)
    assert not is_sealed(path)

import subprocess
import sys

import numpy as np
import pytest
from PIL import EpsImagePlugin, Image, TiffImagePlugin

import vj
from vj.dataset.findings import Findings
from vj.dataset.sources import list_images
from vj.files.images.decoding import read_header
from vj.files.images.reading import to_grey, to_pixels


@pytest.fixture(scope="module")
def picture(grey):
    return grey[40:200, 150:290]


@pytest.mark.parametrize(
    ("mode", "name"),
    [
        ("L", "a.pgm"),
        ("L", "a.GIF"),
        ("LA", "a.png"),
        ("P", "a.png"),
        ("RGB", "a.bmp"),
        ("RGBA", "a.png"),
        ("CMYK", "a.tif"),
        ("F", "a.tiff"),
    ],
)
def test_every_mode_gives_the_same_pixels(picture, tmp_path, mode, name):
    Image.fromarray(picture).convert(mode).save(tmp_path / name)
    assert (to_grey((tmp_path / name).rename(tmp_path / "wrong.jpg")) == picture).all()


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.pgm"])
@pytest.mark.parametrize("white", [4095, 65535])
def test_deep_files_give_the_same_pixels(picture, tmp_path, name, white):
    Image.fromarray(np.rint(picture / 255 * white).astype(np.uint16)).save(tmp_path / name)
    assert (vj.read_image(tmp_path / name) == picture).all()


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.jpg"])
def test_the_exif_orientation_is_followed(picture, tmp_path, orientation, name):
    p = picture
    exif = Image.Exif()
    stored = [p, p[:, ::-1], p[::-1, ::-1], p[::-1], p.T, np.rot90(p), p[::-1, ::-1].T, np.rot90(p, -1)][
        orientation - 1
    ]
    exif[0x0112] = orientation
    Image.fromarray(stored).save(tmp_path / name, exif=exif, **({"quality": 98} if name == "a.jpg" else {}))
    assert np.abs(vj.read_image(tmp_path / name).astype(int) - picture).mean() < 1


def test_arrays_of_any_usual_type_give_the_same_pixels(picture):
    colour = np.dstack([picture] * 3)
    arrays = [
        picture / 255,
        picture.astype(np.float32),
        picture.astype(int),
        picture * np.uint16(257),
        picture[..., None],
    ]
    arrays += [
        np.asfortranarray(colour),
        colour / 255,
        np.dstack([colour, 0 * picture]),
        np.dstack([colour / 255, picture]),
    ]
    assert all((to_grey(array) == picture).all() for array in arrays)


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (None, "cv2.imread"),
        (np.full((9, 9), np.nan), "NaN"),
        (np.zeros((3, 9, 9)), "shape"),
        (np.full((9, 9), -80), "-80"),
        (np.array([["a"]]), "numbers"),
    ],
)
def test_a_bad_array_is_named(array, message):
    with pytest.raises(vj.Error, match=message):
        vj.detect(array)


def test_a_bad_file_is_named_with_the_cause(picture, tmp_path):
    for name in ("cut.jpg", "cut.png"):
        Image.fromarray(picture).save(path := tmp_path / name)
        path.write_bytes(path.read_bytes()[:2000])
    (tmp_path / "empty.png").touch()
    (tmp_path / "text.png").write_text("hello")
    causes = {
        "cut.jpg": "truncated",
        "cut.png": "truncated",
        "empty.png": "empty",
        "text.png": "not an image",
        "no.png": "No such",
    }
    for name, cause in causes.items():
        with pytest.raises(vj.Error, match=f"{name}: .*{cause}"):
            vj.read_image(tmp_path / name)


def test_a_folder_gives_its_images_in_order_without_strays(tmp_path):
    for name in ["b.JPG", "a.png", "notes.txt", "._a.png", ".git/c.png", "sub/c.pgm"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "sub/loop").symlink_to(tmp_path)
    Image.new("L", (9, 9)).save(tmp_path / "sub/no ending", "PNG")
    records = list_images(tmp_path, "positives", findings := Findings())
    names = [record.picture.relative_to(tmp_path).as_posix() for record in records]
    assert names == ["a.png", "b.JPG", "sub/c.pgm", "sub/no ending"]
    assert findings.lines() == ["Left out, because they are not images (1):", f"  {tmp_path / 'notes.txt'}"]


def test_a_large_image_is_converted_in_strips_to_the_same_pixels(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (2100, 1100, 3), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "large.bmp")
    assert np.array_equal(vj.read_image(tmp_path / "large.bmp"), pixels[..., ::-1])
    assert np.array_equal(to_grey(pixels[..., 0] / 255), pixels[..., 0])


@pytest.mark.parametrize(
    "normalised",
    [
        lambda grey: grey / 127.5 - 1,
        lambda grey: grey / 255 - 0.5,
        lambda grey: (grey / 255 - 0.45) / 0.225,
        lambda grey: (grey - grey.mean()) / grey.std(),
        lambda grey: grey / 58,
        lambda grey: grey - 117.0,
    ],
)
def test_a_normalised_array_is_refused_with_the_range_that_is_expected(grey, normalised):
    with pytest.raises(vj.Error, match=r"must run from 0 to 1, 255 or 65535, but .* before it was normalised"):
        vj.detect(normalised(grey).astype(np.float32))


def test_floats_that_overshoot_or_are_nearly_black_are_pixels(picture):
    assert np.abs(to_grey(picture / 255 * 1.1 - 0.05).astype(int) - picture).max() < 15
    assert np.abs(to_grey(picture * 1.1 - 12).astype(int) - picture).max() < 15
    assert (to_grey((picture // 64).astype(float)) == picture // 64).all()


def test_postscript_is_not_handed_to_ghostscript(tmp_path, monkeypatch):
    monkeypatch.setattr(EpsImagePlugin, "Ghostscript", lambda *_, **__: pytest.fail("it was run"))
    Image.new("L", (9, 9)).save(tmp_path / "a.jpg", "EPS")
    with pytest.raises(vj.Error, match="not an image in a known format"):
        vj.read_image(tmp_path / "a.jpg")


def test_one_picture_of_several_pages_is_its_first_and_says_so(picture, tmp_path):
    Image.fromarray(picture).save(tmp_path / "a.tif", save_all=True, append_images=[Image.fromarray(255 - picture)])
    with pytest.warns(UserWarning, match="only the first of its 2 pages"):
        assert (vj.read_image(tmp_path / "a.tif") == picture).all()


def test_a_tiffs_preview_is_not_a_page(picture, tmp_path):
    with TiffImagePlugin.AppendingTiffWriter(tmp_path / "a.tif", new=True) as file:
        for pixels, reduced in [(picture[::4, ::4], 1), (picture, 0)]:
            Image.fromarray(pixels).save(file, "TIFF", tiffinfo={254: reduced})
            file.newFrame()
    assert (read_header(tmp_path / "a.tif").pages, vj.read_image(tmp_path / "a.tif").shape) == (1, picture.shape)


LARGE = """
from PIL import Image
before = Image.MAX_IMAGE_PIXELS
import vj
from vj.files.images.reading import to_pixels
Image.new("1", (14_000, 14_000)).save("large.png")
assert vj.read_image("large.png").shape == (14_000, 14_000)
assert Image.MAX_IMAGE_PIXELS == before
Image.MAX_IMAGE_PIXELS = 1_000_000
vj.read_image("large.png")
"""


def test_pillows_limit_stays_as_it_was_and_a_programs_own_limit_holds(tmp_path):
    errors = subprocess.run([sys.executable, "-c", LARGE], cwd=tmp_path, capture_output=True, text=True).stderr
    assert "exceeds limit of 2000000 pixels" in errors.splitlines()[-1]


@pytest.mark.parametrize("options", [{"subsampling": 0}, {"subsampling": 1}, {"progressive": True}, {"keep_rgb": True}])
def test_a_colour_jpeg_has_pillows_pixels(astronaut, tmp_path, options):
    Image.fromarray(astronaut[:201, :333]).save(path := tmp_path / "a.jpg", **options)
    expected = np.asarray(Image.open(path))[..., ::-1]
    assert np.array_equal(vj.read_image(path), expected)
    path.write_bytes(path.read_bytes().replace(b"\xff\xda", b"stray\xff\xda", 1))  # which decoders only warn of
    assert np.array_equal(vj.read_image(path), expected)
    with Image.open(path) as reduced:
        reduced.draft("RGB", (80, 50))
        assert to_pixels(reduced).shape == (51, 84, 3)

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from skimage.transform import SimilarityTransform

import vj

from helpers import texture, tilted

NAMES = "left_eye", "right_eye", "nose", "left_mouth", "right_mouth"
TEMPLATE = np.array(
    [(38.2946, 51.6963), (73.5318, 51.5014), (56.0252, 71.7366), (41.5493, 92.3655), (70.7299, 92.2041)]
)


def one(box, landmarks=(), names=NAMES, angle=0.0):
    points = np.array(landmarks, np.float32).reshape(1, -1, 2)
    return vj.Detections(
        np.array([box]), np.ones(1), np.zeros(1, int), np.array([angle]), points, names[: len(landmarks)]
    )


@given(st.integers(0, 39), st.integers(0, 29), st.integers(1, 15), st.integers(1, 15), st.sampled_from([0, 0.5, 2]))
def test_a_margin_is_a_slice_of_the_padded_picture(x, y, half_width, half_height, margin):
    picture = texture(np.random.default_rng(0), 30, 40) | 1
    [crop] = vj.crop(picture, one((x, y, 2 * half_width, 2 * half_height)), margin=margin)
    across, down = round(2 * half_width * margin), round(2 * half_height * margin)
    expected = np.pad(picture, 200)[200 + y - down :, 200 + x - across :]
    assert np.array_equal(crop, expected[: 2 * (half_height + down), : 2 * (half_width + across)])
    assert not np.shares_memory(crop, picture)


@pytest.mark.parametrize("size", [64, 300, (90, 30), (30, 90)])
def test_a_size_neither_squeezes_nor_shifts_a_box_at_the_edge(size):
    picture = np.zeros((100, 100), np.uint8)
    picture[:40, :20] = 255
    [crop] = vj.crop(picture, one((0, 0, 20, 40)), size, margin=0.25)
    width, height = np.broadcast_to(size, 2)
    x, y, across, down = cv2.boundingRect((crop > 127).astype(np.uint8))
    assert crop.shape == (height, width)
    assert (x + across / 2, y + down / 2, across) == pytest.approx((width / 2, height / 2, down / 2), abs=1)


@pytest.mark.parametrize(("angle", "shift"), [(0, 0), (25, 0), (-20, 120)])
def test_an_aligned_face_is_the_least_squares_warp_onto_the_template(astronaut, angle, shift):
    picture, points = tilted(astronaut, angle)
    picture, points = picture[:, shift:], points - (shift, 0)
    matrix = SimilarityTransform.from_estimate(points - 0.5, TEMPLATE).params[:2]
    [crop] = vj.crop(picture, one((9, 9, 9, 9), points), align=True)
    assert np.abs(crop.astype(int) - cv2.warpAffine(picture, matrix, (112, 112))).mean() < 0.2
    exchanged = one((9, 9, 9, 9), points[[1, 0, 2, 4, 3]])
    assert np.abs(vj.crop(picture, exchanged, align=True)[0].astype(int) - crop).max() <= 1
    assert bool(shift) == (not crop[56, 0].any())


def test_an_aligned_face_is_what_opencvs_recogniser_would_cut(astronaut, tmp_path):
    """Aligning needs no weights, so the recogniser gets an ONNX file whose one node is a Relu."""

    def field(number, content):
        return bytes([number << 3 | 2, len(content)]) + content

    tensor = field(2, field(1, b"\x08\x01" + field(2, field(1, b"\x08\x01"))))
    node = field(1, field(1, b"x") + field(2, b"y") + field(4, b"Relu"))
    graph = node + field(11, field(1, b"x") + tensor) + field(12, field(1, b"y") + tensor)
    (tmp_path / "relu.onnx").write_bytes(b"\x08\x07" + field(7, graph) + field(8, b"\x10\x0d"))
    picture, points = tilted(astronaut, 20)
    row = np.array([[0, 0, 0, 0, *(points - 0.5).ravel(), 1]], np.float32)
    expected = cv2.FaceRecognizerSF.create(str(tmp_path / "relu.onnx"), "").alignCrop(picture, row)
    assert np.abs(vj.crop(picture, one((9, 9, 9, 9), points), align=True)[0].astype(int) - expected).mean() < 0.2


@pytest.mark.parametrize(("scale", "size", "margin"), [(1, 224, 0), (5, None, 0), (9, (60, 90), 0.5)])
def test_the_landmarks_land_on_the_template_at_any_scale_without_aliasing(scale, size, margin):
    points = (TEMPLATE @ cv2.getRotationMatrix2D((0, 0), 20, scale)[:, :2].T + 150 * scale).round() + 0.5
    picture = np.zeros((400 * scale, 400 * scale), np.uint8)
    picture[::2, ::2] = 120 * (scale > 1)
    for x, y in points.astype(int).tolist():
        cv2.circle(picture, (x, y), 4 * scale, 255, cv2.FILLED)
    [crop] = vj.crop(picture, one((9, 9, 9, 9), points), size, margin, align=True)
    shape = np.array(crop.shape[::-1])
    expected = (TEMPLATE - 55.5) * shape.min() / 112 / (1 + 2 * margin) + (shape - 1) / 2
    centres = cv2.connectedComponentsWithStats((crop > 140).astype(np.uint8))[3][1:]
    assert np.linalg.norm(centres[:, None] - expected, axis=2).min(axis=0).mean() < 0.8
    assert crop[:10].std() < 12  # without a filter it is 35


def test_another_object_is_turned_upright_about_its_centre():
    picture = texture(np.random.default_rng(0), 60, 60)
    [crop] = vj.crop(np.rot90(picture), one((10, 10, 40, 40), [(1, 1)], ("tip",), angle=90), align=True)
    assert np.array_equal(crop, picture[10:50, 10:50])


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.int64, np.float16, np.float32, bool])
@pytest.mark.parametrize("channels", [(), (1,), (2,), (4,)])
def test_an_array_keeps_its_type_and_channels(dtype, channels):
    picture = np.ones((200, 200, *channels), dtype)
    faces = one((50, 50, 60, 60), TEMPLATE + 30)
    for options in ({}, {"size": 150}, {"align": True}):
        [crop] = vj.crop(picture, faces, **options)
        assert (crop.dtype, crop.shape[2:], crop.min(), crop.max()) == (dtype, channels, 1, 1)
    assert vj.draw(picture, faces).shape == (200, 200, 4 if channels in [(2,), (4,)] else 3)


def test_a_file_gives_bgr_and_a_pil_image_rgb(astronaut, tmp_path):
    cv2.imwrite(path := tmp_path / "a.png", astronaut)
    faces = vj.detect(path)
    for make in (vj.draw, lambda image, faces: vj.crop(image, faces, align=True)[0]):
        expected = make(astronaut, faces)
        assert np.array_equal(make(path, faces), expected)
        assert np.array_equal(make(path.read_bytes(), faces), expected)
    with Image.open(path) as image:
        assert np.array_equal(vj.crop(image, faces)[0], vj.crop(astronaut, faces)[0][..., ::-1])


def test_drawing_marks_the_landmarks_on_new_pixels(astronaut):
    picture = astronaut[..., ::-1]
    before = picture.copy()
    faces = vj.detect(picture)
    drawn = vj.draw(picture, faces)
    assert np.array_equal(picture, before)
    assert [drawn[y, x].tolist() for x, y in faces.landmarks[0].astype(int)] == [[255, 40, 255]] * 5
    assert np.array_equal(drawn[250:], picture[250:])


def test_bad_arguments_are_named(astronaut):
    faces = vj.detect(astronaut)
    for arguments, options, message in [
        ((astronaut, faces), {"size": 0}, "size must be a whole number from 1 to 8192"),
        ((astronaut, faces), {"size": (1, 2, 3)}, "a side or"),
        ((astronaut, faces), {"margin": 20}, "margin must be a number from 0 to 4"),
        ((astronaut, vj.detect(astronaut, "face-classic")), {"align": True}, "this model has none"),
        ((astronaut, faces.boxes), {}, "must be the Detections"),
        ((astronaut[:50], faces), {}, "pass the image in which it was found"),
        ((None, faces), {}, "cv2.imread returns None"),
        ((astronaut, one((1, 1, 9, 9), np.ones((5, 2)))), {"align": True}, "all in one place"),
    ]:
        with pytest.raises(vj.Error, match=message):
            vj.crop(*arguments, **options)

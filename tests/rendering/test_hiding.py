import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import vj
from vj.rendering.hiding import STYLES

from helpers import FACE

BOXES = st.lists(st.tuples(st.floats(0, 60), st.floats(0, 40), st.floats(1.5, 50), st.floats(1.5, 50)), max_size=4)


def mask_of_boxes(boxes, grown=0.0, extra=0):
    """The pixels of a 60x40 picture that the boxes touch, when each side grows by a share of them and by `extra`."""
    ys, xs = np.mgrid[:40, :60]
    mask = np.zeros((40, 60), bool)
    for x, y, width, height in boxes:
        across, down = grown * width + extra, grown * height + extra
        mask |= (xs + 1 > x - across) & (xs < x + width + across) & (ys + 1 > y - down) & (ys < y + height + down)
    return mask


@given(BOXES)
def test_a_fill_covers_each_box_and_its_margin_and_nothing_else(boxes):
    picture = np.random.default_rng(0).integers(0, 100, (40, 60, 3), np.uint8)
    before = picture.copy()
    covered = vj.hide(picture, boxes)
    assert (covered[mask_of_boxes(boxes, 0.199)] == 128).all()
    assert (covered == picture)[~mask_of_boxes(boxes, 0.2, 2)].all()
    assert (picture == before).all()


@given(BOXES, st.sampled_from(["blur", "pixelate"]))
def test_blur_and_pixelate_keep_no_detail_of_a_box(boxes, style):
    boxes = [(x / 2, y / 2, width + 12, height + 12) for x, y, width, height in boxes]
    checks = (np.indices((40, 60)).sum(axis=0) % 2 * 200).astype(np.uint8)
    covered = vj.hide(checks, boxes, style)
    assert (np.abs(covered[mask_of_boxes(boxes)].astype(int) - 100) < 25).all()
    assert (covered == checks)[~mask_of_boxes(boxes, 0.2, 2)].all()


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("scale", [0.3, 1, 3])
def test_no_face_is_found_beneath_any_style(astronaut, style, scale):
    photo = cv2.resize(astronaut, None, fx=scale, fy=scale)
    faces = vj.detect(photo)
    assert (len(faces), len(vj.detect(vj.hide(photo, faces, style)))) == (1, 0)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize(("dtype", "white"), [(np.uint16, 65535), (np.float32, 1), (np.float64, 255), (int, 255)])
@pytest.mark.parametrize("channels", [(), (1,), (3,)])
def test_an_array_keeps_its_type_range_and_shape(grey, style, dtype, white, channels):
    picture = (np.multiply.outer(grey, np.ones(channels)) * (white / 255)).astype(dtype)
    covered = vj.hide(picture, FACE, style)
    assert (covered.dtype, covered.shape) == (picture.dtype, picture.shape)
    assert np.abs(covered.reshape(512, 512, -1)[..., 0] * (255 / white) - vj.hide(grey, [FACE], style)).max() < 1.5


@pytest.mark.parametrize("style", STYLES)
def test_alpha_is_kept_and_hides_nothing(style):
    picture = np.full((40, 60, 4), 200, np.uint8)
    picture[:, :10, 3], picture[18:22, 38:42, 3] = 0, 0
    covered = vj.hide(picture, [(30, 10, 20, 20)], style)
    assert (covered[:, :10].any(), covered[10:30, 30:50, 3].all(), covered[0, 15].tolist()) == (False, True, [200] * 4)


def test_a_path_gives_bgr_and_a_pil_image_rgb(astronaut, tmp_path):
    cv2.imwrite(tmp_path / "a.png", astronaut)
    expected = vj.hide(astronaut, [FACE])
    assert np.array_equal(vj.hide(tmp_path / "a.png", [FACE]), expected)
    assert np.array_equal(vj.hide(Image.fromarray(astronaut[..., ::-1]), [FACE]), expected[..., ::-1])


@pytest.mark.parametrize(
    ("boxes", "style", "message"),
    [
        (None, "fill", "four numbers"),
        ([(1, 2, 3)], "fill", "four numbers"),
        ([(1, 2, 3, np.nan)], "fill", "four numbers"),
        ([(0.1, 0.2, 0.3, 0.3)], "fill", "in pixels"),
        ([(30, 30, -9, 9)], "fill", "in pixels"),
        ([(300, 30, 9, 9)], "fill", "outside this picture"),
        ([], "smudge", "style"),
    ],
)
def test_boxes_that_would_cover_nothing_are_refused(boxes, style, message):
    with pytest.raises(vj.Error, match=message):
        vj.hide(np.zeros((40, 60), np.uint8), boxes, style)


def test_a_fill_is_opaque_in_a_dark_deep_picture():
    picture = np.full((40, 60, 4), (900, 900, 900, 65535), np.uint16)
    assert (vj.hide(picture, [(10, 10, 20, 20)])[..., 3] == 65535).all()

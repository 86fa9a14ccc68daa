import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pillow_heif
import pytest
from PIL import Image
from skimage import data

import vj
from vj.cascade.model_files import BUNDLED

from helpers import FACE, iou

models = pytest.mark.parametrize("model", BUNDLED)


def same(a, b):
    return np.array_equal(a.boxes, b.boxes) and np.array_equal(a.scores, b.scores)


@models
def test_the_astronauts_face_is_found_and_nothing_else(astronaut, model):
    faces = vj.detect(astronaut, model)
    [box] = faces
    assert iou(box, FACE) > 0.6
    assert 0.9 < faces.scores[0] < 1
    assert (faces.boxes.dtype, faces.ids.tolist()) == (np.int32, [0])
    assert faces.angles[0] == (pytest.approx(-3, abs=2) if model == "face" else 0)


@models
def test_photos_without_faces_give_empty_arrays(model):
    for image in [
        data.rocket(),
        data.brick(),
        data.page(),
        np.zeros((90, 90)),
        np.zeros((5, 400)),
        np.zeros((0, 0, 3)),
    ]:
        faces = vj.detect(image, model, color="rgb")
        assert (faces.boxes.shape, faces.scores.shape, list(faces), bool(faces)) == ((0, 4), (0,), [], False)


@models
@pytest.mark.parametrize("crop", [np.s_[70:170, 175:275], np.s_[:300, 185:], np.s_[80:, :265], np.s_[:160]])
@pytest.mark.parametrize("zoom", [0.4, 1, 5])
def test_a_face_that_fills_the_picture_or_touches_its_edge_is_found(grey, model, crop, zoom):
    image = cv2.resize(
        grey[crop], None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC
    )
    x, y, width, height = vj.detect(image, model).boxes[0]
    top, left = ((part.start or 0) for part in (*np.index_exp[crop], slice(0))[:2])
    assert iou(np.array([x, y, width, height]) / zoom + (left, top, 0, 0), FACE) > 0.5
    assert 0 <= x < x + width <= image.shape[1]
    assert 0 <= y < y + height <= image.shape[0]


@models
def test_any_number_of_threads_gives_the_same_boxes(grey, model):
    crowd = np.tile(cv2.resize(grey[:256, 100:356], (128, 128), interpolation=cv2.INTER_AREA), (6, 9))
    results = [vj.detect(crowd, model, threshold=0, threads=threads) for threads in (1, 2, 5)]
    assert same(results[0], results[1])
    assert same(results[0], results[2])
    assert (results[0].scores > 0.9).sum() == 54
    assert (np.diff(results[0].scores) <= 0).all()


@pytest.mark.parametrize(
    "name", ["brick", "cat", "coffee", "coins", "grass", "gravel", "moon", "page", "rocket", "text", "clock", "cell"]
)
def test_scikit_images_samples_without_people_give_no_box(name):
    assert not vj.detect(getattr(data, name)(), color="rgb")


def test_a_face_is_found_in_grey_with_swapped_channels_and_under_a_coloured_lamp(astronaut, grey):
    tinted = [(astronaut * lamp).astype(np.uint8) for lamp in [(0.4, 0.8, 1), (1, 0.7, 0.5), (0.6, 1, 0.6)]]
    for picture in [grey, astronaut[..., ::-1], *tinted]:
        assert iou(vj.detect(picture).boxes[0], FACE) > 0.6
    assert same(vj.detect(np.dstack([grey] * 3), threshold=0), vj.detect(grey, threshold=0))


def test_one_detector_serves_many_threads(grey):
    detector = vj.Detector(threshold=0)
    images = [grey[: 200 + 7 * index, index:] for index in range(40)]
    with ThreadPoolExecutor(8) as pool:
        assert all(map(same, pool.map(detector.detect, images), map(detector.detect, images), strict=False))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork here")
def test_a_detector_works_after_pickling_and_in_a_forked_process(grey):
    detector = vj.Detector(threshold=0, threads=2)
    expected = detector.detect(grey)
    assert same(pickle.loads(pickle.dumps(detector)).detect(grey), expected)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert same(pool.apply_async(detector.detect, [grey]).get(60), expected)


def test_paths_arrays_and_pil_images_give_the_same_boxes(astronaut, tmp_path):
    path = tmp_path / "é 人.png"
    rgb = astronaut[..., ::-1]
    Image.fromarray(rgb).save(path)
    expected = vj.detect(astronaut, threshold=0)
    for picture in [path, str(path), Image.open(path), vj.read_image(path)]:
        assert same(vj.detect(picture, threshold=0), expected)
    assert same(vj.detect(rgb, threshold=0, color="rgb"), expected)


def test_sizes_limit_the_search(grey):
    assert not vj.detect(grey, min_size=200)
    assert not vj.detect(grey, max_size=(50, 50))
    assert len(vj.detect(grey, min_size=100, max_size=100)) == 1
    tiny = cv2.resize(grey, (80, 80), interpolation=cv2.INTER_AREA)
    assert iou(vj.detect(tiny, min_size=12).boxes[0] * 6.4, FACE) > 0.5


@models
@pytest.mark.parametrize("angle", [-60, 90, 180])
def test_angles_find_a_tilted_face_and_report_its_tilt(grey, model, angle):
    matrix = cv2.getRotationMatrix2D((255.5, 255.5), angle, 1)
    faces = vj.detect(cv2.warpAffine(grey, matrix, (512, 512)), model, angles=[-60, 60, 90, -180])
    assert faces.angles[0] == (pytest.approx(angle - 3, abs=2) if model == "face" else angle)
    assert iou(faces.boxes[0], [*(matrix @ [*(FACE[:2] + FACE[2:] / 2), 1] - 50), 100, 100]) > 0.6
    assert (faces.scores > 0.9).sum() == 1


def test_detections_can_be_filtered(grey):
    faces = vj.detect(grey, threshold=0)
    assert same(faces[faces.scores > 0.9], faces[0])
    assert all(type(number) is int for box in faces for number in box)


@pytest.mark.parametrize(
    "options",
    [
        *({"threshold": value} for value in (1.5, "high", float("nan"))),
        *({"min_size": value} for value in (2, -1, (1, 2, 3), "30")),
        *({"threads": value} for value in (0, 1.5)),
        *({"angles": value} for value in (30, [900], "all")),
        {"max_size": 10},
        {"color": "hsv"},
        {"model": 3},
    ],
)
def test_a_senseless_option_is_named(options):
    with pytest.raises(vj.Error, match=next(iter(options)).removesuffix("s")):
        vj.Detector(**options)


@pytest.mark.parametrize(
    ("kind", "options"),
    [("JPEG", {"progressive": True}), ("WEBP", {}), ("HEIF", {}), ("GIF", {}), ("TIFF", {"compression": "tiff_lzw"})],
)
def test_the_face_survives_every_coding_under_a_wrong_ending(astronaut, tmp_path, kind, options):
    pillow_heif.register_heif_opener()
    Image.fromarray(astronaut[..., ::-1]).save(tmp_path / "photo.PNG", kind, **options)
    [box] = vj.detect(tmp_path / "photo.PNG", threshold=0.9)
    assert iou(box, vj.detect(astronaut).boxes[0]) > 0.85


@pytest.mark.parametrize("upright", [False, True])
def test_a_very_long_picture_gives_each_tilted_face_once(grey, upright):
    head = cv2.warpAffine(grey[:256, 100:356], cv2.getRotationMatrix2D((128, 128), 40, 1), (256, 256))
    strip = np.zeros((256, 33_000), np.uint8)
    places = [0, 896, 2170, 32_744]
    for x in places:
        strip[:, x : x + 256] = np.rot90(head) if upright else head
    found = vj.detect(np.rot90(strip, -1) if upright else strip, angles=[40], min_size=60)
    centres = found.boxes[:, int(upright)] + found.boxes[:, 2] / 2
    assert sorted(centres) == pytest.approx([x + 128 for x in places], abs=30)

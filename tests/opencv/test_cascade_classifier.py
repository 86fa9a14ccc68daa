import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import data

import vj
from vj.cascade.cascade import Cascade

from helpers import FACE, iou, texture
from random_models import random_section

LBP = data.lbp_frontal_face_cascade_filename()


def rows(results):
    """Parallel arrays as a table in one order: OpenCV's own depends on its threads."""
    return np.array(sorted(np.column_stack(results).tolist())) if len(results[0]) else np.zeros(0)


def assert_as_opencv(ours, theirs, image, *options):
    assert np.array_equal(
        rows(ours.detectMultiScale2(image, *options)), rows(theirs.detectMultiScale2(image, *options))
    )
    mine, expected = (rows(each.detectMultiScale3(image, *options, outputRejectLevels=True)) for each in (ours, theirs))
    assert mine.shape == expected.shape
    assert np.allclose(mine, expected, rtol=0, atol=1e-4)


@given(
    st.integers(0, 2**32),
    st.sampled_from(["haar", "tilted", "lbp"]),
    st.tuples(st.integers(6, 30), st.integers(6, 30)),
    st.tuples(st.integers(4, 150), st.integers(4, 350)),
    st.sampled_from([1.05, 1.1, 1.3, 2, 3.7]),
    st.integers(0, 3),
    st.sampled_from(
        [((0, 0), (0, 0)), ((25, 25), (0, 0)), ((0, 0), (40, 35)), ((33, 33), (33, 33)), ((900, 900), (0, 0))]
    ),
)
def test_opencv_finds_the_same_boxes_with_any_exported_cascade(
    opencv4, tmp_path_factory, seed, kind, window, shape, factor, least, sizes
):
    rng = np.random.default_rng(seed)
    path = tmp_path_factory.mktemp("xml") / "cascade.xml"
    cascade = Cascade((random_section(rng, window, kind, cumulative=seed % 2 == 0, stages=9),))
    cascade.save(path)
    assert_as_opencv(
        vj.CascadeClassifier(cascade), opencv4.CascadeClassifier(path), texture(rng, *shape), factor, least, 0, *sizes
    )


def test_opencv_passes_the_same_windows_with_face_classic(opencv4, astronaut, tmp_path):
    vj.load("face-classic").save(tmp_path / "face.xml")
    assert_as_opencv(
        vj.CascadeClassifier("face-classic"), opencv4.CascadeClassifier(tmp_path / "face.xml"), astronaut, 1.1, 0
    )


@pytest.fixture
def public_cascades(public):
    paths = sorted((public / "opencv").glob("*/*cascade*.xml"))
    assert len(paths) == 29
    return paths


def test_all_29_public_cascades_give_opencvs_boxes_and_survive_export(
    opencv4, public, public_cascades, astronaut, tmp_path
):
    group_photo = vj.read_image(public / "mit-cmu/newtest/addams-family.png")[100:421, 200:699]
    for path in public_cascades:
        ours, theirs = vj.CascadeClassifier(path), opencv4.CascadeClassifier(path)
        for question in ("getOriginalWindowSize", "getFeatureType", "isOldFormatCascade", "empty"):
            assert getattr(ours, question)() == getattr(theirs, question)()
        assert_as_opencv(ours, theirs, group_photo, 1.2, 0)
        assert_as_opencv(ours, theirs, astronaut[1:400:2, 30:401], 1.1, 2)
        vj.load(path).save(tmp_path / "copy.xml")
        assert_as_opencv(ours, opencv4.CascadeClassifier(tmp_path / "copy.xml"), group_photo, 1.3, 0)


def test_all_29_public_cascades_detect_as_three_neighbours_would(public_cascades, grey):
    with_boxes = 0
    for path in public_cascades:
        found = vj.detect(grey, path)
        with_boxes += len(found) > 0
        assert sorted(found) == sorted(map(tuple, vj.CascadeClassifier(path).detectMultiScale(grey)))
        assert ((found.scores >= 0.5) & (found.scores < 1)).all()
    assert with_boxes > 15


def test_results_have_opencvs_types(grey):
    classifier = vj.CascadeClassifier(LBP)
    blank = np.zeros((50, 50), np.uint8)
    boxes, stages, weights = classifier.detectMultiScale3(
        grey, minSize=(60, 60), flags=vj.CASCADE_SCALE_IMAGE, outputRejectLevels=True
    )
    assert (boxes.dtype, stages.dtype, weights.dtype, stages[0]) == (np.int32, np.int32, np.float64, 20)
    assert max(iou(box, FACE) for box in boxes) > 0.6
    assert np.array_equal(classifier.detectMultiScale(cv2.UMat(grey)), classifier.detectMultiScale(grey, None, None))
    assert classifier.detectMultiScale(blank) == ()
    assert classifier.detectMultiScale2(blank) == ((), ())
    assert classifier.detectMultiScale3(blank) == ((), (), ())


def test_an_imported_cascade_follows_the_detectors_sizes(grey):
    small = cv2.resize(grey, (110, 110), interpolation=cv2.INTER_AREA)
    assert max(iou(box * 512 / 110, FACE) for box in vj.detect(small, LBP, min_size=10, threshold=0).boxes) > 0.5
    assert not vj.detect(grey[40:200, 150:310], LBP, min_size=200, threshold=0)
    assert (vj.detect(grey, LBP, max_size=40, threshold=0).boxes[:, 3] <= 40).all()


def test_the_default_model_takes_opencvs_arguments(grey):
    classifier = vj.CascadeClassifier("face")
    assert np.array_equal(classifier.detectMultiScale(grey, 1.1, 3), vj.detect(grey).boxes)
    assert len(classifier.detectMultiScale(grey, 1.3, 8, minSize=(10, 10))) == 1
    assert classifier.detectMultiScale(grey, maxSize=(40, 40)) == ()


def test_a_failed_load_is_empty_and_says_why_when_used(grey):
    classifier = vj.CascadeClassifier(LBP)
    assert not classifier.load("missing.xml")
    assert classifier.empty()
    assert vj.CascadeClassifier().empty()
    with pytest.raises(vj.Error, match=r"missing\.xml: No such file"):
        classifier.detectMultiScale(grey)


@pytest.mark.parametrize("options", [{"scaleFactor": 1}, {"scaleFactor": 0.5}, {"minNeighbors": 1.5}, {"minSize": 30}])
def test_a_senseless_argument_is_named(grey, options):
    with pytest.raises(vj.Error, match=next(iter(options))):
        vj.CascadeClassifier(LBP).detectMultiScale(grey, **options)


TUTORIAL = """
import cv2, skimage.data, vj
faces = vj.CascadeClassifier(vj.data.haarcascades + "haarcascade_frontalface_default.xml")
image = skimage.data.astronaut()
grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
for x, y, w, h in faces.detectMultiScale(grey, scaleFactor=1.1, minNeighbors=5, minSize=(30, 30)):
    cv2.rectangle(image, (x, y), (x + w, y + h), (255, 0, 0), 2)
    print(x, y, w, h)
"""


@pytest.mark.skipif(
    not os.environ.get("CI") or sys.platform != "linux", reason="downloads a wheel; runs where CI is set"
)
def test_the_usual_tutorial_runs_on_any_opencv(tmp_path):
    def python(*words):
        environment = {**os.environ, "XDG_CACHE_HOME": str(tmp_path)}
        return subprocess.run([sys.executable, *words], capture_output=True, text=True, env=environment)

    if (run := python("-c", TUTORIAL)).returncode:
        assert "vj fetch-cascades" in run.stderr
        assert python("-m", "vj", "fetch-cascades").returncode == 0
        assert len(list(Path(tmp_path, "vj/haarcascades").glob("*.xml"))) >= 17
        run = python("-c", TUTORIAL)
    assert max(iou(list(map(int, line.split())), FACE) for line in run.stdout.splitlines()) > 0.6


def test_a_model_that_chooses_its_smallest_size_gives_the_detectors_boxes(astronaut):
    face = vj.load()
    cascade = replace(face, search=replace(face.search, smallest_side=60, smallest_share=0.12))
    boxes = vj.detect(astronaut, cascade).boxes
    assert not np.array_equal(boxes, vj.detect(astronaut).boxes)
    assert np.array_equal(vj.CascadeClassifier(cascade).detectMultiScale(astronaut), boxes)

import io
import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cv2
import numpy as np
import pandas
import pytest

import vj
from vj.detection.pixel_aspect import detect_in_frame
from vj.files.video.frames import Frame

from helpers import ASTRONAUT_LANDMARKS, tilted


@pytest.mark.parametrize(("angle", "scale"), [(0, 1), (-30, 1), (-15, 0.5), (15, 2), (30, 1)])
def test_landmarks_and_tilt_follow_a_turned_face(astronaut, angle, scale):
    picture, expected = tilted(astronaut, angle, scale)
    faces = vj.detect(picture, threshold=0.2).largest()
    assert (faces.landmarks.dtype, faces.angles.dtype) == (np.float32, np.float32)
    assert np.linalg.norm(faces.landmarks[0] - expected, axis=1).max() < 5 * scale
    assert faces.angles[0] == pytest.approx(angle - 3, abs=3.5)


@pytest.mark.parametrize("angle", [90, -100, 175])
def test_a_face_from_a_rotated_scan_has_its_own_tilt(astronaut, angle):
    picture, expected = tilted(astronaut, angle)
    faces = vj.detect(picture, angles=[90, -90, 180])[:1]
    assert np.linalg.norm(faces.landmarks[0] - expected, axis=1).max() < 5
    assert faces.angles[0] == pytest.approx(angle - 3, abs=3.5)


def test_landmarks_count_a_frames_own_pixels_where_those_are_not_square(astronaut):
    frame = Frame(0, 0, 1, astronaut[:, ::2].copy(), pixel_aspect=2)
    faces = detect_in_frame(vj.detect, frame)
    assert np.abs(faces.landmarks[0] - ASTRONAUT_LANDMARKS / (2, 1)).max() < 3


def test_landmarks_change_no_box_and_depend_on_no_other_face(astronaut):
    crowd = np.tile(astronaut[32:224, 128:320], (4, 5, 1))
    faces = vj.detect(crowd)
    plain = vj.detect(crowd, replace(vj.load("face"), landmarks=None))
    assert (len(faces), faces.boxes.tolist(), plain.landmarks.shape) == (20, plain.boxes.tolist(), (20, 0, 2))
    assert np.abs((faces.landmarks + np.array([128, 32])) % 192 - ASTRONAUT_LANDMARKS % 192).max() < 5
    best = vj.detect(crowd, threshold=faces.scores[2], threads=1)
    assert np.array_equal(best.landmarks, faces.landmarks[: len(best)])


def test_the_shapes_hold_without_faces_and_without_landmarks(astronaut):
    nothing = vj.detect(astronaut[:20])
    assert (nothing.landmarks.shape, nothing.records(), len(nothing.largest())) == ((0, 5, 2), [], 0)
    classic = vj.detect(astronaut, "face-classic")[:1]
    assert (classic.landmarks.shape, classic.landmarks.dtype, classic.angles.tolist()) == ((1, 0, 2), np.float32, [0])
    assert list(classic.to_dict()) == ["boxes", "scores", "ids", "angles"]


def test_records_make_a_table_with_a_row_for_each_face(astronaut):
    faces = pickle.loads(pickle.dumps(vj.detect(np.hstack([astronaut, astronaut[:, ::-1]]))))
    table = pandas.DataFrame(json.loads(json.dumps(faces.records())))
    assert list(table)[:9] == ["x", "y", "width", "height", "score", "angle", "id", "left_eye_x", "left_eye_y"]
    assert table[["x", "y", "width", "height"]].to_numpy().tolist() == faces.boxes.tolist()
    assert table.iloc[:, 7:].to_numpy() == pytest.approx(faces.landmarks.reshape(2, 10), abs=0.006)
    assert (table.left_eye_x < table.right_eye_x).all()


def test_a_notebook_gets_a_table_in_which_names_stay_text():
    count = 70
    boxes, numbers = np.tile([1, 2, 3, 4], (count, 1)), np.arange(count)
    page = vj.Detections(boxes, numbers / 100, numbers, numbers * 1.0, np.ones((count, 1, 2)), ("<b>",))._repr_html_()
    assert (page.count("<tr>"), "<b>" in page, "&lt;b&gt;_x" in page, "70 found" in page) == (61, False, True, True)


class Stream(io.RawIOBase):
    """It cannot seek, as a socket cannot."""

    def __init__(self, content):
        self.readinto = io.BytesIO(content).readinto

    def readable(self):
        return True


def test_bytes_and_open_files_give_what_the_path_gives(astronaut, tmp_path):
    cv2.imwrite(path := tmp_path / "a.png", astronaut)
    content = path.read_bytes()
    expected = vj.detect(path).records()
    written = io.BytesIO()
    written.write(content)
    with open(path, "rb") as file:
        for source in (content, bytearray(content), memoryview(content), Stream(content), written, file, file):
            assert vj.detect(source).records() == expected
        assert (file.tell(), written.tell()) == (0, len(content))
        assert np.array_equal(vj.read_image(file), astronaut)
        assert np.array_equal(vj.hide(file, [(0, 0, 9, 9)]), vj.hide(path, [(0, 0, 9, 9)]))
        with ThreadPoolExecutor(2) as pool:
            assert [faces.records() for faces in vj.Detector().detect_many([file, content], pool)] == [expected] * 2
        with pytest.raises(vj.Error, match="for one picture, use detect"):
            next(vj.Detector().detect_many(file))


def test_a_bad_upload_is_named_with_its_cause(astronaut, tmp_path):
    class Asynchronous:
        async def read(self):
            return b""

    content = cv2.imencode(".jpg", astronaut)[1].tobytes()
    closed = io.BytesIO(content)
    closed.close()
    for source, message in [
        (b"", "the bytes: the file is empty"),
        (b"photo.jpg", "the bytes: not an image"),
        (content[:5000], "truncated"),
        (io.StringIO("text"), 'open it with "rb"'),
        (closed, "closed file"),
        (Asynchronous(), "await"),
    ]:
        with pytest.raises(vj.Error, match=message):
            vj.detect(source)

import csv

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vj
from vj.tracking.motion import estimate_motion, make_template

from helpers import iou, moving_face, write_video


def ids(frames, **options):
    return [sorted(faces.ids.tolist()) for _, faces in vj.track(frames, vj.Detector(**options))]


@given(st.floats(-30, 30), st.floats(-30, 30))
def test_motion_is_found_to_a_fraction_of_a_pixel(grey, x, y):
    moved = cv2.warpAffine(grey, np.float32([[1, 0, x], [0, 1, y]]), (512, 512))
    shift, likeness = estimate_motion(make_template(grey, np.array([175.0, 65, 100, 100])), moved)
    assert shift == pytest.approx((x, y), abs=0.8)
    assert likeness > 0.8


def test_a_moving_face_keeps_its_id_and_its_box_through_a_short_miss(grey, tmp_path):
    frames = moving_face(grey, 30)
    frames[12] = frames[13] = frames[0] * 0
    for source in (frames, iter(frames), np.array(frames), write_video(tmp_path / "é.mp4", frames)):
        results = [faces for _, faces in vj.track(source)]
        assert [faces.ids.tolist() for faces in results] == [[]] + [[0]] * 29
        assert (
            min(iou(faces.boxes[0], (40 + 2 * index, 65, 100, 105)) for index, faces in enumerate(results) if faces)
            > 0.6
        )


@pytest.mark.parametrize("start", range(6))
def test_a_face_of_one_frame_never_shows_and_one_that_stays_shows_within_five(grey, start):
    face = np.pad(grey[:256:2, 100:356:2], ((300, 52), (400, 112)))
    blank = np.zeros((480, 640), np.uint8)
    assert not any(ids([blank] * start + [face] + [blank] * 3 + [face] + [blank] * 3))
    assert ids([blank] * start + [face] * 5)[-1] == [0]


def test_a_face_that_leaves_stops_showing_and_gets_its_id_back(grey):
    face = moving_face(grey, 1) * 12
    other = [np.ascontiguousarray(cv2.merge([grey[272:, :320]] * 3))] * 12
    shown = ids(face + other + face)
    assert (shown[11], shown[15:24], shown[-1]) == ([0], [[]] * 9, [0])


def test_a_crowd_gets_distinct_ids_and_a_reused_buffer_or_a_new_size_does_no_harm(grey):
    crowd = np.tile(grey[:256:2, 100:356:2], (3, 4))
    assert ids([crowd] * 8 + [crowd[:128, :128]] * 2)[7:] == [list(range(12)), [], [12]]

    def camera(buffer):
        for index in range(12):
            buffer[:] = crowd * (index == 5)
            yield buffer

    assert not any(ids(camera(crowd.copy())))


def test_the_box_of_a_still_face_in_noise_is_steadier_than_detection(grey):
    rng = np.random.default_rng(0)
    frames = [cv2.add(grey[:256, 100:356], rng.normal(0, 8, (256, 256)), dtype=cv2.CV_8U) for _ in range(40)]
    plain = [vj.detect(frame).boxes[0] for frame in frames]
    tracked = [f.boxes[0] for _, f in vj.track(frames) if f]
    assert np.abs(np.diff(tracked, axis=0)).mean() < np.abs(np.diff(plain, axis=0)).mean() / 2


@pytest.mark.parametrize("source", [np.zeros((50, 50, 3)), None, "missing.mp4", ["a.png"]])
def test_a_bad_source_is_named(source):
    with pytest.raises(vj.Error):
        list(vj.track(source))


def test_david_is_followed_under_one_id(public):
    results = [faces for _, faces in vj.track(public / "video/david.webm")]
    boxed = []
    with open(public / "video/david.csv", newline="") as file:
        for row in csv.DictReader(file):
            faces = results[int(row["frame"])]
            centre = float(row["x"]) + float(row["width"]) / 2, float(row["y"]) + float(row["height"]) / 2
            holds = ((faces.corners[:, :2] <= centre) & (centre <= faces.corners[:, 2:])).all(axis=1)
            boxed.append((holds.any(), not holds.all(), *faces.ids[holds]))
    assert np.mean([row[0] for row in boxed]) >= 0.97 > 0.01 > np.mean([row[1] for row in boxed])
    assert len({number for row in boxed for number in row[2:]}) == 1


def test_a_track_that_loses_its_face_does_not_settle_on_something_like_half_of_it(public):
    """This model misses David whenever he turns his head."""
    results = [faces for _, faces in vj.track(public / "video/david.webm", vj.Detector("face-classic"))]
    assert np.mean([len(faces) > 1 for faces in results[299:]]) < 0.02


def test_a_face_is_followed_in_frames_that_are_too_long_for_opencv_to_warp(grey):
    frame = np.pad(grey[:256:2, 100:356:2], ((0, 0), (33_000, 0)))
    assert ids([frame] * 3, min_size=40, threshold=0.3) == [[], [0], [0]]  # a small face in a large frame scores low


@pytest.mark.parametrize("colour", [(60, 70, 150), (235, 235, 235), (140, 165, 215)], ids=["book", "paper", "skin"])
@pytest.mark.parametrize("direction", [(0, 1), (1, 0), (-1, 0)], ids=["below", "right", "left"])
def test_a_face_is_held_while_half_of_it_is_covered(astronaut, colour, direction):
    """The cover slides in, and stays for much longer than a track lives without detections."""
    rng = np.random.default_rng(0)
    frames = []
    for index in range(150):
        frame = astronaut[:260, 80:380].copy()
        x, y = np.array([145, 122]) + np.multiply(direction, 80 + max(90 - 3 * index, 0))
        cv2.rectangle(frame, (x - 80, y - 80), (x + 80, y + 80), colour, -1)
        frames.append(cv2.add(frame, rng.normal(0, 3, frame.shape), dtype=cv2.CV_8U))
    results = [faces for _, faces in vj.track(frames)][1:]
    assert [faces.ids.tolist() for faces in results] == [[0]] * 149
    assert min(iou(faces.boxes[0], (95, 65, 100, 105)) for faces in results) > 0.5


def test_a_half_covered_face_is_followed_as_it_moves_and_dropped_when_it_is_covered_whole(astronaut):
    frames = []
    for index in range(130):
        frame = astronaut[:260, index : index + 360].copy()
        frame[20 if index >= 100 else max(200 - 4 * index, 120) :] = 235
        frames.append(frame)
    results = [faces for _, faces in vj.track(frames)]
    assert [faces.ids.tolist() for faces in results[1:100]] == [[0]] * 99
    assert min(iou(results[index].boxes[0], (175 - index, 65, 100, 105)) for index in range(1, 100)) > 0.5
    assert not any(results[104:])

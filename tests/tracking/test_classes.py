from dataclasses import replace

import numpy as np
import pytest
from several_classes import merged, model_of

import vj
from vj.tracking.tracker import Tracker

from helpers import texture

BOX = 60, 40, 60, 60
NEARLY = 62, 41, 60, 62
A, B = 0, 1


@pytest.fixture
def tracks(monkeypatch):
    """From the rows that are found in each frame, the id and class of each track that is shown in it."""
    rng = np.random.default_rng(0)
    detector = vj.Detector(replace(model_of("ab"), landmarks=None))

    def tracks(script):
        frames = [texture(rng, 140, 240) for _ in script]  # they differ, so that no search is skipped
        for number, frame in enumerate(frames):
            frame[0, 0] = number

        def search(picture, *_, **__):
            rows = script[picture.grey[0, 0]]
            return merged(*rows), np.zeros(len(rows), np.float32)

        def search_near(_, picture, box):
            found, angles = search(picture)
            near = (np.abs(found.boxes[:, :2] - box[:2]) < box[2:]).all(axis=1)
            return found.pick(near), angles[near]

        monkeypatch.setattr(detector, "search", search)
        monkeypatch.setattr(Tracker, "_search", lambda _, picture: search(picture))
        monkeypatch.setattr(Tracker, "_search_near", search_near)
        shown = (found for _, found in vj.track(frames, detector))
        return [sorted((record["id"], record["class"]) for record in found.records()) for found in shown]

    return tracks


@pytest.mark.parametrize(
    "flicker",
    [[[(NEARLY, B)], [(BOX, A)]] * 20, [[(NEARLY, B)]] * 15 + [[(BOX, A)]], [[(BOX, A, 30), (NEARLY, B)]] * 5],
    ids=["by turns", "for a while", "both at once"],
)
def test_flicker_between_classes_makes_one_track_of_one_class(tracks, flicker):
    assert tracks([[(BOX, A)]] * 3 + flicker)[1:] == [[(0, "a")]] * (2 + len(flicker))


@pytest.mark.parametrize("start", [[[(BOX, A, 30)], [(NEARLY, B)]], [[(BOX, A, 30), (NEARLY, B)]] * 2])
def test_a_new_object_gets_the_class_of_its_best_detection(tracks, start):
    assert tracks(start) == [[], [(0, "b")]]


def test_an_object_that_stays_another_class_gets_a_new_id_without_a_gap(tracks):
    assert tracks([[(BOX, A)]] * 3 + [[(BOX, B)]] * 18)[1:] == [[(0, "a")]] * 17 + [[(1, "b")]] * 3


def test_an_object_within_one_of_another_class_gets_its_own_track(tracks):
    inner = 60, 40, 60, 33
    assert tracks([[(BOX, A)]] * 3 + [[(BOX, A), (inner, B)]] * 3)[-2:] == [[(0, "a"), (1, "b")]] * 2


def test_objects_of_two_classes_cross_without_exchanging_their_tracks(tracks):
    script = [[((20 + step, 40, 60, 60), A), ((140 - step, 40, 60, 60), B)] for step in range(0, 121, 6)]
    script[10].pop(0)  # where both are in one place, the detector sees only one
    assert tracks(script)[1:] == [[(0, "a"), (1, "b")]] * 20


def test_an_object_does_not_inherit_the_track_of_one_that_has_left(tracks):
    assert tracks([[(BOX, A)]] * 3 + [[]] * 6 + [[(BOX, B)]] * 2)[-3:] == [[], [], [(1, "b")]]

import numpy as np
import pytest

from vj.rendering.track_gaps import FrameBoxes, with_gaps_bridged

LEFT = [10, 10, 20, 20]
NEAR = [14, 12, 20, 20]
RIGHT = [100, 10, 20, 20]


def bridged(frames, rate=25):
    """The boxes that are added to each frame. `frames` has a list of ids and boxes for each number."""
    given = {
        number: FrameBoxes(np.array([box for _, box in own], float), np.array([track for track, _ in own]))
        for number, own in frames.items()
    }
    result = with_gaps_bridged(given, rate)
    added = {number: {tuple(box) for box in boxes[len(frames.get(number, [])) :]} for number, boxes in result.items()}
    return {number: boxes for number, boxes in added.items() if boxes}


@pytest.mark.parametrize(("rate", "longest"), [(5, 5), (24, 12), (60, 30)])
def test_a_gap_of_up_to_half_a_second_is_covered_from_the_last_place_to_the_next(rate, longest):
    gap = bridged({0: [("7", LEFT)], longest + 1: [("7", RIGHT)]}, rate)
    assert gap == {number: {(10, 10, 110, 20)} for number in range(1, longest + 1)}
    assert not bridged({0: [("7", LEFT)], longest + 2: [("7", RIGHT)]}, rate)


def test_two_tracks_are_not_joined():
    assert not bridged({0: [("1", LEFT)], 1: [("1", LEFT)], 4: [("2", LEFT)], 5: [("2", LEFT)]})


def test_without_ids_the_boxes_that_overlap_are_a_track():
    assert bridged({0: [("", LEFT)], 2: [("", NEAR)], 4: [("", RIGHT)]}) == {1: {(10, 10, 24, 22)}}


def test_the_ids_of_an_untracked_scan_do_not_hide_a_gap():
    frames = {0: [("0", LEFT), ("1", RIGHT)], 1: [("0", RIGHT)], 2: [("0", LEFT), ("1", RIGHT)]}
    assert tuple(LEFT) in bridged(frames)[1]

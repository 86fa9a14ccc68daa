"""Bridging the frames in which a detector lost an object for a moment."""

import collections
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from vj.detection.box_overlap import pairwise_iou

_LONGEST_GAP = 0.5  # seconds
_LONGEST_GAP_AT_LEAST = 5  # frames
_SAME_PLACE = 0.2  # intersection over union


class FrameBoxes(NamedTuple):
    boxes: np.ndarray  # float64 (n, 4)
    tracks: np.ndarray  # str (n,): each box's id; empty where it has none


def _ids_are_tracks(frames: Iterable[FrameBoxes]) -> bool:
    """Other ids only count each frame's boxes from 0, as those of an untracked scan do, or number the list's rows."""
    ids_by_frame = [frame.tracks.tolist() for frame in frames]
    counts = collections.Counter(track for ids in ids_by_frame for track in ids)
    counted_from_0 = all(set(ids) == set(map(str, range(len(ids)))) for ids in ids_by_frame)
    return "" not in counts and max(counts.values(), default=0) > 1 and not counted_from_0


def _around_both(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    start = np.minimum(a[:2], b[:2])
    return np.append(start, np.maximum(a[:2] + a[2:], b[:2] + b[2:]) - start)


def with_gaps_bridged(frames: dict[int, FrameBoxes], rate: float) -> dict[int, list[np.ndarray]]:
    """The boxes to cover in each frame: its own, and one for each track that has a short gap there.

    Nobody knows where the object was in the gap, so that box holds both its last place and its next.
    A track is the boxes of one id. Where the ids are not known to be tracks, it is also the boxes that overlap.
    """
    longest = max(round(_LONGEST_GAP * rate), _LONGEST_GAP_AT_LEAST)
    by_place = not _ids_are_tracks(frames.values())
    result = {number: list(frame.boxes) for number, frame in frames.items()}

    def same_id(earlier: FrameBoxes, later: FrameBoxes) -> np.ndarray:
        return (earlier.tracks[:, None] == later.tracks) & (later.tracks != "")

    def same_place(earlier: FrameBoxes, later: FrameBoxes) -> np.ndarray:
        with np.errstate(invalid="ignore"):  # two boxes without area
            return pairwise_iou(earlier.boxes, later.boxes) >= _SAME_PLACE

    for linked in [same_id, same_place] if by_place else [same_id]:
        for number, earlier in frames.items():
            lost = np.ones(len(earlier.boxes), bool)
            for later in range(number + 1, number + longest + 2):
                if later not in frames or not lost.any():
                    continue
                links = linked(earlier, frames[later]) & lost[:, None]
                lost &= ~links.any(axis=1)
                for between in range(number + 1, later):
                    bridges = (_around_both(earlier.boxes[a], frames[later].boxes[b]) for a, b in np.argwhere(links))
                    result.setdefault(between, []).extend(bridges)
    return result

"""One object, from frame to frame: where it is, how sure that is, and the steady box to show."""

import numpy as np

from vj.tracking.motion import Look, look_at, motion

_PULL = np.array([0.25, 0.25, 0.15, 0.15])  # how far a sighting draws the centre and the size
_STEADY = 0.28, 0.05  # how far the shown centre and its speed follow in one frame
_SLACK = 0.012  # of the size: by less, the shown size does not change
_ALIKE, _UNCHANGED = 0.7, 0.9  # correlations with the frame before: the object is still there; no need to look
_BRIDGED = 2, 25  # frames without a sighting through which a track shows: in any case, and while it looks alike
_RESTS = 2  # frames in a row without a search, while it is unchanged
_SOUGHT = 6  # frames for which one that has gone is looked for in its last place
_REMEMBERED = 50  # frames without a sighting, after which its id is forgotten
_DOUBTED = 75  # frames for which weak sightings keep it alive


def _centred(box: np.ndarray) -> np.ndarray:
    return np.array([box[0] + box[2] / 2, box[1] + box[3] / 2, box[2], box[3]])


def _cornered(place: np.ndarray) -> np.ndarray:
    return np.array([place[0] - place[2] / 2, place[1] - place[3] / 2, place[2], place[3]])


class Track:
    """In each frame: `move`, then `see` if it was sighted, then `settle`."""

    def __init__(self, box: np.ndarray) -> None:
        self.id, self.score, self.angle, self.box, self.steady = -1, 0.0, 0.0, box.copy(), box
        self.missed = self.doubted = 0  # frames since any sighting, and since one above the threshold
        self._sure = self._gone = 0  # frames with such a sighting; and since it stopped looking alike, unseen
        self.shown, self._confirmed, self._likeness = False, False, 0.0
        self._look: Look | None = None
        self._shown_at: np.ndarray | None = None  # centre and size
        self._speed = np.zeros(2)

    @property
    def trusted(self) -> bool:
        return self.shown and self.doubted <= min(_DOUBTED, 3 * self._sure)

    @property
    def sought(self) -> bool:
        return self._gone <= _SOUGHT

    @property
    def resting(self) -> bool:
        """Whether its motion alone will do for this frame."""
        return self.doubted <= _RESTS < self._sure / 2 and self._likeness > _UNCHANGED

    @property
    def remembered(self) -> bool:
        return self.missed <= (_REMEMBERED if self.id >= 0 else 0)

    def move(self, grey: np.ndarray) -> None:
        shift, self._likeness = motion(self._look, grey) if self._look else (np.zeros(2), 0.0)
        self.box[:2] += shift * (self._likeness > _ALIKE / 2)
        self.doubted, self.missed, self._gone = (
            self.doubted + 1,
            self.missed + 1,
            self._gone + (self._likeness < _ALIKE),
        )

    def see(self, box: np.ndarray, score: float, angle: float, sure: bool, confirmed: bool) -> None:
        old, new = _centred(self.box), _centred(box)
        apart = (new - old) / old[3]  # a small step is noise, and a large one is real
        self.box = _cornered(old + (new - old) * np.minimum(_PULL + 5 * apart**2, 1) if self.shown else new)
        self.score, self.angle, self._confirmed, self._sure = score, angle, confirmed, self._sure + sure
        self.doubted, self.missed, self._gone = 0 if sure else self.doubted, 0, 0

    def settle(self, grey: np.ndarray) -> None:
        # One that has hardly been seen is not bridged for long.
        self.shown = self._confirmed and self._gone <= _BRIDGED[0] and self.missed <= min(_BRIDGED[1], self._sure)
        self._look, place = None if self._gone else look_at(grey, self.box), _centred(self.box)
        if (shown := self._shown_at) is None or not self.shown:
            shown, self._speed = place, np.zeros(2)
        else:
            shown[:2] += self._speed
            behind = place - shown
            haste = min(1.0, _STEADY[0] + 4 * float((behind[:2] / place[2:]) @ (behind[:2] / place[2:])))
            shown[:2], self._speed = shown[:2] + haste * behind[:2], self._speed + _STEADY[1] * behind[:2]
            shown[2:] += 0.5 * behind[2:] * (abs(behind[3]) > _SLACK * place[3])
        self._shown_at = shown if self.shown else None
        self.steady = np.rint(_cornered(np.append(shown[:2], np.rint(shown[2:]))))

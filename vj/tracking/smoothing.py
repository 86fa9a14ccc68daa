"""Smoothing a track's box over time, so that it does not jitter."""

import numpy as np

_POSITION_GAIN = 0.28  # of an alpha-beta filter: how far the centre follows in one frame
_SPEED_GAIN = 0.05
_SIZE_DEAD_BAND = 0.012  # a share of the size: by less, the size does not change


def to_centre_and_size(box: np.ndarray) -> np.ndarray:
    return np.array([box[0] + box[2] / 2, box[1] + box[3] / 2, box[2], box[3]])


def to_corner_and_size(centred: np.ndarray) -> np.ndarray:
    return np.array([centred[0] - centred[2] / 2, centred[1] - centred[3] / 2, centred[2], centred[3]])


class BoxSmoother:
    def __init__(self, box: np.ndarray) -> None:
        self._centred = to_centre_and_size(box)
        self._speed = np.zeros(2)

    def follow(self, box: np.ndarray) -> None:
        """Go on by one frame. The further the box has got ahead, the faster this catches up."""
        target = to_centre_and_size(box)
        self._centred[:2] += self._speed
        lag = target - self._centred
        relative_lag = lag[:2] / target[2:]
        gain = min(1.0, _POSITION_GAIN + 4 * float(relative_lag @ relative_lag))
        self._centred[:2] += gain * lag[:2]
        self._speed += _SPEED_GAIN * lag[:2]
        if abs(lag[3]) > _SIZE_DEAD_BAND * target[3]:
            self._centred[2:] += 0.5 * lag[2:]

    @property
    def box(self) -> np.ndarray:
        """In whole pixels. The size is rounded first, so that it does not change as the box moves."""
        return np.rint(to_corner_and_size(np.append(self._centred[:2], np.rint(self._centred[2:]))))

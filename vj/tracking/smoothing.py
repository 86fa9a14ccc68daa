"""Smoothing a track's box, landmarks and tilt over time, so that they do not jitter."""

from typing import NamedTuple

import numpy as np

_SIZE_DEAD_BAND = 0.012  # a share of the size: by less, the size does not change
_TILT_GAIN = 0.25
_FAST_TURN = 25.0  # degrees: a tilt that is so far behind is followed at once


class _Gains(NamedTuple):
    position: float  # how far a point follows in one frame
    speed: float
    kept_speed: float  # from one frame to the next
    catch_up: float  # is added to `position`, times the square of the lag in sizes of the box


_BOX_GAINS = _Gains(position=0.28, speed=0.05, kept_speed=1.0, catch_up=4)
_LANDMARK_GAINS = _Gains(position=0.3, speed=0.18, kept_speed=0.6, catch_up=1)


def to_centre_and_size(box: np.ndarray) -> np.ndarray:
    return np.array([box[0] + box[2] / 2, box[1] + box[3] / 2, box[2], box[3]])


def to_corner_and_size(centred: np.ndarray) -> np.ndarray:
    return np.array([centred[0] - centred[2] / 2, centred[1] - centred[3] / 2, centred[2], centred[3]])


class _AlphaBetaFilter:
    """Of one point or several, as an array (..., 2)."""

    def __init__(self, points: np.ndarray, gains: _Gains) -> None:
        self.points = points.astype(np.float64)
        self._speeds = np.zeros(points.shape)
        self._gains = gains

    def follow(self, points: np.ndarray, box_size: np.ndarray) -> None:
        """Go on by one frame. The further the points have got ahead, the faster this catches up."""
        self.points += self._speeds
        lag = points - self.points
        relative_lag = (lag / box_size).ravel()
        squared_lag = float(relative_lag @ relative_lag) * 2 / lag.size
        self.points += min(1.0, self._gains.position + self._gains.catch_up * squared_lag) * lag
        self._speeds = self._gains.kept_speed * self._speeds + self._gains.speed * lag


class BoxSmoother:
    def __init__(self, box: np.ndarray) -> None:
        self._centre = _AlphaBetaFilter(to_centre_and_size(box)[:2], _BOX_GAINS)
        self._size = box[2:].astype(np.float64)

    def follow(self, box: np.ndarray) -> None:
        self._centre.follow(to_centre_and_size(box)[:2], box[2:])
        lag = box[2:] - self._size
        if abs(lag[1]) > _SIZE_DEAD_BAND * box[3]:
            self._size += 0.5 * lag

    @property
    def box(self) -> np.ndarray:
        """In whole pixels. The size is rounded first, so that it does not change as the box moves."""
        return np.rint(to_corner_and_size(np.append(self._centre.points, np.rint(self._size))))


class LandmarkSmoother:
    def __init__(self, points: np.ndarray, tilt: float) -> None:
        self._filter = _AlphaBetaFilter(points, _LANDMARK_GAINS)
        self.tilt = tilt

    @property
    def points(self) -> np.ndarray:
        return self._filter.points

    def follow(self, points: np.ndarray, tilt: float, box_size: np.ndarray) -> None:
        self._filter.follow(points, box_size)
        turn = (tilt - self.tilt + 180) % 360 - 180
        self.tilt += turn * min(1.0, _TILT_GAIN + (turn / _FAST_TURN) ** 2)
        self.tilt = 180 - (180 - self.tilt) % 360

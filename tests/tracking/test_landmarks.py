import numpy as np

import vj
from vj.tracking.smoothing import LandmarkSmoother

from helpers import tilted


def test_tracked_landmarks_and_tilt_jitter_less_and_keep_up(astronaut):
    rng = np.random.default_rng(0)
    angles = np.linspace(-12, 12, 40)
    pictures, truth = zip(*(tilted(astronaut, angle, 0.6) for angle in angles), strict=True)
    shifts = np.arange(40) - 20
    frames = [
        (np.roll(picture, shift, axis=1) + rng.normal(0, 8, picture.shape)).clip(0, 255).astype(np.uint8)
        for picture, shift in zip(pictures, shifts, strict=True)
    ]
    truth = np.array(truth) + shifts[:, None, None] * [1, 0]
    alone = [vj.detect(frame) for frame in frames[1:]]
    tracked = [faces for _, faces in vj.track(frames)][1:]

    def jitter(results, name):
        return np.abs(np.diff([getattr(faces, name)[0] for faces in results], 2, axis=0)).mean()

    assert jitter(tracked, "landmarks") < 0.5 * jitter(alone, "landmarks")
    assert jitter(tracked, "angles") < 0.5 * jitter(alone, "angles")
    assert np.linalg.norm([faces.landmarks[0] for faces in tracked] - truth[1:], axis=2).mean() < 1.8
    assert np.abs([faces.angles[0] for faces in tracked] - (angles[1:] - 3)).mean() < 3


def test_the_tilt_of_an_upside_down_object_does_not_swing_through_upright():
    points = np.zeros((1, 2))
    smoother = LandmarkSmoother(points, 179)
    for tilt in (-179, 178, -177, -176):
        smoother.follow(points, tilt, np.array([50, 50]))
        assert 175 < abs(smoother.tilt) <= 180

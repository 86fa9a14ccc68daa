import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vj
from vj.cascade.sections import RegressionRanges, Role
from vj.detection.pipeline import make_classifier
from vj.features.colour.luma_chroma import LumaChroma
from vj.files.images.reading import to_grey
from vj.scan.box_regression import move_windows, ranges_in_pixels, target_offsets
from vj.scan.windows import poses_of, windows_at_boxes, windows_at_poses

from helpers import FACE, faint_objects, iou


@given(st.integers(0, 2**32), st.sampled_from([1, -1]))
def test_the_target_offsets_bring_any_pose_upright_onto_the_object(seed, mirroring):
    rng = np.random.default_rng(seed)
    window = 20, 12
    step = np.exp(rng.normal(0, 0.2, 9) + 1j * rng.normal(0, 0.3, 9))
    poses = np.array([rng.normal(50, 3, 9) + 1j * rng.normal(70, 3, 9), mirroring * step, 1j * step])
    ranges = RegressionRanges(9, 8, 7, 6)
    offsets = target_offsets(poses, 50 + 70j, np.array([2.0, 2.0]), ranges, window)
    windows = windows_at_poses(poses)
    move_windows(windows, np.arctanh(offsets), ranges_in_pixels(ranges, window))
    assert poses_of(windows) == pytest.approx(np.tile([[50 + 70j], [2 * mirroring], [2j]], 9))


@given(st.integers(0, 2**32))
def test_the_target_offsets_stretch_any_upright_pose_onto_its_own_box(seed):
    rng = np.random.default_rng(seed)
    window = 20, 12
    start, wanted = (
        windows_at_boxes(np.hstack([rng.normal(50, 3, (9, 2)), rng.uniform(20, 60, (9, 2))]), np.zeros(9), window)
        for _ in range(2)
    )
    ranges = RegressionRanges(9, 8, 7, angle=0, log_stretch=6)
    centres, right, down = poses_of(wanted)
    offsets = target_offsets(poses_of(start), centres, np.abs([right, down]), ranges, window)
    assert offsets.shape == (4, 9)
    move_windows(start, np.arctanh(offsets), ranges_in_pixels(ranges, window))
    assert poses_of(start) == pytest.approx(poses_of(wanted))


def errors_before_and_after(cascade, grey, box):
    """The mean errors in place, size and tilt of windows near a square box, without and with the box regressor.

    No label gives an object's own tilt, so the error in tilt is the distance from the windows' median.
    """
    [regressor] = [section for section in cascade.sections if section.role == Role.BOX_REGRESSOR]
    window = cascade.sections[0].scanned_box
    rng = np.random.default_rng(0)
    [centre], [step], _ = poses_of(windows_at_boxes(np.array([box], float), np.zeros(1), window))
    centres = centre + box[2] * (rng.uniform(-0.08, 0.08, 200) + 1j * rng.uniform(-0.08, 0.08, 200))
    steps = step * np.exp(rng.uniform(-0.15, 0.15, 200) + 1j * rng.uniform(-0.3, 0.3, 200))
    poses = np.array([centres, steps, 1j * steps])
    windows = windows_at_poses(poses)
    make_classifier(regressor, window).run(LumaChroma(grey).to_octaves(4), windows)
    errors = []
    for centres, steps, _ in (poses, poses_of(windows)):
        tilts = np.angle(steps)
        errors.append(np.abs([centres - centre, np.log(np.abs(steps / step)), tilts - np.median(tilts)]).mean(axis=1))
    return errors


def test_the_bundled_regressor_reduces_the_error_in_place_and_size(grey):
    [box] = vj.detect(grey)
    assert iou(box, FACE) > 0.6
    before, after = errors_before_and_after(vj.load("face"), grey, box)
    assert (after[:2] < (0.5, 0.75) * before[:2]).all()


def test_the_bundled_regressor_reduces_the_error_in_place_size_and_tilt_on_news_photos(public):
    """Tilt needs many faces: it is corrected well on most, but hardly on the astronaut's."""
    photos = map(to_grey, sorted((public / "fddb/originalPics").rglob("*.jpg"))[::30])
    cascade = vj.load("face")
    errors = [errors_before_and_after(cascade, photo, box) for photo in photos for box in vj.detect(photo)]
    before, after = np.mean(errors, axis=0)
    assert len(errors) > 50
    assert (after < (0.5, 0.75, 0.6) * before).all()


def test_a_newly_trained_regressor_reduces_the_error_on_unseen_objects(faint_scenes):
    picture, [(x, y, side, _), *_] = faint_objects(999)
    crop = picture[y : y + side, x : x + side]  # with a crop among the positives, boxes keep one shape and may tilt
    cascade = vj.train([faint_scenes, crop], stages=14, progress=False)
    scenes = map(faint_objects, range(1000, 1005))
    errors = [errors_before_and_after(cascade, picture, box) for picture, boxes in scenes for box in boxes]
    before, after = np.mean(errors, axis=0)
    assert (after < (0.7, 0.9, 0.75) * before).all()  # a faint object's size is the hardest to tell

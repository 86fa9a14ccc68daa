import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vj
from vj.cascade.sections import RegressionRanges, Role
from vj.detection.box_regression import apply_offsets, predict_offsets, target_offsets
from vj.detection.pipeline import make_classifier
from vj.features.colour.luma_chroma import LumaChroma
from vj.features.colour.octaves import make_octaves
from vj.scan.poses import boxes_to_poses

from helpers import FACE, faint_objects, iou


@given(st.integers(0, 2**32), st.sampled_from([1, -1]))
def test_the_target_offsets_bring_any_pose_upright_onto_the_object(seed, mirroring):
    rng = np.random.default_rng(seed)
    window = 20, 12
    step = np.exp(rng.normal(0, 0.2, 9) + 1j * rng.normal(0, 0.3, 9))
    poses = np.array([rng.normal(50, 3, 9) + 1j * rng.normal(70, 3, 9), mirroring * step, 1j * step])
    offsets = target_offsets(poses, 50 + 70j, 4.0, RegressionRanges(), window)
    moved = apply_offsets(poses, offsets, RegressionRanges(), window)
    assert moved == pytest.approx(np.tile([[50 + 70j], [2 * mirroring], [2j]], 9))


def errors_before_and_after(cascade, grey, box):
    """The mean errors in place, size and tilt of windows near a square box, without and with the box regressor."""
    [regressor] = [section for section in cascade.sections if section.role == Role.BOX_REGRESSOR]
    window = cascade.sections[0].scanned_box
    rng = np.random.default_rng(0)
    [centre], [step], _ = boxes_to_poses(np.array([box], float), window)
    centres = centre + box[2] * (rng.uniform(-0.08, 0.08, 200) + 1j * rng.uniform(-0.08, 0.08, 200))
    steps = step * np.exp(rng.uniform(-0.15, 0.15, 200) + 1j * rng.uniform(-0.3, 0.3, 200))
    poses = np.array([centres, steps, 1j * steps])
    classifier = make_classifier(regressor)
    patches = classifier.cut(make_octaves(LumaChroma(grey), 4), np.zeros(200, int), poses, window)
    offsets = predict_offsets(classifier, patches.__getitem__, len(patches))
    moved = apply_offsets(poses, offsets, regressor.regression_ranges, window)
    return [
        np.abs([centres - centre, np.log(np.abs(steps / step)), np.angle(steps)]).mean(axis=1)
        for centres, steps, _ in (poses, moved)
    ]


def test_the_bundled_regressor_reduces_the_error_in_place_size_and_tilt(grey):
    [box] = vj.detect(grey)
    assert iou(box, FACE) > 0.6
    before, after = errors_before_and_after(vj.load("face"), grey, box)
    assert (after < (0.5, 0.75, 0.9) * before).all()  # the tilt is measured from upright, which her head is not quite


def test_a_newly_trained_regressor_reduces_the_error_on_unseen_objects(faint_scenes):
    cascade = vj.train(faint_scenes, stages=14, progress=False)
    scenes = map(faint_objects, range(1000, 1005))
    errors = [errors_before_and_after(cascade, picture, box) for picture, boxes in scenes for box in boxes]
    before, after = np.mean(errors, axis=0)
    assert (after < (0.7, 0.9, 0.75) * before).all()  # a faint object's size is the hardest to tell

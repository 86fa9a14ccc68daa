import numpy as np
import pytest

import vj
from vj.cascade.model import Scoring, SizePrior
from vj.detection.scores import score_boxes


def test_a_small_box_needs_more_strength_in_a_large_image_unless_it_has_peers():
    scoring = Scoring(5, 3, size_prior=SizePrior())
    box = np.array([[0.0, 0, 30, 30]])
    strength = np.array([5.0])
    alone = score_boxes(scoring, box, strength, 2000**2)[0]
    among_peers = score_boxes(scoring, box.repeat(20, axis=0), np.append(strength, [50] * 19), 2000**2)[0]
    assert score_boxes(scoring, box, strength, 200**2)[0] == pytest.approx(0.5)
    assert alone < 0.05 < among_peers


@pytest.mark.parametrize("model", ["face", "face-classic"])
def test_a_bundled_models_score_is_about_the_share_of_such_boxes_that_are_faces(public, model):
    [result] = vj.evaluate(model, public / "fddb").results
    scores = result.predictions.scores
    is_face = result.matches >= 0
    calibration_error = 0
    shares = []
    for low, high in [(0, 0.05), (0.05, 0.5), (0.5, 0.95), (0.95, 1)]:
        within = (low < scores) & (scores <= high)
        assert within.sum() > 50
        shares.append(is_face[within].mean())
        calibration_error += within.mean() * abs(shares[-1] - scores[within].mean())
    assert shares == sorted(shares)
    assert shares[0] < 0.05
    assert shares[-1] > 0.95
    assert calibration_error < 0.05

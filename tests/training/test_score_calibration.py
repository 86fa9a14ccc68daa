import numpy as np
import pytest

import vj
from vj.training.score_calibration import fit_scoring

from helpers import faint_objects, iou


@pytest.mark.parametrize(("midpoint", "slope"), [(3, 1.2), (20, 4)])
def test_the_fit_recovers_the_odds_that_the_labels_were_drawn_with(midpoint, slope):
    rng = np.random.default_rng(0)
    strengths = np.exp(rng.uniform(0, 4.5, 20_000))
    offsets = rng.normal(0, 1, len(strengths))
    odds = (strengths / midpoint) ** slope * np.exp(offsets)
    labels = rng.random(len(odds)) < odds / (1 + odds)
    scoring = fit_scoring(strengths, offsets, labels, np.ones(len(odds)))
    assert (scoring.midpoint, scoring.slope) == pytest.approx((midpoint, slope), rel=0.06)


def test_a_trained_models_score_is_about_the_share_of_such_boxes_that_are_objects(faint_scenes):
    detector = vj.Detector(vj.train(faint_scenes, recipe="classic", stages=7, progress=False), threshold=0)
    results = []
    for picture, boxes in map(faint_objects, range(1000, 1400)):
        found = detector.detect(picture)
        results += zip(found.scores, (max(iou(box, label) for label in boxes) for box in found), strict=True)
    scores, overlaps = np.transpose(results)
    for low, high in [(0, 0.1), (0.1, 0.5), (0.5, 0.9), (0.9, 1)]:
        within = (low < scores) & (scores <= high)
        assert within.sum() > 50
        assert (overlaps[within] >= 0.4).mean() == pytest.approx(scores[within].mean(), abs=0.1)

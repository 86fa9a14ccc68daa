import numpy as np
import pytest

from vj.training.learners.stage_threshold import StageTargets, choose_threshold


@pytest.mark.parametrize(("negatives_from", "kept"), [(500, 0.9), (0, 0.95), (-500, 0.998)])
def test_what_a_stage_can_do_beyond_its_targets_goes_to_the_hit_rate(negatives_from, kept):
    positives = np.arange(1000.0)
    targets = StageTargets(hit_rate=0.9, false_alarm_rate=0.5, min_trees=1, max_trees=9)
    threshold = choose_threshold(targets, positives, np.arange(100.0) + negatives_from)
    assert np.mean(positives >= threshold) == pytest.approx(kept, abs=0.001)


@pytest.mark.parametrize(("negatives_from", "expected"), [(-500, -401.5), (0, 50.0)])
def test_with_a_margin_an_easy_stage_rejects_the_negatives_and_no_more(negatives_from, expected):
    targets = StageTargets(hit_rate=0.9, false_alarm_rate=0.5, min_trees=1, max_trees=9, keeps_a_margin=True)
    threshold = choose_threshold(targets, np.arange(1000.0), np.arange(100.0) + negatives_from)
    assert threshold == pytest.approx(expected, abs=1.1)

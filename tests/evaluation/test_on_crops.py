import re

from skimage import data

import vj


def test_crops_get_a_row_for_each_stage_and_a_warning(grey):
    faces = [grey[65 + shift : 170 + shift, 173:278] for shift in range(-2, 3)]
    report = vj.evaluate(["face", "face-classic"], positives=faces, negatives=[data.brick(), data.grass()[:50, :50]])
    for model, result in zip(["face", "face-classic"], report.results, strict=True):
        alarms = [row["false_alarm_rate"] for row in result["stages"]]
        assert (result["negatives"], len(alarms)) == (101, len(vj.load(model).figures["stages"]))
        assert result["hit_rate"] >= 0.8
        assert alarms == sorted(alarms, reverse=True)
        assert alarms[0] > 0.1 > 0.02 > alarms[-1]
    assert re.search(r"640x480 photo has [\d,]+ windows, so .* [\d,]+ false windows", str(report))

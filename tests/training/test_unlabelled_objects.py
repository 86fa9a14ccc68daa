import re

import cv2
import numpy as np
import pytest

import vj
from vj.dataset import findings

from helpers import assert_finds_the_objects, draw_object, texture


@pytest.mark.parametrize("planted", [[0, 3, 6, 9, 12, 15, 18], []])
def test_exactly_the_negatives_with_an_unlabelled_object_are_named(tmp_path, capsys, monkeypatch, planted):
    monkeypatch.setattr(findings, "_LISTED", 99)
    rng = np.random.default_rng(0)
    crops = [draw_object(texture(rng, 32, 32), 0, 0, 32, rng) for _ in range(67)]
    photos = [texture(rng, 240, 320) for _ in range(20)]
    for index, crop in zip(planted, crops[60:], strict=False):
        photos[index][70:118, 90:138] = cv2.resize(crop, (48, 48))
    cascade = vj.train(crops[:60], photos, output=tmp_path / "model.vj")
    assert sorted(map(int, re.findall(r"negatives\[(\d+)\]", capsys.readouterr().err))) == planted
    assert (tmp_path / "model.vj.suspects.png").exists() == bool(planted)
    assert_finds_the_objects(cascade)

import os

import numpy as np
import pytest

import vj
from vj.cascade import cascade as cascade_module
from vj.cascade.cascade import Cascade

from random_models import random_section


@pytest.fixture
def parsed(monkeypatch):
    """The names of the files that have been parsed."""
    names = []
    decode = cascade_module.decode_model
    monkeypatch.setattr(
        cascade_module, "decode_model", lambda content, name: names.append(name) or decode(content, name)
    )
    return names


@pytest.mark.parametrize("clock_tick", [3, -3], ids=["just written", "old"])
@pytest.mark.parametrize("name", ["model.vj", "model.xml"])
def test_an_unchanged_file_is_parsed_once(tmp_path, parsed, monkeypatch, grey, name, clock_tick):
    monkeypatch.setattr(cascade_module, "_CLOCK_TICK", clock_tick)
    for window in ((12, 10), (14, 10)):
        Cascade((random_section(np.random.default_rng(0), window),)).save(path := tmp_path / name)
        vj.detect(grey[:40, :40], path)
        assert vj.load(path).window == vj.CascadeClassifier(str(path)).getOriginalWindowSize() == window
    assert len(parsed) == 2
    path.unlink()
    assert vj.CascadeClassifier(path).empty()


def test_a_change_that_keeps_the_size_and_the_time_is_noticed(tmp_path):
    Cascade((random_section(np.random.default_rng(0)),)).save(path := tmp_path / "model.xml")
    before = path.stat()
    assert vj.load(path).window == (12, 10)
    path.write_bytes(path.read_bytes().replace(b"<width>12", b"<width>13"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert vj.load(path).window == (13, 10)


def test_changing_a_loaded_model_does_not_change_the_next_one(tmp_path):
    vj.load("face-classic").save(path := tmp_path / "model.vj")
    for first in (vj.load(path), vj.Detector(path).cascade):
        first.recipe["name"] = "mine"
        first.sections[0].stage_thresholds[:] = 99
    second = vj.load(path)
    assert (second.recipe["name"], second.sections[0].stage_thresholds.max() < 99) == ("classic", True)

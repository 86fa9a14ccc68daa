import errno

import numpy as np
import pytest

import vj
from vj.training.checkpoint import Checkpoint


@pytest.fixture
def train(shapes, tmp_path, monkeypatch):
    """Trains, with Ctrl-C after each of the checkpoints in `stops`."""
    save = Checkpoint.save

    def train(name, stops=(), positives=shapes / "objects", **options):
        def interrupted(self, state):
            save(self, state)
            if next(saves) in stops:
                raise KeyboardInterrupt

        saves = iter(range(999))
        monkeypatch.setattr(Checkpoint, "save", interrupted)
        vj.train(positives, shapes / "photos", output=tmp_path / name, **options)
        return (tmp_path / name).read_bytes()

    return train


def test_training_continues_from_any_checkpoint_to_the_same_bits(train, tmp_path, capsys):
    vj.load("face-classic").save(tmp_path / "b.vj")
    old = (tmp_path / "b.vj").read_bytes()
    for threads in [1, 2, 3] * 9:
        try:
            model = train("b.vj", [0], threads=threads)
            break
        except KeyboardInterrupt:
            assert (tmp_path / "b.vj").read_bytes() == old
    assert capsys.readouterr().err.count("Continuing") > 3
    assert model == train("a.vj")
    assert not list(tmp_path.glob("*.checkpoint"))


@pytest.mark.parametrize("change", ["seed", "positives", "damage"])
def test_changed_options_or_input_start_afresh(train, shapes, tmp_path, capsys, change):
    with pytest.raises(KeyboardInterrupt):
        train("a.vj", [0], stages=2)
    options = {"seed": {"seed": 1}, "positives": {"positives": sorted((shapes / "objects").iterdir())[1:]}}.get(
        change, {}
    )
    if change == "damage":
        (tmp_path / "a.vj.checkpoint/state.npz").write_bytes(b"PK\3\4")
    assert train("a.vj", stages=2, **options) == train("b.vj", stages=2, **options)
    assert "starting afresh" in capsys.readouterr().err


def test_a_full_disk_leaves_the_last_whole_checkpoint(train, tmp_path, monkeypatch, capsys):
    def full(path, **_):
        path.write_bytes(b"PK")
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(KeyboardInterrupt):
        train("a.vj", [0], stages=3)
    with monkeypatch.context() as patch:
        patch.setattr(np, "savez", full)
        with pytest.raises(KeyboardInterrupt):
            train("a.vj", [0], stages=3)
    assert [path.name for path in (tmp_path / "a.vj.checkpoint").iterdir()] == ["state.npz"]
    assert train("a.vj", stages=3) == train("b.vj", stages=3)
    assert "No space left" in capsys.readouterr().err

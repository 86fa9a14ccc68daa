"""All that training has done so far, in memory and on disk."""

import contextlib
import json
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from vj.cascade import vj_file
from vj.cascade.model import Cascade
from vj.errors import Error
from vj.runtime.atomic_writes import replacing
from vj.training.progress import Progress
from vj.training.stage_boosting import Samples
from vj.training.unlabelled_objects import NO_SUSPECTS, Suspects

_PLAIN = "plan", "grown", "stages", "rates", "kept", "checked_at", "reason"


@dataclass
class TrainingState:
    """With the dataset, the recipe and the seed, this decides all that follows."""

    cascade: Cascade
    plan: int = 0  # the one in work
    grown: int = 0  # its stages
    stages: list[dict[str, float]] = field(default_factory=list)  # how each did on held-back samples
    rates: list[float] = field(default_factory=lambda: [1.0, 1.0])  # of background that passes: training, held back
    kept: float = 1.0  # the share of held-back views that pass
    checked_at: float = 1.0  # the rate at the last search for suspects
    reason: str = ""  # why the last section ended
    carried: list[Samples] = field(default_factory=list)  # negatives, held-back negatives and held-back positives
    suspects: Suspects = NO_SUSPECTS


class Checkpoint:
    """A folder beside the model. It holds the state of one training, known by its fingerprint."""

    def __init__(self, output: Path | None, fingerprint: str, progress: Progress) -> None:
        self._path = output and Path(f"{output}.checkpoint", "state.npz")
        self._fingerprint, self._progress = fingerprint, progress

    def load(self) -> TrainingState | None:
        if not self._path or not self._path.is_file():
            return None
        try:
            with np.load(self._path) as arrays:
                plain = json.loads(arrays["plain"].item())
                if plain.pop("fingerprint") != self._fingerprint:
                    self._progress.say("The input or options have changed since the checkpoint: starting afresh.")
                    return None
                carried = [Samples(arrays[f"patches{i}"], arrays[f"sums{i}"]) for i in range(plain.pop("carried"))]
                cascade, suspects = (
                    vj_file.decode(arrays["model"].tobytes()),
                    Suspects(arrays["scenes"], arrays["boxes"]),
                )
                state = TrainingState(cascade, carried=carried, suspects=suspects, **plain)
        except Exception:  # zip, JSON and NumPy each have errors of their own
            self._progress.say("The checkpoint is damaged: starting afresh.")
            return None
        self._progress.say(f"Continuing from the checkpoint after stage {len(state.stages)}.")
        return state

    def save(self, state: TrainingState) -> None:
        if not self._path:
            return
        plain = {name: getattr(state, name) for name in _PLAIN}
        text = json.dumps({**plain, "fingerprint": self._fingerprint, "carried": len(state.carried)})
        arrays = {f"{name}{i}": array for i, each in enumerate(state.carried) for name, array in each._asdict().items()}
        model = np.frombuffer(vj_file.encode(state.cascade), np.uint8)
        try:
            with replacing(self._path) as draft:
                np.savez(draft, plain=text, model=model, **state.suspects._asdict(), **arrays)
        except Error as error:
            self._progress.say(f"{error}. Training goes on; the model will need some room too.")

    def remove(self) -> None:
        if self._path:
            with contextlib.suppress(OSError):
                for path in [self._path, *self._path.parent.glob(".*.part.npz")]:
                    path.unlink(missing_ok=True)
                self._path.parent.rmdir()

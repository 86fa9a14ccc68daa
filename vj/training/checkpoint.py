"""All that training has done so far, in memory and on disk."""

import contextlib
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vj.cascade import vj_file
from vj.cascade.cascade import Cascade
from vj.errors import Error
from vj.files.paths import PathLike
from vj.runtime.atomic_writes import replacing
from vj.runtime.progress import Progress
from vj.training.samples import Samples
from vj.training.unlabelled_objects import NO_UNLABELLED_OBJECTS, UnlabelledObjects


class StageSurvivors(NamedTuple):
    """The samples that passed the last stage, and go on to the next. Each stage draws new training positives."""

    negatives: Samples
    validation_negatives: Samples
    validation_positives: Samples


@dataclass
class TrainingState:
    """Together with the dataset, the recipe and the seed, this decides all that follows."""

    cascade: Cascade
    plan_index: int = 0  # of the section that is being trained
    stage_index: int = 0  # of its next stage
    stages: list[dict[str, float]] = field(default_factory=list)  # how each did on the validation samples
    pass_rate: float = 1.0  # the share of the training set's background windows that pass the cascade
    validation_pass_rate: float = 1.0
    pass_rate_when_searched: float = 1.0  # the validation rate at the last search for unlabelled objects
    stop_reason: str = ""  # why the last section ended
    survivors: StageSurvivors | None = None
    unlabelled: UnlabelledObjects = NO_UNLABELLED_OBJECTS


def _to_arrays(state: TrainingState, fingerprint: str) -> dict[str, Any]:
    plain = {name: value for name, value in vars(state).items() if name not in ("cascade", "survivors", "unlabelled")}
    arrays = {
        "plain": json.dumps({**plain, "fingerprint": fingerprint}),
        "model": np.frombuffer(vj_file.encode(state.cascade), np.uint8),
        **state.unlabelled._asdict(),
    }
    for index, samples in enumerate(state.survivors or ()):
        arrays[f"patches{index}"] = samples.patches
        arrays[f"sums{index}"] = samples.sums
    return arrays


def _from_arrays(arrays: Any, fingerprint: str) -> TrainingState | None:
    """None if they are of another training."""
    plain = json.loads(arrays["plain"].item())
    if plain.pop("fingerprint") != fingerprint:
        return None
    state = TrainingState(Cascade(**vars(vj_file.decode(arrays["model"].tobytes()))), **plain)
    state.unlabelled = UnlabelledObjects(arrays["scenes"], arrays["boxes"])
    if "sums0" in arrays:
        state.survivors = StageSurvivors(*(Samples(arrays[f"patches{i}"], arrays[f"sums{i}"]) for i in range(3)))
    return state


class Checkpoint:
    """A folder beside the model. It holds the state of one training, which is known by its fingerprint."""

    def __init__(self, output: PathLike | None, fingerprint: str, progress: Progress) -> None:
        self._path = None if output is None else Path(f"{output}.checkpoint", "state.npz")
        self._fingerprint = fingerprint
        self._progress = progress

    def load(self) -> TrainingState | None:
        if not self._path or not self._path.is_file():
            return None
        try:
            with np.load(self._path) as arrays:
                state = _from_arrays(arrays, self._fingerprint)
        except Exception:  # zip, JSON and NumPy each have errors of their own
            self._progress.say("The checkpoint is damaged: starting afresh.")
            return None
        if state is None:
            self._progress.say("The checkpoint is of other input, other options or another release: starting afresh.")
        else:
            self._progress.say(f"Continuing from the checkpoint after stage {len(state.stages)}.")
        return state

    def save(self, state: TrainingState) -> None:
        if not self._path:
            return
        try:
            with replacing(self._path) as draft:
                np.savez(draft, **_to_arrays(state, self._fingerprint))
        except Error as error:
            self._progress.say(f"{error}. Training goes on; the model will need some room too.")

    def remove(self) -> None:
        if self._path:
            with contextlib.suppress(OSError):
                for path in [self._path, *self._path.parent.glob(".*.part.npz")]:
                    path.unlink(missing_ok=True)
                self._path.parent.rmdir()

"""Objects among the negatives that nobody labelled. Mined as background, they would teach the cascade to miss."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from vj.cascade.model import Cascade
from vj.dataset.backgrounds import Scene, background
from vj.dataset.findings import Findings
from vj.dataset.loading import Dataset
from vj.detection.pipeline import Pipeline
from vj.files.images.writing import write_image
from vj.files.seals import is_sealed
from vj.rendering.drawing import cut_out, sheet
from vj.runtime.threads import parallel_map
from vj.training.score_calibration import object_strengths

_LEEWAY = 1.5  # times as many as there would be if all were objects
_HANDICAPS = 0.5, 0.72  # times a hidden object's strength, because the stages so far were trained against it
_FEWEST = 3  # boxes, for their counts to tell anything
_SHOWN = 60


class Suspects(NamedTuple):
    """Strongest first."""

    scenes: np.ndarray  # int64 (n,): among those of `_scenes`
    boxes: np.ndarray  # float64 (n, 4)


NO_SUSPECTS = Suspects(np.zeros(0, np.int64), np.zeros((0, 4)))


def _scenes(dataset: Dataset) -> list[Scene]:
    return [scene for part in dataset for scene in (*part.photos, *part.crop_mosaics)]


def find_suspects(cascade: Cascade, dataset: Dataset, threads: int) -> Suspects:
    """The boxes in the negatives that are as strong as objects are.

    The share of the objects above a strength is known from the held-back ones. If the counts of boxes follow those
    shares, the boxes are hidden objects, even the weak ones. False boxes grow far faster in number as they weaken.
    """
    pipeline = Pipeline(cascade)
    objects = object_strengths(pipeline, dataset.validation.positives, threads)
    if not objects.any() or not _scenes(dataset):
        return NO_SUSPECTS
    weakest, weak, median = np.quantile(objects[objects > 0], [0.01, 0.1, 0.5])

    def unlabelled(scene: Scene) -> np.ndarray:
        boxes, _, strengths = pipeline.find(scene.grey())
        return np.column_stack([boxes, strengths])[
            background(boxes, scene.boxes) & (strengths >= _HANDICAPS[0] * weakest)
        ]

    found = parallel_map(unlabelled, _scenes(dataset), threads)
    scenes, rows = np.repeat(np.arange(len(found)), [len(own) for own in found]), np.concatenate(found)

    def above(strength: float) -> int:
        return int((rows[:, 4] >= strength).sum())

    counts = ((above(share * least), above(share * median)) for share in _HANDICAPS for least in (weakest, weak))
    count = next((own for own, half in counts if _FEWEST <= own <= _LEEWAY * 2 * half), above(median))
    kept = np.argsort(-rows[:, 4], kind="stable")[:count]
    return Suspects(scenes[kept], rows[kept, :4])


def ignoring(dataset: Dataset, suspects: Suspects) -> Dataset:
    """The dataset with a box to ignore on each suspect."""
    marked = iter(
        scene._replace(boxes=np.vstack([scene.boxes, suspects.boxes[suspects.scenes == index]]))
        for index, scene in enumerate(_scenes(dataset))
    )
    return Dataset(
        *(
            part._replace(
                photos=[next(marked) for _ in part.photos], crop_mosaics=[next(marked) for _ in part.crop_mosaics]
            )
            for part in dataset
        )
    )


def describe(suspects: Suspects, dataset: Dataset, path: Path | None) -> list[str]:
    """What to tell the user. A sheet of the strongest is saved to `path`."""
    scenes, findings = _scenes(dataset), Findings()
    shown = [(scenes[index], box) for index, box in zip(*suspects, strict=True)]
    names = [scene.name_at(box) for scene, box in shown]
    for name in names:
        findings.note("Negatives that seem to hold the object, which was not mined there", name)
    if path and shown:
        write_image(path, sheet([cut_out(scene.grey(), box) for scene, box in shown[:_SHOWN]], names))
        return [*findings.lines(), f"Look at {path}. Label those that are objects, or take their images out."]
    if path and is_sealed(path):  # the sheet of an earlier training
        path.unlink()
    return findings.lines()

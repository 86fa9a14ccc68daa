"""Objects among the negatives that nobody labelled. Mined as background, they would teach the cascade to miss."""

import itertools
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vj.cascade.cascade import Cascade
from vj.dataset.backgrounds import Scene, is_background
from vj.dataset.findings import Findings
from vj.dataset.loading import Dataset
from vj.detection.non_maximum_suppression import MergedBoxes
from vj.detection.pipeline import Pipeline
from vj.files.images.writing import write_image
from vj.files.seals import is_sealed
from vj.rendering.cropping import crop_box
from vj.rendering.thumbnails import contact_sheet
from vj.runtime.threads import parallel_map
from vj.training.score_calibration import object_strengths

# The stages so far were trained against the unlabelled objects, so those are weaker than labelled ones. These factors
# on their strength are tried in turn.
_WEAKENINGS = 0.5, 0.72
_TOLERANCE = 1.5  # times as many boxes as there would be if all were objects
_FEWEST_BOXES = 3  # for their counts to tell anything
_MOST_ON_THE_SHEET = 60


class UnlabelledObjects(NamedTuple):
    """Strongest first."""

    scenes: np.ndarray  # int64 (n,): each one's index among the `_negative_scenes`
    boxes: np.ndarray  # float64 (n, 4)


NO_UNLABELLED_OBJECTS = UnlabelledObjects(np.zeros(0, np.int64), np.zeros((0, 4)))


def _negative_scenes(dataset: Dataset) -> list[Scene]:
    return [scene for subset in dataset for scene in (*subset.photos, *subset.crop_mosaics)]


def _count_objects(strengths: np.ndarray, weakest: float, weak: float, median: float) -> int:
    """How many of the strongest boxes are objects, given three quantiles of the strengths of real objects.

    Half of all objects are above the median. So if the boxes above a low quantile are about twice as many as those
    above the median, they are all objects. False boxes grow far faster in number as they weaken.
    """
    for weakening in _WEAKENINGS:
        expected = 2 * np.count_nonzero(strengths >= weakening * median)
        for least in (weakest, weak):
            count = np.count_nonzero(strengths >= weakening * least)
            if _FEWEST_BOXES <= count <= _TOLERANCE * expected:
                return int(count)
    return int(np.count_nonzero(strengths >= median))


def find_unlabelled_objects(cascade: Cascade, dataset: Dataset, threads: int) -> UnlabelledObjects:
    """The boxes in the negatives that are as strong as the objects of the validation set."""
    pipeline = Pipeline(cascade)
    scenes = _negative_scenes(dataset)
    labelled = object_strengths(pipeline, dataset.validation.positives, threads)
    if not labelled.any() or not scenes:
        return NO_UNLABELLED_OBJECTS
    weakest, weak, median = np.quantile(labelled[labelled > 0], [0.01, 0.1, 0.5])

    def strong_boxes(scene: Scene) -> MergedBoxes:
        merged = pipeline.find(scene.grey())
        return merged.pick(is_background(merged.boxes, scene.boxes) & (merged.strengths >= min(_WEAKENINGS) * weakest))

    by_scene = parallel_map(strong_boxes, scenes, threads)
    scene_of_box = np.repeat(np.arange(len(scenes)), [len(merged.boxes) for merged in by_scene])
    boxes, _, strengths = MergedBoxes.join(by_scene)
    objects = np.argsort(-strengths, kind="stable")[: _count_objects(strengths, weakest, weak, median)]
    return UnlabelledObjects(scene_of_box[objects], boxes[objects])


def with_ignored_boxes(dataset: Dataset, unlabelled: UnlabelledObjects) -> Dataset:
    """The dataset with a box on each unlabelled object, so that it is not mined."""
    indices = itertools.count()  # in the order of `_negative_scenes`

    def with_boxes(scene: Scene) -> Scene:
        return scene._replace(boxes=np.vstack([scene.boxes, unlabelled.boxes[unlabelled.scenes == next(indices)]]))

    subsets = []
    for subset in dataset:
        photos = [with_boxes(scene) for scene in subset.photos]
        mosaics = [with_boxes(scene) for scene in subset.crop_mosaics]
        subsets.append(subset._replace(photos=photos, crop_mosaics=mosaics))
    return Dataset(*subsets)


def report_unlabelled_objects(unlabelled: UnlabelledObjects, dataset: Dataset, sheet: Path | None) -> list[str]:
    """What to tell the user. A contact sheet of the strongest is saved to `sheet`."""
    scenes = _negative_scenes(dataset)
    objects = [(scenes[index], box) for index, box in zip(unlabelled.scenes, unlabelled.boxes, strict=True)]
    names = [scene.name_at(box) for scene, box in objects]
    findings = Findings()
    for name in names:
        findings.note("Negatives that seem to hold an unlabelled object, which was not mined", name)
    if sheet and objects:
        crops = [crop_box(scene.grey(), box, margin=0.25) for scene, box in objects[:_MOST_ON_THE_SHEET]]
        write_image(sheet, contact_sheet(crops, names))
        return [*findings.lines(), f"Look at {sheet}. Label those that are objects, or take their images out."]
    if sheet and is_sealed(sheet):  # it is from an earlier training
        sheet.unlink()
    return findings.lines()

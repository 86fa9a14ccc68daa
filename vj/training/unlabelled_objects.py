"""Objects among the negatives that nobody labelled. Mined as background, they would teach the cascade to miss."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vj.cascade.cascade import Cascade
from vj.cascade.sections import Role
from vj.dataset.backgrounds import NO_BOXES, Scene, is_background
from vj.dataset.findings import Findings
from vj.dataset.loading import Dataset
from vj.detection.box_overlap import pairwise_iou
from vj.detection.non_maximum_suppression import MergedBoxes
from vj.detection.pipeline import Pipeline
from vj.files.images.writing import write_image
from vj.files.output_seals import is_sealed
from vj.rendering.cropping import crop_box
from vj.rendering.thumbnails import contact_sheet
from vj.runtime.threads import parallel_map
from vj.training.score_calibration import object_strengths

# The stages so far were trained against the unlabelled objects, so those are weaker than labelled ones, by an unknown
# factor. A half is tried, and then about its square root.
_STRENGTH_DISCOUNTS = 0.5, 0.72
_TOLERANCE = 1.5  # times as many boxes as there would be if all were objects
_MIN_BOXES = 3  # for their counts to tell anything
_MAX_ON_THE_SHEET = 60
_TOUCHING_IOU = 0.02


class UnlabelledObjects(NamedTuple):
    """Strongest first."""

    scenes: np.ndarray  # int64 (n,): each one's index among the `_negative_scenes`
    boxes: np.ndarray  # float64 (n, 4)


NO_UNLABELLED_OBJECTS = UnlabelledObjects(np.zeros(0, np.int64), np.zeros((0, 4)))


def _negative_scenes(dataset: Dataset) -> list[Scene]:
    return [scene for subset in dataset for scene in (*subset.photos, *subset.crop_mosaics)]


def _labels_are_final(scene: Scene, dataset: Dataset) -> bool:
    """A class scorer learns which objects a labeller chooses, so a photo with labelled objects counts as it is."""
    return dataset.training.positives.format.any_shape and scene.objects > 0


def _not_mined(unlabelled: UnlabelledObjects, dataset: Dataset) -> np.ndarray:
    """Which of them are kept out of the negatives. The others are only shown to the user."""
    scenes = _negative_scenes(dataset)
    return np.array([not _labels_are_final(scenes[index], dataset) for index in unlabelled.scenes], bool)


def _count_objects(strengths: np.ndarray, low_quantiles: Sequence[float], median: float) -> int:
    """How many of the strongest boxes are objects, given some quantiles of the strengths of labelled objects.

    Half of all objects are above the median. So if 10 boxes are above it, about 20 objects are present. If not many
    more boxes than that are above a low quantile, they are all objects: false boxes grow far faster in number as they
    weaken. If there are too many, only those above the median are taken.
    """
    for discount in _STRENGTH_DISCOUNTS:
        expected = 2 * np.count_nonzero(strengths >= discount * median)
        for quantile in low_quantiles:
            count = np.count_nonzero(strengths >= discount * quantile)
            if _MIN_BOXES <= count <= _TOLERANCE * expected:
                return int(count)
    return int(np.count_nonzero(strengths >= median))


def find_unlabelled_objects(cascade: Cascade, dataset: Dataset, threads: int) -> UnlabelledObjects:
    """The boxes in the negatives that are as strong as the objects of the validation set."""
    pipeline = Pipeline(cascade)
    scenes = _negative_scenes(dataset)
    labelled, _ = object_strengths(pipeline, dataset.validation, threads)
    if not labelled.any() or not scenes:
        return NO_UNLABELLED_OBJECTS
    *low_quantiles, median = np.quantile(labelled[labelled > 0], [0.01, 0.1, 0.5])
    cutoff = min(_STRENGTH_DISCOUNTS) * min(low_quantiles)

    def strong_boxes(scene: Scene) -> MergedBoxes:
        if _labels_are_final(scene, dataset) and cascade.sections[-1].role != Role.CLASS_SCORER:
            return MergedBoxes.of_one_class(NO_BOXES, np.zeros(0, np.int32), np.zeros(0))  # the last search shows these
        merged = pipeline.find_by_default(scene.read())
        is_apart = is_background(merged.boxes, scene.boxes)
        if _labels_are_final(scene, dataset):  # and parts of an object are often strong boxes too
            is_apart = pairwise_iou(merged.boxes, scene.boxes).max(axis=1, initial=0) < _TOUCHING_IOU
        return merged.pick(is_apart & (merged.strengths >= cutoff))

    by_scene = parallel_map(strong_boxes, scenes, threads)
    scene_of_box = np.repeat(np.arange(len(scenes)), [len(merged.boxes) for merged in by_scene])
    boxes, _, strengths, _ = MergedBoxes.join(by_scene)
    objects = np.argsort(-strengths, kind="stable")[: _count_objects(strengths, low_quantiles, median)]
    return UnlabelledObjects(scene_of_box[objects], boxes[objects])


def with_ignored_boxes(dataset: Dataset, unlabelled: UnlabelledObjects) -> Dataset:
    """The dataset with a box on each unlabelled object that is not to be mined."""
    unlabelled = UnlabelledObjects(*(column[_not_mined(unlabelled, dataset)] for column in unlabelled))
    boxes_of = {
        id(scene): unlabelled.boxes[unlabelled.scenes == i] for i, scene in enumerate(_negative_scenes(dataset))
    }

    def with_boxes(scenes: list[Scene]) -> list[Scene]:
        return [scene._replace(boxes=np.vstack([scene.boxes, boxes_of[id(scene)]])) for scene in scenes]

    training, validation = (
        subset._replace(photos=with_boxes(subset.photos), crop_mosaics=with_boxes(subset.crop_mosaics))
        for subset in dataset
    )
    return Dataset(training, validation)


def report_unlabelled_objects(unlabelled: UnlabelledObjects, dataset: Dataset, sheet: Path | None) -> list[str]:
    """What to tell the user. A contact sheet of the strongest is saved to `sheet`."""
    scenes = _negative_scenes(dataset)
    objects = [(scenes[index], box) for index, box in zip(unlabelled.scenes, unlabelled.boxes, strict=True)]
    names = [scene.name_at(box) for scene, box in objects]
    findings = Findings()
    for name, is_left_out in zip(names, _not_mined(unlabelled, dataset), strict=True):
        if is_left_out:
            findings.note("Negatives that seem to hold an unlabelled object, which was not mined", name)
        else:
            findings.note("Labelled photos that seem to hold another object, which counted as background", name)
    if sheet and objects:
        crops = [crop_box(scene.read().grey, box, margin=0.25) for scene, box in objects[:_MAX_ON_THE_SHEET]]
        write_image(sheet, contact_sheet(crops, names))
        return [*findings.lines(), f"Look at {sheet}. Label those that are objects, or take their images out."]
    if sheet and is_sealed(sheet):  # it is from an earlier training
        sheet.unlink()
    return findings.lines()

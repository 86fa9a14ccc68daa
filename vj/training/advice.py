"""What training shows and tells the user about the dataset and the finished model."""

from pathlib import Path
from typing import Any

import numpy as np

from vj.dataset.loading import Dataset
from vj.dataset.positives import Positives
from vj.files.images.writing import write_image
from vj.rendering.thumbnails import contact_sheet
from vj.training.section_trainer import NEGATIVES_RAN_OUT

_MANY_FALSE_BOXES = 0.5  # on a photo
_FEW_POSITIVES = 200
_FEW_FOUND = 0.4  # of the validation positives
_MAX_ON_THE_SHEET = 99


def save_sample_sheet(path: Path, positives: Positives) -> None:
    objects = positives.objects_only().grey
    shown = objects[np.linspace(0, len(objects) - 1, min(len(objects), _MAX_ON_THE_SHEET)).astype(int)]
    write_image(path, contact_sheet([positives.mean_object(), *shown], ["mean"], side=64))


def what_samples_should_show(positives: Positives) -> str:
    if positives.format.any_shape:
        return "each picture after the mean should have an object at its centre"
    return "the mean should show the object's outline"


def advice_without_a_stage(dataset: Dataset, stop_reason: str) -> str:
    if stop_reason != NEGATIVES_RAN_OUT:
        advice = (
            "Look at the sheet of samples that --output saves. If they do not show the object, correct the labels or"
            " the crops. If they do, take any pictures of it out of the negatives, or try a larger --window."
        )
    else:
        width, height = dataset.training.positives.window
        advice = (
            "Add a folder of whole photos without the object (--negatives FOLDER): twenty or more, each at least"
            f" {10 * width}x{10 * height} pixels, and not plain."
        )
    return f"not even one stage could be trained: {stop_reason}. {advice}"


def _roughly(false_boxes: float) -> str:
    if false_boxes < 0.01:
        return "under 0.1"
    return f"about {false_boxes:.2g}" if false_boxes < 10 else f"{false_boxes:.0f}"


def final_advice(figures: dict[str, Any], dataset: Dataset, stop_reason: str) -> list[str]:
    training, validation = dataset
    false_boxes = figures["false_boxes_per_photo"]
    lines = [
        f"It finds {figures['detection_rate']:.0%} of the {validation.positives.total:,} validation positives,"
        f" with {_roughly(false_boxes)} false boxes on a 640x480 photo."
        f" At threshold 0: {figures['detection_rate_at_0']:.0%}, with {figures['false_boxes_per_photo_at_0']:.1f}."
    ]
    lines += [f"  {name}: {rate:.0%}" for name, rate in figures.get("detection_rates", {}).items()]
    if not validation.photos:
        lines.append("No photo was left for validation, so false boxes were counted on crops, laid side by side.")
    if training.positives.format.any_shape:
        if false_boxes > _MANY_FALSE_BOXES:
            lines.append("Objects that nobody labelled count as false boxes. Label all of them, and more photos.")
    elif not validation.photos or false_boxes > _MANY_FALSE_BOXES or stop_reason == NEGATIVES_RAN_OUT:
        lines.append(
            "For fewer false boxes, add a folder of whole photos without the object to the negatives"
            " (--negatives CROPS PHOTOS): a few hundred, of places like those that the detector will see."
        )
    if figures["detection_rate"] < _FEW_FOUND:
        lines.append(
            "The model finds too few objects to rely on. Check on the sheet of samples that the boxes or crops frame"
            " the object alike, and add more examples, from more photos."
        )
    if training.positives.total < _FEW_POSITIVES:
        lines.append("With so few positives these figures are rough. A few hundred give a better detector.")
    return lines

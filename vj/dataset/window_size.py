"""Choosing the detection window's size from the positives."""

import contextlib
import math

import numpy as np

from vj.dataset.sources import ImageRecord
from vj.errors import Error
from vj.features.gradient_channels import LONGEST_CHANNEL_SIDE
from vj.files.images.pixels import Size
from vj.files.images.reading import to_grey

MIN_TRAINING_SIDE = 8
MAX_TRAINING_SIDE = LONGEST_CHANNEL_SIDE

_USUAL_AREA = 24 * 24
_SAMPLED_IMAGES = 200


def object_sizes(records: list[ImageRecord]) -> np.ndarray:
    """(n, 2): the width and height of a sample of the objects."""
    sizes = [np.zeros((0, 2))]
    for record in records[:: max(1, len(records) // _SAMPLED_IMAGES)]:
        if record.boxes is not None:
            sizes.append(record.boxes[: record.objects, 2:])
            continue
        with contextlib.suppress(Error):  # it is reported when all images are read
            sizes.append(np.array([to_grey(record.picture).shape[::-1]]))
    return np.concatenate(sizes)


def choose_window(sizes: np.ndarray) -> Size:
    """The objects' median shape, at the area of 24x24 pixels or at their own size if that is less."""
    sizes = sizes[sizes.min(axis=1) > 0]
    if not len(sizes):
        return MIN_TRAINING_SIDE, MIN_TRAINING_SIDE
    aspect = np.median(sizes[:, 0] / sizes[:, 1])
    area = min(np.median(sizes.prod(axis=1)), _USUAL_AREA)
    sides = (round(math.sqrt(area * ratio)) for ratio in (aspect, 1 / aspect))
    width, height = (min(max(side, MIN_TRAINING_SIDE), MAX_TRAINING_SIDE) for side in sides)
    return width, height

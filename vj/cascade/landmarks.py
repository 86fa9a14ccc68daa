"""The part of a model that finds an object's landmarks, by cascaded regression.

The landmarks start as the mean shape, placed on the object's box. Each *step* then cuts small tiles around them, and
its stages of ferns say how far to go along each of its *moves*. Lengths are in *sides*: that of a square with the area
of the object's box.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from vj.cascade.sections import FernSection

MAX_LANDMARKS = 200
MAX_TILES = 16
MAX_STEPS = 16


class LandmarkStep(NamedTuple):
    span: float  # the side of a tile
    anchors: np.ndarray  # float32 (tiles, landmarks): a tile is centred on the landmarks' sum with these weights
    moves: np.ndarray  # float32 (stages, landmarks, 2): how far each landmark goes, right and down, at an offset of 1


@dataclass(frozen=True, eq=False)
class LandmarkModel:
    names: tuple[str, ...]
    # For each landmark, the number of the one that it becomes in a mirror. Empty if mirror images were not learned.
    mirror_order: tuple[int, ...]
    mean_shape: np.ndarray  # float32 (landmarks, 2): from the centre of an upright object's box
    # The stages of all steps. Its window is a column of square tiles, with a spare row of cells between neighbours.
    section: FernSection
    steps: tuple[LandmarkStep, ...] = ()

    @property
    def tiles(self) -> int:
        width, height = self.section.window
        return (height + 1) // (width + 1)

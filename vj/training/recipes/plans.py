"""What a recipe consists of."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from vj.boosting.driver import BoostingOptions
from vj.cascade.model import Search
from vj.cascade.sections import Section
from vj.dataset.loading import Dataset
from vj.features.rectangles import Features
from vj.training.augmentation.positive_views import Augmentation
from vj.training.stage_threshold import StageTargets

_MIN_SAMPLES = 3000


class StagePlan(NamedTuple):
    targets: StageTargets
    boosting: BoostingOptions


class SectionPlan(NamedTuple):
    section: Section  # without stages
    stages: Sequence[StagePlan]
    draw_pool: Callable[[np.random.Generator], Features]  # each stage chooses from a pool of its own
    augmentation: Augmentation
    samples: int  # of each class, for each stage
    final_pass_rate: float  # the share of background windows at which the section is complete
    max_passes: float  # over the scenes, in search of one stage's negatives


class RegressorPlan(NamedTuple):
    section: Section  # without stages
    trees: int  # for each offset
    boosting: BoostingOptions
    draw_pool: Callable[[np.random.Generator], Features]
    augmentation: Augmentation
    samples: int


class Recipe(NamedTuple):
    search: Search
    sections: list[SectionPlan | RegressorPlan]


def sample_count(dataset: Dataset, most: int, views_of_each: int = 12) -> int:
    """The samples of each class for a stage. Many more views of the same objects would teach nothing new."""
    return int(np.clip(views_of_each * len(dataset.training.positives.canvases), _MIN_SAMPLES, most))


def ramp(first: float, last: float, progress: float) -> float:
    """From `first` to `last` as `progress` goes from 0 to 1, and `last` after that."""
    return first + (last - first) * min(progress, 1)

"""What a recipe consists of."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from vj.cascade.cascade import Cascade
from vj.cascade.landmarks import LandmarkStep
from vj.cascade.model import HeadStart, Search, SizePrior, Suppression
from vj.cascade.sections import FernSection, Section
from vj.dataset.loading import Dataset
from vj.training.augmentation.positive_views import Augmentation
from vj.training.augmentation.scene_variations import SceneAugmentation
from vj.training.learners.fern_learner import FernLearner
from vj.training.learners.learner import Learner
from vj.training.learners.stage_threshold import StageTargets

_MIN_SAMPLES = 3000
_VALIDATION_SHARE = 0.2  # a section has this many times as many validation samples as training samples


class StagePlan(NamedTuple):
    targets: StageTargets
    learner: Learner


class SectionPlan(NamedTuple):
    section: Section  # without stages
    stages: Sequence[StagePlan]

    augmentation: Augmentation
    samples: int  # of each class, for each stage
    final_pass_rate: float  # the share of background windows at which the section is complete
    max_passes: float  # over the scenes, in search of one stage's negatives
    scene_augmentation: SceneAugmentation = SceneAugmentation()
    any_shape: bool = False  # then a window of an object's centre and area is no negative, whatever its shape


class MatchedPlan(NamedTuple):
    """For a box regressor or a class scorer, which learn from a scan's windows once they are matched to the labels."""

    section: FernSection  # without stages
    ferns: int  # for each offset or class
    learner: FernLearner
    scene_augmentation: SceneAugmentation
    jitter: Augmentation  # the sections before are more exact on the photos that they learned from than on new ones
    samples: int


class RegressorPlan(NamedTuple):
    section: FernSection  # without stages
    ferns: int  # for each offset
    learner: FernLearner
    augmentation: Augmentation
    samples: int


class LandmarkPlan(NamedTuple):
    step: LandmarkStep  # without moves
    joint_moves: int  # of all landmarks together; 0 to move each alone
    ferns: int  # in all
    learner: FernLearner
    augmentation: Augmentation
    samples: int


Plan = SectionPlan | RegressorPlan | MatchedPlan


class Recipe(NamedTuple):
    search: Search
    sections: list[Plan]
    suppression: Suppression = Suppression()
    finish: Callable[[Cascade], Cascade] = lambda cascade: cascade  # adds what the stages are trained without
    size_prior: SizePrior = SizePrior()
    head_start: HeadStart = HeadStart()  # that the stages are trained with


def validation_size(plan: SectionPlan | RegressorPlan) -> int:
    return round(plan.samples * _VALIDATION_SHARE)


def sample_count(dataset: Dataset, most: int, views_of_each: int = 24) -> int:
    """The samples of each class for a stage. Many more views of the same objects would teach nothing new."""
    return int(np.clip(views_of_each * dataset.training.positives.total, _MIN_SAMPLES, most))


def ramp(first: float, last: float, progress: float) -> float:
    """From `first` to `last` as `progress` goes from 0 to 1, and `last` after that."""
    return first + (last - first) * min(progress, 1)

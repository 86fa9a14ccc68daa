"""Training a box regressor on views of the positives' canvases."""

from dataclasses import replace

import numpy as np

from vj.cascade.cascade import Cascade
from vj.cascade.sections import FernSection
from vj.dataset.loading import Dataset
from vj.runtime.progress import Progress
from vj.training.augmentation.positive_views import passing_views
from vj.training.learners.regressor_training import train_box_regressor
from vj.training.recipes.plans import RegressorPlan, validation_size


def train_on_views(
    dataset: Dataset, before: Cascade, plan: RegressorPlan, rng: np.random.Generator, threads: int, progress: Progress
) -> FernSection | None:
    """The section that follows the cascade `before`. None if it does not help on the validation views."""
    progress.begin("box regression", None, "")
    cascade = replace(before, sections=(*before.sections, plan.section))
    training, validation = dataset
    views, offsets = passing_views(training.positives, cascade, plan.samples, plan.augmentation, rng, threads)
    validation_views, validation_offsets = passing_views(
        validation.positives, cascade, validation_size(plan), plan.augmentation, rng, threads
    )
    samples = (views.patches, offsets), (validation_views.patches, validation_offsets)
    return train_box_regressor(plan.section, (plan.learner, plan.ferns), *samples, rng, threads)

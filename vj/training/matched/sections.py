"""Training a box regressor or a class scorer on matched windows."""

from dataclasses import replace

import numpy as np

from vj.cascade.cascade import Cascade
from vj.cascade.sections import FernSection
from vj.dataset.loading import Dataset
from vj.errors import Error
from vj.runtime.progress import Progress
from vj.scan.ferns.fern_classifier import FernClassifier
from vj.training.learners.regressor_training import train_box_regressor, train_regressor
from vj.training.matched.windows import match_windows
from vj.training.recipes.plans import MatchedPlan

# A scorer's label for a window rises from "background" to "object" between these overlaps. So its sum also says how
# well a window fits, and the best window of an object is one that fits well.
_SOFT_LABEL_IOUS = 0.35, 0.7
_HIT_IOU = 0.5
_LEAST_SUM = -1.6  # half the log odds of 4%
_VALIDATION_SHARE = 0.1


class MatchedTrainer:
    """For the section of a plan, which is to follow the cascade `before`."""

    def __init__(
        self,
        dataset: Dataset,
        before: Cascade,
        plan: MatchedPlan,
        rng: np.random.Generator,
        threads: int,
        progress: Progress,
    ) -> None:
        self._plan = plan
        self._rng = rng
        self._threads = threads
        cascade = replace(before, sections=(*before.sections, plan.section))
        counts = plan.samples, round(_VALIDATION_SHARE * plan.samples)
        progress.begin(f"{plan.section.role}: scanning", sum(counts), "windows")
        self._training, self._validation = (
            match_windows(subset, cascade, plan, count, rng, threads, progress)
            for subset, count in zip(dataset, counts, strict=True)
        )
        progress.begin(f"{plan.section.role}: boosting", None, "")

    def box_regressor(self) -> FernSection | None:
        """None if it does not help on the validation photos."""
        plan = self._plan
        training, validation = ((each.patches, each.offsets.T) for each in (self._training, self._validation))
        stage = plan.learner, plan.ferns
        return train_box_regressor(plan.section, stage, training, validation, self._rng, self._threads)

    def class_scorer(self) -> tuple[FernSection, float, float]:
        """With its hit rate and false-alarm rate on the validation windows. A hit needs the right class."""
        plan = self._plan
        targets = np.interp(self._training.ious, _SOFT_LABEL_IOUS, (-1, 1)).T
        stages = [(plan.learner, plan.ferns)] * len(targets)
        section = train_regressor(plan.section, self._training.patches, targets, stages, self._rng, self._threads)
        if section is None:
            raise Error("nothing in the photos tells the objects from the rest; check that the boxes lie on them")
        section = replace(section, stage_thresholds=np.full_like(section.stage_thresholds, _LEAST_SUM))
        patches, ious, _ = self._validation
        sums = FernClassifier(section, section.scanned_box).stage_sums(patches, self._threads)
        passes = sums.max(axis=0) >= _LEAST_SUM
        hits = passes & (ious[np.arange(len(ious)), sums.argmax(axis=0)] >= _HIT_IOU)
        objects, background = ious.max(axis=1) >= _HIT_IOU, ious.max(axis=1) < _SOFT_LABEL_IOUS[0]
        hit_rate = hits.sum() / max(int(objects.sum()), 1)
        return section, float(hit_rate), float(passes[background].sum() / max(int(background.sum()), 1))

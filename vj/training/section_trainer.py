"""Growing a cascade stage by stage, with fresh positives and hard negatives for each, and deciding when to stop."""

import time
from dataclasses import replace

import numpy as np

from vj.cascade.cascade import Cascade
from vj.cascade.sections import Role, Section
from vj.dataset.loading import Dataset, Subset
from vj.detection.pipeline import make_classifier
from vj.runtime.progress import Progress
from vj.training.augmentation.positive_views import passing_views
from vj.training.checkpoint import StageSurvivors, TrainingState
from vj.training.learners.stage_boosting import boost_stage
from vj.training.learners.stage_threshold import choose_threshold
from vj.training.matched.sections import MatchedTrainer
from vj.training.negative_mining import NegativeMiner
from vj.training.recipes.plans import MatchedPlan, Plan, RegressorPlan, SectionPlan, validation_size
from vj.training.samples import Samples, StageSamples
from vj.training.unlabelled_objects import find_unlabelled_objects, with_ignored_boxes
from vj.training.view_regression import train_on_views

NEGATIVES_RAN_OUT = "the negatives ran out"

_SELECTIVE = 5e-4  # the share of background windows under which a cascade can point out unlabelled objects
_SELECTIVE_FOR_ANY_SHAPE = 1e-2  # its classifiers end sooner, and its class scorer would learn such objects by heart
_MIN_NEGATIVES = 300  # a stage learns nothing that holds from fewer
_MIN_VALIDATION_NEGATIVES = 30
_USELESS_RATE = 0.9  # a stage that passes more of the negatives is not worth its time


class _SectionEnds(Exception):
    """No stage can be added to the section, for the reason in the message."""


class SectionTrainer:
    """Each step draws its own random numbers, so that training continues exactly from a saved state."""

    def __init__(self, dataset: Dataset, state: TrainingState, seed: int, threads: int, progress: Progress) -> None:
        self.state = state
        self.dataset = with_ignored_boxes(dataset, state.unlabelled)
        self._given_dataset = dataset
        self._selective = _SELECTIVE_FOR_ANY_SHAPE if dataset.training.positives.format.any_shape else _SELECTIVE
        self._seed = seed
        self._threads = threads
        self._progress = progress

    def step(self, plan: Plan) -> None:
        """Add a stage to the plan's section, or end that section."""
        state = self.state
        rng = np.random.default_rng([self._seed, state.plan_index, state.stage_index])
        if state.validation_pass_rate < state.pass_rate_when_searched / 4:
            self.search_for_unlabelled_objects()
        if isinstance(plan, MatchedPlan) and plan.section.role == Role.CLASS_SCORER:
            self._add_class_scorer(plan, rng)
            self.end_section("it has all its stages")
            return
        if not isinstance(plan, SectionPlan):
            self._add_box_regressor(plan, rng)
            self.end_section(state.stop_reason)
            return
        try:
            self._add_stage(plan, rng)
        except _SectionEnds as reason:
            self.end_section(str(reason))
        if state.stage_index == len(plan.stages):
            self.end_section("it has all its stages")

    def end_section(self, reason: str) -> None:
        self.state.plan_index += 1
        self.state.stage_index = 0
        self.state.survivors = None
        self.state.stop_reason = reason

    def search_for_unlabelled_objects(self) -> None:
        """This needs a cascade that is selective enough. Its result replaces that of any earlier search."""
        state = self.state
        if state.validation_pass_rate >= self._selective and state.cascade.sections[-1].role != Role.CLASS_SCORER:
            return
        self._progress.begin("checking the negatives for objects", None, "")
        known_before = len(state.unlabelled.boxes)
        state.unlabelled = find_unlabelled_objects(self.usable_cascade(), self._given_dataset, self._threads)
        state.pass_rate_when_searched = state.validation_pass_rate
        self.dataset = with_ignored_boxes(self._given_dataset, state.unlabelled)
        if len(state.unlabelled.boxes) > 1.2 * known_before:  # the surviving negatives may show the new ones
            state.survivors = None

    def usable_cascade(self) -> Cascade:
        """The cascade so far, without a box regressor that no classifier follows."""
        cascade = self.state.cascade
        while cascade.sections[-1].role == Role.BOX_REGRESSOR:
            cascade = replace(cascade, sections=cascade.sections[:-1])
        return cascade

    def _mine(
        self, subset: Subset, cascade: Cascade, plan: SectionPlan, count: int, rate: float, rng: np.random.Generator
    ) -> tuple[Samples, float]:
        """About `count` negatives, and the share of windows that passed. `rate` is the share that is expected."""
        miner = NegativeMiner(subset.scenes, cascade, plan, rate, self._threads, self._progress)
        return miner.mine(count, rng), miner.pass_rate

    def _gather_samples(self, cascade: Cascade, plan: SectionPlan, rng: np.random.Generator) -> StageSamples:
        """The survivors of the stage before, filled up with new negatives; and new views of the positives."""
        state = self.state
        training, validation = self.dataset
        none = Samples.none(plan.section)
        old = state.survivors or StageSurvivors(none, none, none)
        wanted = plan.samples - len(old.negatives.sums)
        wanted_for_validation = validation_size(plan) - len(old.validation_negatives.sums)
        self._progress.begin(f"stage {len(state.stages) + 1}: mining", wanted + wanted_for_validation, "negatives")
        new, state.pass_rate = self._mine(training, cascade, plan, wanted, state.pass_rate, rng)
        negatives = Samples.join([old.negatives, new])
        new, state.validation_pass_rate = self._mine(
            validation, cascade, plan, wanted_for_validation, state.validation_pass_rate, rng
        )
        validation_negatives = Samples.join([old.validation_negatives, new])
        if len(negatives.sums) < _MIN_NEGATIVES or len(validation_negatives.sums) < _MIN_VALIDATION_NEGATIVES:
            raise _SectionEnds(NEGATIVES_RAN_OUT)

        def views(subset: Subset, count: int) -> Samples:
            return passing_views(subset.positives, cascade, count, plan.augmentation, rng, self._threads)[0]

        validation_positives = old.validation_positives if state.survivors else views(validation, validation_size(plan))
        passing_share = len(validation_positives.sums) / validation_size(plan)
        positives = views(training, round(plan.samples / max(passing_share, 0.2)))
        if not len(positives.sums) or not len(validation_positives.sums):
            raise _SectionEnds("the positives have too little contrast")
        return StageSamples(positives, negatives, validation_positives, validation_negatives)

    def _with_votes(self, stage_alone: Section, samples: StageSamples) -> StageSurvivors:
        """The samples with the new stage's votes, which come from the detector's own arithmetic and not from bins."""
        classifier = make_classifier(stage_alone, stage_alone.scanned_box)

        def voted(group: Samples) -> Samples:
            return group._replace(sums=classifier.classify(group.patches, group.sums, self._threads))

        return StageSurvivors(
            voted(samples.negatives), voted(samples.validation_negatives), voted(samples.validation_positives)
        )

    def _add_stage(self, plan: SectionPlan, rng: np.random.Generator) -> None:
        state = self.state
        started = time.perf_counter()
        name = f"stage {len(state.stages) + 1}"
        targets, learner = plan.stages[state.stage_index]
        if state.stage_index == 0:
            earlier = state.cascade.sections
            section = plan.section
        else:
            earlier = state.cascade.sections[:-1]
            section = state.cascade.sections[-1]
        if state.validation_pass_rate <= plan.final_pass_rate and (state.stage_index or (plan.any_shape and earlier)):
            raise _SectionEnds("false alarms are rare enough")
        samples = self._gather_samples(replace(state.cascade, sections=(*earlier, section)), plan, rng)

        self._progress.begin(f"{name}: boosting", None, "rounds")
        rounds = boost_stage(samples, section, learner, targets, rng, self._threads, self._progress)
        if not rounds:
            raise _SectionEnds("no feature tells the positives from the negatives")

        voted = self._with_votes(learner.add_stage(plan.section, rounds, threshold=-1e9), samples)
        threshold = choose_threshold(targets, voted.validation_positives.sums, voted.validation_negatives.sums)
        hit_rate = float(np.mean(voted.validation_positives.sums >= threshold))
        false_alarm_rate = float(np.mean(voted.validation_negatives.sums >= threshold))
        if false_alarm_rate > max(_USELESS_RATE, targets.false_alarm_rate):
            raise _SectionEnds("another stage would reject too little")

        state.cascade = replace(state.cascade, sections=(*earlier, learner.add_stage(section, rounds, threshold)))
        state.stage_index += 1
        state.survivors = StageSurvivors(*(group.pick(group.sums >= threshold) for group in voted))
        state.pass_rate *= false_alarm_rate
        state.validation_pass_rate *= false_alarm_rate
        state.stages.append({"trees": len(rounds), "hit_rate": hit_rate, "false_alarm_rate": false_alarm_rate})
        hit_rate_so_far = len(state.survivors.validation_positives.sums) / validation_size(plan)
        self._progress.say(
            f"{name:>8}: {len(rounds):4} {learner.name:6}"
            f"  hit rate {hit_rate:.3f}  false alarms {false_alarm_rate:.3f}"
            f"  (so far {hit_rate_so_far:.3f} and {state.validation_pass_rate:.1e})"
            f"  {len(samples.negatives.sums):6} negatives  {time.perf_counter() - started:5.1f} s"
        )

    def _add_box_regressor(self, plan: RegressorPlan | MatchedPlan, rng: np.random.Generator) -> None:
        """It is left out if it cannot be trained, or if it does not help on the validation samples."""
        started = time.perf_counter()
        before = self.state.cascade
        if isinstance(plan, MatchedPlan):
            section = MatchedTrainer(self.dataset, before, plan, rng, self._threads, self._progress).box_regressor()
        else:
            section = train_on_views(self.dataset, before, plan, rng, self._threads, self._progress)
        if section:
            self.state.cascade = replace(before, sections=(*before.sections, section))
            seconds = time.perf_counter() - started
            self._progress.say(f"box regression: {len(section.ferns.votes)} ferns  {seconds:.1f} s")

    def _add_class_scorer(self, plan: MatchedPlan, rng: np.random.Generator) -> None:
        started = time.perf_counter()
        state = self.state
        trainer = MatchedTrainer(self.dataset, state.cascade, plan, rng, self._threads, self._progress)
        section, hit_rate, false_alarm_rate = trainer.class_scorer()
        state.cascade = replace(state.cascade, sections=(*state.cascade.sections, section))
        ferns = len(section.ferns.votes)
        state.stages.append({"trees": ferns, "hit_rate": hit_rate, "false_alarm_rate": false_alarm_rate})
        self._progress.say(
            f"class scorer: {ferns} ferns  hit rate {hit_rate:.3f}  false alarms {false_alarm_rate:.3f}"
            f"  {time.perf_counter() - started:.1f} s"
        )

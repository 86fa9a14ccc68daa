"""Growing a section stage by stage, with fresh views and hard negatives for each."""

import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vj.boosting.adaboost import Boosting
from vj.cascade.model import Cascade, Section
from vj.dataset.loading import Dataset, Subset
from vj.features.patches import FeatureExtractor
from vj.features.rectangles import Features
from vj.scan.patch_classifier import PatchClassifier
from vj.training.augmentation.positives import Jitter, passing_views
from vj.training.box_regression import learn_moves
from vj.training.checkpoint import TrainingState
from vj.training.negative_mining import Miner
from vj.training.progress import Progress
from vj.training.stage_boosting import Pair, Samples, Targets, grow_stage
from vj.training.unlabelled_objects import find_suspects, ignoring

RAN_OUT = "the negatives ran out"

_SELECTIVE = 5e-4  # the share of background windows under which a cascade can point out unlabelled objects
_HELD_BACK = 0.2  # as many held-back samples as this share of the training ones
_FEWEST_NEGATIVES = 300  # a stage learns nothing that holds from fewer
_FEWEST_HELD_BACK = 30
_USELESS = 0.9  # a stage that passes more of the negatives is not worth its time


class Plan(NamedTuple):
    """How to train one section."""

    section: Section  # without stages
    stages: Sequence[tuple[Targets, Boosting]]
    pool: Callable[[np.random.Generator], Features]  # drawn anew for each stage
    jitter: Jitter
    samples: int  # of each class, for each stage
    rare_enough: float  # the share of background windows at which the section is complete
    passes: float  # over the scenes, at most, in search of one stage's negatives


class SectionTrainer:
    """A cascade in training. Each step draws its own random numbers, so that a saved state continues exactly."""

    def __init__(self, dataset: Dataset, state: TrainingState, seed: int, threads: int, progress: Progress) -> None:
        self.state, self.dataset = state, ignoring(dataset, state.suspects)
        self._given, self._seed, self._threads, self._progress = dataset, seed, threads, progress

    def step(self, plan: Plan) -> None:
        """Add a stage to the plan's section, or end that section."""
        state, rng = self.state, np.random.default_rng([self._seed, self.state.plan, self.state.grown])
        if state.rates[1] < min(_SELECTIVE, state.checked_at / 4):
            self.look_for_suspects()
        if plan.section.steers:
            self._add_steering(plan, rng)
            reason = state.reason
        else:
            reason = self._add_stage(plan, rng)
            state.grown += not reason
        if reason or plan.section.steers or state.grown == len(plan.stages):
            state.plan, state.grown, state.carried = state.plan + 1, 0, []
            state.reason = reason or "it has all its stages"

    def look_for_suspects(self) -> None:
        """Once the cascade is selective enough to tell. A better one clears those of an earlier search."""
        state = self.state
        if state.rates[1] < _SELECTIVE:
            self._progress.begin("checking the negatives for objects", None, "")
            before = len(state.suspects.boxes)
            state.suspects, state.checked_at = find_suspects(self.judging(), self._given, self._threads), state.rates[1]
            self.dataset = ignoring(self._given, state.suspects)
            if len(state.suspects.boxes) > 1.2 * before:
                state.carried = []

    def judging(self) -> Cascade:
        """The cascade so far, without a steering section that nothing follows."""
        cascade = self.state.cascade
        return replace(cascade, sections=cascade.sections[:-1]) if cascade.sections[-1].steers else cascade

    def _samples(self, cascade: Cascade, plan: Plan, rng: np.random.Generator) -> tuple[Pair, Pair] | str:
        """Training and held-back samples that pass the cascade; or why there are none."""
        state, counts = self.state, (plan.samples, round(plan.samples * _HELD_BACK))
        old = state.carried or [Samples(np.zeros((0, plan.section.shape.size), np.uint8), np.zeros(0))] * 2
        wanted = [count - len(own.sums) for count, own in zip(counts, old, strict=False)]
        self._progress.begin(f"stage {len(state.stages) + 1}: mining", sum(wanted), "negatives")
        negatives = []
        for side, part in enumerate(self.dataset):
            scenes = part.photos + part.crop_mosaics + part.object_mosaics
            miner = Miner(scenes, cascade.search, state.rates[side], self._threads, self._progress, plan.samples)
            negatives.append(Samples.join([old[side], miner.mine(cascade, wanted[side], plan.passes, rng)]))
            state.rates[side] = miner.rate
        if len(negatives[0].sums) < _FEWEST_NEGATIVES or len(negatives[1].sums) < _FEWEST_HELD_BACK:
            return RAN_OUT

        def views(part: Subset, count: int) -> Samples:
            return passing_views(part.positives, cascade, count, plan.jitter, rng, self._threads)[0]

        held_positives = state.carried[2] if state.carried else views(self.dataset.validation, counts[1])
        state.kept = len(held_positives.sums) / counts[1]
        positives = views(self.dataset.training, round(counts[0] / max(state.kept, 0.2)))
        if not len(positives.sums) or not len(held_positives.sums):
            return "the positives have too little contrast"
        return Pair(positives, negatives[0]), Pair(held_positives, negatives[1])

    def _add_stage(self, plan: Plan, rng: np.random.Generator) -> str:
        """Returns why none could be added, if so."""
        state, started, (targets, boosting) = self.state, time.perf_counter(), plan.stages[self.state.grown]
        *earlier, section = state.cascade.sections if state.grown else (*state.cascade.sections, plan.section)
        if state.rates[1] <= plan.rare_enough and (state.grown or not plan.section.channels):
            return "false alarms are rare enough"
        samples = self._samples(replace(state.cascade, sections=(*earlier, section)), plan, rng)
        if isinstance(samples, str):
            return samples

        name, (training, validation), pool = f"stage {len(state.stages) + 1}", samples, plan.pool(rng)
        self._progress.begin(f"{name}: boosting", None, "rounds")
        extractor = FeatureExtractor(pool, section.shape)
        trees = grow_stage(training, validation, pool, extractor, targets, boosting, rng, self._threads, self._progress)
        if trees is None:
            return "no feature tells the positives from the negatives"

        # The threshold comes from the detector's own arithmetic, not from the bins.
        judge = PatchClassifier(plan.section.with_stage(trees, -1e9))
        scored = [
            Samples(old.patches, judge(old.patches.__getitem__, old.sums, self._threads))
            for old in (training.negatives, validation.negatives, validation.positives)
        ]
        threshold = float(np.float32(targets.threshold(scored[2].sums, scored[1].sums)))
        false_alarm_rate, hit_rate = (float(np.mean(each.sums >= threshold)) for each in scored[1:])
        if false_alarm_rate > max(_USELESS, targets.false_alarm_rate):
            return "another stage would reject too little"

        state.cascade = replace(state.cascade, sections=(*earlier, section.with_stage(trees, threshold)))
        state.carried = [each.pick(each.sums >= threshold) for each in scored]
        state.rates = [rate * false_alarm_rate for rate in state.rates]
        state.stages.append({"trees": len(trees.sizes), "hit_rate": hit_rate, "false_alarm_rate": false_alarm_rate})
        self._progress.say(
            f"{name:>8}: {len(trees.sizes):4} {'stumps' if boosting.depth == 1 else 'trees '}"
            f"  hit rate {hit_rate:.3f}  false alarms {false_alarm_rate:.3f}"
            f"  (so far {state.kept * hit_rate:.3f} and {state.rates[1]:.1e})"
            f"  {len(scored[0].sums):6} negatives  {time.perf_counter() - started:5.1f} s"
        )
        return ""

    def _add_steering(self, plan: Plan, rng: np.random.Generator) -> None:
        started, [(targets, boosting)], before = time.perf_counter(), plan.stages, self.state.cascade
        self._progress.begin("steering", None, "moves")
        cascade = replace(before, sections=(*before.sections, plan.section))
        (views, moves), (held_views, held_moves) = (
            passing_views(part.positives, cascade, count, plan.jitter, rng, self._threads)
            for part, count in zip(self.dataset, [plan.samples, round(plan.samples * _HELD_BACK)], strict=True)
        )
        if not len(views.sums) or not len(held_views.sums):
            return
        section = learn_moves(
            plan.section, views.patches, moves, plan.pool(rng), targets.most, boosting, rng, self._threads
        )
        if section is None:
            return
        self.state.cascade = replace(before, sections=(*before.sections, section))
        made = np.tanh(
            PatchClassifier(section).stage_sums(held_views.patches.__getitem__, len(held_views.sums), self._threads)
        )
        left = np.abs(held_moves - made).mean(axis=1) / np.maximum(np.abs(held_moves).mean(axis=1), 1e-9)
        self._progress.say(
            f"steering: {len(section.trees.sizes):4} trees   leaves {left[:2].mean():.0%} of the error in place,"
            f" {left[2]:.0%} in size and {left[3]:.0%} in tilt  {time.perf_counter() - started:5.1f} s"
        )

"""Boosting one stage: adding weak classifiers until it can meet its hit rate and false-alarm rate on validation."""

from typing import Any

import numpy as np

from vj.cascade.sections import Section
from vj.runtime.progress import Progress
from vj.training.learners.learner import Learner
from vj.training.learners.stage_threshold import StageTargets, threshold_keeping
from vj.training.samples import Samples, StageSamples


def boost_stage(
    samples: StageSamples,
    section: Section,
    learner: Learner,
    targets: StageTargets,
    rng: np.random.Generator,
    threads: int,
    progress: Progress,
) -> list[Any]:
    """The weak classifiers to add to the samples' sums; none if no feature tells the two classes apart."""
    patches, sums = Samples.join(samples)
    labels = np.repeat(np.array([1, 0], np.uint8), [len(samples.positives.sums), len(samples.negatives.sums)])
    # These two are views of `sums`, to which each round adds its votes.
    validation_positives, validation_negatives = np.split(sums[len(labels) :], [len(samples.validation_positives.sums)])

    rounds = []
    best_rate = 1.0
    best_count = 1
    for latest in learner.boost(section, patches, labels, sums, targets.max_trees, rng, threads):
        rounds.append(latest)
        progress.advance()
        if len(rounds) < targets.min_trees:
            continue
        threshold = threshold_keeping(validation_positives, targets.hit_rate)
        false_alarm_rate = np.count_nonzero(validation_negatives >= threshold) / len(validation_negatives)
        if false_alarm_rate <= targets.false_alarm_rate:
            break
        if false_alarm_rate < best_rate:
            best_rate = false_alarm_rate
            best_count = len(rounds)
        if len(rounds) > best_count + targets.patience:  # it only overfits now
            return rounds[:best_count]
    return rounds

"""From a dataset to a finished cascade: its sections, its scores and its landmarks."""

import json
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from vj import __version__
from vj.cascade.cascade import Cascade
from vj.cascade.model import Scoring
from vj.dataset.loading import Dataset
from vj.errors import Error
from vj.runtime.progress import Progress
from vj.training.advice import advice_without_a_stage, final_advice
from vj.training.augmentation.mirroring import mirrored_classes
from vj.training.checkpoint import Checkpoint, TrainingState
from vj.training.landmarks.learning import choose_landmarks, learn_landmarks
from vj.training.recipes.accurate import accurate_canvas, accurate_recipe
from vj.training.recipes.any_shape import any_shape_recipe
from vj.training.recipes.classic import classic_canvas, classic_recipe
from vj.training.recipes.plans import Recipe, SectionPlan
from vj.training.recipes.user_options import UserOptions
from vj.training.score_calibration import calibrate
from vj.training.section_trainer import SectionTrainer
from vj.training.unlabelled_objects import report_unlabelled_objects

RECIPES = {"accurate": (accurate_canvas, accurate_recipe), "classic": (classic_canvas, classic_recipe)}

_ENOUGH_STAGES = "it has the stages that were asked for"


class TrainingJob(NamedTuple):
    recipe: str
    options: UserOptions
    seed: int
    threads: int
    output: Path | None  # beside which the checkpoint is kept
    unlabelled_sheet: Path | None


def _train_sections(trainer: SectionTrainer, recipe: Recipe, max_stages: int | None, checkpoint: Checkpoint) -> None:
    state = trainer.state
    while state.plan_index < len(recipe.sections):
        plan = recipe.sections[state.plan_index]
        if max_stages and len(state.cascade.classes) > 1:  # the last stage must be the class scorer
            if isinstance(plan, SectionPlan) and len(state.stages) >= max(max_stages - 1, 1):
                trainer.end_section(_ENOUGH_STAGES)
                continue
        elif len(state.stages) == max_stages:
            state.stop_reason = _ENOUGH_STAGES
            break
        trainer.step(plan)
        if not state.stages:
            raise Error(advice_without_a_stage(trainer.dataset, state.stop_reason))
        checkpoint.save(state)


def fit_cascade(dataset: Dataset, fingerprint: str, job: TrainingJob, report: Progress) -> tuple[Cascade, Checkpoint]:
    """The cascade, and the checkpoint to remove once it is saved. `fingerprint` is that of the dataset."""
    name, options, seed, threads, output, unlabelled_sheet = job
    landmark_names = choose_landmarks(dataset, name == "accurate", report)
    positives = dataset.training.positives
    if options.mirror and (pair := mirrored_classes(positives)):
        report.say("Mirror images are not learned, because {} would then look like {}.".format(*pair))
        options = options._replace(mirror=False)
    plans = (any_shape_recipe if positives.format.any_shape else RECIPES[name][1])(dataset, options)
    description = {"name": name, "seed": seed, **options._asdict(), "data": dataset.overview()}
    checkpoint = Checkpoint(output, json.dumps([__version__, fingerprint, description]), report)
    classes, true_colour = positives.class_names, positives.format.true_colour
    empty = Cascade(
        (), plans.search, Scoring(), plans.suppression, plans.head_start, classes=classes, true_colour=true_colour
    )
    state = checkpoint.load() or TrainingState(empty)
    trainer = SectionTrainer(dataset, state, seed, threads, report)
    _train_sections(trainer, plans, options.stages, checkpoint)
    report.say(f"Finished after {len(state.stages)} stages: {state.stop_reason}.")

    trainer.search_for_unlabelled_objects()
    report.say(*report_unlabelled_objects(state.unlabelled, dataset, unlabelled_sheet))
    cascade = plans.finish(trainer.usable_cascade())
    scoring, rates = calibrate(cascade, plans.size_prior, trainer.dataset.validation, options.mirror, seed, threads)
    mean = dataset.training.positives.mean_object().tobytes().hex()
    figures = {**rates, "stop": state.stop_reason, "stages": state.stages, "mean": mean}
    learned = landmark_names and learn_landmarks(dataset, landmark_names, options.mirror, seed, threads, report)
    if learned:
        cascade = replace(cascade, landmarks=learned.model)
        figures["landmark_error"] = round(learned.error, 4)
    report.say(*final_advice(rates, dataset, state.stop_reason))
    return replace(cascade, scoring=scoring, recipe=description, figures=figures), checkpoint

"""`vj.train`: from the user's files to a finished cascade."""

import json
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from vj import __version__
from vj.cascade.cascade import Cascade
from vj.cascade.model_files import check_model_output, means_xml
from vj.dataset.findings import Findings
from vj.dataset.loading import load_dataset
from vj.dataset.sources import SAMPLE_SHEET, UNLABELLED_SHEET, Sources, list_images
from vj.dataset.window_size import MAX_TRAINING_SIDE, MIN_TRAINING_SIDE
from vj.errors import Error, whole_number
from vj.files.images.pixels import Size
from vj.files.overwrite_checks import check_pictures, protect_inputs
from vj.files.paths import PathLike
from vj.runtime.progress import Progress
from vj.runtime.threads import thread_count
from vj.training.advice import final_advice, save_sample_sheet
from vj.training.checkpoint import Checkpoint, TrainingState
from vj.training.landmarks.learning import choose_landmarks, learn_landmarks
from vj.training.recipes.accurate import accurate_canvas, accurate_recipe
from vj.training.recipes.classic import classic_canvas, classic_recipe
from vj.training.recipes.plans import Recipe
from vj.training.recipes.user_options import UserOptions
from vj.training.score_calibration import calibrate
from vj.training.section_trainer import SectionTrainer
from vj.training.unlabelled_objects import report_unlabelled_objects

RECIPES = {"accurate": (accurate_canvas, accurate_recipe), "classic": (classic_canvas, classic_recipe)}


def _recipe_name(recipe: str | None, output: PathLike | None) -> str:
    for_opencv = output is not None and means_xml(output)
    if recipe is None:
        return "classic" if for_opencv else "accurate"
    if not isinstance(recipe, str) or recipe not in RECIPES:
        raise Error(f"the recipe must be {' or '.join(RECIPES)}, not {recipe!r}")
    if for_opencv and recipe != "classic":
        raise Error(f"{output}: OpenCV's XML holds only the classic recipe; drop --recipe, or write a .vj file")
    return recipe


def _checked_window(window: int | Size | None) -> Size | None:
    if window is None:
        return None
    sides = window if isinstance(window, tuple | list) else (window, window)
    if len(sides) != 2:
        raise Error(f"window must be a side or (width, height), not {window!r}")
    width, height = (whole_number("a side of the window", side, MIN_TRAINING_SIDE, MAX_TRAINING_SIDE) for side in sides)
    return width, height


def _train_sections(trainer: SectionTrainer, recipe: Recipe, max_stages: int | None, checkpoint: Checkpoint) -> None:
    state = trainer.state
    while state.plan_index < len(recipe.sections):
        if len(state.stages) == max_stages:
            state.stop_reason = "it has the stages that were asked for"
            break
        trainer.step(recipe.sections[state.plan_index])
        if not state.stages:
            raise Error(f"not even one stage could be trained: {state.stop_reason}")
        checkpoint.save(state)


def train(
    positives: Sources,
    negatives: Sources | None = None,
    recipe: str | None = None,
    seed: int = 0,
    *,
    output: PathLike | None = None,
    class_name: str | None = None,
    window: int | tuple[int, int] | None = None,
    mirror: bool = True,
    threads: int | None = None,
    stages: int | None = None,
    hit_rate: float | None = None,
    false_alarm_rate: float | None = None,
    variant: str = "real",
    depth: int | None = None,
    progress: bool = True,
    overwrite: bool = False,
) -> Cascade:
    """Train a cascade. The same input and seed give the same model, on any number of threads.

    `positives` are crops of the object or labelled scenes, and `negatives` are photos or crops without it, which
    labelled scenes make optional. Each is a source or a list of them: a folder, a label file, a `.vec` file, an image,
    or an array (one image, or a stack of them). `class_name` chooses among the labels' classes.
    Where the labels have keypoints, the model learns them as its landmarks.
    `recipe` is "accurate" (the default), or "classic" for a cascade that OpenCV can run too.
    With `output`, the model is saved there, sheets of samples go beside it, and an interrupted training continues.
    The model replaces only a model. A sheet replaces only a picture that vj wrote, unless `overwrite` is set.
    `window` is (width, height); by default the positives' shape, at about 24x24 pixels.
    Without `mirror`, the objects' mirror images are not learned.
    `stages` limits their number. Each keeps at least `hit_rate` of the validation positives, and grows until it
    passes at most `false_alarm_rate` of the validation negatives; by default the recipe sets both, stage by stage.
    `variant` is AdaBoost's: "discrete", "real" or "gentle". `depth` is that of the trees or ferns, 1 for stumps.
    With `progress`, a report goes to standard error.

    >>> train("cars", "not-cars", output="cars.vj")  # doctest: +SKIP
    """
    started = time.perf_counter()
    sample_sheet = unlabelled_sheet = None
    sheets = []
    if output is not None:
        check_model_output(output)
        sample_sheet = Path(f"{output}{SAMPLE_SHEET}")
        unlabelled_sheet = Path(f"{output}{UNLABELLED_SHEET}")
        sheets = [sample_sheet, unlabelled_sheet]
        check_pictures(sheets, [], overwrite)
    name = _recipe_name(recipe, output)
    canvas_for, plan_recipe = RECIPES[name]
    window = _checked_window(window)
    options = UserOptions(stages, hit_rate, false_alarm_rate, variant, depth, mirror).checked()
    seed = whole_number("seed", seed, 0)
    threads = thread_count(threads)
    report = Progress(progress)
    findings = Findings()
    try:
        objects = list_images(positives, "positives", findings, class_name, window)
        others = [] if negatives is None else list_images(negatives, "negatives", findings, class_name, window)
        protect_inputs((record.picture for record in objects + others if isinstance(record.picture, Path)), sheets)
        try:
            dataset, fingerprint = load_dataset(objects, others, window, canvas_for, seed, findings, threads, report)
        finally:  # they may explain an error too
            report.say(*findings.lines())
        report.say(dataset.overview())
        mean = dataset.training.positives.objects_only().grey.mean(axis=0).astype(np.uint8)
        if sample_sheet:
            save_sample_sheet(sample_sheet, dataset.training.positives, mean)
            report.say(f"Look at {sample_sheet}: the mean should show the object's outline.")

        landmark_names = choose_landmarks(dataset, name == "accurate", report)
        plans = plan_recipe(dataset, options)
        description = {"name": name, "seed": seed, **options._asdict(), "data": dataset.overview()}
        checkpoint = Checkpoint(output, json.dumps([__version__, fingerprint, description]), report)
        state = checkpoint.load() or TrainingState(Cascade((), plans.search, suppression=plans.suppression))
        trainer = SectionTrainer(dataset, state, seed, threads, report)
        _train_sections(trainer, plans, options.stages, checkpoint)
        report.say(f"Finished after {len(state.stages)} stages: {state.stop_reason}.")

        trainer.search_for_unlabelled_objects()
        report.say(*report_unlabelled_objects(state.unlabelled, dataset, unlabelled_sheet))
        cascade = plans.finish(trainer.usable_cascade())
        scoring, rates = calibrate(cascade, plans.size_prior, trainer.dataset.validation, seed, threads)
        figures = {**rates, "stop": state.stop_reason, "stages": state.stages, "mean": mean.tobytes().hex()}
        learned = landmark_names and learn_landmarks(dataset, landmark_names, options.mirror, seed, threads, report)
        if learned:
            cascade = replace(cascade, landmarks=learned.model)
            figures["landmark_error"] = round(learned.error, 4)
        cascade = replace(cascade, scoring=scoring, recipe=description, figures=figures)
        report.say(*final_advice(rates, dataset, state.stop_reason))
        report.say(f"Training took {time.perf_counter() - started:.0f} s.")
    finally:
        report.end()
    if output is not None:
        cascade.save(output)
        checkpoint.remove()
    return cascade

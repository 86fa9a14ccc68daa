"""`train`: from the user's files to a finished cascade."""

import json
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from vj import __version__
from vj.cascade.model import Cascade
from vj.cascade.storage import check_output, means_xml
from vj.dataset.findings import Findings
from vj.dataset.image_checks import LARGEST_SIDE, SMALLEST_SIDE
from vj.dataset.loading import Dataset, load_dataset
from vj.dataset.sources import Sources, list_images
from vj.errors import Error, whole_number
from vj.files.images.writing import write_image
from vj.files.overwrite_checks import check_pictures, protect_inputs
from vj.files.paths import PathLike
from vj.rendering.drawing import sheet
from vj.runtime.threads import thread_count
from vj.training import unlabelled_objects
from vj.training.checkpoint import Checkpoint, TrainingState
from vj.training.progress import Progress
from vj.training.recipes import RECIPES, Choices
from vj.training.score_calibration import calibrate
from vj.training.section_trainer import RAN_OUT, SectionTrainer

_MANY_FALSE_BOXES = 0.5  # on a photo
_FEW_POSITIVES = 200
_ON_SHEET = 99


def _recipe(recipe: str | None, output: PathLike | None) -> str:
    for_opencv = output is not None and means_xml(output)
    if recipe is None:
        return "classic" if for_opencv else "accurate"
    if not isinstance(recipe, str) or recipe not in RECIPES:
        raise Error(f"the recipe must be {' or '.join(RECIPES)}, not {recipe!r}")
    if for_opencv and recipe != "classic":
        raise Error(f"{output}: OpenCV's XML holds only the classic recipe; drop --recipe, or write a .vj file")
    return recipe


def _window(window: int | tuple[int, int] | None) -> tuple[int, int] | None:
    if window is None:
        return None
    sides = window if isinstance(window, tuple | list) else (window, window)
    if len(sides) != 2:
        raise Error(f"window must be a side or (width, height), not {window!r}")
    width, height = (whole_number("a side of the window", side, SMALLEST_SIDE, LARGEST_SIDE) for side in sides)
    return width, height


def _show_samples(dataset: Dataset, path: Path) -> None:
    cores = dataset.training.positives.cores()
    some = cores[np.linspace(0, len(cores) - 1, min(len(cores), _ON_SHEET)).astype(int)]
    write_image(path, sheet([cores.mean(axis=0).astype(np.uint8), *some], ["mean"], side=64))


def _verdict(figures: dict[str, float], dataset: Dataset, reason: str) -> list[str]:
    false_boxes, objects = figures["false_boxes_per_photo"], len(dataset.validation.positives.canvases)
    amount = (
        f"about {false_boxes:.2g}" if 0.01 <= false_boxes < 10 else f"{false_boxes:.0f}" if false_boxes else "under 0.1"
    )
    lines = [
        f"It finds {figures['detection_rate']:.0%} of the {objects:,} held-back positives,"
        f" with {amount} false boxes on a 640x480 photo."
        f" At threshold 0: {figures['detection_rate_at_0']:.0%}, with {figures['false_boxes_per_photo_at_0']:.1f}."
    ]
    if not dataset.validation.photos:
        lines.append("No photo could be held back, so false boxes were counted on a few everyday sample photos.")
    if not dataset.validation.photos or false_boxes > _MANY_FALSE_BOXES or reason == RAN_OUT:
        lines.append(
            "For fewer false boxes, add a folder of whole photos without the object to the negatives"
            " (--negatives CROPS PHOTOS): a few hundred, of places like those that the detector will see."
        )
    if len(dataset.training.positives.canvases) < _FEW_POSITIVES:
        lines.append("With so few positives these figures are rough. A few hundred give a better detector.")
    return lines


def _grown(trainer: SectionTrainer, recipe: str, choices: Choices, checkpoint: Checkpoint) -> None:
    state, plans = trainer.state, RECIPES[recipe](trainer.dataset, choices).plans
    while state.plan < len(plans):
        if len(state.stages) == choices.stages:
            state.reason = "it has the stages that were asked for"
            break
        trainer.step(plans[state.plan])
        if not state.stages:
            raise Error(f"not even one stage could be trained: {state.reason}")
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
    `recipe` is "accurate" (the default), or "classic" for a cascade that OpenCV can run too.
    With `output`, the model is saved there, sheets of samples go beside it, and an interrupted training continues.
    The model replaces only a model. A sheet replaces only a picture that vj wrote, unless `overwrite` is set.
    `window` is (width, height); by default the positives' shape, at about 24x24 pixels.
    Without `mirror`, the objects' mirror images are not learned.
    `stages` limits their number. Each keeps at least `hit_rate` of the held-back positives, and grows until it
    passes at most `false_alarm_rate` of the held-back negatives; by default the recipe sets both, stage by stage.
    `variant` is AdaBoost's: "discrete", "real" or "gentle". `depth` is that of the trees, 1 for stumps.
    With `progress`, a report goes to standard error.

    >>> train("cars", "not-cars", output="cars.vj")  # doctest: +SKIP
    """
    sheets = []
    if output is not None:
        check_output(output)
        sheets = [Path(f"{output}.samples.png"), Path(f"{output}.suspects.png")]
        check_pictures(sheets, [], overwrite)
    recipe, size = _recipe(recipe, output), _window(window)
    choices = Choices.checked(stages, hit_rate, false_alarm_rate, variant, depth, mirror)
    seed, threads, report = whole_number("seed", seed, 0), thread_count(threads), Progress(progress)
    started, findings, path = time.perf_counter(), Findings(), None if output is None else Path(output)
    try:
        given = list_images(positives, "positives", findings, class_name, size)
        others = [] if negatives is None else list_images(negatives, "negatives", findings, class_name, size)
        protect_inputs((record.picture for record in given + others if isinstance(record.picture, Path)), sheets)
        try:
            dataset, fingerprint = load_dataset(given, others, size, seed, findings, threads, report)
        finally:  # they may explain an error too
            report.say(*findings.lines())
        report.say(dataset.overview())
        if path:
            _show_samples(dataset, sheets[0])
            report.say(f"Look at {sheets[0]}: the mean should show the object's outline.")

        options = {"name": recipe, "seed": seed, **choices._asdict(), "data": dataset.overview()}
        checkpoint = Checkpoint(path, json.dumps([__version__, fingerprint, options]), report)
        state = checkpoint.load() or TrainingState(Cascade((), RECIPES[recipe](dataset, choices).search))
        trainer = SectionTrainer(dataset, state, seed, threads, report)
        _grown(trainer, recipe, choices, checkpoint)
        report.say(f"Finished after {len(state.stages)} stages: {state.reason}.")

        trainer.look_for_suspects()
        report.say(*unlabelled_objects.describe(state.suspects, dataset, sheets[1] if sheets else None))
        scoring, figures = calibrate(trainer.judging(), trainer.dataset.validation, seed, threads)
        mean = dataset.training.positives.cores().mean(axis=0).astype(np.uint8)
        record = {**figures, "stop": state.reason, "stages": state.stages, "mean": mean.tobytes().hex()}
        cascade = replace(trainer.judging(), scoring=scoring, recipe=options, figures=record)
        report.say(*_verdict(figures, dataset, state.reason), f"Training took {time.perf_counter() - started:.0f} s.")
    finally:
        report.end()
    if path:
        cascade.save(path)
        checkpoint.remove()
    return cascade

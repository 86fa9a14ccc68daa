"""`vj.train`: from the user's files to a finished cascade."""

import time
from pathlib import Path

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
from vj.training.advice import save_sample_sheet
from vj.training.fitting import RECIPES, TrainingJob, fit_cascade
from vj.training.recipes.user_options import UserOptions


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
    canvas_for, _ = RECIPES[name]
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
        if sample_sheet:
            save_sample_sheet(sample_sheet, dataset.training.positives)
            report.say(f"Look at {sample_sheet}: the mean should show the object's outline.")

        job = TrainingJob(name, options, seed, threads, None if output is None else Path(output), unlabelled_sheet)
        cascade, checkpoint = fit_cascade(dataset, fingerprint, job, report)
        report.say(f"Training took {time.perf_counter() - started:.0f} s.")
    finally:
        report.end()
    if output is not None:
        cascade.save(output)
        checkpoint.remove()
    return cascade

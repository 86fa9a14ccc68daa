"""`vj.train`: from the user's files to a finished cascade."""

import functools
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, TypedDict, Unpack, overload

from vj.cascade.cascade import Cascade
from vj.cascade.model_files import check_model_output, means_xml
from vj.dataset.findings import Findings
from vj.dataset.loading import load_dataset
from vj.dataset.sources import SAMPLE_SHEET, UNLABELLED_SHEET, SourceContent, Sources, distinct_images, read_sources
from vj.dataset.window_size import MAX_TRAINING_SIDE, MIN_TRAINING_SIDE
from vj.errors import Error, whole_number
from vj.files.images.pixels import Size
from vj.files.overwrite_checks import check_pictures, protect_inputs
from vj.files.paths import PathLike
from vj.labels.class_names import Spellings
from vj.labels.folders.survey import FAULT_LIST
from vj.runtime.progress import Progress
from vj.runtime.threads import thread_count
from vj.training.advice import save_sample_sheet, what_samples_should_show
from vj.training.fitting import RECIPES, TrainingJob, fit_cascade
from vj.training.input_report import InputReport, describe_sources, object_counts, report_findings
from vj.training.recipes.user_options import UserOptions


class _Options(TypedDict, total=False):
    """Those of `train`, for a type checker, which must know from `check` what it returns."""

    output: PathLike | None
    class_name: str | Sequence[str] | None
    images: PathLike | None
    window: int | tuple[int, int] | None
    mirror: bool
    true_color: bool
    threads: int | None
    stages: int | None
    hit_rate: float | None
    false_alarm_rate: float | None
    variant: str
    depth: int | None
    progress: bool
    overwrite: bool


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


def _check_label_options(positives: list[SourceContent], class_name: object, images: object) -> None:
    labelled = [source.labels for source in positives if source.labels]
    if class_name is not None and not any(labels.all_classes for labels in labelled):
        raise Error(
            f"--class chooses among classes, and the positives have no {'classes' if labelled else 'labels'}; drop it"
        )
    if images is not None and not labelled:
        raise Error("--images says where the pictures of labels are, and the positives have no labels; drop it")


@overload
def train(
    positives: Sources, negatives: Sources | None = ..., recipe: str | None = ..., seed: int = ..., *,
    check: Literal[True], **options: Unpack[_Options],
) -> InputReport: ...  # fmt: skip


@overload
def train(
    positives: Sources, negatives: Sources | None = ..., recipe: str | None = ..., seed: int = ..., *,
    check: Literal[False] = ..., **options: Unpack[_Options],
) -> Cascade: ...  # fmt: skip


def train(
    positives: Sources,
    negatives: Sources | None = None,
    recipe: str | None = None,
    seed: int = 0,
    *,
    output: PathLike | None = None,
    class_name: str | Sequence[str] | None = None,
    images: PathLike | None = None,
    check: bool = False,
    window: int | tuple[int, int] | None = None,
    mirror: bool = True,
    true_color: bool = True,
    threads: int | None = None,
    stages: int | None = None,
    hit_rate: float | None = None,
    false_alarm_rate: float | None = None,
    variant: str = "real",
    depth: int | None = None,
    progress: bool = True,
    overwrite: bool = False,
) -> Cascade | InputReport:
    """Train a cascade. The same input and seed give the same model, on any number of threads.

    `positives` are crops of the object or labelled scenes, and `negatives` are photos or crops without it, which
    labelled scenes make optional. Each is a source or a list of them: a folder, a label file, a `.vec` file, an image,
    or an array (one image, or a stack of them).
    The model learns all the labels' classes, or those that `class_name` gives.
    `images` is the folder of the pictures that the positives' labels name, if they are not where the labels say.
    With `check`, the input is read and checked, nothing is trained, and the result is an `InputReport`.
    Where the labels have keypoints, the model learns them as its landmarks.
    `recipe` is "accurate" (the default), or "classic" for a cascade that OpenCV can run too.
    With `output`, the model is saved there, sheets of samples and a list of faults go beside it, and an interrupted
    training continues. The model replaces only a model, and the others only what vj wrote, unless `overwrite` is set.
    `window` is (width, height); by default the positives' shape, at about 24x24 pixels.
    Without `mirror`, the objects' mirror images are not learned.
    Without `true_color`, the model cannot tell red from blue, and so takes arrays in RGB and BGR alike.
    `stages` limits their number. Each keeps at least `hit_rate` of the validation positives, and grows until it
    passes at most `false_alarm_rate` of the validation negatives; by default the recipe sets both, stage by stage.
    `variant` is AdaBoost's: "discrete", "real" or "gentle". `depth` is that of the trees or ferns, 1 for stumps.
    With `progress`, a report goes to standard error.

    >>> train("cars", "not-cars", output="cars.vj")  # doctest: +SKIP
    """
    started = time.perf_counter()
    sample_sheet = unlabelled_sheet = fault_list = None
    sheets = []
    if output is not None:
        check_model_output(output)
        sample_sheet = Path(f"{output}{SAMPLE_SHEET}")
        unlabelled_sheet = Path(f"{output}{UNLABELLED_SHEET}")
        fault_list = Path(f"{output}{FAULT_LIST}")
        sheets = [sample_sheet, unlabelled_sheet, fault_list]
        check_pictures(sheets, [], overwrite)
    name = _recipe_name(recipe, output)
    window = _checked_window(window)
    options = UserOptions(stages, hit_rate, false_alarm_rate, variant, depth, mirror, true_color).checked()
    canvas_for = functools.partial(RECIPES[name][0], options)
    seed = whole_number("seed", seed, 0)
    threads = thread_count(threads)
    report = Progress(progress)
    findings = Findings()
    try:
        spellings = Spellings()
        read_role = functools.partial(
            read_sources, findings=findings, class_name=class_name, window=window, lenient=True, spellings=spellings
        )
        positive_sources = read_role(positives, "positives", images=images)
        _check_label_options(positive_sources, class_name, images)
        negative_sources = [] if negatives is None else read_role(negatives, "negatives")
        objects, others = (distinct_images(sources, findings) for sources in (positive_sources, negative_sources))
        protect_inputs((record.picture for record in objects + others if isinstance(record.picture, Path)), sheets)
        read = describe_sources(positive_sources, "Positives") + describe_sources(negative_sources, "Negatives")
        report.say(*read)
        try:
            classes = [each for source in positive_sources if source.labels for each in source.labels.classes]
            dataset, fingerprint = load_dataset(
                objects, others, window, canvas_for, seed, findings, threads, report, classes
            )
        finally:  # they may explain an error too
            report_findings(findings, fault_list, report)
        report.say(dataset.overview())
        if sample_sheet:
            save_sample_sheet(sample_sheet, dataset.training.positives)
            report.say(f"Look at {sample_sheet}: {what_samples_should_show(dataset.training.positives)}.")

        if check:
            return InputReport(object_counts(positive_sources), findings.by_heading(), [*read, dataset.overview()])

        job = TrainingJob(name, options, seed, threads, None if output is None else Path(output), unlabelled_sheet)
        cascade, checkpoint = fit_cascade(dataset, fingerprint, job, report)
        report.say(f"Training took {time.perf_counter() - started:.0f} s.")
    finally:
        report.end()
    if output is not None:
        cascade.save(output)
        checkpoint.remove()
    return cascade

"""`vj detect`, `vj webcam` and `vj demo`. Each returns the exit status."""

import contextlib
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

import cv2

from vj.cli.batch_loop import FrameResult, detect_files, plan_jobs
from vj.cli.messages import complain, counted, tell
from vj.cli.printing import Printer, Writer
from vj.detection.detector import Detector
from vj.errors import Error, cause, optional, printable
from vj.files.example_photos import sample_photo
from vj.files.images.pixels import Size
from vj.files.inputs import Input, list_inputs
from vj.files.output_names import check_format
from vj.files.output_seals import is_sealed
from vj.files.overwrite_checks import check_pictures
from vj.rendering.object_crops import CropStyle
lazy from vj.cli import exporting
lazy from vj.cli.webcam_loop import watch, why_no_window
lazy from vj.files.video.live import Live
lazy from vj.labels.formats.yolo_export import was_written_here

_YOLO_FOLDER = "vj-labels"
_LISTED = 3


@contextlib.contextmanager
def _cluster(address: str | None) -> Iterator[tuple[Executor | None, int | None]]:
    """A Dask cluster's executor, and its number of threads."""
    if address is None:
        yield None, None
        return
    distributed = optional("distributed", "--scheduler", "dask")
    try:
        client = distributed.Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise Error(f"{address}: no Dask scheduler answers there ({cause(error)})") from error
    with client:
        if not (threads := sum(client.nthreads().values())):
            tell("The cluster has no workers yet; waiting for one.")
        try:
            yield client.get_executor(pure=False), max(threads, 4)
        except (distributed.KilledWorker, distributed.CancelledError) as error:
            raise Error(f"{address}: the cluster failed: {cause(error)}") from error


def find_inputs(names: list[str], outputs: dict[str, Callable[[str], bool]]) -> tuple[list[Input], bool]:
    """The files to work on, and whether any name gave none. It tells the user what is left out."""
    found = list_inputs(names, outputs)
    for problem in found.problems:
        complain(problem)
    for skipped, reason in [(found.strays, "not an image or a video"), (found.earlier_outputs, "an earlier output")]:
        if skipped:
            more = ", ..." if len(skipped) > _LISTED else ""
            tell(f"Skipped {counted(len(skipped), 'file')}, as {reason}: {', '.join(skipped[:_LISTED])}{more}")
    return found.files, bool(found.problems)


def _listed_landmarks(detector: Detector, wanted: bool) -> tuple[str, ...]:
    if wanted and not detector.cascade.landmark_names:
        raise Error(f"{detector.name} has no landmarks; `face` has, and so has a model trained on keypoints")
    return detector.cascade.landmark_names if wanted else ()


def detect(
    inputs: list[str], track: bool, overwrite: bool, landmarks: bool, largest: bool, align: bool, format: str = "table",
    draw: str | None = None, crops: str | None = None, crop_size: int | Size | None = None, margin: float | None = None,
    output: str | None = None, scheduler: str | None = None, **options: Any,
) -> int:  # fmt: skip
    if output is not None and format != "yolo":
        raise Error("--output is the folder for --format yolo; the other formats are printed, so save them with > FILE")
    if crops is None and (crop_size is not None or margin is not None or align):
        raise Error("--crop-size, --margin and --align shape the crops, so they need --crops FOLDER")
    detector = Detector(**options)
    names = _listed_landmarks(detector, landmarks)
    style = CropStyle.checked(crop_size, margin or 0, align, bool(detector.cascade.landmark_names))
    yolo_folder = _YOLO_FOLDER if output is None else output
    outputs: dict[str, Callable[[str], bool]] = {name: is_sealed for name in (draw, crops) if name is not None}
    if format == "yolo" and was_written_here(yolo_folder):
        outputs[yolo_folder] = lambda _: True
    sources, failed = find_inputs(inputs, outputs)
    if not sources:
        return 1
    classes = detector.cascade.class_names
    planned = plan_jobs(sources, draw, crops, overwrite, classes)
    jobs = [job._replace(crop_style=style, largest=largest) for job in planned]
    if len(jobs) > 1:  # threads take whole images, and OpenCV's own would only get in their way
        cv2.setNumThreads(0)
    with _cluster(scheduler) as cluster:
        writer: Writer
        if format == "yolo":
            writer = exporting.YoloSaver(classes, yolo_folder, sources, overwrite, names)
        elif format == "coco":
            writer = exporting.CocoPrinter(classes, track, names)
        else:
            frames = any(source.has_frames for source in sources)
            images = (source.name for source in sources)
            writer = Printer(format, images, "angles" in options, frames, names, bool(detector.cascade.classes))
        with contextlib.closing(writer), contextlib.closing(detect_files(detector, jobs, track, *cluster)) as results:
            for result in results:
                if isinstance(result, Error):
                    complain(result)
                    failed = True
                else:
                    writer.add(result)
    return int(failed)


def webcam(
    device: str, track: bool, window: bool, overwrite: bool, landmarks: bool, largest: bool, format: str | None = None,
    draw: str | None = None, size: int | Size | None = None, **options: Any,
) -> int:  # fmt: skip
    detector = Detector(**options)
    names = _listed_landmarks(detector, landmarks)
    if size is not None and (isinstance(size, int) or not 16 <= min(size) <= max(size) <= 16384):
        raise Error("--size must be a width and a height in pixels, such as 1280x720")
    if draw is not None:
        check_format(draw, video=True)
        check_pictures([draw], [device], overwrite)
    problem = window and why_no_window()
    live = Live(device, size)
    if problem:
        tell(f"No window, because {problem}. Printing the detections; --draw FILE records, and Ctrl-C stops.")
    window = window and not problem
    source = Input(live.name, "", is_video=True)
    prints = format or landmarks or not window
    classes = bool(detector.cascade.classes)
    printer = Printer(format or "table", [live.name], "angles" in options, True, names, classes) if prints else None
    record = None if draw is None else Path(draw)
    with contextlib.closing(watch(live, detector, track, window, record, largest)) as frames:
        for frame, found in frames:
            if printer:
                printer.add(FrameResult(source, found, frame.pixels.shape[1::-1], frame.number, frame.time))
    return 0


def demo(overwrite: bool, draw: str = "vj-demo.png") -> int:
    [photo] = list_inputs([str(sample_photo("astronaut.png"))]).files
    [job] = plan_jobs([photo], draw, None, overwrite)
    printer = Printer("table", [photo.relative])
    for result in detect_files(Detector(), [job]):
        if isinstance(result, Error):
            raise result
        printer.add(result._replace(source=photo._replace(name=photo.relative)))
    print(f"Saved the picture as {printable(str(job.drawing))}")
    return 0

"""Detecting in many image and video files, where one bad file does not stop the rest."""

import contextlib
import functools
import itertools
import math
import os
from collections.abc import Generator, Iterator
from concurrent.futures import Executor
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from vj.detection.detections import Detections
from vj.detection.detector import Detector
from vj.detection.pixel_aspect import detect_in_frame, on_resized, with_square_pixels
from vj.errors import Error, cause
from vj.files.images.decoding import read_pages
from vj.files.images.reading import pixels_of
from vj.files.images.writing import Copy, check_copy_size, copy_of, write_pages
from vj.files.inputs import Input
from vj.files.output_names import Crops, check_folder, copy_targets, crop_targets, named_like_crops
from vj.files.overwrite_checks import check_pictures
from vj.files.video.frames import Frame
from vj.rendering.class_folders import class_folders
from vj.rendering.drawing import draw_on
from vj.rendering.object_crops import CropStyle, crops_of
from vj.runtime.progress import progress_bar
from vj.runtime.threads import ordered_map
from vj.tracking.tracker import Tracker
lazy from vj.files.video.reading import Video
lazy from vj.files.video.recording import recording


class Job(NamedTuple):
    source: Input
    drawing: Path | None = None
    crops: dict[str, Crops] | None = None  # by class
    crop_style: CropStyle = CropStyle()
    largest: bool = False  # only that object counts

    def chosen(self, detections: Detections) -> Detections:
        return detections.largest() if self.largest else detections


class FrameResult(NamedTuple):
    """The detections in an image, in one of its pages, or in a frame of a video."""

    source: Input
    detections: Detections
    size: tuple[int, int]
    frame: int | None = None
    time: float | None = None
    pixels: np.ndarray | None = None  # of a video's frame; they are drawn on once the next result is asked for


def _crops_by_class(inputs: list[Input], folder: str, classes: tuple[str, ...]) -> list[dict[str, Crops]]:
    """For each input. Several classes get a subfolder each."""
    check_folder(folder)
    folders = class_folders(folder, classes).values() if len(classes) > 1 else [folder]
    by_class = [crop_targets(inputs, str(its_folder)) for its_folder in folders]
    return [dict(zip(classes, targets, strict=True)) for targets in zip(*by_class, strict=True)]


def plan_jobs(
    inputs: list[Input], draw: str | None, crops: str | None, overwrite: bool, classes: tuple[str, ...] = ()
) -> list[Job]:
    """No output of these jobs would replace an input, another output, or a picture that vj did not write."""
    names = [source.name for source in inputs]
    drawings = [] if draw is None else copy_targets(inputs, draw)
    targets = [] if crops is None else _crops_by_class(inputs, crops, classes)
    starts = [start for by_class in targets for start in by_class.values()]
    in_the_way = named_like_crops(starts, [*names, *drawings]) if starts else []
    if clashes := set(in_the_way) & set(map(str, drawings)):
        raise Error(f"{min(clashes)}: a crop could overwrite this drawing; the crops need a folder of their own")
    check_pictures([*drawings, *in_the_way, *(start.path(None, 0) for start in starts)], names, overwrite)
    columns = itertools.zip_longest(inputs, drawings, targets)
    return [Job(*row) for row in columns]


@contextlib.contextmanager
def failing_alone(name: str) -> Iterator[None]:
    """Name the file on which OpenCV or the memory gives out, so that it does not end the batch."""
    try:
        yield
    except (cv2.error, MemoryError) as error:
        raise Error(f"{name}: {cause(error)}") from error


def _save_crops(
    crops: dict[str, Crops], style: CropStyle, picture: Copy, detections: Detections, frame: int | None,
    pixel_aspect: float = 1,
) -> None:  # fmt: skip
    shown = with_square_pixels(picture.pixels, pixel_aspect) if len(detections) else picture.pixels
    arrays = crops_of(shown, on_resized(detections, picture.pixels, shown), style)
    for pixels, number, name in zip(arrays, detections.ids.tolist(), detections.classes, strict=True):
        write_pages(crops[name].path(frame, number), [picture._replace(pixels=pixels)])


def _image(detector: Detector, folder: Path, job: Job) -> list[FrameResult | Error]:
    """Relative paths start in `folder`, wherever this runs."""
    path = folder / job.source.name
    results = list[FrameResult | Error]()
    drawn = []

    def convert(image: Image.Image) -> tuple[np.ndarray, Copy | None]:
        copy = copy_of(image) if job.drawing or job.crops else None
        # A transparent copy has lost the colour under its clear pixels, which detection counts.
        if copy and not image.has_transparency_data:
            return copy.pixels, copy
        return pixels_of(image, detector.cascade.sees_colour), copy

    try:
        with failing_alone(job.source.name):
            if job.drawing and job.source.header:
                check_copy_size(path, job.source.header)
            for number, time, (pixels, copy) in read_pages(path, convert):
                detections = job.chosen(detector.detect(pixels))
                results.append(FrameResult(job.source, detections, pixels.shape[1::-1], number, time))
                if copy and job.crops:
                    crops = {name: Crops(folder / target.start) for name, target in job.crops.items()}
                    _save_crops(crops, job.crop_style, copy, detections, number)
                if copy and job.drawing:
                    drawn.append(copy._replace(pixels=draw_on(copy.pixels, detections)))
            if job.drawing:
                write_pages(folder / job.drawing, drawn)
    except Error as error:
        results.append(error)
    return results


def _video(detector: Detector, job: Job, track: bool) -> Iterator[FrameResult]:
    """One thread decodes, this one scans, and a third encodes."""
    with failing_alone(job.source.name), Video(job.source.name) as video, contextlib.ExitStack() as stack:
        write = job.drawing and stack.enter_context(recording(job.drawing, video.rate, video))
        bar = stack.enter_context(progress_bar(video.name, video.expected_frames, "frames"))
        find = Tracker(detector) if track else detector.with_options(threads=1).detect

        def scan(frame: Frame) -> tuple[Frame, Detections]:
            return frame, job.chosen(detect_in_frame(find, frame))

        for frame, detections in ordered_map(scan, video, 1 if track else detector.threads):
            yield FrameResult(job.source, detections, frame.pixels.shape[1::-1], frame.number, frame.time, frame.pixels)
            if job.crops:
                picture = Copy(frame.pixels, {})
                _save_crops(job.crops, job.crop_style, picture, detections, frame.number, frame.pixel_aspect)
            if write:
                write(frame._replace(pixels=draw_on(frame.pixels, detections, track)))
            bar.update()


def detect_files(
    detector: Detector,
    jobs: list[Job],
    track: bool = True,
    executor: Executor | None = None,
    workers: int | None = None,
) -> Generator[FrameResult | Error]:
    """Results in the jobs' order. Images go to the `executor` and its `workers`, if there is one; videos stay here."""
    for videos, group in itertools.groupby(jobs, lambda job: job.source.is_video):
        if videos:
            for job in group:
                try:
                    yield from _video(detector, job, track)
                except Error as error:
                    yield error
            continue
        images = list(group)
        threads = workers or min(detector.threads, len(images))
        worker = detector.with_options(threads=1 if executor else math.ceil(detector.threads / threads))
        task = functools.partial(_image, worker, Path(os.getcwd() if executor else ""))
        for results in ordered_map(task, images, threads, executor):
            yield from results

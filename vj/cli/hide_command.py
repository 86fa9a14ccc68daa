"""`vj hide`: copies of images and videos in which the listed boxes are covered."""

import contextlib
import os
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from vj.cli.batch_loop import failing_alone
from vj.cli.detect_commands import find_inputs
from vj.cli.messages import complain, counted, tell
from vj.errors import Error, printable
from vj.files.images.decoding import orientation_of, read_pages
from vj.files.images.pixels import has_alpha
from vj.files.images.writing import Copy, check_copy_size, copy_of, image_format, write_pages
from vj.files.inputs import Input
from vj.files.output_names import copy_targets, names_a_file
from vj.files.output_seals import is_sealed, seal_label
from vj.files.overwrite_checks import COVERED, check_pictures
from vj.files.paths import identity
from vj.files.video.frames import SourceFailed
from vj.labels.formats.yolo_export import was_written_here
from vj.labels.labels_for_inputs import assign
from vj.labels.reading import LabelFiles, read_label_files
from vj.rendering.hiding import cover
from vj.rendering.listed_boxes import ListedBoxes
from vj.rendering.track_gaps import with_gaps_bridged
from vj.runtime.progress import progress_bar
from vj.runtime.threads import ordered_map, thread_count
lazy from vj.files.video.containers import peak_rate
lazy from vj.files.video.reading import Video
lazy from vj.files.video.recording import recording


class _Job(NamedTuple):
    source: Input
    target: Path
    listed: ListedBoxes
    style: str

    @property
    def label(self) -> str:
        """For the copy's seal. It tells a copy that is covered just like this one from any other picture."""
        return f"{COVERED}{zlib.crc32(ascii([self.style, self.listed.content()]).encode()):08x}"

    def cover(self, pixels: np.ndarray, boxes: np.ndarray, alpha: bool = False) -> None:
        try:
            cover(pixels, boxes, self.style, alpha)
        except Error as error:
            raise Error(f"{self.source.name}: {error}") from error


def _check_folder_is_empty(folder: str, jobs: list[_Job]) -> None:
    """Whatever else lay among the covered copies would be published with them. Only the same run may be repeated."""
    labels = {identity(job.target): job.label for job in jobs}
    for parent, folders, names in os.walk(folder):
        links = [name for name in folders if os.path.islink(os.path.join(parent, name))]
        for path in (os.path.join(parent, name) for name in links + names if name != ".DS_Store"):
            if os.path.islink(path) or identity(path) not in labels or labels[identity(path)] != seal_label(path):
                raise Error(f"{folder}: covered copies go only into a new or empty folder, and this one holds {path}")


def _hide_image(job: _Job) -> None:
    name = job.source.name
    header = job.source.header
    pages = list[Copy]()
    if header:
        check_copy_size(name, header)

    def convert(image: Image.Image) -> tuple[Copy, int]:
        return copy_of(image, exact=image_format(job.target) == image.format), orientation_of(image)

    for number, _, (copy, orientation) in read_pages(name, convert):
        boxes = job.listed.in_frame(number or 0, copy.pixels.shape[1::-1], orientation)
        job.cover(copy.pixels, boxes, alpha=has_alpha(copy.pixels) and not copy.cmyk)
        pages.append(copy)
    job.listed.check_length(len(pages))
    write_pages(job.target, pages, job.label)


def _hide_video(job: _Job) -> None:
    with Video(job.source.name) as video, contextlib.ExitStack() as stack:
        write = stack.enter_context(recording(job.target, video.rate, video, job.label))
        bar = stack.enter_context(progress_bar(video.name, video.expected_frames, "frames"))
        count = 0
        rate = max(float(video.rate), peak_rate(video.name))
        try:
            for frame in video:
                if not frame.number:
                    shape = frame.pixels.shape[1::-1], video.layout.orientation if video.layout else 1
                    everywhere = job.listed.in_every_frame(*shape)
                    by_frame = with_gaps_bridged(job.listed.by_frame(*shape), rate)
                job.cover(frame.pixels, np.vstack([everywhere, *by_frame.get(frame.number, [])]))
                write(frame)
                count += 1
                bar.update()
        except SourceFailed as damage:
            try:
                job.listed.check_length(count, may_go_on=video.lost_only_its_end)
            except Error as misfit:
                raise Error(f"{damage}. {misfit}") from damage
            raise
        job.listed.check_length(count)


def _hide(job: _Job) -> Error | None:
    try:
        with failing_alone(job.source.name):
            hide_file = _hide_video if job.source.is_video else _hide_image
            hide_file(job)
    except Error as error:
        return error
    return None


def _not_listed(source: Input, boxes: str, unmatched: dict[str, str]) -> Error:
    """`unmatched` has the list's names that stand for no input, without their folders, and why."""
    path = Path(source.name)
    if not os.path.exists(source.name):
        return Error(f"{source.name}: No such file or directory")
    if why := unmatched.get(path.name) or unmatched.get(path.stem):
        hint = f"the list has that name, but {why}"
    elif unmatched:
        hint = "see whether the list has it under another name"
    else:
        hint = "if it has nothing to cover, list it without boxes: in a table, add an empty row"
    return Error(f"{source.name}: it is not listed in {boxes}, so it was not copied; {hint}")


def _read_boxes(boxes: str, class_name: str | None, names: list[str]) -> LabelFiles:
    labels = read_label_files(boxes, class_name, names)
    unnamed = sum(bool(annotation.box) and not annotation.label for annotation in labels.annotations)
    if unnamed and class_name is not None:
        tell(f"The list gives no class for {counted(unnamed, 'box', 'boxes')}; such a box is covered too.")
    return labels


def hide(
    inputs: list[str], boxes: str, output: str, overwrite: bool, style: str = "fill", class_name: str | None = None,
    threads: int | None = None,
) -> int:  # fmt: skip
    workers = thread_count(threads)
    outputs: dict[str, Callable[[str], bool]] = {output: is_sealed}
    if was_written_here(boxes):  # its pictures are copies of the inputs
        outputs[boxes] = lambda _: True
    sources, failed = find_inputs(inputs, outputs)
    names = [source.name for source in sources]
    labels = _read_boxes(boxes, class_name, names)
    annotations, unmatched = assign(labels, sources)
    reasons = {Path(name.replace("\\", "/")).name: why for name, why in unmatched.items()}
    jobs = []
    unlisted = []
    for source, target in zip(sources, copy_targets(sources, output), strict=True):
        if listed := annotations.get(identity(source.name)):
            jobs.append(_Job(source, target, ListedBoxes(source, listed), style))
        else:
            unlisted.append(_not_listed(source, boxes, reasons))
    if not names_a_file(output):
        _check_folder_is_empty(output, jobs)
    check_pictures([job.target for job in jobs], names, overwrite, covering=True)

    count = sum(bool(annotation.box) for annotation in labels.annotations)
    tell(f"Read {counted(count, 'box', 'boxes')} from {boxes}, as {labels.format.name}.")
    if unmatched:
        tell(f"Passed over {counted(len(unmatched), 'name')} in it, for no input: {', '.join(list(unmatched)[:3])}")
    for error in unlisted:
        complain(error)
    saved = 0
    for job, problem in _outcomes(jobs, workers):
        if problem:
            complain(problem)
            failed = True
        if not problem or isinstance(problem, SourceFailed):
            saved += 1
            if job.source.has_frames:
                tell(f"{job.source.name}: {job.listed.summary()}")
    if saved:
        print(f"Saved {counted(saved, 'covered copy', 'covered copies')}: {printable(output)}")
    elif os.path.isfile(output):
        complain(f"{output} was there before, and has not been covered with these boxes")
    return int(failed or bool(unlisted))


def _outcomes(jobs: list[_Job], workers: int) -> Iterator[tuple[_Job, Error | None]]:
    """Threads take whole images. Videos follow on this thread, where Ctrl-C finishes their copies."""
    images, videos = ([job for job in jobs if job.source.is_video == kind] for kind in (False, True))
    if len(images) > 1:
        cv2.setNumThreads(0)
    with progress_bar("", len(images), "images", items=ordered_map(_hide, images, workers)) as problems:
        yield from zip(images, problems, strict=True)
    yield from zip(videos, map(_hide, videos), strict=True)

"""The detections to evaluate: from running detectors, or from another tool's table."""

import os
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vj.detection.detections import Detections
from vj.detection.detector import Detector
from vj.errors import Error
from vj.evaluation.matching import Predictions
from vj.files.images.reading import to_grey
from vj.labels.annotations import errors_at
from vj.labels.formats.csv_boxes import read_table
from vj.labels.image_finder import ImageFinder
from vj.runtime.progress import progress_bar
from vj.runtime.threads import ordered_map


class DetectorRun(NamedTuple):
    found: Predictions
    threshold: float  # the one in use
    seconds: float | None  # for an image, on one thread


def run_detectors(detectors: list[Detector], paths: list[Path], progress: bool) -> list[DetectorRun]:
    """Each image is decoded once. Threads take whole images."""
    workers = [detector.with_options(threshold=0, threads=1) for detector in detectors]

    def run(path: Path) -> list[tuple[Detections, float]]:
        grey, results = to_grey(path), []
        for worker in workers:
            started = time.perf_counter()
            results.append((worker.detect(grey), time.perf_counter() - started))
        return results

    if not detectors:
        return []
    run(paths[0])  # the time must not count compiling
    rows = ordered_map(run, paths, max(detector.threads for detector in detectors))
    results = list(progress_bar("", len(paths), "images", progress, rows))
    gathered = []
    for detector, own in zip(detectors, zip(*results, strict=True), strict=True):
        images = np.repeat(np.arange(len(paths)), [len(found) for found, _ in own])
        boxes, scores = (np.concatenate([getattr(found, name) for found, _ in own]) for name in ("boxes", "scores"))
        seconds = sum(taken for _, taken in own) / len(paths)
        gathered.append(DetectorRun(Predictions.of(images, boxes, scores), detector.threshold, seconds))
    return gathered


def read_detections(path: Path, paths: list[Path], others: list[Path], class_name: str | None) -> DetectorRun:
    """Rows on the labelled images `others`, which are not evaluated, are skipped. Any other image is an error."""
    known = [*paths, *others]
    by_path = {os.path.abspath(image): index for index, image in enumerate(known)}
    finder, by_name, rows, classes = ImageFinder(lambda: known), dict[str, int](), [], set()

    def index_of(name: str) -> int:
        for direct in (os.path.abspath(path.parent / name), os.path.abspath(name)):
            if direct in by_path:
                return by_path[direct]
        try:  # a file that is here, and in another folder, is another image
            return by_path[os.path.abspath(finder.search(name.lstrip("/") if os.path.isfile(name) else name, path))]
        except ValueError as error:
            raise ValueError(f"among the labelled images, {error}") from error

    for annotation in read_table(path, scored=True):
        if annotation.image not in by_name:
            with errors_at(path, annotation.place):
                by_name[annotation.image] = index_of(annotation.image)
        label = annotation.label.casefold()
        if annotation.box and by_name[annotation.image] < len(paths):
            classes.add(label)
            if class_name is None or label in ("", class_name.casefold()):
                rows.append((by_name[annotation.image], *annotation.box, *annotation.details))
    if len(classes) > 1 if class_name is None else classes and not rows:
        raise Error(f"{path}: its classes are {', '.join(sorted(classes)[:12])}; choose one with --class")
    table = np.array(rows).reshape(-1, 6)
    return DetectorRun(Predictions.of(table[:, 0], table[:, 1:5], table[:, 5]), -np.inf, None)

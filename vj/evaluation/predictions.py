"""The detections to evaluate: from running detectors, or from another tool's table."""

import functools
import os
import time
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vj.detection.detections import Detections
from vj.detection.detector import Detector
from vj.evaluation.matching import Predictions, best_first
from vj.files.images.reading import to_pixels
from vj.labels.annotations import errors_at
from vj.labels.formats.csv_boxes import read_table
from vj.labels.image_finder import ImageFinder
from vj.labels.keypoints import Keypoints
from vj.runtime.progress import progress_bar
from vj.runtime.threads import ordered_map


class DetectorRun(NamedTuple):
    predictions: Predictions
    threshold: float  # the one that the detector would use
    seconds_per_image: float | None  # on one thread
    landmarks: Keypoints  # of each prediction
    classes: np.ndarray  # str: of each prediction

    @staticmethod
    def of(
        images: np.ndarray,
        table: np.ndarray,
        landmarks: Keypoints,
        classes: np.ndarray,
        threshold: float,
        seconds: float | None,
    ) -> DetectorRun:
        """`table` has each detection's box and score."""
        predictions = Predictions.of(images, table[:, :4], table[:, 4])
        order = best_first(images, table[:, 4])
        return DetectorRun(predictions, threshold, seconds, landmarks.pick(order), classes[order])

    def pick(self, chosen: np.ndarray) -> DetectorRun:
        predictions, landmarks = self.predictions.pick(chosen), self.landmarks.pick(chosen)
        return self._replace(predictions=predictions, landmarks=landmarks, classes=self.classes[chosen])


def run_detectors(detectors: list[Detector], paths: list[Path], progress: bool) -> list[DetectorRun]:
    """Each image is decoded once. Threads take whole images."""
    if not detectors:
        return []
    workers = [detector.with_options(threshold=0, threads=1, color="bgr") for detector in detectors]

    def detect_with_each(path: Path) -> list[tuple[Detections, float]]:
        pixels = to_pixels(path, colour=any(worker.cascade.sees_colour for worker in workers))
        results = []
        for worker in workers:
            started = time.perf_counter()
            detections = worker.detect(pixels)
            results.append((detections, time.perf_counter() - started))
        return results

    detect_with_each(paths[0])  # the time must not count compiling
    by_image = ordered_map(detect_with_each, paths, max(detector.threads for detector in detectors))
    by_detector = zip(*progress_bar("", len(paths), "images", progress, by_image), strict=True)
    runs = []
    for detector, results in zip(detectors, by_detector, strict=True):
        detections, seconds = zip(*results, strict=True)
        images = np.repeat(np.arange(len(paths)), [len(in_image) for in_image in detections])
        table = np.concatenate([np.column_stack([in_image.boxes, in_image.scores]) for in_image in detections])
        points = np.concatenate([in_image.landmarks for in_image in detections], dtype=np.float64)
        landmarks = Keypoints(detector.cascade.landmark_names, points, {})
        classes = np.concatenate([in_image.classes for in_image in detections])
        runs.append(DetectorRun.of(images, table, landmarks, classes, detector.threshold, sum(seconds) / len(paths)))
    return runs


def read_detections(table: Path, paths: list[Path], others: list[Path]) -> DetectorRun:
    """Rows on the labelled images `others`, which are not evaluated, are skipped. Any other image is an error."""
    known = [*paths, *others]
    by_path = {os.path.abspath(image): index for index, image in enumerate(known)}
    finder = ImageFinder(lambda: known)

    @functools.cache
    def index_of(name: str) -> int:
        for direct in (os.path.abspath(table.parent / name), os.path.abspath(name)):
            if direct in by_path:
                return by_path[direct]
        # A file that exists here, in another folder, is another image. As a relative name, its folders must match.
        wanted = name.lstrip("/") if os.path.isfile(name) else name
        try:
            return by_path[os.path.abspath(finder.search(wanted, table))]
        except ValueError as error:
            raise ValueError(f"among the labelled images, {error}") from error

    rows = []
    annotations = []
    for annotation in read_table(table, scored=True):
        with errors_at(table, annotation.place):
            image = index_of(annotation.image)
        if annotation.keypoint_faults:
            warnings.warn(f"{table}: landmarks that are not numbers of pixels are left out", stacklevel=1)
        if annotation.box and image < len(paths):
            rows.append((image, *annotation.box, *annotation.details))
            annotations.append(annotation)
    columns = np.array(rows).reshape(-1, 6)
    classes = np.array([annotation.label for annotation in annotations], str)
    return DetectorRun.of(columns[:, 0], columns[:, 1:], Keypoints.of(annotations), classes, -np.inf, None)

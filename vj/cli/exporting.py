"""Detections in the formats that labelling tools import."""

import json
import sys
from pathlib import Path

import numpy as np

from vj.cli.batch_loop import FrameResult
from vj.detection.detections import Detections
from vj.errors import printable
from vj.files.inputs import Input
from vj.labels.annotations import frame_name
from vj.labels.formats.coco_export import CocoDocument
from vj.labels.formats.yolo_export import YoloFolder


def _keypoints(detections: Detections, names: tuple[str, ...]) -> np.ndarray:
    """None of them, unless their `names` were asked for."""
    return detections.landmarks[:, : len(names)]


class CocoPrinter:
    """Prints one document at the end."""

    def __init__(self, classes: tuple[str, ...], tracked: bool, landmarks: tuple[str, ...]) -> None:
        self._document = CocoDocument(classes, landmarks)
        self._landmarks = landmarks
        self._tracked = tracked

    def add(self, result: FrameResult) -> None:
        name = Path(result.source.name).as_posix()
        detections = result.detections
        name = name if result.frame is None else f"{frame_name(name, result.frame)}.jpg"
        tracks = detections.ids if self._tracked and result.source.is_video else None
        keypoints = _keypoints(detections, self._landmarks)
        self._document.add(
            name, result.size, detections.boxes, detections.scores, detections.classes, tracks, keypoints
        )

    def close(self) -> None:
        json.dump(self._document.content, sys.stdout)
        print()


class YoloSaver:
    def __init__(
        self, classes: tuple[str, ...], folder: str, inputs: list[Input], overwrite: bool, landmarks: tuple[str, ...]
    ) -> None:
        self._landmarks = landmarks
        self._name = folder
        self._folder = YoloFolder(folder, inputs, classes, overwrite, landmarks)

    def add(self, result: FrameResult) -> None:
        keypoints = _keypoints(result.detections, self._landmarks)
        boxes, classes = result.detections.boxes, result.detections.classes
        self._folder.add(result.source, result.frame, result.size, boxes, classes, keypoints, result.pixels)

    def close(self) -> None:
        self._folder.close()
        print(f"Saved the pictures and their labels in {printable(self._name)}")

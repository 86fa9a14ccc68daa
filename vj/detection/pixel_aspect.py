"""Detecting in video whose pixels are not square, as on a DVD, where objects are stored squeezed."""

from collections.abc import Callable

import cv2
import numpy as np

from vj.detection.detections import Detections
from vj.files.video.frames import Frame

_MAX_STRETCH = 4


def with_square_pixels(pixels: np.ndarray, pixel_aspect: float) -> np.ndarray:
    """The pixels as they are shown. One side grows, so that no detail is lost."""
    across, down = np.clip([pixel_aspect, 1 / pixel_aspect], 1, _MAX_STRETCH)
    size = round(pixels.shape[1] * across), round(len(pixels) * down)
    return pixels if size == pixels.shape[1::-1] else cv2.resize(pixels, size, interpolation=cv2.INTER_LINEAR)


def on_resized(detections: Detections, old: np.ndarray, new: np.ndarray) -> Detections:
    """The detections in the pixels `old`, on the same picture at the size of `new`. Their angles stay."""
    if old is new:
        return detections
    scales = np.divide(new.shape[1::-1], old.shape[1::-1])
    boxes = detections.boxes * np.tile(scales, 2)
    landmarks = (detections.landmarks * scales).astype(np.float32)
    scores, angles, ids = detections.scores, detections.angles, detections.ids
    classes, class_names = detections.classes, detections.class_names
    return Detections.within(
        new, boxes, scores, angles, ids, landmarks, detections.landmark_names, classes, class_names
    )


def detect_in_frame(find: Callable[[np.ndarray], Detections], frame: Frame) -> Detections:
    """Objects are sought in the frame as it is shown, and their boxes are on its own pixels."""
    shown = with_square_pixels(frame.pixels, frame.pixel_aspect)
    return on_resized(find(shown), shown, frame.pixels)

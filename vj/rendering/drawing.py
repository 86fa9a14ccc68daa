"""Drawing boxes and scores on a picture."""

from collections.abc import Sequence

import cv2
import numpy as np

from vj.detection.detections import Detections

_GREEN = 80, 230, 60, 255
BLACK = 0, 0, 0, 255
FONT = cv2.FONT_HERSHEY_SIMPLEX


def in_colour(image: np.ndarray) -> np.ndarray:
    """BGR, with alpha if the image has that."""
    if image.ndim == 2:
        return cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
    return image.take([0, 0, 0, 1], axis=2) if image.shape[2] == 2 else image


def draw_box(canvas: np.ndarray, box: Sequence[int], thickness: int) -> None:
    x, y, width, height = box
    cv2.rectangle(canvas, (x, y), (x + width - 1, y + height - 1), _GREEN, thickness)


def draw_label(canvas: np.ndarray, text: str, x: int, y: int, size: float) -> None:
    """Above the point, or below it at the canvas's top."""
    (width, height), _ = cv2.getTextSize(text, FONT, size, 1)
    bottom = max(y, height + 4)
    top = bottom - height - 4
    cv2.rectangle(canvas, (x, top), (x + width + 2, bottom), _GREEN, cv2.FILLED)
    cv2.putText(canvas, text, (x + 1, bottom - 2), FONT, size, BLACK, max(1, round(size)), cv2.LINE_AA)
    canvas[top : bottom + 1, x : x + width + 3, 3:] = 255  # OpenCV 5 makes letters translucent


def draw(image: np.ndarray, detections: Detections, ids: bool = False) -> np.ndarray:
    """Draw the detections on a BGR image itself, or on a BGR copy of a grey one."""
    canvas = in_colour(image)
    for box, score, number in zip(detections, detections.scores, detections.ids, strict=True):
        x, y, _, height = box
        draw_box(canvas, box, max(1, round(max(canvas.shape) / 800), round(height / 60)))
        text = f"#{number} {score:.2f}" if ids else f"{score:.2f}"
        draw_label(canvas, text, x, y, max(0.3, height / 200))
    return canvas

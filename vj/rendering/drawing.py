"""Drawing boxes, scores and landmarks on a picture. The colours look alike in BGR and in RGB."""

from collections.abc import Sequence

import cv2
import numpy as np

from vj.detection.detections import Detections
from vj.files.images.pixels import eight_bits
from vj.files.images.reading import Picture
from vj.rendering.given_pixels import check_detections, given_pixels

_GREEN = 80, 230, 60, 255
_MAGENTA = 255, 40, 255, 255
_FRACTION_BITS = 4  # of the coordinates that OpenCV draws at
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


def _draw_points(canvas: np.ndarray, points: np.ndarray, radius: float) -> None:
    unit = 1 << _FRACTION_BITS
    for centre in np.rint((points - 0.5) * unit).astype(int).tolist():  # OpenCV counts from a pixel's centre
        cv2.circle(canvas, centre, round(radius * unit), _MAGENTA, cv2.FILLED, cv2.LINE_AA, _FRACTION_BITS)


def draw_on(image: np.ndarray, detections: Detections, ids: bool = False) -> np.ndarray:
    """Draw the detections on a BGR image itself, or on a BGR copy of a grey one."""
    canvas = in_colour(image)
    boxes = np.rint(detections.boxes).astype(int).tolist()
    for box, score, number in zip(boxes, detections.scores, detections.ids, strict=True):
        x, y, _, height = box
        draw_box(canvas, box, max(1, round(max(canvas.shape) / 800), round(height / 60)))
        text = f"#{number} {score:.2f}" if ids else f"{score:.2f}"
        draw_label(canvas, text, x, y, max(0.3, height / 200))
    for height, points in zip(detections.boxes[:, 3].tolist(), detections.landmarks, strict=True):
        _draw_points(canvas, points, max(1, height / 50))
    return canvas


def draw(image: Picture, faces: Detections) -> np.ndarray:
    """New uint8 pixels in colour, with each object's box, score and landmarks.

    An array keeps its order of channels. A file gives BGR, and a PIL image RGB. Alpha is kept.

    >>> from skimage.data import astronaut
    >>> from vj import detect
    >>> draw(astronaut(), detect(astronaut())).shape
    (512, 512, 3)
    """
    pixels = given_pixels(image)
    check_detections(faces, pixels)
    if not pixels.size:
        return np.zeros((*pixels.shape[:2], 3), np.uint8)
    is_one_channel = pixels.shape[2:] == (1,)
    return draw_on(np.array(eight_bits(pixels[..., 0] if is_one_channel else pixels), order="C"), faces)

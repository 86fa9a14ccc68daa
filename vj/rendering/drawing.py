"""Boxes and scores on a picture, and sheets of small pictures."""

from collections.abc import Sequence

import cv2
import numpy as np

from vj.detection.detections import Detections

_GREEN, _BLACK = (80, 230, 60, 255), (0, 0, 0, 255)


def _in_colour(image: np.ndarray) -> np.ndarray:
    """BGR, with alpha if the image has that."""
    if image.ndim == 2:
        return cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
    return image.take([0, 0, 0, 1], axis=2) if image.shape[2] == 2 else image


def write_label(canvas: np.ndarray, text: str, x: int, y: int, size: float) -> None:
    """Above the point, or below it at the canvas's top."""
    (width, height), _ = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, size, 1)
    bottom = max(y, height + 4)
    cv2.rectangle(canvas, (x, bottom - height - 4), (x + width + 2, bottom), _GREEN, cv2.FILLED)
    cv2.putText(
        canvas, text, (x + 1, bottom - 2), cv2.FONT_HERSHEY_SIMPLEX, size, _BLACK, max(1, round(size)), cv2.LINE_AA
    )
    canvas[max(bottom - height - 4, 0) : bottom + 1, x : x + width + 3, 3:] = 255  # OpenCV 5 makes letters translucent


def draw(image: np.ndarray, found: Detections, ids: bool = False) -> np.ndarray:
    """Draw the detections on a BGR image itself, or on a BGR copy of a grey one."""
    canvas = _in_colour(image)
    for (x, y, width, height), score, number in zip(found, found.scores, found.ids, strict=True):
        line = max(1, round(max(canvas.shape) / 800), round(height / 60))
        cv2.rectangle(canvas, (x, y), (x + width - 1, y + height - 1), _GREEN, line)
        write_label(canvas, f"#{number} " * ids + f"{score:.2f}", x, y, max(0.3, height / 200))
    return canvas


def cut_out(image: np.ndarray, box: np.ndarray, margin: float = 0.25) -> np.ndarray:
    """The part of an image in and around a box; at least one pixel."""
    limits, box = np.array(image.shape[1::-1]), np.asarray(box)
    left, top = np.rint(box[:2] - margin * box[2:]).astype(int).clip(0, limits - 1)
    right, bottom = np.rint(box[:2] + (1 + margin) * box[2:]).astype(int).clip((left + 1, top + 1), limits)
    return image[top:bottom, left:right]


def boxed(image: np.ndarray, box: np.ndarray) -> np.ndarray:
    """A box and its surroundings, in BGR, with its outline."""
    canvas, (x, y, width, height) = _in_colour(image.copy()), np.rint(box).astype(int).tolist()
    cv2.rectangle(canvas, (x, y), (x + width - 1, y + height - 1), _GREEN, max(1, round(max(width, height) / 70)))
    return cut_out(canvas, box, 0.4)


def fitted(image: np.ndarray, side: int) -> np.ndarray:
    """The image in BGR, scaled so that its longer side is `side`."""
    scale = side / max(image.shape[:2])
    size = [max(1, round(own * scale)) for own in image.shape[1::-1]]
    return _in_colour(cv2.resize(image, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR))


def sheet(images: Sequence[np.ndarray], captions: Sequence[str] = (), side: int = 128, columns: int = 10) -> np.ndarray:
    """Images in a grid, in BGR. A caption that is too long keeps its end."""
    tiles, columns = [fitted(image, side) for image in images], min(columns, len(images))
    width, height = max(tile.shape[1] for tile in tiles) + 4, max(len(tile) for tile in tiles) + 16
    canvas = np.full((-(-len(tiles) // columns) * height, columns * width, 3), 255, np.uint8)
    for index, tile in enumerate(tiles):
        cell = canvas[index // columns * height :, index % columns * width :][:height, :width]
        cell[2 : 2 + len(tile), 2 : 2 + tile.shape[1]] = tile
        caption = ascii(captions[index])[1:-1][-(width // 6) :] if index < len(captions) else ""
        cv2.putText(cell, caption, (2, height - 4), cv2.FONT_HERSHEY_SIMPLEX, 0.33, _BLACK, 1, cv2.LINE_AA)
    return canvas

"""Drawing boxes, scores, classes and landmarks on a picture. The green and the magenta look alike in BGR and in RGB."""

import colorsys
import functools
import unicodedata
from collections.abc import Sequence

import cv2
import numpy as np

from vj.detection.detections import Detections
from vj.errors import printable
from vj.files.images.pixels import eight_bits
from vj.files.images.reading import Picture
from vj.rendering.given_pixels import check_detections, given_pixels

Colour = tuple[int, ...]

_GREEN = 80, 230, 60, 255
_MAGENTA = 255, 40, 255, 255
_FRACTION_BITS = 4  # of the coordinates that OpenCV draws at
_HUE_STEP = 0.382  # of the circle, from class to class: the golden angle, which keeps any number of hues apart
_LONGEST_NAME = 32  # letters
BLACK = 0, 0, 0, 255
FONT = cv2.FONT_HERSHEY_SIMPLEX


def in_colour(image: np.ndarray) -> np.ndarray:
    """BGR, with alpha if the image has that."""
    if image.ndim == 2:
        return cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
    return image.take([0, 0, 0, 1], axis=2) if image.shape[2] == 2 else image


def _class_colour(number: int) -> Colour:
    """Light enough for black letters."""
    red, green, blue = colorsys.hsv_to_rgb((1 / 3 + number * _HUE_STEP) % 1, 0.65, 255)
    return round(blue), round(green), round(red), 255


@functools.cache
def _is_in_the_font(letter: str) -> bool:
    """OpenCV 4 has only ASCII, and 5 a few alphabets. Any other letter, or each of its bytes, is a question mark."""

    def pixels(text: str) -> bytes:
        return cv2.putText(np.zeros((32, 80), np.uint8), text, (4, 24), FONT, 0.7, (255,)).tobytes()

    return letter.isascii() or pixels(letter) not in (pixels("?"), pixels("?" * len(letter.encode())))


def _legible_name(name: str, number: int) -> str:
    """The name if the font can spell it, at least without its accents; else the class's number."""
    spelled = printable(" ".join(unicodedata.normalize("NFC", name).split()))[:_LONGEST_NAME]
    plain = "".join(letter for letter in unicodedata.normalize("NFKD", spelled) if not unicodedata.combining(letter))
    return next((text for text in (spelled, plain) if all(map(_is_in_the_font, text))), f"class {number}")


@functools.lru_cache(8)
def _class_styles(names: tuple[str, ...]) -> dict[str, tuple[str, Colour]]:
    """Each one's text and colour. A model's only class needs neither."""
    if len(names) < 2:
        return {}
    return {name: (_legible_name(name, number), _class_colour(number)) for number, name in enumerate(names)}


def draw_box(canvas: np.ndarray, box: Sequence[int], thickness: int, colour: Colour = _GREEN) -> None:
    x, y, width, height = box
    cv2.rectangle(canvas, (x, y), (x + width - 1, y + height - 1), colour, thickness)


def draw_label(canvas: np.ndarray, text: str, x: int, y: int, size: float, colour: Colour = _GREEN) -> None:
    """Above the point, or below it at the canvas's top."""
    (width, height), _ = cv2.getTextSize(text, FONT, size, 1)
    bottom = max(y, height + 4)
    top = bottom - height - 4
    cv2.rectangle(canvas, (x, top), (x + width + 2, bottom), colour, cv2.FILLED)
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
    styles = _class_styles(detections.class_names)
    for box, score, number, name in zip(boxes, detections.scores, detections.ids, detections.classes, strict=True):
        x, y, _, height = box
        shown_name, colour = styles.get(name, ("", _GREEN))
        draw_box(canvas, box, max(1, round(max(canvas.shape) / 800), round(height / 60)), colour)
        text = f"#{number} {score:.2f}" if ids else f"{score:.2f}"
        size = max(0.3, height / 200)
        if shown_name:  # the label may then be wider than its box, and must not run off the picture
            text = f"{shown_name} {text}"
            x = max(min(x, canvas.shape[1] - cv2.getTextSize(text, FONT, size, 1)[0][0] - 3), 0)
        draw_label(canvas, text, x, y, size, colour)
    for height, points in zip(detections.boxes[:, 3].tolist(), detections.landmarks, strict=True):
        _draw_points(canvas, points, max(1, height / 50))
    return canvas


def draw(image: Picture, faces: Detections) -> np.ndarray:
    """New uint8 pixels in colour, with each object's box, score and landmarks.

    If the model has several classes, each has a colour of its own, and its name stands before the score.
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

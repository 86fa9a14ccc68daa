"""`vj.crop`: a picture of each object, with a margin, of one size, or aligned by its landmarks."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from vj.detection.detections import Detections
from vj.errors import Error, number, whole_number
from vj.files.images.pixels import Size, check_size, resize
from vj.files.images.reading import Picture
from vj.labels.keypoints import FACE_LANDMARKS, mirror_order
from vj.rendering.given_pixels import check_detections, given_pixels

# Where ArcFace and OpenCV's SFace expect the five landmarks of a face. They count from the first pixel's centre.
TEMPLATE_SIDE = 112
_TEMPLATE = np.array(
    [38.2946 + 51.6963j, 73.5318 + 51.5014j, 56.0252 + 71.7366j, 41.5493 + 92.3655j, 70.7299 + 92.2041j]
)
_EXCHANGED = list(mirror_order(FACE_LANDMARKS, {}))  # left with right
MAX_CROP_SIDE = 8192
MAX_MARGIN = 4

_COARSEST_STEP = 2.0  # pixels of the picture for one of the crop: from here on, interpolation would pass over some


class CropStyle(NamedTuple):
    size: Size | None = None
    margin: float = 0
    align: bool = False

    @staticmethod
    def checked(size: int | Size | None, margin: float, align: bool, has_landmarks: bool) -> CropStyle:
        sides = list(size) if isinstance(size, tuple | list) else [size, size]
        if len(sides) != 2:
            raise Error(f"a crop's size must be a side or (width, height), not {size!r}")
        if size is not None:
            width, height = (whole_number("a crop's size", side, 1, MAX_CROP_SIDE) for side in sides)
        if align and not has_landmarks:
            raise Error("crops are aligned by their landmarks, and this model has none; `face` has them")
        return CropStyle(
            None if size is None else (width, height), number("margin", margin, 0, MAX_MARGIN), bool(align)
        )


def _padded(pixels: np.ndarray, left: int, top: int, width: int, height: int) -> np.ndarray:
    """A new array. What lies outside the picture is black, and transparent if there is alpha."""
    check_size(width, height)
    result = np.zeros((height, width, *pixels.shape[2:]), pixels.dtype)
    inside = pixels[max(top, 0) : max(top + height, 0), max(left, 0) : max(left + width, 0)]
    x, y = max(-left, 0), max(-top, 0)
    result[y : y + inside.shape[0], x : x + inside.shape[1]] = inside
    return result


def _for_opencv(region: np.ndarray) -> np.ndarray:
    return region if region.dtype == np.uint8 else region.astype(np.float64)


def _like(resampled: np.ndarray, region: np.ndarray) -> np.ndarray:
    """With the type and the channels of the region that it was made from, and within its range."""
    resampled = resampled.reshape(*resampled.shape[:2], *region.shape[2:])
    if region.dtype == np.uint8:
        return resampled
    resampled = resampled.clip(region.min(), region.max())
    return (resampled if region.dtype.kind == "f" else np.rint(resampled)).astype(region.dtype)


def _framed(box: np.ndarray, style: CropStyle) -> tuple[float, float]:
    """The width and height of the box with its margin, and widened to the shape of the crop."""
    width, height = np.maximum(box[2:], 1) * (1 + 2 * style.margin)
    if style.size is None:
        return width, height
    scale = max(width / style.size[0], height / style.size[1])
    return scale * style.size[0], scale * style.size[1]


def _upright_crop(pixels: np.ndarray, box: np.ndarray, style: CropStyle) -> np.ndarray:
    width, height = (max(round(side), 1) for side in _framed(box, style))
    left, top = (box[:2] + (box[2:] - (width, height)) // 2).astype(int).tolist()
    region = _padded(pixels, left, top, width, height)
    return region if style.size is None else _like(resize(_for_opencv(region), style.size), region)


def _turned_crop(pixels: np.ndarray, centre: complex, step: complex, size: Size) -> np.ndarray:
    """`step` crosses one pixel of the crop to the right, on the picture. Points are x + iy."""
    half = complex(*size) / 2
    corners = step * np.array([half, half.conjugate()])
    shrink = math.ceil(abs(step) / _COARSEST_STEP)
    across, down = (math.ceil(np.abs(reach).max() / shrink) + 2 for reach in (corners.real, corners.imag))
    left, top = round(centre.real) - across * shrink, round(centre.imag) - down * shrink
    region = _padded(pixels, left, top, 2 * across * shrink, 2 * down * shrink)
    source = _for_opencv(region) if shrink == 1 else resize(_for_opencv(region), (2 * across, 2 * down))
    step /= shrink
    first = (centre - complex(left, top)) / shrink + step * (0.5 + 0.5j - half) - (0.5 + 0.5j)
    matrix = np.array([[step.real, -step.imag, first.real], [step.imag, step.real, first.imag]])
    return _like(cv2.warpAffine(source, matrix, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP), region)


def _face_on_template(pixels: np.ndarray, landmarks: np.ndarray, style: CropStyle) -> np.ndarray:
    """By the turn, scale and shift that take the landmarks nearest to the template, as both recognisers do."""
    points = landmarks @ np.array([1, 1j])
    offsets = points - points.mean()
    agreement, if_exchanged = (np.vdot(own, _TEMPLATE - _TEMPLATE.mean()) for own in (offsets, offsets[_EXCHANGED]))
    if abs(if_exchanged) > 1.5 * abs(agreement):  # a model that has learned the person's left, and not the picture's
        agreement = if_exchanged
    if not abs(agreement) > 0:
        raise Error("a face cannot be aligned, because its landmarks are missing or all in one place")
    step = np.vdot(offsets, offsets) / agreement
    centre = points.mean() + step * ((TEMPLATE_SIDE - 1) / 2 * (1 + 1j) - _TEMPLATE.mean())
    size = style.size or (TEMPLATE_SIDE, TEMPLATE_SIDE)
    return _turned_crop(pixels, centre, step * (1 + 2 * style.margin) * TEMPLATE_SIDE / min(size), size)


def _levelled_object(pixels: np.ndarray, box: np.ndarray, angle: float, style: CropStyle) -> np.ndarray:
    width, height = _framed(box, style)
    size = style.size or (round(width), round(height))
    step = width / size[0] * np.exp(-1j * math.radians(angle))
    return _turned_crop(pixels, complex(*box[:2] + box[2:] / 2), step, size)


def crops_of(pixels: np.ndarray, detections: Detections, style: CropStyle) -> Iterator[np.ndarray]:
    names = detections.landmark_names
    for box, angle, landmarks in zip(detections.boxes, detections.angles, detections.landmarks, strict=True):
        if not style.align:
            yield _upright_crop(pixels, box, style)
        elif set(FACE_LANDMARKS) <= set(names):
            yield _face_on_template(pixels, landmarks[[names.index(name) for name in FACE_LANDMARKS]], style)
        else:
            yield _levelled_object(pixels, box, angle, style)


def crop(
    image: Picture, faces: Detections, size: int | tuple[int, int] | None = None, margin: float = 0, align: bool = False
) -> list[np.ndarray]:
    """A new array for each object. With no options, it is the object's box.

    `margin` is added on each side, as a share of the box's width or height.
    `size` is a side, or (width, height). The box is widened to that shape and then resized, so nothing is squeezed.
    With `align`, a face is placed on the five-point template of ArcFace and SFace, at 112 pixels by default. Any other
    object with landmarks is turned upright about its box's centre.
    What lies outside the picture is black. An array keeps its type and order of channels; a file gives BGR, and a
    PIL image RGB.

    >>> from skimage.data import astronaut
    >>> from vj import detect
    >>> [face.shape for face in crop(astronaut(), detect(astronaut()), align=True)]
    [(112, 112, 3)]
    """
    pixels = given_pixels(image)
    check_detections(faces, pixels)
    return list(crops_of(pixels, faces, CropStyle.checked(size, margin, align, bool(faces.landmarks.shape[1]))))

"""A user's picture with all its channels, in the order in which they would expect it back."""

import numpy as np
from PIL import Image

from vj.detection.detections import Detections
from vj.errors import Error
from vj.files.images.decoding import opened
from vj.files.images.pixels import check_shape
from vj.files.images.reading import Picture, check_picture_type, first_page
from vj.files.images.writing import copy_of


def given_pixels(image: Picture) -> np.ndarray:
    """An array itself. A file gives BGR and a PIL image RGB; grey stays grey, and alpha is kept."""
    check_picture_type(image)
    if isinstance(image, np.ndarray):
        check_shape(image)
        return image
    if not isinstance(image, Image.Image):
        return first_page(image, copy_of).pixels
    with opened(image):
        pixels = copy_of(image).pixels
    if pixels.ndim == 3 and pixels.shape[2] > 2:
        pixels[..., :3] = pixels[..., 2::-1]
    return pixels


def check_detections(faces: object, pixels: np.ndarray) -> None:
    if not isinstance(faces, Detections):
        raise Error(f"faces must be the Detections that vj.detect returns, not {type(faces).__name__}")
    if len(faces) and (faces.boxes[:, :2] >= pixels.shape[1::-1]).any():
        raise Error(
            "a box lies outside the {}x{} image; pass the image in which it was found".format(*pixels.shape[1::-1])
        )

"""Small pictures, and contact sheets of them."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from vj.files.images.pixels import rescale
from vj.rendering.drawing import BLACK, FONT, in_colour

_LETTER_WIDTH = 6  # pixels, in a caption


def thumbnail(image: np.ndarray, side: int) -> np.ndarray:
    """The image in BGR, scaled so that its longer side is `side`."""
    return in_colour(rescale(image, side / max(image.shape[:2])))


def contact_sheet(
    images: Sequence[np.ndarray], captions: Sequence[str] = (), side: int = 128, columns: int = 10
) -> np.ndarray:
    """Thumbnails in a grid, in BGR. A caption that is too long keeps its end."""
    tiles = [thumbnail(image, side) for image in images]
    columns = min(columns, len(tiles))
    width = max(tile.shape[1] for tile in tiles) + 4
    height = max(len(tile) for tile in tiles) + 16
    canvas = np.full((math.ceil(len(tiles) / columns) * height, columns * width, 3), 255, np.uint8)
    for index, tile in enumerate(tiles):
        row, column = divmod(index, columns)
        cell = canvas[row * height : (row + 1) * height, column * width : (column + 1) * width]
        cell[2 : 2 + len(tile), 2 : 2 + tile.shape[1]] = tile
        if index < len(captions):
            caption = ascii(captions[index])[1:-1]  # the font has no other letters
            cv2.putText(cell, caption[-(width // _LETTER_WIDTH) :], (2, height - 4), FONT, 0.33, BLACK, 1, cv2.LINE_AA)
    return canvas

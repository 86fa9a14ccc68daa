"""Covering boxes, so that nothing in them can be recognised."""

import itertools
import os
from collections.abc import Iterable

import cv2
import numpy as np
from numpy.typing import ArrayLike

from vj.detection.detections import Detections
from vj.errors import Error
from vj.files.images.decoding import is_file_content, name_of, read_pages
from vj.files.images.pixels import clear_transparent, has_alpha, white_level
from vj.files.images.reading import Picture
from vj.files.images.writing import copy_of
from vj.labels.annotations import pixel_box
from vj.rendering.given_pixels import given_pixels

STYLES = "fill", "blur", "pixelate"

_MARGIN = 0.2  # of a box's width or height, on each side: a face's box leaves out the ears and the hairline
_MIN_MARGIN = 2  # pixels, for the rounding of small boxes
_CELLS = 3  # across and down a covered area. Their mean colours are all that `blur` and `pixelate` keep of it.


def _areas(boxes: np.ndarray, size: tuple[int, ...]) -> list[list[int]]:
    """The left, top, right and bottom of each box with its margin, inside the picture."""
    starts = boxes[:, :2]
    ends = boxes[:, :2] + boxes[:, 2:]
    if (outside := ((starts > size) | (ends < 0)).any(axis=1)).any():
        x, y, width, height = boxes[outside][0]
        raise Error(
            f"the box of {width:g}x{height:g} at {x:g}, {y:g} lies outside this picture of {size[0]}x{size[1]};"
            " was it drawn on another?"
        )
    margins = np.maximum(_MARGIN * boxes[:, 2:], _MIN_MARGIN)
    return (
        np.hstack([np.floor(starts - margins), np.ceil(ends + margins)]).clip(0, np.tile(size, 2)).astype(int).tolist()
    )


def _cells(length: int) -> list[slice]:
    edges = np.linspace(0, length, min(_CELLS, length) + 1).astype(int).tolist()
    return [slice(start, end) for start, end in itertools.pairwise(edges)]


def _smear(area: np.ndarray, smooth: bool) -> None:
    """Replace an area of (height, width, channels) by its cells' means: as blocks, or blended into each other."""
    rows = _cells(len(area))
    columns = _cells(area.shape[1])
    means = np.array([[area[row, column].mean(axis=0).mean(axis=0) for column in columns] for row in rows], np.float32)
    interpolation = cv2.INTER_LINEAR if smooth else cv2.INTER_NEAREST_EXACT
    smeared = cv2.resize(means, area.shape[1::-1], interpolation=interpolation).reshape(area.shape)
    area[:] = smeared if area.dtype.kind == "f" else np.rint(smeared)


def cover(pixels: np.ndarray, boxes: np.ndarray, style: str, alpha: bool) -> None:
    """Cover the boxes in `pixels` themselves. With `alpha`, the last channel is that, and a fill is opaque."""
    pixels = np.atleast_3d(pixels)
    white = white_level(pixels[..., :-1] if alpha else pixels)
    fill = np.full(pixels.shape[2], (white + 1) // 2 if white > 1 else 0.5)
    if alpha:
        fill[-1] = max(white, white_level(pixels[..., -1]))
    for left, top, right, bottom in _areas(boxes, pixels.shape[1::-1]):
        area = pixels[top:bottom, left:right]
        if style == "fill":
            area[:] = fill.astype(pixels.dtype)
        elif area.size:
            _smear(area, smooth=style == "blur")


def _checked(boxes: Detections | ArrayLike | Iterable[ArrayLike]) -> np.ndarray:
    try:
        table = np.array(list(boxes), np.float64)  # type: ignore[arg-type]
    except TypeError, ValueError:
        table = np.array(np.nan)
    if table.shape[:1] == (0,):
        return np.zeros((0, 4))
    if table.ndim not in (1, 2) or table.shape[-1] != 4 or not np.isfinite(table).all():
        raise Error("boxes must be Detections, or a list of boxes that are four numbers each: x, y, width, height")
    table = table.reshape(-1, 4)
    for box in table.tolist():
        try:
            pixel_box(*box)
        except ValueError as error:
            raise Error(str(error)) from error
    return table


def _own_pixels(image: Picture) -> np.ndarray:
    if isinstance(image, str | os.PathLike) or is_file_content(image):
        page = next(read_pages(image, copy_of))
        if page.number is not None:
            advice = "pass one of them, or use the command `vj hide`"
            raise Error(f"{name_of(image)}: it has several pages or frames; {advice}")
        return page.content.pixels
    pixels = np.array(given_pixels(image))
    clear_transparent(pixels)
    return pixels


def hide(image: Picture, boxes: Detections | ArrayLike | Iterable[ArrayLike], style: str = "fill") -> np.ndarray:
    """New pixels, in which each box is covered, with a margin of a fifth of its size on each side.

    `boxes` are `Detections`, or x, y, width and height in pixels. Only those are covered, and no detector finds every
    face, so check them before you publish. `style` is "fill" for plain grey, "blur" or "pixelate".
    An array keeps its shape, type and order of channels. A file gives BGR, and a PIL image RGB; grey stays grey.
    A second or fourth channel is alpha: it is kept, and the colour under fully transparent pixels is cleared.

    >>> hide(np.zeros((40, 40), np.uint8), [(10, 10, 10, 10)])[15, 6:24].tolist()
    [0, 0, 128, 128, 128, 128, 128, 128, 128, 128, 128, 128, 128, 128, 128, 128, 0, 0]
    """
    if not isinstance(style, str) or style not in STYLES:
        raise Error(f"style must be 'fill', 'blur' or 'pixelate', not {style!r}")
    table, pixels = _checked(boxes), _own_pixels(image)
    cover(pixels, table, style, has_alpha(pixels))
    return pixels

"""What lies around and in front of an object on its canvas. These functions change a stack of canvases in place."""

import functools
from collections.abc import Iterator

import cv2
import numpy as np

from vj.dataset.positives import CanvasFormat, Positives
from vj.features.colour.luma_chroma import LumaChroma

_DONORS = 400  # among which each crop finds its surroundings
_THUMBNAIL_SIDE = 8
_SEAM = 0.25  # the outer part of a crop's radius, in which it fades into its new surroundings


def _with_pitches(canvases: LumaChroma) -> Iterator[tuple[np.ndarray, int]]:
    """Each plane, and the number of grey pixels across one of its own."""
    return zip(canvases.planes, (1, 2, 2), strict=False)


def _thumbnails(positives: Positives, chosen: np.ndarray) -> np.ndarray:
    """A grid of each object's pixels. They are whole numbers, so sums of their products are exact in any order."""
    parts = []
    for plane in positives.objects_only().planes:
        rows, columns = (np.linspace(0, side - 1, _THUMBNAIL_SIDE).astype(int) for side in plane.shape[1:])
        parts.append(plane[np.ix_(chosen, rows, columns)].reshape(len(chosen), -1))
    return np.hstack(parts).astype(np.float64)


@functools.cache
def _opacity(height: int, width: int) -> np.ndarray:
    """In 256ths: a box with rounded corners and a soft edge."""
    y, x = (np.abs(np.arange(side) + 0.5 - side / 2) / (side / 2) for side in (height, width))
    radii = (y[:, None] ** 6 + x**6) ** (1 / 6)
    return np.rint(256 * ((1.04 - radii) / _SEAM).clip(0, 1)).astype(np.uint16)


def lend_surroundings(positives: Positives, crops: np.ndarray, rng: np.random.Generator) -> LumaChroma:
    """New canvases for the objects `crops`: each is set into the scene of an object that looks like it."""
    donors = rng.choice(np.flatnonzero(positives.in_scene), _DONORS)
    own, others = _thumbnails(positives, crops), _thumbnails(positives, donors)
    nearest = ((others**2).sum(axis=1) - 2 * own @ others.T).argmin(axis=1)
    scenes = positives._replace(canvases=positives.canvases.pick(donors[nearest]))
    for target, source in zip(scenes.objects_only().planes, positives.objects_only().pick(crops).planes, strict=True):
        opacity = _opacity(*source.shape[1:])
        target[:] = (source * opacity + target * (256 - opacity) + 128) >> 8
    return scenes.canvases


def occlude(canvases: LumaChroma, positives: Positives, rng: np.random.Generator) -> None:
    """Cover an ellipse that reaches in from one side: with other canvases that are turned upside down, or plainly."""
    width, height = canvases.size
    size = np.array(positives.format.object_size)
    direction = rng.uniform(0, 2 * np.pi)
    radii = rng.uniform(0.15, 0.65, 2) * size
    distance = rng.uniform(0.4, 0.7) * size
    centre = np.array([width, height]) / 2 + distance * (np.cos(direction), np.sin(direction))
    ellipse = centre.tolist(), (2 * radii).tolist(), rng.uniform(0, 180)
    covered = cv2.ellipse(np.zeros((height, width), np.uint8), ellipse, 1, cv2.FILLED) > 0
    covers = positives.canvases.pick(rng.integers(positives.total, size=len(canvases.grey)))
    shift = 2 * rng.integers(width // 2)
    is_plain = rng.random() < 0.4
    for (plane, pitch), cover in zip(_with_pitches(canvases), covers.planes, strict=True):
        cover = np.roll(cover[:, ::-1], shift // pitch, axis=2)
        np.copyto(plane, cover[:, :1, :1] if is_plain else cover, where=covered[::pitch, ::pitch])


def cross_with_bars(canvases: LumaChroma, canvas: CanvasFormat, rng: np.random.Generator) -> None:
    """Lay one or two thin bars over each object, nearly level or upright, as a pole or a railing would be."""
    size, object_size = np.array(canvases.size), np.array(canvas.object_size)
    covered = np.zeros(size[::-1], np.uint8)
    for _ in range(rng.integers(1, 3)):
        centre = size / 2 + rng.uniform(-0.45, 0.45, 2) * object_size
        angle = rng.choice([0, np.pi / 2]) + rng.normal(0, 0.15)
        reach = np.array([np.cos(angle), np.sin(angle)]) * size.sum()
        thickness = max(1, round(rng.uniform(0.03, 0.12) * np.sqrt(object_size.prod())))
        cv2.line(covered, (centre - reach).astype(int).tolist(), (centre + reach).astype(int).tolist(), 1, thickness)
    np.copyto(canvases.grey, rng.integers(0, 256, (len(canvases.grey), 1, 1), np.uint8), where=covered > 0)


def crowd(canvases: LumaChroma, positives: Positives, rng: np.random.Generator) -> None:
    """Put another object in front of each: beside it or below it, and as large as it is."""
    size = np.array(positives.format.object_size)
    direction = rng.uniform(-0.1, 1.1) * np.pi
    offset = rng.uniform(0.75, 1.2) * size * (np.cos(direction), 1.2 * np.sin(direction))
    shift_x, shift_y = 2 * np.rint(offset / 2).astype(int)
    ellipse = (np.array(canvases.size) / 2 + (shift_x, shift_y)).tolist(), (size * (1.2, 1.6)).tolist(), 0
    covered = cv2.ellipse(np.zeros(canvases.size[::-1], np.uint8), ellipse, 1, cv2.FILLED) > 0
    others = positives.canvases.pick(rng.choice(np.flatnonzero(positives.in_scene), len(canvases.grey)))
    for (plane, pitch), other in zip(_with_pitches(canvases), others.planes, strict=True):
        moved = np.roll(other, (shift_y // pitch, shift_x // pitch), axis=(1, 2))
        np.copyto(plane, moved, where=covered[::pitch, ::pitch])


def truncate(canvases: LumaChroma, canvas: CanvasFormat, side: int, inset: float) -> None:
    """Let the image's edge lie on one of four sides, `inset` of the way through the objects.

    Beyond the edge, a scan sees the last pixel repeated.
    """
    axis = 1 - side % 2
    edge = max(canvas.padding[axis] + inset * canvas.object_size[axis], 0)
    for plane, pitch in _with_pitches(canvases):
        turned = np.rot90(plane, side, (1, 2))
        row = round(edge / pitch)
        turned[:, :row] = turned[:, row : row + 1]

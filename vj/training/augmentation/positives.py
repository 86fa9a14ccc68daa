"""Views of the positives as a scan would meet them: off centre, tilted, mirrored, blurred or partly covered."""

from typing import NamedTuple

import cv2
import numpy as np

from vj.cascade.model import Cascade
from vj.dataset.positives import DETAIL, SURROUND, Positives
from vj.detection.pipeline import judge_canvases
from vj.runtime.threads import parallel_map, spans
from vj.scan.patch_classifier import PatchClassifier
from vj.scan.poses import moves_onto
from vj.training.augmentation.photometric import noisy, toned
from vj.training.stage_boosting import Samples

_AT_ONCE = 1024
_ALIKE = 32  # canvases that are blurred by the same amount, or covered in the same shape


class Jitter(NamedTuple):
    """How far a view may be from the object as given. Lengths are in pixels of the window."""

    shift: float = 1.0  # either way: half the scan's step
    scale: float = 0.09  # as a logarithm, either way: half the gap between pyramid levels
    roll: float = 8.0  # degrees of standard deviation
    stretch: float = 0.04  # of width against height, as a logarithm, either way
    blurred: float = 0.0  # the share of views
    blur: float = 1.0  # the greatest standard deviation
    covered: float = 0.0  # the share of views
    cut: float = 0.0  # the share of views that the image's edge cuts through
    toned: float = 0.0  # the share of views whose brightness curve is bent
    noisy: float = 0.0  # the share of views
    in_scene: float = 1.0  # how many times as often an object with real surroundings is shown as a crop is
    crops: bool = True  # whether crops are shown at all
    mirror: bool = True


def _degrade(canvases: np.ndarray, positives: Positives, jitter: Jitter, rng: np.random.Generator) -> None:
    count, height, width = canvases.shape
    for span in spans(count, _ALIKE):
        some = canvases[span]
        tall = some.reshape(-1, width)
        if rng.random() < jitter.covered:  # an ellipse that reaches in from the side, cut from another object
            angle, radii = rng.uniform(0, 2 * np.pi), rng.uniform(0.15, 0.4, 2) * DETAIL * np.array(positives.window)
            centre = (width, height) / np.array(2) + rng.uniform(0.3, 0.55) * DETAIL * np.array(positives.window) * (
                np.cos(angle),
                np.sin(angle),
            )
            mask = cv2.ellipse(
                np.zeros((height, width), np.uint8), (centre.tolist(), (2 * radii).tolist(), rng.uniform(0, 180)), 1, -1
            )
            others = positives.canvases[rng.integers(len(positives.canvases), size=len(some)), ::-1]
            np.copyto(some, np.roll(others, rng.integers(width), axis=2), where=mask > 0)
        if rng.random() < jitter.blurred:
            cv2.GaussianBlur(tall, (0, 0), DETAIL * jitter.blur * rng.uniform(0.25, 1), tall)
        if rng.random() < jitter.toned:
            tall[:] = toned(tall, rng)
        if rng.random() < jitter.noisy:
            tall[:] = noisy(tall, rng.uniform(1, 2), rng)
        if rng.random() < jitter.cut:  # beyond the edge, a scan sees the last pixel repeated
            turned = np.rot90(some, int(rng.integers(4)), (1, 2))
            edge = round(turned.shape[1] * (0.5 - rng.uniform(0.1, 0.4) / SURROUND))
            turned[:, :edge] = turned[:, edge : edge + 1]


def _frames(count: int, centre: complex, pixel: np.ndarray, jitter: Jitter, rng: np.random.Generator) -> np.ndarray:
    """Windows near the object on a canvas. `pixel` is the width and height of one of theirs when they fit it."""
    shift_x, shift_y, zoom, stretch = rng.uniform(-1, 1, (4, count))
    spin = np.exp(zoom * jitter.scale + 1j * np.radians(rng.normal(0, jitter.roll, count)))
    wider, side = np.exp(stretch * jitter.stretch), rng.choice([-1, 1] if jitter.mirror else [1], count)
    centres = centre + DETAIL * jitter.shift * (shift_x + 1j * shift_y)
    return np.array([centres, spin * pixel[0] * wider * side, 1j * spin * pixel[1] / wider])


def passing_views(
    positives: Positives, cascade: Cascade, count: int, jitter: Jitter, rng: np.random.Generator, threads: int
) -> tuple[Samples, np.ndarray]:
    """Those of `count` new views that the cascade passes, as its last section sees them; and the moves they need."""
    judges, window = [PatchClassifier(section) for section in cascade.sections], cascade.sections[0].window
    _, height, width = positives.canvases.shape
    centre, pixel = complex(width, height) / 2, DETAIL * np.divide(positives.window, window)
    odds = np.where(positives.in_scene, jitter.in_scene, float(jitter.crops))
    objects = rng.choice(len(odds), count, p=odds / odds.sum())

    def work(task: tuple[slice, np.random.Generator]) -> tuple[Samples, np.ndarray]:
        chosen, own_rng = objects[task[0]], task[1]
        canvases = positives.canvases[chosen]
        _degrade(canvases, positives, jitter, own_rng)
        frames = _frames(len(chosen), centre, pixel, jitter, own_rng)
        survivors, patches = judge_canvases(cascade, judges, canvases, frames)
        return Samples(patches, survivors.sums), moves_onto(survivors.frames, centre, pixel.prod(), window)

    tasks = spans(count, _AT_ONCE)
    samples, moves = zip(
        *parallel_map(work, list(zip(tasks, rng.spawn(len(tasks)), strict=True)), threads), strict=True
    )
    return Samples.join(samples), np.hstack(moves)

"""Landmark regression: the tiles that an object's landmarks place, and the moves that a step predicts from them.

Points are complex numbers, as in `windows.py`. An object's *axis* is the step on the picture that crosses one side of
it, towards its right.
"""

import math
from typing import NamedTuple

import numpy as np

from vj.cascade.landmarks import LandmarkModel
from vj.features.cells.channels import CELL
from vj.features.colour.octaves import Octaves
from vj.features.warping import PatchPart, warp
from vj.runtime.jit import inline, subkernel, to_int64
from vj.scan.box_regression import offset_from_sum

# An axis is fitted to the landmarks, but keeps this weight of what it was, in case those lie close together.
_AXIS_INERTIA = 0.01

STEP = np.dtype([("first_stage", "i8"), ("end_stage", "i8"), ("pixel_size", "f8")])  # of a tile, in sides


class Shapes(NamedTuple):
    """The landmarks of some objects, so far."""

    points: np.ndarray  # complex128 (objects, landmarks)
    axes: np.ndarray  # complex128 (objects,)
    pictures: np.ndarray  # int64 (objects,): each one's number in a stack


class ShapeGeometry(NamedTuple):
    """What the kernels need of a `LandmarkModel`, besides its ferns."""

    steps: np.ndarray  # STEP
    anchors: np.ndarray  # float32 (steps, tiles, landmarks)
    moves: np.ndarray  # complex64 (stages, landmarks)
    mean_shape: np.ndarray  # complex128 (landmarks,)
    tile_pixels: int  # along a side, with the margin


def as_complex(points: np.ndarray) -> np.ndarray:
    """From (..., 2)."""
    return np.ascontiguousarray(points, np.float64).view(np.complex128)[..., 0]


def as_pairs(points: np.ndarray) -> np.ndarray:
    """float64 (..., 2)."""
    return np.ascontiguousarray(points)[..., None].view(np.float64)


def shape_geometry(model: LandmarkModel) -> ShapeGeometry:
    pixels = CELL * model.section.window[0]
    steps = np.zeros(len(model.steps), STEP)
    steps["end_stage"] = np.cumsum([len(step.moves) for step in model.steps])
    steps["first_stage"][1:] = steps["end_stage"][:-1]
    steps["pixel_size"] = [step.span / pixels for step in model.steps]
    anchors = np.array([step.anchors for step in model.steps])
    moves = as_complex(np.concatenate([step.moves for step in model.steps])).astype(np.complex64)
    return ShapeGeometry(steps, anchors, moves, as_complex(model.mean_shape), pixels + 2)


@subkernel
def fill_tiles(
    octaves: Octaves, shapes: Shapes, geometry: ShapeGeometry, step: int, scratch: np.ndarray, patches: np.ndarray
) -> None:
    """A patch for each object, with its tiles one below another."""
    side = geometry.tile_pixels
    for index, points in enumerate(shapes.points):
        right = shapes.axes[index] * geometry.steps[step].pixel_size
        for tile, weights in enumerate(geometry.anchors[step]):
            centre = 0j
            for landmark, weight in enumerate(weights):
                centre += weight * points[landmark]
            part = PatchPart(tile * side * side, side, side, side)
            pose = centre, right, right * 1j
            warp(octaves, to_int64(shapes.pictures[index]), 0, pose, part, scratch, patches[index])


@inline
def _fitted_axis(points: np.ndarray, axis: complex, mean_shape: np.ndarray, height_weight: float) -> complex:
    """That of the turned and scaled mean shape which is nearest to the points, by least squares."""
    centre = 0j
    for mean in mean_shape:
        centre += mean * (1 / len(mean_shape))
    covariance = _AXIS_INERTIA * axis
    variance = _AXIS_INERTIA
    for landmark, mean in enumerate(mean_shape):
        x, y = (mean - centre).real, (mean - centre).imag
        covariance += complex(x, -height_weight * y) * points[landmark]
        variance += x * x + height_weight * y * y
    return covariance * (1 / variance)


@subkernel
def move_landmarks(shapes: Shapes, stage_sums: np.ndarray, geometry: ShapeGeometry, step: int) -> None:
    """`stage_sums` has a row for each of the step's moves, and a column for each object. The axes are fitted anew."""
    moves = geometry.moves[geometry.steps[step].first_stage : geometry.steps[step].end_stage]
    for index, points in enumerate(shapes.points):
        for stage, move in enumerate(moves):
            stride = shapes.axes[index] * offset_from_sum(stage_sums[stage, index])
            for landmark, direction in enumerate(move):
                points[landmark] += stride * direction
        shapes.axes[index] = _fitted_axis(points, shapes.axes[index], geometry.mean_shape, 1.0)


@inline
def tilt_of(points: np.ndarray, axis: complex, mean_shape: np.ndarray) -> float:
    """In degrees anticlockwise. Landmarks that lie side by side count most, as the line between two eyes does."""
    level = _fitted_axis(points, axis, mean_shape, 0.2)
    return -math.degrees(math.atan2(level.imag, level.real))

"""Running the steps of a landmark model, on a few objects at a time."""

from typing import NamedTuple

import numpy as np

from vj.cascade.landmarks import LandmarkModel
from vj.features.colour.octaves import Octaves
from vj.runtime.byte_operations import NARROW_LANES
from vj.runtime.jit import kernel, subkernel, with_fixed_types
from vj.runtime.packed_arguments import Packed, pack, unpack
from vj.runtime.threads import per_thread
from vj.scan.ferns.fern_classifier import BlockMemory, BlockPlan, FernClassifier, run_block
from vj.scan.landmark_regression import ShapeGeometry, Shapes, fill_tiles, move_landmarks, shape_geometry, tilt_of


class _Setup(NamedTuple):
    """All that one thread needs, and that is the same for every picture."""

    plan: BlockPlan
    geometry: ShapeGeometry
    memory: BlockMemory
    shapes: Shapes  # room for `NARROW_LANES` of them


@subkernel
def _run_steps(
    plan: BlockPlan, memory: BlockMemory, geometry: ShapeGeometry, steps: int, octaves: Octaves, shapes: Shapes
) -> None:
    for step in range(steps):
        fill_tiles(octaves, shapes, geometry, step, memory.warp_scratch, memory.patches)
        stages = geometry.steps[step].first_stage, geometry.steps[step].end_stage
        run_block(plan, memory, memory.patches[: len(shapes.axes)], stages)
        move_landmarks(shapes, memory.sums, geometry, step)


@with_fixed_types
@kernel
def _find(
    setup: Packed[_Setup], octaves: Octaves, boxes: np.ndarray, angles: np.ndarray, landmarks: np.ndarray
) -> None:
    plan, geometry, memory, room = unpack(setup)
    for first in range(0, len(boxes), NARROW_LANES):
        count = min(NARROW_LANES, len(boxes) - first)
        shapes = Shapes(room.points[:count], room.axes[:count], room.pictures[:count])
        for index in range(count):
            x, y, width, height = boxes[first + index]
            shapes.axes[index] = np.sqrt(width * height) * np.exp(-1j * np.radians(np.float64(angles[first + index])))
            for landmark, mean in enumerate(geometry.mean_shape):
                shapes.points[index, landmark] = complex(x + width / 2, y + height / 2) + shapes.axes[index] * mean
        _run_steps(plan, memory, geometry, len(geometry.steps), octaves, shapes)
        for index, points in enumerate(shapes.points):
            angles[first + index] = tilt_of(points, shapes.axes[index], geometry.mean_shape)
            for landmark, point in enumerate(points):
                landmarks[first + index, landmark, 0] = point.real
                landmarks[first + index, landmark, 1] = point.imag


@kernel
def _advance(plan: BlockPlan, memory: BlockMemory, geometry: ShapeGeometry, octaves: Octaves, shapes: Shapes) -> None:
    for first in range(0, len(shapes.axes), NARROW_LANES):
        end = first + NARROW_LANES
        block = Shapes(shapes.points[first:end], shapes.axes[first:end], shapes.pictures[first:end])
        _run_steps(plan, memory, geometry, len(geometry.steps) - 1, octaves, block)


@kernel
def _cut(octaves: Octaves, shapes: Shapes, geometry: ShapeGeometry, scratch: np.ndarray, patches: np.ndarray) -> None:
    fill_tiles(octaves, shapes, geometry, len(geometry.steps) - 1, scratch, patches)


class LandmarkRegressor(FernClassifier):
    """Any number of threads may use one at once."""

    def __init__(self, model: LandmarkModel) -> None:
        super().__init__(model.section, (1, 1))
        self._geometry = shape_geometry(model)
        self._count = len(model.names)
        self._setup = per_thread(self._make_setup)

    def _make_setup(self) -> Packed[_Setup]:
        points = np.zeros((NARROW_LANES, self._count), np.complex128)
        room = Shapes(points, points[:, 0].copy(), np.zeros(NARROW_LANES, np.int64))
        return pack(_Setup(self._plan, self._geometry, self._workspace(), room))

    def find(self, octaves: Octaves, boxes: np.ndarray, angles: np.ndarray) -> np.ndarray:
        """float32 (n, landmarks, 2), for float64 boxes. The float32 `angles` at which those were found become tilts."""
        landmarks = np.empty((len(boxes), self._count, 2), np.float32)
        _find(self._setup(), octaves, boxes, angles, landmarks)
        return landmarks

    def run_earlier_steps(self, octaves: Octaves, shapes: Shapes) -> None:
        """Move the shapes by all steps but the last, which may still be without stages."""
        _advance(self._plan, self._workspace(), self._geometry, octaves, shapes)

    def cut_tiles(self, octaves: Octaves, shapes: Shapes) -> np.ndarray:
        """uint8 (objects, bytes): the patches of the last step."""
        patches = np.zeros((len(shapes.axes), self._patch_size), np.uint8)
        _cut(octaves, shapes, self._geometry, self._make_warp_scratch(), patches)
        return patches

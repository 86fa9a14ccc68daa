"""The objects to learn, each on a canvas: a small picture of fixed size that shows it with its surroundings."""

from typing import NamedTuple

import cv2
import numpy as np

from vj.features.colour.luma_chroma import LumaChroma
from vj.files.images.pixels import Size, resize
from vj.labels.keypoints import Keypoints

OVERSAMPLING = 2  # canvas pixels per window pixel: a pyramid level, too, is up to twice as coarse as its octave

_COARSE_PIXEL = 3  # canvas pixels for one of the octave that a first section of ferns reads


class CanvasFormat(NamedTuple):
    window: Size
    windows: float = 1.65  # along a canvas's side
    colour: bool = False
    true_colour: bool = False
    any_shape: bool = False  # the model will give each object a box of its own shape, and not the window's

    @property
    def object_size(self) -> Size:
        return OVERSAMPLING * self.window[0], OVERSAMPLING * self.window[1]

    @property
    def padding(self) -> Size:
        """The pixels to each side of the object, across and down. They are even, as colour has half as many."""
        x, y = (OVERSAMPLING * round(side * (self.windows - 1) / 2) for side in self.window)
        return x, y

    @property
    def size(self) -> Size:
        (width, height), (x, y) = self.object_size, self.padding
        return width + 2 * x, height + 2 * y


def crop_canvas(crop: LumaChroma, canvas: CanvasFormat) -> LumaChroma:
    """A crop has no surroundings, so its mirror image stands in for them."""

    def padded(plane: np.ndarray, _: Size, pitch: int) -> np.ndarray:
        x, y = (side // pitch for side in canvas.padding)
        return cv2.copyMakeBorder(plane, y, y, x, x, cv2.BORDER_REFLECT_101)

    return crop.resized(canvas.object_size).resampled(canvas.size, padded)


def _repeat_coarse_edges(plane: np.ndarray, inside: np.ndarray) -> None:
    """Fill what lies beyond the image as a scan does: with the outermost pixels of a coarse octave, and not its own.

    `inside` is the image's left, top, right and bottom on the canvas's plane.
    """
    left, top, right, bottom = np.rint(inside).astype(int).tolist()
    height, width = plane.shape
    for turned, outside in [
        (plane, top),
        (plane[::-1], height - bottom),
        (plane.T, left),
        (plane.T[::-1], width - right),
    ]:
        if 0 < outside < len(turned):
            turned[:outside] = turned[outside : outside + _COARSE_PIXEL].mean(axis=0).round()


def box_canvas(image: LumaChroma, box: np.ndarray, canvas: CanvasFormat) -> LumaChroma:
    """The box keeps its centre and area, and takes the window's shape."""
    x, y, width, height = box
    scale = np.sqrt(width * height / np.prod(canvas.object_size))

    def cut(plane: np.ndarray, size: Size, pitch: int) -> np.ndarray:
        region = max(1, round(size[0] * scale)), max(1, round(size[1] * scale))
        centre = (x + width / 2) / pitch - 0.5, (y + height / 2) / pitch - 0.5
        result = resize(cv2.getRectSubPix(plane, region, centre), size)
        if canvas.any_shape:  # such objects often fill their photo
            corners = np.array([(0, 0), plane.shape[::-1]]) - 0.5
            _repeat_coarse_edges(result, ((corners - centre) / region * size + np.divide(size, 2)).ravel())
        return result

    return image.resampled(canvas.size, cut)


def points_on_canvas(points: np.ndarray, box: np.ndarray, is_crop: bool, canvas: CanvasFormat) -> np.ndarray:
    """Where `crop_canvas` or `box_canvas` takes points of the image. A crop's box is all of it."""
    scales = box[2:] / canvas.object_size
    if not is_crop:
        scales = np.maximum(1, np.rint(np.sqrt(scales.prod()) * np.array(canvas.size))) / canvas.size
    return (points - box[:2] - box[2:] / 2) / scales + np.divide(canvas.size, 2)


class Positives(NamedTuple):
    canvases: LumaChroma  # a stack, each with its object at the centre
    in_scene: np.ndarray  # bool (n,): the surroundings are real, because the object came as a box and not as a crop
    sizes: np.ndarray  # float64 (n,): each object's size as it was given, in windows
    image_sizes: np.ndarray  # int64 (n, 2): the width and height of each one's image
    format: CanvasFormat
    keypoints: Keypoints  # on the canvas
    classes: np.ndarray  # int64 (n,)
    class_names: tuple[str, ...]  # none, if the labels give none

    @property
    def total(self) -> int:
        return len(self.in_scene)

    @property
    def window(self) -> Size:
        return self.format.window

    @property
    def object_box(self) -> np.ndarray:
        """Where the object is on every canvas."""
        return np.array([*self.format.padding, *self.format.object_size], float)

    def class_counts(self) -> np.ndarray:
        return np.bincount(self.classes, minlength=len(self.class_names))

    def class_weights(self) -> np.ndarray:
        """For drawing each object. Every class is then drawn as often as the commonest."""
        counts = self.class_counts()
        return counts.max() / counts[self.classes]

    def objects_only(self) -> LumaChroma:
        """The canvases without the surroundings."""
        (x, y), (width, height) = self.format.padding, self.format.object_size
        return self.canvases.cropped(x, y, x + width, y + height)

    def mean_object(self) -> np.ndarray:
        """uint8, in grey."""
        return self.objects_only().grey.mean(axis=0).astype(np.uint8)

"""The dataset: the user's examples in memory, as a training set and a validation set."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from vj.dataset.backgrounds import Scene, make_mosaics
from vj.dataset.classes import MIN_POSITIVES, choose_classes, least_quantile_of_a_class
from vj.dataset.findings import Findings
from vj.dataset.image_checks import ImageChecker, LoadedBackground, LoadedObjects
from vj.dataset.positives import CanvasFormat, Positives
from vj.dataset.sources import ImageRecord
from vj.dataset.validation_split import validation_groups
from vj.dataset.window_size import choose_window, object_sizes
from vj.errors import Error, listed
from vj.features.colour.luma_chroma import LumaChroma
from vj.files.images.pixels import Size
from vj.labels.keypoints import Keypoints
from vj.runtime.progress import Progress

_MOSTLY_OBJECTS = 0.3  # a labelled picture of which its objects take a greater share has little background to mine
_SMALL_OBJECTS = 0.1  # the share of a class's objects that shrinking a photo may leave smaller than the window
_LEAST_CONTRAST = 4  # grey levels between an object's darkest and brightest pixel
_OBJECT_MOSAIC_SHARE = 0.05  # of the photos' pixels
_OBJECT_MOSAIC_PIXELS = 10e6  # if there are no photos


class Subset(NamedTuple):
    """The examples on one side of the validation split."""

    positives: Positives
    photos: list[Scene]
    crop_mosaics: list[Scene]  # of the negative crops
    object_mosaics: list[Scene]  # of positives: a window that is far off their centre or scale is a negative too
    negative_crops: int

    @property
    def scenes(self) -> list[Scene]:
        """All that negatives are mined from."""
        return self.photos + self.crop_mosaics + self.object_mosaics


class Dataset(NamedTuple):
    training: Subset
    validation: Subset

    def overview(self) -> str:
        positives = sum(subset.positives.total for subset in self)
        crops = sum(subset.negative_crops for subset in self)
        photos = self.training.photos + self.validation.photos
        megapixels = sum(scene.pixels for scene in photos) / 1e6
        width, height = self.training.positives.window
        return (
            f"{positives:,} positives ({self.validation.positives.total:,} for validation),"
            f" {crops:,} negative crops, {len(photos):,} photos of {megapixels:.0f} megapixels; window {width}x{height}"
        )


def _require_enough(count: int) -> None:
    if count < MIN_POSITIVES:
        raise Error(f"the positives hold {count} distinct objects, and training needs at least {MIN_POSITIVES}")


def _images_to_mine(positives: list[ImageRecord], negatives: list[ImageRecord]) -> list[ImageRecord]:
    """The negatives and the labelled positives. An image that is both keeps the positives' labels."""
    crops = {record.identity for record in positives if record.boxes is None}
    for record in negatives:
        if record.boxes is None and record.identity in crops:
            raise Error(f"{record.name}: the image is among both the positives and the negatives")
    labelled = [record for record in positives if record.boxes is not None]
    if not negatives and not labelled:
        raise Error("training on crops needs negatives too: a folder of photos without the object")
    return list({record.identity: record for record in [*negatives, *labelled]}.values())


def _max_shrink(positives: list[ImageRecord], objects: list[LoadedObjects], canvas: CanvasFormat) -> float:
    """Background must be seen at the scale of the objects in it, so those may not become smaller than the window.

    Boxes of any shape are learned from the photos themselves, where small objects must keep their detail too.
    """
    if canvas.any_shape:
        areas = np.concatenate([image.areas for image in objects])
        classes = np.concatenate([image.classes for image in objects])
        return math.sqrt(least_quantile_of_a_class(areas, classes, _SMALL_OBJECTS) / math.prod(canvas.window))
    sizes = object_sizes([record for record in positives if record.boxes is not None])
    return float(np.median(sizes[:, 1])) / canvas.window[1] if len(sizes) else math.inf


def _is_mostly_background(scene: Scene) -> bool:
    return bool(scene.boxes[: scene.objects, 2:].prod(axis=1).sum() <= _MOSTLY_OBJECTS * scene.pixels)


def _make_subset(
    objects: list[LoadedObjects],
    backgrounds: list[LoadedBackground],
    canvas: CanvasFormat,
    names: tuple[str, ...],
    seed: int,
) -> Subset:
    canvases = LumaChroma.stack([each for image in objects for each in image.canvases])
    in_scene = np.array([image.record.boxes is not None for image in objects for _ in image.canvases])
    sizes = np.sqrt(np.array([area for image in objects for area in image.areas]) / math.prod(canvas.window))
    keypoints = Keypoints.join([image.keypoints for image in objects])
    classes = np.concatenate([image.classes for image in objects])
    image_sizes = np.array([image.image_size for image in objects for _ in image.canvases])
    positives = Positives(canvases, in_scene, sizes, image_sizes, canvas, keypoints, classes, names)
    photos = [image.scene for image in backgrounds if not image.is_crop]
    crops = [image for image in backgrounds if image.is_crop]
    crop_mosaics = make_mosaics([crop.scene.read() for crop in crops], [crop.record.name for crop in crops])

    object_crops = positives.objects_only()
    if np.ptp(object_crops.grey, axis=(1, 2)).max() < _LEAST_CONTRAST:
        raise Error("the positives have too little contrast; check that the boxes or crops lie on the objects")
    if canvas.any_shape:  # every object is in a photo, where its parts are mined
        return Subset(positives, photos, crop_mosaics, [], len(crops))
    pixels = _OBJECT_MOSAIC_SHARE * sum(scene.pixels for scene in photos) if photos else _OBJECT_MOSAIC_PIXELS
    chosen = np.random.default_rng(seed).permutation(positives.total)[
        : math.ceil(pixels / math.prod(canvas.object_size))
    ]
    return Subset(positives, photos, crop_mosaics, make_mosaics(list(map(object_crops.pick, chosen)), None), len(crops))


def load_dataset(
    positives: list[ImageRecord],
    negatives: list[ImageRecord],
    window: Size | None,
    canvas_for: Callable[[Size, float], CanvasFormat],
    seed: int,
    findings: Findings,
    threads: int,
    progress: Progress,
    class_order: Sequence[str] = (),
) -> tuple[Dataset, str]:
    """The dataset, and a fingerprint of all that went into it.

    `canvas_for` gets the window, and the share of the objects that come with their surroundings.
    """
    names, positives = choose_classes(positives, class_order, findings)
    with_objects = [record for record in positives if record.boxes is None or record.objects]
    count = sum(1 if record.boxes is None else record.objects for record in with_objects)
    _require_enough(count)
    to_mine = _images_to_mine(positives, [record._replace(objects=0) for record in negatives])
    window = window or choose_window(object_sizes(with_objects))
    canvas = canvas_for(window, sum(record.objects for record in with_objects) / count)
    if len(names) > 1 and not canvas.any_shape:
        raise Error(f"the classic recipe learns one class, so choose one with --class: {listed(list(names))}")
    checker = ImageChecker(canvas, names, findings, threads, progress)
    objects = checker.load_positives(with_objects)
    _require_enough(sum(len(image.canvases) for image in objects))

    backgrounds = checker.load_backgrounds(to_mine, _max_shrink(with_objects, objects, canvas))
    useful = [image for image in backgrounds if canvas.any_shape or _is_mostly_background(image.scene)]
    if negatives or 2 * len(useful) > len(backgrounds):  # else too little would be left
        backgrounds = useful

    groups = validation_groups(objects, backgrounds, seed)

    def subset(is_validation: bool) -> Subset:
        its_objects = [image for image in objects if (image.duplicate_group in groups) == is_validation]
        its_backgrounds = [image for image in backgrounds if (image.duplicate_group in groups) == is_validation]
        return _make_subset(its_objects, its_backgrounds, canvas, names, seed)

    dataset = Dataset(subset(is_validation=False), subset(is_validation=True))
    for name, count in zip(names, dataset.training.positives.class_counts(), strict=False):
        if not count:
            raise Error(f"every {name} is in a photo of the validation set; label some in other photos too")
    return dataset, checker.fingerprint

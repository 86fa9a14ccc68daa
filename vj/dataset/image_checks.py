"""Reading and checking the user's images, once, before any long work."""

import functools
import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from vj.dataset.backgrounds import NO_BOXES, Scene
from vj.dataset.classes import class_numbers
from vj.dataset.duplicates import digest, duplicate_group_of
from vj.dataset.findings import Findings
from vj.dataset.positives import CanvasFormat, box_canvas, crop_canvas, points_on_canvas
from vj.dataset.sources import ImageRecord
from vj.errors import Error
from vj.features.colour.luma_chroma import LumaChroma, to_luma_chroma
from vj.files.images.pixels import Size
from vj.labels.keypoints import Keypoints
from vj.runtime.progress import Progress
from vj.runtime.threads import ordered_map

SCENE_MEMORY = 2 << 30  # bytes of photos that stay decoded; the rest are read again in each pass
CROP_MEMORY = 1 << 28  # bytes of negative crops; the rest are left out

_CROP_WINDOWS = 3  # a negative whose sides are under this many windows is a crop, and not a photo
_SCENE_PIXELS = 1e6  # larger photos are mined at this size: their finest levels are slow to scan, and hold little
_ODD_ASPECT = 1.5  # times the window's, either way
_MAX_FAULTY = 0.1  # a greater share is a mistake in the source, and not a few stray files


class LoadedObjects(NamedTuple):
    """The positives of one image."""

    record: ImageRecord
    duplicate_group: bytes
    canvases: list[LumaChroma]
    areas: list[float]  # of their boxes
    keypoints: Keypoints  # on the canvases
    classes: np.ndarray
    image_size: Size


class LoadedBackground(NamedTuple):
    record: ImageRecord
    duplicate_group: bytes
    scene: Scene
    is_crop: bool


class _Decoded[Content](NamedTuple):
    record: ImageRecord
    size: Size
    digest: bytes  # of its pixels and boxes
    duplicate_group: bytes
    content: Content


class _CutObject(NamedTuple):
    box: np.ndarray
    share_inside: float  # of the box, that is inside the image
    canvas: LumaChroma | None  # None if most of it is outside


def _cut_objects(record: ImageRecord, picture: LumaChroma, canvas: CanvasFormat) -> list[_CutObject]:
    size = picture.size
    if record.boxes is None:
        return [_CutObject(np.array([0, 0, *size]), 1, crop_canvas(picture, canvas))]
    boxes = record.boxes[: record.objects]
    sides_inside = np.minimum(boxes[:, :2] + boxes[:, 2:], size) - np.maximum(boxes[:, :2], 0)
    shares = (sides_inside.clip(0) / boxes[:, 2:]).prod(axis=1)
    return [
        _CutObject(box, share, box_canvas(picture, box, canvas) if share >= 0.5 else None)
        for box, share in zip(boxes, shares, strict=True)
    ]


def _keypoints_on_canvases(record: ImageRecord, cuts: list[_CutObject], canvas: CanvasFormat) -> Keypoints:
    """Of the objects that have a canvas."""
    given = record.keypoints or Keypoints.none(len(cuts))
    points = [
        points_on_canvas(points, cut.box, record.boxes is None, canvas)
        for points, cut in zip(given.points, cuts, strict=False)
        if cut.canvas is not None
    ]
    return given._replace(points=np.array(points))


def _shrunk_scene(record: ImageRecord, picture: LumaChroma, max_shrink: float, classes: tuple[str, ...]) -> Scene:
    shrink = max(1, min(math.sqrt(picture.grey.size / _SCENE_PIXELS), max_shrink))
    width, height = (max(1, round(side / shrink)) for side in picture.size)
    boxes = NO_BOXES if record.boxes is None else record.boxes / shrink
    shrunk = picture.resized((width, height))
    scene = Scene(shrunk, shrunk.size, boxes, record.objects, (record.name,))
    numbers = class_numbers(record, classes)[: record.objects]
    return scene._replace(colour=bool(picture.chroma), true_colour=picture.true_colour, classes=numbers)


def _box_name(record: ImageRecord, box: np.ndarray) -> str:
    return f"{record.name}: the box {', '.join(f'{side:.0f}' for side in box)}"


class ImageChecker:
    """A few faulty images or boxes are left out and listed. Many are an error."""

    def __init__(
        self, canvas: CanvasFormat, classes: tuple[str, ...], findings: Findings, threads: int, progress: Progress
    ) -> None:
        self._classes = classes
        self._canvas = canvas
        self._window = canvas.window
        self._findings = findings
        self._threads = threads
        self._progress = progress
        self._positive_crops: set[bytes] = set()
        self._digests: list[bytes] = []

    @property
    def fingerprint(self) -> str:
        """A hash of every image that was read, with its boxes and its split."""
        return digest(np.frombuffer(b"".join(self._digests), np.uint8)).hex()

    def _decode_all[Content](
        self, records: list[ImageRecord], role: str, convert: Callable[[ImageRecord, LumaChroma], Content]
    ) -> Iterator[_Decoded[Content]]:
        """Each distinct, readable image, with what `convert` makes of its pixels."""
        canvas = self._canvas

        def decode(record: ImageRecord) -> _Decoded[Content] | str:
            """A string says what is wrong with the image."""
            try:
                picture = to_luma_chroma(record.picture, with_colour=canvas.colour, true_colour=canvas.true_colour)
                if not picture.grey.size:
                    raise Error("it has no pixels")
            except Error as error:
                return str(error) if isinstance(record.picture, Path) else f"{record.name}: {error}"
            key = digest(*picture.planes, NO_BOXES if record.boxes is None else record.boxes)
            return _Decoded(
                record, picture.size, key, duplicate_group_of(record.name, picture.grey), convert(record, picture)
            )

        first_names: dict[bytes, str] = {}
        faults = 0
        self._progress.begin(f"reading {role}", len(records), "images")
        for image in ordered_map(decode, records, self._threads):
            self._progress.advance()
            if isinstance(image, str):
                if faults + 1 > _MAX_FAULTY * len(records):
                    raise Error(f"{image} (and {faults} before it, of {len(records)} {role})" if faults else image)
                faults += 1
                self._findings.note("Left out, as unreadable", image)
            elif first_name := first_names.get(image.digest):
                self._findings.note("Left out, as duplicates", f"{image.record.name} equals {first_name}")
            else:
                first_names[image.digest] = image.record.name
                self._digests += [
                    image.digest,
                    f"{image.record.objects}{image.record.split}{image.record.classes!a}".encode(),
                    image.duplicate_group,
                ]
                yield image

    def _note_oddities(self, record: ImageRecord, cut: _CutObject) -> None:
        width, height = self._window
        box = cut.box
        if cut.canvas is None:
            self._findings.note("Left out, as mostly outside the image", _box_name(record, box))
        elif cut.share_inside < 0.9:
            self._findings.note("Kept, though partly outside the image", _box_name(record, box))
        elif not self._canvas.any_shape and not 1 / _ODD_ASPECT <= box[2] / box[3] * height / width <= _ODD_ASPECT:
            name = f"{record.name}: {box[2]:.0f}x{box[3]:.0f}"
            self._findings.note(f"Kept, though of another shape than the {width}x{height} window", name)

    def load_positives(self, records: list[ImageRecord]) -> list[LoadedObjects]:
        loaded = []
        outside = []
        total = 0
        cut_objects = functools.partial(_cut_objects, canvas=self._canvas)
        for record, size, key, duplicate_group, cuts in self._decode_all(records, "positives", cut_objects):
            if record.boxes is None:
                self._positive_crops.add(key)
            for cut in cuts:
                self._note_oddities(record, cut)
            total += len(cuts)
            outside += [_box_name(record, cut.box) for cut in cuts if cut.canvas is None]
            if canvases := [cut.canvas for cut in cuts if cut.canvas is not None]:
                areas = [cut.box[2] * cut.box[3] for cut in cuts if cut.canvas is not None]
                keypoints = _keypoints_on_canvases(record, cuts, self._canvas)
                classes = class_numbers(record, self._classes)[[cut.canvas is not None for cut in cuts]]
                loaded.append(LoadedObjects(record, duplicate_group, canvases, areas, keypoints, classes, size))
        if len(outside) > _MAX_FAULTY * total:
            raise Error(
                f"{outside[0]} is mostly outside the image, as are {len(outside)} of {total};"
                " boxes are x, y, width and height, in pixels"
            )
        return loaded

    def load_backgrounds(self, records: list[ImageRecord], max_shrink: float) -> list[LoadedBackground]:
        """Call it after `load_positives`. No photo is shrunk by more than `max_shrink`."""
        loaded = []
        crop_bytes = photo_bytes = 0
        shrunk_scene = functools.partial(_shrunk_scene, max_shrink=max_shrink, classes=self._classes)
        for record, _, key, duplicate_group, scene in self._decode_all(records, "negatives", shrunk_scene):
            is_crop = not len(scene.boxes) and bool(np.less(scene.size, np.multiply(_CROP_WINDOWS, self._window)).all())
            scene_bytes = sum(plane.size for plane in scene.read().planes)
            if is_crop:
                crop_bytes += scene_bytes
            else:
                photo_bytes += scene_bytes
            if key in self._positive_crops:
                self._findings.note("Left out of the negatives, as copies of positives", record.name)
            elif is_crop and crop_bytes > CROP_MEMORY:
                self._findings.note(f"Left out, as negative crops past the first {CROP_MEMORY >> 20} MB", record.name)
            elif is_crop or photo_bytes <= SCENE_MEMORY:
                loaded.append(LoadedBackground(record, duplicate_group, scene, is_crop))
            else:
                loaded.append(
                    LoadedBackground(record, duplicate_group, scene._replace(picture=record.picture), is_crop)
                )
        return loaded

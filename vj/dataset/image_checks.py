"""Reading and checking the user's images, once, before any long work."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np

from vj.dataset.backgrounds import NO_BOXES, Scene
from vj.dataset.findings import Findings
from vj.dataset.positives import Size, box_canvas, crop_canvas
from vj.dataset.sources import ImageRecord
from vj.dataset.validation_split import digest, family
from vj.errors import Error
from vj.features.integral_images import LONGEST_SIDE
from vj.files.images.pixels import resize
from vj.files.images.reading import to_grey
from vj.runtime.threads import ordered_map
from vj.training.progress import Progress

Result = TypeVar("Result")

SMALLEST_SIDE, LARGEST_SIDE = 8, LONGEST_SIDE // 4  # of a window
SCENE_MEMORY = 1 << 30  # bytes of photos kept decoded; the rest are read again in each pass
CROP_MEMORY = 1 << 28  # bytes of negative crops; the rest are left out

_WINDOW_AREA = 24 * 24
_CROP_WINDOWS = 3  # a negative with sides under this many windows is a crop, not a photo
_SCENE_PIXELS = 1e6  # larger photos are mined at this size: their finest levels are slow to scan, and hold little
_ODD = 1.5  # times the window's shape, either way
_MOST_FAULTY = 0.1  # a greater share is a mistake in the source, and not a few stray files


class Objects(NamedTuple):
    """Those of one image."""

    record: ImageRecord
    family: bytes
    canvases: list[np.ndarray]


class Background(NamedTuple):
    record: ImageRecord
    family: bytes
    scene: Scene
    is_crop: bool


def object_sizes(records: list[ImageRecord]) -> np.ndarray:
    """(n, 2): the width and height of a sample of the objects."""
    sizes = [NO_BOXES[:, 2:]]
    for record in records[:: max(1, len(records) // 200)]:
        try:
            sizes.append(
                np.array([to_grey(record.picture).shape[::-1]])
                if record.boxes is None
                else record.boxes[: record.objects, 2:]
            )
        except Error:  # it is reported when all are read
            continue
    return np.concatenate(sizes)


def choose_window(sizes: np.ndarray) -> Size:
    """The objects' median shape, at the area of 24x24 pixels or at their own size if that is less."""
    sizes = sizes[sizes.min(axis=1) > 0] if sizes.prod(axis=1).any() else np.ones((1, 2))
    aspect, area = np.median(sizes[:, 0] / sizes[:, 1]), min(np.median(sizes.prod(axis=1)), _WINDOW_AREA)
    width, height = (
        min(max(round(math.sqrt(area * ratio)), SMALLEST_SIDE), LARGEST_SIDE) for ratio in (aspect, 1 / aspect)
    )
    return width, height


def _place(record: ImageRecord, box: np.ndarray) -> str:
    return f"{record.name}: the box {', '.join(f'{side:.0f}' for side in box)}"


class Reader:
    """A few faulty images or boxes are left out and listed. Many are an error."""

    def __init__(self, window: Size, findings: Findings, threads: int, progress: Progress) -> None:
        self._window, self._findings, self._threads, self._progress = window, findings, threads, progress
        self._crops: set[bytes] = set()
        self.digests: list[bytes] = []  # of every image and its boxes

    def _each(
        self, records: list[ImageRecord], role: str, make: Callable[[ImageRecord, np.ndarray], Result]
    ) -> Iterator[tuple[ImageRecord, bytes, bytes, Result]]:
        """Each distinct, readable image with its digest, its family, and what `make` makes of its pixels."""

        def read(record: ImageRecord) -> tuple[bytes, bytes, Result] | str:
            try:
                if not (grey := to_grey(record.picture)).size:
                    raise Error("it has no pixels")
            except Error as error:
                return str(error) if isinstance(record.picture, Path) else f"{record.name}: {error}"
            key = digest(grey, NO_BOXES if record.boxes is None else record.boxes)
            return key, family(record.name, grey), make(record, grey)

        seen: dict[bytes, str] = {}
        faults = 0
        self._progress.begin(f"reading {role}", len(records), "images")
        for record, result in zip(records, ordered_map(read, records, self._threads), strict=True):
            self._progress.advance()
            if isinstance(result, str):
                if (faults := faults + 1) > _MOST_FAULTY * len(records):
                    raise Error(result + f" (and {faults - 1} before it, of {len(records)} {role})" * (faults > 1))
                self._findings.note("Left out, as unreadable", result)
            elif result[0] in seen:
                self._findings.note("Left out, as duplicates", f"{record.name} equals {seen[result[0]]}")
            else:
                seen[result[0]] = record.name
                self.digests.append(result[0] + f"{record.objects}{record.split}".encode() + result[1])
                yield record, *result

    def objects(self, records: list[ImageRecord]) -> list[Objects]:
        def cut(record: ImageRecord, grey: np.ndarray) -> list[tuple[np.ndarray, float, np.ndarray | None]]:
            """Each box, the share of it that is inside the image, and its canvas if that is most of it."""
            if record.boxes is None:
                return [(np.array([0, 0, *grey.shape[::-1]]), 1, crop_canvas(grey, self._window))]
            boxes = record.boxes[: record.objects]
            inside = np.minimum(boxes[:, :2] + boxes[:, 2:], grey.shape[::-1]) - np.maximum(boxes[:, :2], 0)
            shares = (inside.clip(0) / boxes[:, 2:]).prod(axis=1)
            return [
                (box, share, box_canvas(grey, box, self._window) if share >= 0.5 else None)
                for box, share in zip(boxes, shares, strict=True)
            ]

        (width, height), found, outside = self._window, [], []
        for record, key, kin, cuts in self._each(records, "positives", cut):
            if record.boxes is None:
                self._crops.add(key)
            for box, share, canvas in cuts:
                if canvas is None:
                    outside.append(_place(record, box))
                    self._findings.note("Left out, as mostly outside the image", outside[-1])
                elif share < 0.9:
                    self._findings.note("Kept, though partly outside the image", _place(record, box))
                elif not 1 / _ODD <= box[2] / box[3] * height / width <= _ODD:
                    name = f"{record.name}: {box[2]:.0f}x{box[3]:.0f}"
                    self._findings.note(f"Kept, though of another shape than the {width}x{height} window", name)
            found.append(Objects(record, kin, [canvas for *_, canvas in cuts if canvas is not None]))
        if len(outside) > _MOST_FAULTY * (total := len(outside) + sum(len(each.canvases) for each in found)):
            raise Error(
                f"{outside[0]} is mostly outside the image, as are {len(outside)} of {total};"
                " boxes are x, y, width and height, in pixels"
            )
        return [each for each in found if each.canvases]

    def backgrounds(self, records: list[ImageRecord], most_shrink: float) -> list[Background]:
        """Call it after `objects`. No photo is shrunk by more than `most_shrink`."""

        def shrunk(record: ImageRecord, grey: np.ndarray) -> Scene:
            shrink = max(1, min(math.sqrt(grey.size / _SCENE_PIXELS), most_shrink))
            width, height = (max(1, round(side / shrink)) for side in grey.shape[::-1])
            boxes = NO_BOXES if record.boxes is None else record.boxes / shrink
            return Scene(resize(grey, (width, height)), (width, height), boxes, record.objects, (record.name,))

        found, used = [], {False: 0, True: 0}
        for record, key, kin, scene in self._each(records, "negatives", shrunk):
            is_crop = not len(scene.boxes) and all(
                side < _CROP_WINDOWS * own for side, own in zip(scene.size, self._window, strict=True)
            )
            used[is_crop] += scene.pixels
            if key in self._crops:
                self._findings.note("Left out of the negatives, as copies of positives", record.name)
            elif is_crop and used[is_crop] > CROP_MEMORY:
                self._findings.note(f"Left out, as negative crops past the first {CROP_MEMORY >> 20} MB", record.name)
            else:
                stays = is_crop or used[is_crop] <= SCENE_MEMORY
                found.append(
                    Background(record, kin, scene if stays else scene._replace(picture=record.picture), is_crop)
                )
        return found

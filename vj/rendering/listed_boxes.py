"""What a list of boxes says of one image or video, frame by frame, and whether it fits."""

import itertools
from collections import defaultdict

import numpy as np

from vj.errors import Error
from vj.files.images.pixels import Size
from vj.files.inputs import Input
from vj.files.text import decimal
from vj.labels.annotations import Annotation, errors_at
from vj.labels.labelled_images import upright_boxes
from vj.rendering.track_gaps import FrameBoxes


def _frame_number(annotation: Annotation) -> int:
    with errors_at(annotation.file, annotation.place):
        number = decimal("frame", annotation.frame)
        if number < 0 or not number.is_integer():
            raise ValueError(f"frame is {annotation.frame!r}, not a whole number from 0")
    return int(number)


class ListedBoxes:
    """A box without a frame's number belongs to every frame. Ignored boxes, and all classes, count like any other."""

    def __init__(self, source: Input, annotations: list[Annotation]) -> None:
        self._source = source
        self._everywhere: list[Annotation] = []
        self._frames: dict[int, list[Annotation]] = defaultdict(list)  # a frame with an empty row has an empty list
        for annotation in annotations:
            # The list of a folder of frames may keep each one's number in the video that it came from.
            in_one_frame = annotation.frame and source.has_frames
            listed = self._frames[_frame_number(annotation)] if in_one_frame else self._everywhere
            if annotation.box:
                listed.append(annotation)

    def content(self) -> list[object]:
        """All that decides what is covered."""
        annotations = itertools.chain(self._everywhere, *self._frames.values())
        return [(item.frame, item.track, item.box, item.size, item.relative) for item in annotations]

    def _boxes(self, annotations: list[Annotation], size: Size, orientation: int) -> np.ndarray:
        boxes = [upright_boxes([annotation], self._source.name, size, orientation) for annotation in annotations]
        return np.vstack([np.zeros((0, 4)), *boxes])

    def in_every_frame(self, size: Size, orientation: int) -> np.ndarray:
        return self._boxes(self._everywhere, size, orientation)

    def in_frame(self, number: int, size: Size, orientation: int) -> np.ndarray:
        return self._boxes(self._everywhere + self._frames.get(number, []), size, orientation)

    def by_frame(self, size: Size, orientation: int) -> dict[int, FrameBoxes]:
        return {
            number: FrameBoxes(self._boxes(listed, size, orientation), np.array([item.track for item in listed]))
            for number, listed in self._frames.items()
            if listed
        }

    def check_length(self, count: int, may_go_on: bool = False) -> None:
        """Refuse a list that was made for another number of frames. It `may_go_on` if the video's end is lost."""
        last = max(self._frames, default=-1)
        name = self._source.name
        if last >= count and not may_go_on:
            raise Error(
                f"{name}: the list has a frame {last}, but the last is {count - 1}, counted from 0; it was not copied"
            )
        # A list with empty rows accounts for every frame, as `vj detect`'s does. One that stops was interrupted.
        accounts_for_all = len(self._frames) == last + 1 > 1 and not all(self._frames.values())
        if accounts_for_all and last < count - 1:
            raise Error(
                f"{name}: the list has every frame up to {last}, and none of the {count - 1 - last} after it, so it was"
                f" not copied; if those have nothing to cover, add an empty row for frame {count - 1}"
            )

    def summary(self) -> str:
        numbers = [number for number, annotations in self._frames.items() if annotations]
        parts = [f"boxes in {len(numbers):,} of its frames, from {min(numbers)} to {max(numbers)}"] if numbers else []
        if self._everywhere:
            parts.append(f"{len(self._everywhere):,} without a frame's number, covered in every frame")
        return "the list has " + (", and ".join(parts) or "no boxes")

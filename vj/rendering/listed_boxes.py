"""What a list of boxes says of one image or video, frame by frame, and whether it fits."""

from collections import defaultdict

import numpy as np

from vj.errors import Error
from vj.files.inputs import Input
from vj.files.text import decimal
from vj.labels.annotations import Annotation, errors_at
from vj.labels.labelled_images import upright_boxes
from vj.rendering.track_gaps import FrameBoxes
from vj.scan.pyramid import Size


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
        self._frames: dict[int, list[Annotation]] = defaultdict(list)  # a frame with an empty row has no marks
        for annotation in annotations:
            # The list of a folder of frames may keep each one's number in the video that it came from.
            own = (
                self._frames[_frame_number(annotation)] if annotation.frame and source.has_frames else self._everywhere
            )
            if annotation.box:
                own.append(annotation)

    def content(self) -> list[object]:
        """All that decides what is covered."""
        annotations = [*self._everywhere, *(annotation for own in self._frames.values() for annotation in own)]
        return [
            (annotation.frame, annotation.track, annotation.box, annotation.size, annotation.relative)
            for annotation in annotations
        ]

    def _boxes(self, annotations: list[Annotation], size: Size, orientation: int) -> np.ndarray:
        return np.vstack(
            [np.zeros((0, 4)), *(upright_boxes([own], self._source.name, size, orientation) for own in annotations)]
        )

    def in_every_frame(self, size: Size, orientation: int) -> np.ndarray:
        return self._boxes(self._everywhere, size, orientation)

    def in_frame(self, number: int, size: Size, orientation: int) -> np.ndarray:
        return self._boxes(self._everywhere + self._frames.get(number, []), size, orientation)

    def by_frame(self, size: Size, orientation: int) -> dict[int, FrameBoxes]:
        return {
            number: FrameBoxes(
                self._boxes(annotations, size, orientation), np.array([annotation.track for annotation in annotations])
            )
            for number, annotations in self._frames.items()
            if annotations
        }

    def check_length(self, count: int, may_go_on: bool = False) -> None:
        """Refuse a list that was made for another number of frames. It `may_go_on` if the video's end is lost."""
        last, name = max(self._frames, default=-1), self._source.name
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

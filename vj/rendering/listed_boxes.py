"""What a list of boxes says of one image or video, frame by frame, and whether it fits."""

from collections import defaultdict

import numpy as np

from vj.detection.pyramid import Size
from vj.errors import Error
from vj.files.inputs import Input
from vj.files.labels.collecting import upright_boxes
from vj.files.labels.marks import Mark, blame
from vj.files.text import decimal
from vj.rendering.gaps import FrameBoxes


def _frame_number(mark: Mark) -> int:
    with blame(mark.file, mark.place):
        number = decimal("frame", mark.frame)
        if number < 0 or not number.is_integer():
            raise ValueError(f"frame is {mark.frame!r}, not a whole number from 0")
    return int(number)


class ListedBoxes:
    """A box without a frame's number belongs to every frame. Ignored boxes, and all classes, count like any other."""

    def __init__(self, source: Input, marks: list[Mark]) -> None:
        self._source = source
        self._everywhere: list[Mark] = []
        self._frames: dict[int, list[Mark]] = defaultdict(list)  # a frame with an empty row has no marks
        for mark in marks:
            # The list of a folder of frames may keep each one's number in the video that it came from.
            own = self._frames[_frame_number(mark)] if mark.frame and source.has_frames else self._everywhere
            if mark.box:
                own.append(mark)

    def content(self) -> list[object]:
        """All that decides what is covered."""
        marks = [*self._everywhere, *(mark for own in self._frames.values() for mark in own)]
        return [(mark.frame, mark.track, mark.box, mark.size, mark.relative) for mark in marks]

    def _boxes(self, marks: list[Mark], size: Size, orientation: int) -> np.ndarray:
        return np.vstack(
            [np.zeros((0, 4)), *(upright_boxes([own], self._source.name, size, orientation) for own in marks)]
        )

    def in_every_frame(self, size: Size, orientation: int) -> np.ndarray:
        return self._boxes(self._everywhere, size, orientation)

    def in_frame(self, number: int, size: Size, orientation: int) -> np.ndarray:
        return self._boxes(self._everywhere + self._frames.get(number, []), size, orientation)

    def by_frame(self, size: Size, orientation: int) -> dict[int, FrameBoxes]:
        return {
            number: FrameBoxes(self._boxes(marks, size, orientation), np.array([mark.track for mark in marks]))
            for number, marks in self._frames.items()
            if marks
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
        numbers = [number for number, marks in self._frames.items() if marks]
        parts = [f"boxes in {len(numbers):,} of its frames, from {min(numbers)} to {max(numbers)}"] if numbers else []
        if self._everywhere:
            parts.append(f"{len(self._everywhere):,} without a frame's number, covered in every frame")
        return "the list has " + (", and ".join(parts) or "no boxes")

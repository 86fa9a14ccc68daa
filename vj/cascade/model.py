"""A model as plain data: its sections, and the settings of its search, suppression and scores.

It knows nothing of training, scanning or files. The defaults are those that training gives a new model.
"""

import math
from dataclasses import dataclass, field
from typing import Any

from vj.cascade.landmarks import LandmarkModel
from vj.cascade.sections import FernSection, Role, Section
from vj.files.images.pixels import Size


@dataclass(frozen=True)
class Search:
    """Where windows are placed. OpenCV's rules have their own step, and no border."""

    rules: str = "vj"  # or "opencv", for its pyramid, its steps, and its grouping by neighbours
    scale_factor: float = 1.2  # from one pyramid level to the next
    first_scale: float = 1.0  # image pixels per pixel of the finest level
    step: int = 2  # pixels of a level between windows
    border: float = 0.25  # the share of a window that may lie outside the image
    largest_box: float = 100.0  # times the image's size; it matters only with a border
    # The last of several sections sees every second window mirrored. An object's windows then err less alike.
    mirrors: bool = False
    # Unless a detector has a `min_size`, it skips objects that are below both of these. A side is an area's root.
    smallest_side: float = 0.0  # pixels
    smallest_share: float = 0.0  # of the image's side


@dataclass(frozen=True)
class HeadStart:
    """What a window's sum starts from, if the first section is of ferns. Later sections inherit their share of it.

    Large windows are few, so it costs little time to let more of them through to the sections that look closer.
    """

    smallest: float = 0.0  # for windows of the smallest size that the model seeks by default, and any below it
    large: float = 0.0  # between the two, it grows with the logarithm of the size
    large_size: float = 3.0  # times that
    grey: float = 0.0  # added in a picture without colour, where the early sections are less sure

    def at(self, size: float, is_grey: bool) -> float:
        progress = min(math.log(max(size, 1), self.large_size), 1)
        return self.smallest + (self.large - self.smallest) * progress + self.grey * is_grey


@dataclass(frozen=True)
class Suppression:
    """How the many windows that pass around one object become one box. IoU is intersection over union."""

    top_k_iou: float = 0.5  # above this, two windows compete for a section's `top_k`
    merge_iou: float = 0.35  # above this, a window is merged into a better one
    margin_offset: float = 1.0  # added to each window's margin, so that one that only just passes has some weight
    covered_share: float = 0.65  # where two boxes share more of the smaller one's area, only the stronger stays
    rotation_penalty: float = 0.75  # times the strength of a box from a rotated image: most objects are upright
    same_class_iou: float = 1.0  # above this, too, only the stronger of two boxes of one class stays
    other_class_iou: float = 0.7  # and above this, only the stronger of two boxes of different classes
    # A box shows a mere part of an object if another of its class covers over `part_share` of it, and it has under
    # `part_strength` times that one's strength.
    part_share: float = 1.0
    part_strength: float = 0.5


@dataclass(frozen=True)
class SizePrior:
    """How a box's size changes its odds.

    An image has about as many objects of one size as of another, but far more small windows than large ones. So a box
    that is small for its image needs more evidence, and false boxes do not multiply with the pixels. If the image has
    other likely objects of that size, as a class photo does, the penalty shrinks.
    """

    neutral_size: float = 0.15  # a box's side, as a share of the image's, that changes nothing
    largest_size: float = 0.25  # a larger box is no likelier than this
    weight: float = 1.5  # the odds are multiplied by the size to this power
    peer_range: float = 0.5  # boxes whose sizes have logarithms this close are peers
    peer_weight: float = 2.0  # the odds are multiplied by 1 plus this times the expected number of peers


@dataclass(frozen=True)
class Scoring:
    """The odds that a box of strength s shows the object are (s / midpoint) ** slope, times the size prior's factor."""

    midpoint: float = 1.0
    slope: float = 1.0
    threshold: float = 0.5  # the least score that is reported by default
    size_prior: SizePrior | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """The first section scans the image, and each later one looks at the windows that the one before lets through."""

    sections: tuple[Section, ...]
    search: Search = Search()
    scoring: Scoring = Scoring()
    suppression: Suppression = Suppression()
    head_start: HeadStart = HeadStart()
    recipe: dict[str, Any] = field(default_factory=dict)  # how it was trained
    figures: dict[str, Any] = field(default_factory=dict)  # how it did on the validation set
    landmarks: LandmarkModel | None = None
    classes: tuple[str, ...] = ()  # the names that its labels gave; none if they gave none
    true_colour: bool = False  # it tells red from blue, so the order of an array's channels matters

    @property
    def window(self) -> Size:
        """Width and height of the smallest object that is found without enlarging the image."""
        width, height = (round(side * self.search.first_scale) for side in self.sections[0].scanned_box)
        return width, height

    def smallest_scale(self, image: Size) -> float:
        """The size from which it seeks objects in an image by default, in multiples of its window."""
        search = self.search
        if not search.smallest_side:
            return 1.0
        side = min(search.smallest_side, search.smallest_share * math.sqrt(math.prod(image)))
        return max(side / (search.first_scale * math.sqrt(math.prod(self.sections[0].scanned_box))), 1.0)

    @property
    def landmark_names(self) -> tuple[str, ...]:
        """Empty for a model without landmarks."""
        return self.landmarks.names if self.landmarks else ()

    @property
    def stretches_boxes(self) -> bool:
        """Whether a box may have another shape than the window that found it."""
        regressors = (section for section in self.sections if section.role == Role.BOX_REGRESSOR)
        return any(section.regression_ranges.log_stretch for section in regressors)

    @property
    def sees_colour(self) -> bool:
        return isinstance(self.sections[0], FernSection)

    @property
    def weak_classifier_count(self) -> int:
        return sum(int(section.stage_sizes.sum()) for section in self.sections)

    @property
    def stage_count(self) -> int:
        """Those of a box regressor do not count, because they reject nothing. A class scorer's count as one."""
        return sum(len(section.filtering_stages) for section in self.sections)

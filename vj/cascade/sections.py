"""A section of a cascade: stages of boosted trees or ferns that look at one window through one type of feature."""

from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass, field, replace
from enum import StrEnum
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np

from vj.boosting.ferns.ferns import Ferns
from vj.boosting.trees import Trees
from vj.features.cells.boxes import box_size_count
from vj.features.cells.cell_patches import CellPatchFormat, cell_patch_format
from vj.features.cells.channels import CELL, Normalisation
from vj.features.feature_types import FeatureType
from vj.features.gradient_channels import ChannelScales
from vj.features.integral_images import TILTED
from vj.features.patches import UNNORMALISED, PatchFormat, channel_format, grey_format
from vj.features.rectangles import Features
from vj.files.images.pixels import Size

OPENCV_CONTRAST_FLOOR = 10.0  # grey levels of standard deviation
MAX_SCANNED_CELLS = 48  # along a side of the window of a first section of ferns


class Role(StrEnum):
    CLASSIFIER = "classifier"  # each stage rejects the windows whose sum is below its threshold
    BOX_REGRESSOR = "box regressor"  # it rejects nothing: each stage predicts one of the offsets to the object
    LANDMARK_REGRESSOR = "landmark regressor"  # likewise, but the offsets move the landmarks of a finished box
    # Each stage scores one class. A window takes the class with the best sum, if that reaches the stage's threshold.
    CLASS_SCORER = "class scorer"


class RegressionRanges(NamedTuple):
    """The largest offsets of a box regressor. It has a stage for each that is not 0."""

    x: float = 0.2  # to the right, as a share of the window's mean side
    y: float = 0.2  # downwards
    log_scale: float = 0.35
    angle: float = 0.6  # radians, clockwise
    log_stretch: float = 0.0  # the width is multiplied by the stretch, and the height divided by it


def _no_features() -> Features:
    return Features(np.zeros((0, 3, 5), np.int32), np.zeros(0, np.int32))


def _no_trees() -> Trees:
    no_branches = np.zeros((0, 2), np.int32)
    return Trees.binary(np.zeros(0, np.float32), no_branches, no_branches.astype(np.float32), np.zeros(0, np.int32))


@dataclass(frozen=True, eq=False)
class Section(ABC):
    """A window passes a stage if the sum of its weak classifiers' votes reaches the stage's threshold."""

    window: Size  # what its features lie in: pixels or, for channels, cells
    _: KW_ONLY
    role: Role = Role.CLASSIFIER
    stage_sizes: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int32))  # in weak classifiers
    stage_thresholds: np.ndarray = field(default_factory=lambda: np.zeros(0, np.float32))
    cumulative: bool = True  # each stage's sum goes on from that of the stage before, as in a soft cascade
    regression_ranges: RegressionRanges = RegressionRanges()  # noqa: RUF009 - a tuple is immutable

    # These matter only for the sections after the first.
    inherited_share: float = 0.0  # if it is cumulative, its sum starts from this share of the sum of the section before
    top_k: int = 0  # of the windows that overlap, it looks at only so many, the best; 0 for all

    if TYPE_CHECKING:  # a field of the trees, and a constant of the ferns

        @property
        def feature_type(self) -> FeatureType: ...

    @property
    @abstractmethod
    def patch_format(self) -> PatchFormat | CellPatchFormat: ...

    @property
    @abstractmethod
    def object_pixels(self) -> tuple[float, float]:
        """How many pixels of this section's patch the object's box spans, across and down."""

    @property
    @abstractmethod
    def scanned_box(self) -> Size:
        """For a first section, the object's box in the pixels of a pyramid level."""

    @property
    @abstractmethod
    def tests_per_classifier(self) -> np.ndarray:
        """How many features each weak classifier tests on one window, if the trees are balanced."""

    @property
    @abstractmethod
    def feature_count(self) -> int: ...

    @abstractmethod
    def first_stages(self, count: int) -> Self: ...

    @property
    def filtering_stages(self) -> list[int]:
        """The size of each step at which it rejects windows. A class scorer has one, and a regressor none."""
        if self.role == Role.CLASS_SCORER:
            return [int(self.stage_sizes.sum())]
        return self.stage_sizes.tolist() if self.role == Role.CLASSIFIER else []

    def _with_stage_of(self, size: int, threshold: float, **classifiers: Any) -> Self:
        return replace(
            self,
            stage_sizes=np.append(self.stage_sizes, np.int32(size)),
            stage_thresholds=np.append(self.stage_thresholds, np.float32(threshold)),
            **classifiers,
        )


@dataclass(frozen=True, eq=False)
class TreeSection(Section):
    """Decision trees on weighted rectangles.

    At a node, a window goes left if its feature is below the threshold or, for local binary patterns, in the subset.
    """

    feature_type: FeatureType = FeatureType.HAAR
    features: Features = field(default_factory=_no_features)  # those that the trees refer to
    trees: Trees = field(default_factory=_no_trees)  # with float32 thresholds and votes
    # For local binary patterns, int32 (nodes, 8): a bit for each of the 256 patterns, set if it goes left.
    subsets: np.ndarray = field(default_factory=lambda: np.zeros((0, 8), np.int32))
    contrast_floor: float = OPENCV_CONTRAST_FLOOR  # for Haar features: a window that deviates no more is rejected
    channel_scales: ChannelScales = ChannelScales()  # noqa: RUF009
    context: float = 1.0  # after the first section: its window covers this many times the object's box

    @property
    def node_features(self) -> Features:
        """The feature of each node."""
        return self.features.pick(self.trees.features)

    @property
    def patch_format(self) -> PatchFormat:
        if self.feature_type == FeatureType.CHANNELS:
            return channel_format(self.window, self.channel_scales)
        floor = self.contrast_floor if self.feature_type == FeatureType.HAAR else UNNORMALISED
        planes = self.features.planes[self.trees.features]
        return grey_format(self.window, floor, tilted=bool((planes == TILTED).any()))

    @property
    def object_pixels(self) -> tuple[float, float]:
        pixels = CELL if self.feature_type == FeatureType.CHANNELS else 1
        return self.window[0] * pixels / self.context, self.window[1] * pixels / self.context

    @property
    def scanned_box(self) -> Size:
        return self.window

    @property
    def tests_per_classifier(self) -> np.ndarray:
        return np.ceil(np.log2(self.trees.sizes + 1))

    @property
    def feature_count(self) -> int:
        return len(self.trees.features)

    def first_stages(self, count: int) -> Self:
        sizes = self.trees.sizes[: self.stage_sizes[:count].sum()]
        nodes = slice(sizes.sum())
        trees = Trees.binary(
            self.trees.thresholds[nodes], self.trees.children[nodes], self.trees.branch_votes[nodes], sizes
        )
        return replace(
            self,
            features=self.node_features.pick(nodes),
            trees=trees,
            subsets=self.subsets[nodes],
            stage_sizes=self.stage_sizes[:count],
            stage_thresholds=self.stage_thresholds[:count],
        )

    def with_stage(self, trees: Trees, pool: Features, threshold: float) -> Self:
        """The section with one more stage, whose trees refer to the features of `pool`."""
        renumbered = trees._replace(features=len(self.features.planes) + np.arange(len(trees.features)))
        features = Features.join([self.features, pool.pick(trees.features)])
        return self._with_stage_of(
            len(trees.sizes), threshold, features=features, trees=Trees.join([self.trees, renumbered])
        )


@dataclass(frozen=True, eq=False)
class FernSection(Section):
    """Ferns on the box means of colour and gradient channels. Its window is centred on the object's box.

    A first section has no feature in its window's outermost cells, which only serve to normalise their neighbours.
    """

    feature_type: ClassVar[FeatureType] = FeatureType.CELLS

    object_size: tuple[float, float]  # the object's box, in cells
    ferns: Ferns  # whose features are pairs of boxes, as in `features/cells/boxes.py`
    vote_step: float  # what a vote of 1 adds to the sum
    normalisation: Normalisation = Normalisation()  # noqa: RUF009

    @property
    def sees_colour(self) -> bool:
        return self.role != Role.LANDMARK_REGRESSOR

    def patch_format_for(self, features: np.ndarray) -> CellPatchFormat:
        return cell_patch_format(self.window, box_size_count(features), self.normalisation, self.sees_colour)

    @property
    def patch_format(self) -> CellPatchFormat:
        return self.patch_format_for(self.ferns.features)

    @property
    def object_pixels(self) -> tuple[float, float]:
        return CELL * self.object_size[0], CELL * self.object_size[1]

    @property
    def scanned_box(self) -> Size:
        width, height = map(round, self.object_pixels)
        return width, height

    @property
    def tests_per_classifier(self) -> np.ndarray:
        return np.full(len(self.ferns.votes), self.ferns.depth)

    @property
    def feature_count(self) -> int:
        return self.ferns.thresholds.size

    def first_stages(self, count: int) -> Self:
        sizes = self.stage_sizes[:count]
        ferns = self.ferns.pick(slice(sizes.sum()))
        return replace(self, ferns=ferns, stage_sizes=sizes, stage_thresholds=self.stage_thresholds[:count])

    def with_stage(self, ferns: Ferns, threshold: float) -> Self:
        return self._with_stage_of(len(ferns.votes), threshold, ferns=Ferns.join([self.ferns, ferns]))


def no_ferns(depth: int) -> Ferns:
    return Ferns(np.zeros((0, depth, 2, 4), np.uint8), np.zeros((0, depth), np.int8), np.zeros((0, 2**depth), np.int8))

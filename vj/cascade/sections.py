"""A section of a cascade: stages of boosted trees that look at one window through one type of feature."""

from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from vj.boosting.trees import Trees
from vj.features.feature_types import FeatureType
from vj.features.gradient_channels import CELL, ChannelScales
from vj.features.integral_images import TILTED
from vj.features.patches import UNNORMALISED, PatchFormat, channel_format, grey_format
from vj.features.rectangles import Features
from vj.files.images.pixels import Size

OPENCV_CONTRAST_FLOOR = 10.0  # grey levels of standard deviation


class Role(StrEnum):
    CLASSIFIER = "classifier"  # each stage rejects the windows whose sum is below its threshold
    BOX_REGRESSOR = "box regressor"  # it rejects nothing: each stage predicts one of the offsets to the object


class RegressionRanges(NamedTuple):
    """The largest offsets of a box regressor."""

    x: float = 0.2  # to the right, as a share of the window's mean side
    y: float = 0.2  # downwards
    log_scale: float = 0.35
    angle: float = 0.6  # radians, clockwise


def _no_features() -> Features:
    return Features(np.zeros((0, 3, 5), np.int32), np.zeros(0, np.int32))


def _no_trees() -> Trees:
    no_branches = np.zeros((0, 2), np.int32)
    return Trees.binary(np.zeros(0, np.float32), no_branches, no_branches.astype(np.float32), np.zeros(0, np.int32))


@dataclass(frozen=True, eq=False)
class Section:
    """A window passes a stage if the sum of its trees' votes reaches the stage's threshold.

    At a node, a window goes left if its feature is below the threshold or, for local binary patterns, in the subset.
    """

    window: Size  # in pixels or, for gradient channels, in cells
    feature_type: FeatureType = FeatureType.HAAR
    role: Role = Role.CLASSIFIER
    features: Features = field(default_factory=_no_features)  # those that the trees refer to
    trees: Trees = field(default_factory=_no_trees)  # with float32 thresholds and votes
    # For local binary patterns, int32 (nodes, 8): a bit for each of the 256 patterns, set if it goes left.
    subsets: np.ndarray = field(default_factory=lambda: np.zeros((0, 8), np.int32))
    stage_sizes: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int32))  # the trees that each stage adds
    stage_thresholds: np.ndarray = field(default_factory=lambda: np.zeros(0, np.float32))
    cumulative: bool = True  # each stage's sum goes on from that of the stage before, as in a soft cascade
    contrast_floor: float = OPENCV_CONTRAST_FLOOR  # for Haar features: a window that deviates no more is rejected
    channel_scales: ChannelScales = ChannelScales()  # noqa: RUF009 - a tuple is immutable
    regression_ranges: RegressionRanges = RegressionRanges()  # noqa: RUF009

    # These matter only for the sections after the first.
    context: float = 1.0  # its window covers this many times the first section's, around the same centre
    inherited_share: float = 0.0  # if it is cumulative, its sum starts from this share of the sum of the section before
    top_k: int = 0  # of the windows that overlap, it looks at only so many, the best; 0 for all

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
    def object_size(self) -> tuple[float, float]:
        """How many pixels of this section's patch the first section's window spans, across and down."""
        pixels = CELL if self.feature_type == FeatureType.CHANNELS else 1
        return self.window[0] * pixels / self.context, self.window[1] * pixels / self.context

    def first_stages(self, count: int) -> "Section":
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

    def with_stage(self, trees: Trees, pool: Features, threshold: float) -> "Section":
        """The section with one more stage, whose trees refer to the features of `pool`."""
        renumbered = trees._replace(features=len(self.features.planes) + np.arange(len(trees.features)))
        return replace(
            self,
            features=Features.join([self.features, pool.pick(trees.features)]),
            trees=Trees.join([self.trees, renumbered]),
            stage_sizes=np.append(self.stage_sizes, np.int32(len(trees.sizes))),
            stage_thresholds=np.append(self.stage_thresholds, np.float32(threshold)),
        )

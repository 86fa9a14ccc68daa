"""A cascade as plain arrays. It knows nothing of how it was trained or how it is run."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from os import PathLike
from typing import Any, NamedTuple

import numpy as np

from vj.features.gradient_channels import CELL
from vj.features.integral_images import TILTED
from vj.features.patches import UNNORMALISED, PatchFormat, patch_format
from vj.features.rectangles import Features

MOVES = 4  # to the right, down, larger and clockwise


class Trees(NamedTuple):
    """Decision trees, one after another. Each node has its own feature; a stump is a tree of one node.

    A window goes left where the feature is below the threshold or, for local binary patterns, in the subset.
    """

    features: Features
    thresholds: np.ndarray  # float32 (nodes,)
    subsets: np.ndarray  # int32 (nodes, 8): 256 bits, for local binary patterns; else (nodes, 0)
    children: np.ndarray  # int32 (nodes, 2): how far ahead the left and right child are; 0 for a leaf
    votes: np.ndarray  # float32 (nodes, 2): what a left and a right leaf add to the sum
    sizes: np.ndarray  # int32 (trees,): nodes in each tree

    @staticmethod
    def join(parts: "list[Trees]") -> "Trees":
        features, *arrays = zip(*parts, strict=True)
        return Trees(Features(*map(np.concatenate, zip(*features, strict=True))), *map(np.concatenate, arrays))

    @staticmethod
    def none() -> "Trees":
        ints, floats = np.zeros(0, np.int32), np.zeros(0, np.float32)
        features = Features(ints.reshape(0, 3, 5), ints)
        return Trees(features, floats, ints.reshape(0, 0), ints.reshape(0, 2), floats.reshape(0, 2), ints)


@dataclass(frozen=True, eq=False)
class Section:
    """Stages that look at the same window. A window passes a stage if its sum reaches the stage's threshold."""

    window: tuple[int, int]  # width and height, in pixels or, with `channels`, in cells
    trees: Trees = field(default_factory=Trees.none)
    stage_sizes: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int32))  # trees that each stage adds
    stage_thresholds: np.ndarray = field(default_factory=lambda: np.zeros(0, np.float32))
    carry: bool = True  # each stage also counts the trees of all stages before it
    contrast_floor: float = 10.0  # a window whose grey levels deviate by this or less is rejected
    channels: bool = False  # features read gradient channels, and there is no contrast floor
    view: float = 1.0  # a later section's window covers this many times the first one's, around the same centre
    inherit: float = 0.0  # a later section's sum starts from this share of the sum before
    steers: bool = False  # a later section that rejects nothing: the sums of its `MOVES` stages move the window
    crowd: int = 0  # a later section looks at only this many of the windows in one place, the best; 0 for all

    @property
    def patterns(self) -> bool:
        """Whether the features are local binary patterns, which need no contrast."""
        return bool(self.trees.subsets.shape[1])

    @property
    def shape(self) -> PatchFormat:
        """That of the patches that the section judges."""
        floor = UNNORMALISED if self.patterns or self.channels else float(self.contrast_floor)
        return patch_format(self.window, floor, bool((self.trees.features.planes == TILTED).any()), self.channels)

    @property
    def view_size(self) -> tuple[float, float]:
        """How many of a patch's pixels the first section's window spans, across and down."""
        width, height = (side * (CELL if self.channels else 1) / self.view for side in self.window)
        return width, height

    def first(self, stages: int) -> "Section":
        """The section without its later stages."""
        sizes = self.trees.sizes[: self.stage_sizes[:stages].sum()]
        nodes = slice(sizes.sum())
        thresholds, subsets, children, votes = (array[nodes] for array in self.trees[1:5])
        trees = Trees(self.trees.features.pick(nodes), thresholds, subsets, children, votes, sizes)
        return replace(
            self, trees=trees, stage_sizes=self.stage_sizes[:stages], stage_thresholds=self.stage_thresholds[:stages]
        )

    def with_stage(self, trees: Trees, threshold: float) -> "Section":
        sizes = np.append(self.stage_sizes, np.int32(len(trees.sizes)))
        thresholds = np.append(self.stage_thresholds, np.float32(threshold))
        return replace(self, trees=Trees.join([self.trees, trees]), stage_sizes=sizes, stage_thresholds=thresholds)


@dataclass(frozen=True)
class Search:
    """Where windows are placed, and how those that pass become boxes."""

    rules: str = "vj"  # or "opencv": its pyramid, steps, skipping and grouping
    scale_factor: float = 1.2  # from one pyramid level to the next
    first_scale: float = 1.0  # image pixels per pixel of the finest level
    step: int = 2  # pixels of a level between windows
    border: float = 0.25  # the share of a window that may lie outside the image


@dataclass(frozen=True)
class Scoring:
    """The odds that a box of strength s shows the object are (s / midpoint) ** slope."""

    midpoint: float = 1.0
    slope: float = 1.0
    threshold: float = 0.5  # the least score that is reported by default
    by_size: bool = False  # the odds also count the box's size, relative to the image and to the other boxes


@dataclass(frozen=True, eq=False, repr=False)
class Cascade:
    """A detector's model, from `vj.train` or `vj.load`.

    The first section scans the image, and each later one judges what the one before lets through.
    `recipe` and `figures` record how the model was trained, and how it did on held-back samples.
    """

    sections: tuple[Section, ...]
    search: Search = Search()
    scoring: Scoring = Scoring()
    recipe: dict[str, Any] = field(default_factory=dict)
    figures: dict[str, Any] = field(default_factory=dict)

    @property
    def window(self) -> tuple[int, int]:
        """Width and height of the smallest object that is found without enlarging the image."""
        width, height = (round(side * self.search.first_scale) for side in self.sections[0].window)
        return width, height

    def by_stage(self) -> "Iterator[Cascade]":
        """The cascade as far as its first stage, its second, and so on. Steering does not count as one."""
        for index, section in enumerate(self.sections):
            for stage in range(0 if section.steers else len(section.stage_sizes)):
                yield replace(self, sections=(*self.sections[:index], section.first(stage + 1)))

    def description(self) -> dict[str, Any]:
        """All but the sections, ready for JSON."""
        return {
            "search": asdict(self.search),
            "scoring": asdict(self.scoring),
            "recipe": self.recipe,
            "figures": self.figures,
        }

    @staticmethod
    def described(sections: tuple[Section, ...], description: dict[str, Any]) -> "Cascade":
        search, scoring = Search(**description["search"]), Scoring(**description["scoring"])
        return Cascade(sections, search, scoring, description["recipe"], description["figures"])

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model as `.vj`, or as `.xml` for OpenCV. It replaces only a model, and only when complete."""
        from vj.cascade.storage import save  # it needs this module

        save(self, path)

    def __repr__(self) -> str:
        stages = sum(len(section.stage_sizes) for section in self.sections)
        trees = sum(len(section.trees.sizes) for section in self.sections)
        return f"<Cascade: {self.window[0]}x{self.window[1]} window, {stages} stages, {trees} weak classifiers>"

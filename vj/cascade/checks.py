"""What a model must satisfy before it is run. Kernels do not check bounds, so every index is checked here."""

import numpy as np

from vj.cascade.model import MOVES, Cascade, Section, Trees
from vj.errors import Error, number, whole_number
from vj.features.gradient_channels import CHANNELS
from vj.features.integral_images import FIRST_CHANNEL, GREY, LONGEST_SIDE, SHORTEST_SIDE, TILTED

MOST_SECTIONS = 8


def _require(condition: bool | np.bool_, problem: str) -> None:
    if not condition:
        raise Error(problem)


def _check_shapes(section: Section) -> None:
    trees = section.trees
    nodes, stages = trees.thresholds.size, section.stage_sizes.size
    expected: list[tuple[str, np.ndarray, type, list[tuple[int, ...]]]] = [
        ("rectangles", trees.features.rects, np.int32, [(nodes, 3, 5)]),
        ("planes", trees.features.planes, np.int32, [(nodes,)]),
        ("thresholds", trees.thresholds, np.float32, [(nodes,)]),
        ("subsets", trees.subsets, np.int32, [(nodes, 0), (nodes, 8)]),
        ("children", trees.children, np.int32, [(nodes, 2)]),
        ("votes", trees.votes, np.float32, [(nodes, 2)]),
        ("tree sizes", trees.sizes, np.int32, [(trees.sizes.size,)]),
        ("stage sizes", section.stage_sizes, np.int32, [(stages,)]),
        ("stage thresholds", section.stage_thresholds, np.float32, [(stages,)]),
    ]
    for name, array, dtype, shapes in expected:
        _require(array.dtype == dtype and array.shape in shapes, f"the {name} have the wrong type or shape")
        _require(np.isfinite(array).all(), f"the {name} are not all finite")
    _require(stages > 0, "there are no stages")
    _require((section.stage_sizes > 0).all() and (trees.sizes > 0).all(), "a stage or a tree is empty")
    _require(section.stage_sizes.sum(dtype=np.int64) == len(trees.sizes), "the stages do not add up to the trees")
    _require(trees.sizes.sum(dtype=np.int64) == nodes, "the trees do not add up to the nodes")


def _check_trees(trees: Trees) -> None:
    ahead = np.repeat(np.cumsum(trees.sizes), trees.sizes) - np.arange(len(trees.children))
    _require((trees.children >= 0).all(), "a tree loops back on itself")
    _require((trees.children < ahead[:, None]).all(), "a node's child is outside its tree")


def _check_features(section: Section) -> None:
    features, (width, height) = section.trees.features, section.window
    planes = (
        [GREY]
        if section.patterns
        else range(FIRST_CHANNEL, FIRST_CHANNEL + CHANNELS)
        if section.channels
        else [GREY, TILTED]
    )
    _require(
        np.isin(features.planes, planes).all() and not (section.patterns and section.channels),
        "a feature's kind is unknown",
    )
    _require(features.fit(section.window, section.patterns), f"a rectangle is outside the {width}x{height} window")
    sizes = np.abs(features.rects[..., 2:].astype(np.float64)).prod(axis=2).sum(axis=1)
    _require((sizes * 255 * (1 + (features.planes == TILTED)) < 2**31).all(), "a rectangle's weight is too large")


def check(cascade: Cascade) -> Cascade:
    """Return the cascade, or raise an `Error` that says what is wrong with it."""
    _require(1 <= len(cascade.sections) <= MOST_SECTIONS, f"a model has 1 to {MOST_SECTIONS} sections")
    _require(not cascade.sections[0].channels, "the first section must read grey pixels")
    _require(
        not cascade.sections[0].steers and not cascade.sections[-1].steers, "the first and last section must judge"
    )
    _require(len(cascade.sections) == 1 or cascade.search.rules == "vj", "OpenCV's rules allow one section only")
    for section in cascade.sections:
        _require(
            len(section.window) == 2 and {type(section.carry), type(section.channels), type(section.steers)} == {bool},
            "a section is malformed",
        )
        for side in section.window:
            whole_number("a side of the window", side, SHORTEST_SIDE, LONGEST_SIDE // (4 if section.channels else 1))
        number("a section's view", section.view, 0.25, 4)
        number("a section's inherited share", section.inherit, 0, 1)
        whole_number("a section's crowd", section.crowd, 0, 1000)
        number("the contrast floor", section.contrast_floor, 0, 255)
        _check_shapes(section)
        _require(
            not section.steers or (len(section.stage_sizes) == MOVES and not section.carry), "a section steers wrongly"
        )
        _check_trees(section.trees)
        _check_features(section)
    search, scoring = cascade.search, cascade.scoring
    _require(search.rules in ("vj", "opencv"), f"the search rules {search.rules!r} are unknown")
    number("the scale factor", search.scale_factor, 1.01, 4)
    number("the first scale", search.first_scale, 1, 1 if search.rules == "opencv" else 4)
    whole_number("the step", search.step, 1, 2)
    number("the border", search.border, 0, 0.45)
    number("the scores' midpoint", scoring.midpoint, 1e-9, 1e9)
    number("the scores' slope", scoring.slope, 0.01, 20)
    _require(isinstance(scoring.by_size, bool), "the scoring is malformed")
    number("the threshold", scoring.threshold, 0, 1)
    _require(
        isinstance(cascade.recipe, dict) and isinstance(cascade.figures, dict), "the recipe or figures are malformed"
    )
    return cascade

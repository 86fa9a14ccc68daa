"""What a model must satisfy before it is run. Kernels do not check bounds, so every index is checked here."""

from dataclasses import asdict
from typing import cast

import numpy as np

from vj.boosting.ferns.ferns import MAX_FERN_DEPTH
from vj.boosting.trees import Trees
from vj.cascade.landmarks import MAX_LANDMARKS, MAX_STEPS, MAX_TILES, LandmarkModel
from vj.cascade.model import HeadStart, Model, Scoring, Search
from vj.cascade.sections import MAX_SCANNED_CELLS, FernSection, Role, Section, TreeSection
from vj.errors import Error, number, whole_number
from vj.features.cells.boxes import BOX_SIDES
from vj.features.cells.channels import CELL, CELL_CHANNELS, GREEN_MAGENTA, RED_BLUE
from vj.features.feature_types import FeatureType
from vj.features.gradient_channels import CHANNELS, LONGEST_CHANNEL_SIDE
from vj.features.integral_images import FIRST_CHANNEL, GREY, LONGEST_SIDE, SHORTEST_SIDE, TILTED

MAX_SECTIONS = 8
MAX_CLASSES = 100

_LONGEST_TILE_COLUMN = 128  # cells

_PLANES = {
    FeatureType.HAAR: [GREY, TILTED],
    FeatureType.LBP: [GREY],
    FeatureType.CHANNELS: list(range(FIRST_CHANNEL, FIRST_CHANNEL + CHANNELS)),
}


def _require(condition: bool | np.bool_, problem: str) -> None:
    if not condition:
        raise Error(problem)


def _check_types(expected: list[tuple[str, np.ndarray, type, tuple[int, ...]]]) -> None:
    for name, array, dtype, shape in expected:
        _require(array.dtype == dtype and array.shape == shape, f"the {name} have the wrong type or shape")
        _require(np.isfinite(array).all(), f"the {name} are not all finite")


def _check_arrays(section: TreeSection) -> None:
    trees = section.trees
    features = section.features
    nodes = trees.thresholds.size

    expected: list[tuple[str, np.ndarray, type, tuple[int, ...]]] = [
        ("planes", features.planes, np.int32, (features.planes.size,)),
        ("rectangles or their planes", features.rects, np.int32, (features.planes.size, 3, 5)),
        ("nodes' features", trees.features, np.int64, (nodes,)),
        ("thresholds", trees.thresholds, np.float32, (nodes,)),
        ("subsets", section.subsets, np.int32, (nodes if section.feature_type == FeatureType.LBP else 0, 8)),
        ("children", trees.children, np.int32, (nodes, 2)),
        ("leaves' votes", trees.leaves, np.int32, (nodes, 2)),
        ("votes", trees.votes, np.float32, (trees.votes.size, 1)),
        ("tree sizes", trees.sizes, np.int32, (trees.sizes.size,)),
    ]
    _check_types(expected)
    _require((trees.sizes > 0).all(), "a stage or a tree is empty")
    _require(section.stage_sizes.sum(dtype=np.int64) == len(trees.sizes), "the stages do not add up to the trees")
    _require(trees.sizes.sum(dtype=np.int64) == nodes, "the trees do not add up to the nodes")


def _check_trees(trees: Trees, feature_count: int) -> None:
    nodes_left = np.repeat(np.cumsum(trees.sizes), trees.sizes) - np.arange(len(trees.children))
    _require((trees.children >= 0).all(), "a tree loops back on itself")
    _require((trees.children < nodes_left[:, None]).all(), "a node's child is outside its tree")
    _require(((trees.features >= 0) & (trees.features < feature_count)).all(), "a node's feature is missing")
    _require(((trees.leaves >= 0) & (trees.leaves < len(trees.votes))).all(), "a leaf's vote is missing")


def _check_features(section: TreeSection) -> None:
    features = section.features
    width, height = section.window
    _require(np.isin(features.planes, _PLANES[section.feature_type]).all(), "a feature's kind is unknown")
    fits = features.fit_into(section.window, section.feature_type)
    _require(fits, f"a rectangle is outside the {width}x{height} window")
    weighted_areas = np.abs(features.rects[..., 2:].astype(np.float64)).prod(axis=2).sum(axis=1)
    weighted_areas[features.planes == TILTED] *= 2  # a tilted rectangle covers twice its width times its height
    _require((weighted_areas * 255 < 2**31).all(), "a rectangle's weight is too large")


def _check_constants(constants: dict[str, float]) -> None:
    for name, value in constants.items():
        number(name, value, 1e-3, 1e3)


def _check_tree_section(section: TreeSection) -> None:
    _require(section.feature_type in _PLANES, "a section is malformed")
    longest_side = LONGEST_CHANNEL_SIDE if section.feature_type == FeatureType.CHANNELS else LONGEST_SIDE
    for side in section.window:
        whole_number("a side of the window", side, SHORTEST_SIDE, longest_side)
    number("a section's context (view, in format 1)", section.context, 0.25, 4)
    number("the contrast floor", section.contrast_floor, 0, 255)
    _check_constants(section.channel_scales._asdict())
    _check_arrays(section)
    _check_trees(section.trees, len(section.features.planes))
    _check_features(section)


def _check_fern_section(section: FernSection, scans: bool) -> None:
    longest_side = MAX_SCANNED_CELLS if scans else LONGEST_CHANNEL_SIDE
    if section.role == Role.LANDMARK_REGRESSOR:
        longest_side = _LONGEST_TILE_COLUMN
    for side, object_side in zip(section.window, section.object_size, strict=True):
        whole_number("a side of the window", side, SHORTEST_SIDE, longest_side)
        number("a side of the object", object_side, 1, 4 * side)
    number("the vote step", section.vote_step, 2**-16, 1)
    direction_gain, brightness_gain, noise = section.normalisation
    number("the channels' noise", noise, 1, 255)
    for gain in (direction_gain, brightness_gain):
        number("a channel's gain", gain, 1, 255)
    features, thresholds, votes = section.ferns
    count = int(section.stage_sizes.sum(dtype=np.int64))
    depth = whole_number("the ferns' depth", thresholds.size // count, 1, MAX_FERN_DEPTH)
    _check_types([
        ("ferns' features", features, np.uint8, (count, depth, 2, 4)),
        ("ferns' thresholds", thresholds, np.int8, (count, depth)),
        ("ferns' votes", votes, np.int8, (count, 2**depth)),
    ])  # fmt: skip
    boxes = features.reshape(-1, 4).astype(np.int64)
    channels, corners, sides = boxes[:, 0], boxes[:, 1:3], boxes[:, 3:]
    _require((channels < CELL_CHANNELS).all() and np.isin(sides, BOX_SIDES).all(), "a feature's kind is unknown")
    _require(section.sees_colour or not np.isin(channels, (RED_BLUE, GREEN_MAGENTA)).any(), "landmarks read no colour")
    margin = scans * (sides > 0)
    inside = (corners >= margin) & (corners + np.maximum(sides, 1) <= section.window - margin)
    _require(inside.all(), "a box is outside the {}x{} window".format(*section.window))


def _check_section(section: Section, scans: bool) -> None:
    well_typed = isinstance(section.role, Role) and isinstance(section.cumulative, bool)
    _require(well_typed and len(section.window) == 2, "a section is malformed")
    number("a section's inherited share", section.inherited_share, 0, 1)
    whole_number("a section's top-k (crowd, in format 1)", section.top_k, 0, 1000)
    for name, limit in section.regression_ranges._asdict().items():
        number(name, limit, 0, 1e3)
    stages = section.stage_sizes.size
    _check_types([
        ("stage sizes", section.stage_sizes, np.int32, (stages,)),
        ("stage thresholds", section.stage_thresholds, np.float32, (stages,)),
    ])  # fmt: skip
    _require(stages > 0, "there are no stages")
    _require((section.stage_sizes > 0).all(), "a stage or a tree is empty")
    if section.role == Role.BOX_REGRESSOR:
        separate_stages = stages == np.count_nonzero(section.regression_ranges) and not section.cumulative
        _require(separate_stages, "a box regressor needs a separate stage for each of its offsets")
    if isinstance(section, FernSection):
        _check_fern_section(section, scans)
    else:
        _check_tree_section(cast(TreeSection, section))


def _check_landmarks(landmarks: LandmarkModel) -> None:
    names, order, section = landmarks.names, landmarks.mirror_order, landmarks.section
    count = whole_number("the number of landmarks", len(names), 1, MAX_LANDMARKS)
    _require(all(isinstance(name, str) for name in names) and len(set(names)) == count, "a landmark's name is faulty")
    for partner in order:
        whole_number("a landmark's mirror image", partner, 0, count - 1)
    _require(not order or sorted(order) == list(range(count)), "the landmarks' mirror order is faulty")
    _check_types([("points of the mean shape", landmarks.mean_shape, np.float32, (count, 2))])
    is_regressor = section.role == Role.LANDMARK_REGRESSOR and not section.cumulative
    _require(isinstance(section, FernSection) and is_regressor, "the landmarks' section is malformed")
    _check_section(section, scans=False)
    tiles = whole_number("the number of tiles", landmarks.tiles, 1, MAX_TILES)
    _require(tiles * (section.window[0] + 1) == section.window[1] + 1, "the tiles do not fill their window")
    whole_number("the number of landmark steps", len(landmarks.steps), 1, MAX_STEPS)
    for span, anchors, moves in landmarks.steps:
        number("a tile's span", span, 0.01, 10)
        _check_types([
            ("tiles' anchors", anchors, np.float32, (tiles, count)),
            ("landmarks' moves", moves, np.float32, (max(moves.size // (2 * count), 1), count, 2)),
        ])  # fmt: skip
    moves_in_all = sum(len(step.moves) for step in landmarks.steps)
    _require(moves_in_all == len(section.stage_sizes), "the landmarks need a stage for each move")


def _check_classes(model: Model) -> None:
    names, last = model.classes, model.sections[-1]
    count = whole_number("the number of classes", len(names), 0, MAX_CLASSES)
    _require(all(isinstance(name, str) for name in names) and len(set(names)) == count, "a class's name is faulty")
    if count > 1 or last.role == Role.CLASS_SCORER:
        is_scorer = last.role == Role.CLASS_SCORER and isinstance(last, FernSection) and not last.cumulative
        _require(is_scorer and len(last.stage_sizes) == max(count, 1), "each class needs a stage of a class scorer")


def _check_search(search: Search) -> None:
    _require(search.rules in ("vj", "opencv"), f"the search rules {search.rules!r} are unknown")
    number("the scale factor", search.scale_factor, 1.01, 4)
    number("the first scale", search.first_scale, 1, 1 if search.rules == "opencv" else 4)
    whole_number("the step", search.step, 1, 2)
    number("the border", search.border, 0, 0.45)
    number("the largest box", search.largest_box, 1, 100)
    _require(isinstance(search.mirrors, bool), "the search's mirrors must be true or false")
    number("the smallest side", search.smallest_side, 0, 1e7)
    number("the smallest share", search.smallest_share, 0, 10)


def _check_head_start(head_start: HeadStart, first: Section) -> None:
    for amount in (head_start.smallest, head_start.large, head_start.grey):
        steps = 8000 * first.vote_step if isinstance(first, FernSection) else 0  # two of them fit into 16 bits
        number("a head start", amount, -steps, steps)
    number("the size for the whole head start", head_start.large_size, 1.01, 1000)


def _check_scoring(scoring: Scoring) -> None:
    number("the scores' midpoint", scoring.midpoint, 1e-9, 1e9)
    number("the scores' slope", scoring.slope, 0.01, 20)
    number("the threshold", scoring.threshold, 0, 1)
    if scoring.size_prior is not None:
        constants = asdict(scoring.size_prior)
        number("peer_weight", constants.pop("peer_weight"), 0, 1e3)
        _check_constants(constants)


def check_model(model: Model) -> None:
    """Raise an `Error` that says what is wrong with the model, if anything is."""
    sections = model.sections
    _require(1 <= len(sections) <= MAX_SECTIONS, f"a model has 1 to {MAX_SECTIONS} sections")
    first = sections[0]
    _require(all(type(section) is type(first) for section in sections), "a model has either trees or ferns")
    if isinstance(first, TreeSection):
        _require(first.feature_type != FeatureType.CHANNELS, "the first section must read grey pixels")
    else:
        _require(model.search.rules == "vj" and model.search.step == CELL, "ferns scan by vj's rules, cell by cell")
    ends_well = first.role == Role.CLASSIFIER and sections[-1].role != Role.BOX_REGRESSOR
    _require(ends_well, "the first and last section must be classifiers")
    _require(all(section.role != Role.CLASS_SCORER for section in sections[:-1]), "a class scorer must come last")
    _require(len(sections) == 1 or model.search.rules == "vj", "OpenCV's rules allow one section only")
    for index, section in enumerate(sections):
        _check_section(section, scans=index == 0)
    _require(all(section.role != Role.LANDMARK_REGRESSOR for section in sections), "a section is malformed")
    if model.landmarks:
        _require(model.sees_colour, "only a model of ferns can have landmarks")
        _check_landmarks(model.landmarks)
    _check_classes(model)
    _require(model.true_colour in (False, model.sees_colour), "only a model of ferns can see true colour")
    _check_search(model.search)
    _check_head_start(model.head_start, first)
    _check_scoring(model.scoring)
    _check_constants(asdict(model.suppression))
    number("merge_iou", model.suppression.merge_iou, 0, 0.99)  # a window must be merged with itself
    _require(isinstance(model.recipe, dict) and isinstance(model.figures, dict), "the recipe or figures are malformed")

"""OpenCV's cascade files: the layout of `opencv_traincascade`, and the older one of `haartraining`."""

import itertools
import json
import re
from typing import NamedTuple

import numpy as np

from vj.boosting.trees import Trees
from vj.cascade.format_1 import SUPPRESSION, model_from_keys
from vj.cascade.model import Model, Scoring, Search
from vj.cascade.sections import OPENCV_CONTRAST_FLOOR, TreeSection
from vj.cascade.xml.elements import content_of, lists_of, made_plain, number_of_each, parse_lists, text_of, texts_of
from vj.errors import Error, cause
from vj.features.feature_types import FeatureType
from vj.features.integral_images import GREY, TILTED
from vj.features.rectangles import Features

THRESHOLD_SLACK = np.float32(1e-5)  # OpenCV lowers every stage's threshold by this on loading

NOTE = "vj "  # starts a comment with what XML has no place for: a model's search, scoring, recipe and figures

# Under OpenCV's rules a box's strength is its count of windows, plus less than one to break ties.
# A score of one half then stands for four windows, as `minNeighbors=3` asks.
_SCORING = Scoring(midpoint=4.0)
_SEARCH = Search("opencv", scale_factor=1.1, border=0.0)

# Numbers and their items have no letter r, so the next one is that of the end tag. <tilted> may be left out.
_HAAR_FEATURE = re.compile(rb"<rects>([^r]*)rects>\s*(?:<tilted>([^<]*))?")
_OLD_NODE = re.compile(rb"<_>\s*(<_>\s*)?<(?:feature|threshold|left_|right_)")  # a root's item is its tree's first


class _Nodes(NamedTuple):
    """What the file says of its nodes, a row for each, tree after tree."""

    rects: np.ndarray  # int32 (n, 3, 5)
    planes: np.ndarray
    tests: np.ndarray  # (n, 1): a threshold; or (n, 8): a subset
    children: np.ndarray  # (n, 2)
    votes: np.ndarray  # (n, 2)
    positions: np.ndarray  # within its tree

    def pick(self, chosen: np.ndarray | slice) -> _Nodes:
        return _Nodes(*(column[chosen] for column in self))


def _integers(numbers: np.ndarray, what: str) -> np.ndarray:
    if not ((numbers == np.rint(numbers)) & (numbers >= -(2**31)) & (numbers < 2**31)).all():
        raise Error(f"{what} must be whole numbers")
    return numbers.astype(np.int32)


def _indices(values: np.ndarray, counts: np.ndarray | int, what: str) -> np.ndarray:
    is_wrong = ~((values == np.rint(values)) & (values >= 0) & (values < counts))
    if is_wrong.any():
        count = np.broadcast_to(counts, values.shape)[is_wrong][0]
        raise Error(f"{what} {values[is_wrong][0]:g} is out of range: there are {count}")
    return values.astype(np.int64)


def _positions(sizes: np.ndarray) -> np.ndarray:
    """0, 1, 2 and so on within each of some groups."""
    return np.arange(sizes.sum()) - np.repeat(sizes.cumsum() - sizes, sizes)


def _children(targets: np.ndarray, is_leaf: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """How far ahead each branch's child is, from its number within the tree. The trees have `sizes` nodes."""
    ahead = (
        _indices(np.where(is_leaf, 0, targets), np.repeat(sizes, sizes)[:, None], "node") - _positions(sizes)[:, None]
    )
    if (ahead[~is_leaf] <= 0).any():
        raise Error("a tree loops back on itself")
    return np.where(is_leaf, 0, ahead)


def _haar_features(xml: bytes) -> Features:
    features = _HAAR_FEATURE.findall(xml)
    if len(features) != xml.count(b"<rects") or sum(bool(flag) for _, flag in features) != xml.count(b"<tilted"):
        raise Error("a feature's <rects> or <tilted> holds something other than numbers")
    lists = parse_lists([rects for rects, _ in features], "rects", mostly_whole=True)
    counts, rest = np.divmod(lists.lengths, 5)
    if len(wrong := lists.lengths[(rest > 0) | (counts < 1) | (counts > 3)]):
        raise Error(f"a feature has {wrong[0]} numbers, in place of five for each of 1 to 3 rectangles")
    rects = np.zeros((len(counts), 3, 5), np.int32)
    rects[np.arange(3) < counts[:, None]] = _integers(lists.numbers, "rectangles and their weights").reshape(-1, 5)
    is_tilted = parse_lists([flag or b"0" for _, flag in features], "tilted", mostly_whole=True).rows(1, "tilted")[:, 0]
    return Features(rects, np.where(is_tilted, TILTED, GREY).astype(np.int32))


def _pattern_features(xml: bytes) -> Features:
    cells = lists_of(xml, "rect", xml.count(b"<rect"), mostly_whole=True).rows(4, "rect")
    rects = np.zeros((len(cells), 3, 5), np.int32)
    rects[:, 0, :4] = _integers(cells, "rectangles")
    rects[:, 0, 4] = 1
    return Features(rects, np.full(len(cells), GREY, np.int32))


def _read_new_layout(xml: bytes, head: bytes) -> tuple[_Nodes, np.ndarray, np.ndarray]:
    """The nodes, and each stage's number of trees and its threshold.

    A node is left, right, feature, then a threshold or a subset. A child of 0 or less is minus a leaf's index.
    """
    kind = text_of(head, "featureType").strip().strip(b'"').decode(errors="replace")
    if kind not in ("HAAR", "LBP"):
        raise Error(f"its features are {kind or 'unnamed'}; only HAAR and LBP cascades can be run, as in OpenCV 4")
    features = (_pattern_features if kind == "LBP" else _haar_features)(content_of(xml, "features"))
    stages = content_of(xml, "stages")
    of_stages = [texts_of(stage, "internalNodes") for stage in stages.split(b"<weakClassifiers")[1:]]
    trees = parse_lists([text for texts in of_stages for text in texts], "internalNodes")
    leaves = lists_of(stages, "leafValues", len(trees.lengths))
    if stages.count(b"<leafValues") != len(trees.lengths):
        raise Error("a tree lacks its <internalNodes>")
    width = 11 if kind == "LBP" else 4
    sizes, rest = np.divmod(trees.lengths, width)
    for tree in np.flatnonzero((rest > 0) | (sizes == 0) | (leaves.lengths != sizes + 1))[:1]:
        raise Error(f"a tree has {trees.lengths[tree]} numbers for its nodes, and {leaves.lengths[tree]} leaves")

    rows = trees.numbers.reshape(-1, width)
    is_leaf = ~(rows[:, :2] > 0)
    children = _children(rows[:, :2], is_leaf, sizes)
    first_leaves = np.repeat(leaves.lengths.cumsum() - leaves.lengths, sizes)[:, None]
    leaf_indices = _indices(np.where(is_leaf, -rows[:, :2], 0), np.repeat(sizes + 1, sizes)[:, None], "leaf")
    votes = np.where(is_leaf, leaves.numbers[first_leaves + leaf_indices], 0)
    rects, planes = features.pick(_indices(rows[:, 2], len(features.planes), "feature"))
    nodes = _Nodes(rects, planes, rows[:, 3:], children, votes, _positions(sizes))
    return nodes, np.array(list(map(len, of_stages))), number_of_each(stages, "stageThreshold", len(of_stages))


def _read_old_layout(xml: bytes) -> tuple[_Nodes, np.ndarray, np.ndarray]:
    """Like OpenCV 4, this runs the stages in the order given, whatever their <parent> and <next> say."""
    stages = content_of(xml, "stages")
    of_stages = [list(map(bool, _OLD_NODE.findall(stage))) for stage in stages.split(b"<trees>")[1:]]
    is_root = np.array([flag for flags in of_stages for flag in flags], bool)
    sizes = np.diff(np.flatnonzero(is_root), append=len(is_root))
    features = _haar_features(stages)
    sides = [re.findall(rb"<%b_(val|node)>([^<]*)" % side, stages) for side in (b"left", b"right")]
    if not sizes.sum() == len(is_root) == len(features.planes) == len(sides[0]) == len(sides[1]):
        raise Error("a node lacks its feature or a branch")
    branches = [branch for pair in zip(*sides, strict=True) for branch in pair]
    is_leaf = np.array([kind == b"val" for kind, _ in branches], bool).reshape(-1, 2)
    values = parse_lists([text for _, text in branches], "left_val").rows(1, "left_val").reshape(-1, 2)
    thresholds = number_of_each(stages, "threshold", len(is_root))[:, None]
    children = _children(values, is_leaf, sizes)
    nodes = _Nodes(*features, thresholds, children, np.where(is_leaf, values, 0), _positions(sizes))
    return nodes, np.array(list(map(sum, of_stages))), number_of_each(stages, "stage_threshold", len(of_stages))


def _replace_nans(stage: _Nodes, threshold: float) -> None:
    """`opencv_traincascade` can write NaN leaves, and in OpenCV a NaN sum passes. So does a large enough vote."""
    lowest_votes = np.fmin(stage.votes, 0).min(axis=1)
    lowest_sum = np.minimum.reduceat(lowest_votes, np.flatnonzero(stage.positions == 0)).sum()
    stage.votes[np.isnan(stage.votes)] = max(threshold - lowest_sum, 0) + 1


def _repeats(earlier: _Nodes, later: _Nodes) -> bool:
    """Whether a stage starts with all trees of the one before, and has more."""
    count = len(earlier.planes)
    has_more = len(later.planes) > count and later.positions[count] == 0
    return has_more and all(map(np.array_equal, earlier, later.pick(slice(count)), strict=True))


def _section(window: np.ndarray, nodes: _Nodes, stage_sizes: np.ndarray, thresholds: np.ndarray) -> TreeSection:
    if not len(nodes.planes):
        raise Error("the cascade has no stages")
    starts = np.append(np.flatnonzero(nodes.positions == 0), len(nodes.planes))[np.append(0, stage_sizes.cumsum())]
    spans = list(itertools.starmap(slice, itertools.pairwise(starts.tolist())))
    if np.isnan(nodes.votes).any():
        for span, threshold in zip(spans, thresholds, strict=True):
            _replace_nans(nodes.pick(span), threshold)
    # In the files that vj writes, a stage that carries on the sum of the one before repeats its trees.
    cumulative = len(spans) > 1 and all(itertools.starmap(_repeats, itertools.pairwise(map(nodes.pick, spans))))
    if cumulative:
        nodes = nodes.pick(spans[-1])
        stage_sizes = np.diff(stage_sizes, prepend=0)
    is_lbp = nodes.tests.shape[1] > 1
    width, height = _integers(window, "the window's sides").tolist()
    return TreeSection(
        (width, height),
        FeatureType.LBP if is_lbp else FeatureType.HAAR,
        Features(nodes.rects, nodes.planes),
        Trees.binary(
            np.zeros(len(nodes.tests), np.float32) if is_lbp else nodes.tests[:, 0].astype(np.float32),
            nodes.children.astype(np.int32),
            nodes.votes.astype(np.float32),
            np.diff(np.flatnonzero(nodes.positions == 0), append=len(nodes.planes)).astype(np.int32),
        ),
        subsets=_integers(nodes.tests, "subsets") if is_lbp else np.zeros((0, 8), np.int32),
        stage_sizes=stage_sizes.astype(np.int32),
        stage_thresholds=thresholds.astype(np.float32) - THRESHOLD_SLACK,
        cumulative=cumulative,
        contrast_floor=OPENCV_CONTRAST_FLOOR,
    )


def _read_plain(xml: bytes) -> TreeSection:
    head, has_stages, _ = xml.partition(b"<stages>")
    if not (has_stages and b"<opencv_storage" in head and xml.rfind(b"</opencv_storage>") > 0):
        raise Error("the XML is not an OpenCV cascade: it has no <opencv_storage> with <stages>")
    with np.errstate(over="ignore", invalid="ignore"):  # what overflows is refused later, as not finite
        if b"<size>" in head:
            return _section(lists_of(head, "size", 1).rows(2, "size")[0], *_read_old_layout(xml))
        sides = parse_lists([text_of(head, "width"), text_of(head, "height")], "width")
        return _section(sides.rows(1, "width")[:, 0], *_read_new_layout(xml, head))


def decode(content: bytes) -> Model:
    # Licence comments often hold "--" or stray bytes, which OpenCV lets pass and an XML parser does not.
    xml = re.sub(rb"(?s)<!--.*?(?:-->|\Z)", b" ", content)
    try:
        section = _read_plain(xml)
    except Error:
        section = _read_plain(made_plain(xml))
    if not (note := re.search(rb"(?s)\A.{0,64}?<!--%b(.*?)-->" % NOTE.encode(), content)):
        return Model((section,), _SEARCH, _SCORING, SUPPRESSION, recipe={"name": "imported"})
    try:
        return model_from_keys((section,), json.loads(note[1]))
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise Error(f"the comment that vj wrote at its top is damaged ({cause(error)}); delete it") from error

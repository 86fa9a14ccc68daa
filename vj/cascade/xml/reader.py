"""OpenCV's cascade files: the layout of `opencv_traincascade`, and the older one of `haartraining`."""

import codecs
import itertools
import json
import math
import re
from collections.abc import Iterator
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from vj.boosting.trees import Trees
from vj.cascade.format_1 import SUPPRESSION, model_from_keys
from vj.cascade.model import Model, Scoring, Search
from vj.cascade.sections import OPENCV_CONTRAST_FLOOR, TreeSection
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


class _Feature(NamedTuple):
    rects: list[list[float]]
    plane: int


class _Node(NamedTuple):
    """What the file says of one node, until all are gathered into arrays."""

    feature: _Feature
    threshold: float
    subset: list[float]
    children: list[int]
    votes: list[float]


_Stage = tuple[float, list[list[_Node]]]  # threshold, trees


def _child(parent: Element, tag: str) -> Element:
    child = parent.find(tag)
    if child is None:
        raise Error(f"<{tag}> is missing")
    return child


def _numbers(element: Element, count: int | None = None) -> list[float]:
    try:
        numbers = list(map(float, (element.text or "").lower().replace(".nan", "nan").split()))
    except ValueError as error:
        raise Error(f"<{element.tag}> holds something other than numbers ({error})") from error
    if count not in (None, len(numbers)):
        raise Error(f"<{element.tag}> holds {len(numbers)} numbers in place of {count}")
    return numbers


def _number(parent: Element, tag: str) -> float:
    return _numbers(_child(parent, tag), 1)[0]


def _index(value: float, count: int, what: str) -> int:
    if not (value.is_integer() and 0 <= value < count):
        raise Error(f"{what} {value:g} is out of range: there are {count}")
    return int(value)


def _link(target: float, node: int, nodes: int) -> int:
    """How far ahead of `node` its child is."""
    if _index(target, nodes, "node") <= node:
        raise Error("a tree loops back on itself")
    return int(target) - node


def _haar_feature(element: Element) -> _Feature:
    rects = [_numbers(rect, 5) for rect in _child(element, "rects")]
    if not 1 <= len(rects) <= 3:
        raise Error(f"a feature has {len(rects)} rectangles in place of 1 to 3")
    tilted = element.find("tilted") is not None and _number(element, "tilted")
    unused = [[0.0] * 5] * (3 - len(rects))
    return _Feature(rects + unused, TILTED if tilted else GREY)


def _pattern_feature(element: Element) -> _Feature:
    return _Feature([[*_numbers(_child(element, "rect"), 4), 1], [0] * 5, [0] * 5], GREY)


def _tree(element: Element, features: list[_Feature], is_lbp: bool) -> Iterator[_Node]:
    """A node is left, right, feature, then a threshold or a subset. A child of 0 or less is minus a leaf's index."""
    numbers, leaves = _numbers(_child(element, "internalNodes")), _numbers(_child(element, "leafValues"))
    width = 11 if is_lbp else 4
    nodes, rest = divmod(len(numbers), width)
    if rest or len(leaves) != nodes + 1:
        raise Error(f"a tree has {len(numbers)} numbers for its nodes, and {len(leaves)} leaves")
    for node in range(nodes):
        left, right, feature, *test = numbers[node * width : (node + 1) * width]
        children = [_link(side, node, nodes) if side > 0 else 0 for side in (left, right)]
        votes = [0 if side > 0 else leaves[_index(-side, len(leaves), "leaf")] for side in (left, right)]
        threshold, subset = (0.0, test) if is_lbp else (test[0], [])
        yield _Node(features[_index(feature, len(features), "feature")], threshold, subset, children, votes)


def _stages(root: Element) -> Iterator[_Stage]:
    kind = (_child(root, "featureType").text or "").strip().strip('"')
    if kind not in ("HAAR", "LBP"):
        raise Error(f"its features are {kind or 'unnamed'}; only HAAR and LBP cascades can be run, as in OpenCV 4")
    read_feature = _pattern_feature if kind == "LBP" else _haar_feature
    features = [read_feature(element) for element in _child(root, "features")]
    for stage in _child(root, "stages"):
        trees = [list(_tree(tree, features, kind == "LBP")) for tree in _child(stage, "weakClassifiers")]
        yield _number(stage, "stageThreshold"), trees


def _old_tree(element: Element) -> Iterator[_Node]:
    for index, node in enumerate(element):
        sides = [(side, node.find(f"{side}_val") is not None) for side in ("left", "right")]
        children = [0 if leaf else _link(_number(node, f"{side}_node"), index, len(element)) for side, leaf in sides]
        votes = [_number(node, f"{side}_val") if leaf else 0 for side, leaf in sides]
        yield _Node(_haar_feature(_child(node, "feature")), _number(node, "threshold"), [], children, votes)


def _old_stages(root: Element) -> Iterator[_Stage]:
    """Like OpenCV 4, this runs the stages in the order given, whatever their <parent> and <next> say."""
    for stage in _child(root, "stages"):
        yield _number(stage, "stage_threshold"), [list(_old_tree(tree)) for tree in _child(stage, "trees")]


def _integers(values: object, what: str) -> np.ndarray:
    numbers = np.array(values, np.float64)
    if not ((numbers == np.rint(numbers)) & (numbers >= -(2**31)) & (numbers < 2**31)).all():
        raise Error(f"{what} must be whole numbers")
    return numbers.astype(np.int32)


def _without_nans(stage: _Stage) -> _Stage:
    """`opencv_traincascade` can write NaN leaves, and in OpenCV a NaN sum passes. So does a large enough vote."""
    threshold, trees = stage
    if not math.isnan(sum(sum(node.votes) for tree in trees for node in tree)):
        return stage
    lowest_sum = sum(min((vote for node in tree for vote in node.votes if vote < 0), default=0.0) for tree in trees)
    passing_vote = max(threshold - lowest_sum, 0) + 1
    for node in itertools.chain(*trees):
        node.votes[:] = [passing_vote if math.isnan(vote) else vote for vote in node.votes]
    return threshold, trees


def _without_repeats(stages: list[_Stage]) -> list[_Stage] | None:
    """If each stage starts with all trees of the one before, as in the files that vj writes: only its new trees."""
    shortened = stages[:1]
    for (_, earlier), (threshold, later) in itertools.pairwise(stages):
        if len(later) <= len(earlier) or later[: len(earlier)] != earlier:
            return None
        shortened.append((threshold, later[len(earlier) :]))
    return shortened if len(stages) > 1 else None


def _section(window: list[float], stages: list[_Stage]) -> TreeSection:
    stages = [_without_nans(stage) for stage in stages]
    shortened = _without_repeats(stages)
    stages = shortened or stages
    trees = [tree for _, trees in stages for tree in trees]
    nodes = [node for tree in trees for node in tree]
    if not nodes:
        raise Error("the cascade has no stages")
    features, thresholds, subsets, children, votes = zip(*nodes, strict=True)
    rects, planes = zip(*features, strict=True)
    width, height = _integers(window, "the window's sides").tolist()
    with np.errstate(over="ignore"):  # what overflows is refused later, as not finite
        return TreeSection(
            (width, height),
            FeatureType.LBP if subsets[0] else FeatureType.HAAR,
            Features(_integers(rects, "rectangles and their weights"), np.array(planes, np.int32)),
            Trees.binary(
                np.array(thresholds, np.float32),
                np.array(children, np.int32),
                np.array(votes, np.float32),
                np.array([len(tree) for tree in trees], np.int32),
            ),
            subsets=_integers(subsets, "subsets").reshape(-1, 8),
            stage_sizes=np.array([len(trees) for _, trees in stages], np.int32),
            stage_thresholds=np.array([threshold for threshold, _ in stages], np.float32) - THRESHOLD_SLACK,
            cumulative=shortened is not None,
            contrast_floor=OPENCV_CONTRAST_FLOOR,
        )


def decode(content: bytes) -> Model:
    # Licence comments often hold "--" or stray bytes, which OpenCV lets pass and an XML parser does not.
    text = re.sub(rb"(?s)<!--.*?(?:-->|\Z)", b"", content.removeprefix(codecs.BOM_UTF8)).lstrip()
    try:
        storage = ElementTree.fromstring(text)
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise Error(f"the XML is cut short or malformed ({cause(error).split(':')[0]})") from error
    root = storage[0] if len(storage) else storage
    if storage.tag != "opencv_storage" or root.find("stages") is None:
        raise Error("the XML is not an OpenCV cascade: it has no <opencv_storage> with <stages>")
    if root.find("size") is not None:
        section = _section(_numbers(_child(root, "size"), 2), list(_old_stages(root)))
    else:
        section = _section([_number(root, "width"), _number(root, "height")], list(_stages(root)))
    if not (note := re.search(rb"(?s)\A.{0,64}?<!--%b(.*?)-->" % NOTE.encode(), content)):
        return Model((section,), _SEARCH, _SCORING, SUPPRESSION, recipe={"name": "imported"})
    try:
        return model_from_keys((section,), json.loads(note[1]))
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise Error(f"the comment that vj wrote at its top is damaged ({cause(error)}); delete it") from error

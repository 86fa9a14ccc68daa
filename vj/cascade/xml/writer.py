"""A cascade in the layout of `opencv_traincascade`, which OpenCV 3 and 4 run."""

import itertools
import json
from collections.abc import Iterator
from typing import cast

import numpy as np

from vj.cascade.format_1 import model_keys
from vj.cascade.model import Model
from vj.cascade.sections import OPENCV_CONTRAST_FLOOR, TreeSection
from vj.cascade.xml.reader import NOTE, THRESHOLD_SLACK
from vj.errors import Error
from vj.features.feature_types import FeatureType
from vj.features.integral_images import TILTED

REMEDY = "save it as .vj, or train with the classic recipe"


def _text(*numbers: float) -> str:
    """Nine digits bring a float32 back exactly. OpenCV takes a number without a point for an integer."""
    return " ".join(f"{value:.8e}" if isinstance(value, float) else str(value) for value in numbers)


def _trees(section: TreeSection, feature_of: list[int]) -> Iterator[str]:
    """Each tree's element. Its leaves are numbered 0, -1, -2 and so on."""
    trees = section.trees
    children = trees.children.tolist()
    votes = trees.branch_votes.tolist()
    tests = (section.subsets if section.feature_type == FeatureType.LBP else trees.thresholds[:, None]).tolist()
    for end, size in zip(np.cumsum(trees.sizes).tolist(), trees.sizes.tolist(), strict=True):
        nodes: list[float] = []
        leaves: list[float] = []
        for position, node in enumerate(range(end - size, end)):
            for ahead, vote in zip(children[node], votes[node], strict=True):
                if ahead:
                    nodes.append(position + ahead)
                else:
                    nodes.append(-len(leaves))
                    leaves.append(vote)
            nodes += [feature_of[node], *tests[node]]
        if len(leaves) != size + 1:
            raise Error("OpenCV's XML cannot hold a tree whose branches join; save it as .vj")
        yield f"<_><internalNodes>{_text(*nodes)}</internalNodes>\n<leafValues>{_text(*leaves)}</leafValues></_>"


def _feature(row: list[int], is_lbp: bool) -> str:
    *numbers, plane = row
    if is_lbp:
        return f"<_><rect>{_text(*numbers[:4])}</rect></_>"
    first, second, third = numbers[:5], numbers[5:10], numbers[10:]
    rects = [first, second, third] if third[-1] else [first, second]  # OpenCV expects at least two
    listed = "".join(f"<_>{_text(*rect)}.</_>" for rect in rects)
    return f"<_><rects>{listed}</rects><tilted>{int(plane == TILTED)}</tilted></_>"


def _body(section: TreeSection) -> Iterator[str]:
    features = section.node_features
    is_lbp = section.feature_type == FeatureType.LBP
    rows = np.column_stack([features.rects.reshape(-1, 15), features.planes])
    distinct, feature_of = np.unique(rows, axis=0, return_inverse=True)
    trees = list(_trees(section, feature_of.ravel().tolist()))
    # OpenCV starts each stage's sum afresh, so a cumulative stage must repeat the trees before it.
    bounds = itertools.pairwise([0, *np.cumsum(section.stage_sizes).tolist()])
    stages = [trees[:end] if section.cumulative else trees[start:end] for start, end in bounds]
    yield f"<stageType>BOOST</stageType>\n<featureType>{'LBP' if is_lbp else 'HAAR'}</featureType>"
    yield f"<height>{section.window[1]}</height>\n<width>{section.window[0]}</width>"
    yield f"<stageParams><maxWeakCount>{max(map(len, stages))}</maxWeakCount></stageParams>"
    yield f"<featureParams><maxCatCount>{256 if is_lbp else 0}</maxCatCount></featureParams>"
    yield f"<stageNum>{len(stages)}</stageNum>\n<stages>"
    for stage, threshold in zip(stages, (section.stage_thresholds + THRESHOLD_SLACK).tolist(), strict=True):
        yield f"<_><maxWeakCount>{len(stage)}</maxWeakCount>\n<stageThreshold>{_text(threshold)}</stageThreshold>"
        yield from ["<weakClassifiers>", *stage, "</weakClassifiers></_>"]
    yield "</stages>\n<features>"
    yield from (_feature(row, is_lbp) for row in distinct.tolist())
    yield "</features>"


def why_not_for_opencv(model: Model) -> str | None:
    """What keeps OpenCV's detector from running the cascade as it was trained to run, if anything does."""
    section = model.sections[0]
    if not isinstance(section, TreeSection):
        return "OpenCV's XML cannot hold ferns"
    if len(model.sections) > 1:
        return "OpenCV's XML cannot hold this model's sections on gradient channels"
    if section.feature_type == FeatureType.HAAR and section.contrast_floor != OPENCV_CONTRAST_FLOOR:
        return f"OpenCV's contrast floor is {OPENCV_CONTRAST_FLOOR:g}, and this model's {section.contrast_floor:g}"
    if model.search.first_scale != 1:
        return "OpenCV scans a picture at its own size, and this model scans a smaller copy"
    return None


def encode(model: Model) -> bytes:
    if reason := why_not_for_opencv(model):
        raise Error(f"{reason}; {REMEDY}")
    section = cast(TreeSection, model.sections[0])
    comment = json.dumps(model_keys(model), indent=1).replace("--", r"-\u002d")
    lines = [
        '<?xml version="1.0"?>',
        f"<!--{NOTE}{comment}\n-->",
        "<opencv_storage>",
        '<cascade type_id="opencv-cascade-classifier">',
    ]
    return "\n".join([*lines, *_body(section), "</cascade>", "</opencv_storage>", ""]).encode()

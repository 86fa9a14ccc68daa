"""A cascade in the layout of `opencv_traincascade`, which OpenCV 3 and 4 run."""

import json
from collections.abc import Iterator

import numpy as np

from vj.cascade.model import Cascade, Section, Trees
from vj.cascade.xml_reader import CONTRAST_FLOOR, NOTE, THRESHOLD_SLACK
from vj.errors import Error
from vj.features.integral_images import TILTED

REMEDY = "save it as .vj, or train with the classic recipe"


def _text(*numbers: float) -> str:
    """Nine digits bring a float32 back exactly. OpenCV takes a number without a point for an integer."""
    return " ".join(f"{value:.8e}" if isinstance(value, float) else str(value) for value in numbers)


def _trees(trees: Trees, feature_of: list[int]) -> Iterator[str]:
    """Each tree's element. Its leaves are numbered 0, -1, -2 and so on."""
    children, votes = trees.children.tolist(), trees.votes.tolist()
    tests = trees.subsets.tolist() if trees.subsets.shape[1] else trees.thresholds[:, None].tolist()
    for end, size in zip(np.cumsum(trees.sizes).tolist(), trees.sizes.tolist(), strict=True):
        nodes: list[float] = []
        leaves: list[float] = []
        for position, node in enumerate(range(end - size, end)):
            for ahead, vote in zip(children[node], votes[node], strict=True):
                nodes.append(position + ahead if ahead else -len(leaves))
                leaves += [] if ahead else [vote]
            nodes += [feature_of[node], *tests[node]]
        if len(leaves) != size + 1:
            raise Error("OpenCV's XML cannot hold a tree whose branches join; save it as .vj")
        yield f"<_><internalNodes>{_text(*nodes)}</internalNodes>\n<leafValues>{_text(*leaves)}</leafValues></_>"


def _feature(row: list[int], patterns: bool) -> str:
    *numbers, plane = row
    if patterns:
        return f"<_><rect>{_text(*numbers[:4])}</rect></_>"
    rects = [numbers[start : start + 5] for start in range(0, 15 if numbers[14] else 10, 5)]
    listed = "".join(f"<_>{_text(*rect)}.</_>" for rect in rects)
    return f"<_><rects>{listed}</rects><tilted>{int(plane == TILTED)}</tilted></_>"


def _body(section: Section) -> Iterator[str]:
    features = section.trees.features
    distinct, feature_of = np.unique(
        np.column_stack([features.rects.reshape(-1, 15), features.planes]), axis=0, return_inverse=True
    )
    trees, ends = list(_trees(section.trees, feature_of.ravel().tolist())), np.cumsum(section.stage_sizes).tolist()
    # OpenCV starts each stage's sum afresh, so a stage that carries the sum repeats the trees before it.
    stages = [trees[0 if section.carry else start : end] for start, end in zip([0, *ends], ends, strict=False)]
    yield f"<stageType>BOOST</stageType>\n<featureType>{'LBP' if section.patterns else 'HAAR'}</featureType>"
    yield f"<height>{section.window[1]}</height>\n<width>{section.window[0]}</width>"
    yield f"<stageParams><maxWeakCount>{max(map(len, stages))}</maxWeakCount></stageParams>"
    yield f"<featureParams><maxCatCount>{256 if section.patterns else 0}</maxCatCount></featureParams>"
    yield f"<stageNum>{len(stages)}</stageNum>\n<stages>"
    for stage, threshold in zip(stages, (section.stage_thresholds + THRESHOLD_SLACK).tolist(), strict=True):
        yield f"<_><maxWeakCount>{len(stage)}</maxWeakCount>\n<stageThreshold>{_text(threshold)}</stageThreshold>"
        yield from ["<weakClassifiers>", *stage, "</weakClassifiers></_>"]
    yield "</stages>\n<features>"
    yield from (_feature(row, section.patterns) for row in distinct.tolist())
    yield "</features>"


def why_not_for_opencv(cascade: Cascade) -> str | None:
    """What keeps OpenCV's detector from running the cascade as it was trained to run, if anything does."""
    section = cascade.sections[0]
    if len(cascade.sections) > 1:
        return "OpenCV's XML cannot hold this model's sections on gradient channels"
    if not section.patterns and section.contrast_floor != CONTRAST_FLOOR:
        return f"OpenCV's contrast floor is {CONTRAST_FLOOR:g}, and this model's {section.contrast_floor:g}"
    if cascade.search.first_scale != 1:
        return "OpenCV scans a picture at its own size, and this model scans a smaller copy"
    return None


def encode(cascade: Cascade) -> bytes:
    if reason := why_not_for_opencv(cascade):
        raise Error(f"{reason}; {REMEDY}")
    section = cascade.sections[0]
    comment = json.dumps(cascade.description(), indent=1).replace("--", r"-\u002d")
    lines = [
        '<?xml version="1.0"?>',
        f"<!--{NOTE}{comment}\n-->",
        "<opencv_storage>",
        '<cascade type_id="opencv-cascade-classifier">',
    ]
    return "\n".join([*lines, *_body(section), "</cascade>", "</opencv_storage>", ""]).encode()

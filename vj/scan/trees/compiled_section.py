"""A section in the form that the kernels run: features as offsets, votes as integers, and nodes as packed records.

The records repeat what `Trees` holds, so that a node is one read from memory. Reading the separate arrays of `Trees`
makes the scan slower.
"""

from typing import NamedTuple

import numpy as np

from vj.boosting.trees import Trees
from vj.cascade.sections import TreeSection
from vj.features.feature_types import FeatureType
from vj.features.integral_images import TableLayout
from vj.features.rectangles import FeatureOffsets, feature_offsets

# Votes are whole multiples of `CompiledSection.unit`, so their sum is exact in any order. Sums stay within ±2**30,
# which leaves the lowest integers free as ids for the nodes of a tree.
_LARGEST_SUM = 2**30
_FIRST_NODE_ID = -(2**31)
LARGEST_INITIAL_SUM = 128.0  # that a window may bring along from the section before

_DEEP_TREE = 10  # nodes, from which most nodes of a tree are reached by no lane of a block
MAX_TRAVERSED_NODES = 512  # in the trees that are traversed together

_NODE = np.dtype([
    ("form", "i1"),  # of its feature
    ("is_root", "?"), ("is_last", "?"), ("id", "i4"),  # within its tree
    ("threshold", "f4"),
    ("left", "i4"), ("right", "i4"),  # what each branch leads to: a child's id, or a leaf's vote
    ("weight0", "i4"), ("weight1", "i4"), ("weight2", "i4"),  # of its feature's rectangles
    ("tree_size", "i4"),
    ("left_vote", "i4"), ("right_vote", "i4"),  # 0 where there is a child
    ("left_child", "u2"), ("right_child", "u2"),  # how many nodes ahead; 0 for a leaf
], align=True)  # fmt: skip


class CompiledSection(NamedTuple):
    """It can run on integral images of several layouts: those of tiles, and that of patches."""

    nodes: np.ndarray  # _NODE (nodes,)
    corners: np.ndarray  # int32 (layouts, nodes and some spare rows, loads)
    subsets: np.ndarray  # int32 (nodes and a spare row, 8) for local binary patterns
    stage_starts: np.ndarray  # int64 (stages + 1,), in nodes
    stage_thresholds: np.ndarray  # int32 (stages,), in units
    cumulative: bool
    traverses: bool  # whether only the nodes that some lane reaches are run, and not all
    unit: float


def _vote_unit(section: TreeSection) -> float:
    """The smallest power of two in multiples of which no sum can exceed `_LARGEST_SUM`."""
    trees = section.trees
    largest_votes = np.maximum.reduceat(np.abs(trees.branch_votes).max(axis=1), trees.roots).astype(np.float64)
    stage_of_tree = np.repeat(np.arange(len(section.stage_sizes)), section.stage_sizes)
    largest_sums = np.bincount(stage_of_tree, largest_votes)
    bound = largest_sums.sum() + LARGEST_INITIAL_SUM if section.cumulative else largest_sums.max(initial=1)
    return float(2 ** np.ceil(np.log2(bound)) / _LARGEST_SUM)


def _pack_nodes(trees: Trees, offsets: FeatureOffsets, unit: float) -> np.ndarray:
    tree_sizes = np.repeat(trees.sizes, trees.sizes)
    position = np.arange(len(tree_sizes)) - np.repeat(trees.roots, trees.sizes)
    ids = _FIRST_NODE_ID + position
    votes = np.rint(trees.branch_votes / np.float64(unit))
    nodes = np.zeros(len(tree_sizes), _NODE)
    nodes["form"] = offsets.forms
    nodes["is_root"] = position == 0
    nodes["is_last"] = position == tree_sizes - 1
    nodes["id"] = ids
    nodes["threshold"] = trees.thresholds
    nodes["left"], nodes["right"] = np.where(trees.children > 0, ids[:, None] + trees.children, votes).T
    nodes["weight0"], nodes["weight1"], nodes["weight2"] = offsets.weights.T
    nodes["tree_size"] = tree_sizes
    nodes["left_vote"], nodes["right_vote"] = votes.T
    nodes["left_child"], nodes["right_child"] = trees.children.T
    return nodes


def _worth_traversing(section: TreeSection, offsets: FeatureOffsets) -> bool:
    """Traversal is compiled only for what the deep trees of training use: the difference of two channel sums."""
    sizes = section.trees.sizes
    only_differences = section.feature_type == FeatureType.CHANNELS and (offsets.weights == (-1, 1, 0)).all()
    deep = sizes.sum() > _DEEP_TREE * len(sizes)
    return bool(only_differences and deep and sizes.max() <= MAX_TRAVERSED_NODES)


def compile_section(section: TreeSection, layouts: list[TableLayout]) -> CompiledSection:
    features = section.node_features
    offsets = [feature_offsets(features, section.feature_type, layout) for layout in layouts]
    unit = _vote_unit(section)
    nodes = _pack_nodes(section.trees, offsets[0], unit)
    tree_starts = np.append(0, np.cumsum(section.trees.sizes, dtype=np.int64))
    stage_starts = tree_starts[np.append(0, np.cumsum(section.stage_sizes, dtype=np.int64))]

    # Within a stage, the deeper trees run first and then the stumps, form by form. The choice of loop is then
    # predictable, and the sum is the same.
    stage_of_node = np.repeat(np.arange(len(section.stage_sizes)), np.diff(stage_starts))
    order = np.lexsort((np.where(nodes["tree_size"] == 1, nodes["form"], -1), stage_of_node))
    order_with_spare_rows = np.append(order, np.arange(len(order), len(offsets[0].corners)))
    subsets = section.subsets[order] if section.feature_type == FeatureType.LBP else section.subsets

    limits = np.iinfo(np.int32)
    thresholds = np.ceil(section.stage_thresholds / np.float64(unit)).clip(limits.min, limits.max)
    return CompiledSection(
        nodes=nodes[order],
        corners=np.stack([in_layout.corners[order_with_spare_rows] for in_layout in offsets]),
        subsets=np.pad(subsets, ((0, 1), (0, 0))),
        stage_starts=stage_starts,
        stage_thresholds=thresholds.astype(np.int32),
        cumulative=section.cumulative,
        traverses=_worth_traversing(section, offsets[0]),
        unit=unit,
    )

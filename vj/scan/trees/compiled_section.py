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
from vj.features.rectangles import LOADS, FeatureOffsets, feature_offsets

# Votes are whole multiples of `CompiledSection.unit`, so their sum is exact in any order. Sums stay within ±2**30,
# which leaves the lowest integers free as ids for the nodes of a tree.
_LARGEST_SUM = 2**30
_FIRST_NODE_ID = -(2**31)
LARGEST_INITIAL_SUM = 128.0  # that a window may bring along from the section before

_NODE_COST = 5  # beyond its feature's loads, and in their time
_STAGE_COST = 25  # beyond its nodes

_DEEP_TREE = 10  # nodes, from which most nodes of a tree are reached by no lane of a block
MAX_TRAVERSED_NODES = 512  # in the trees that are traversed together

_NODE = np.dtype([
    ("form", "i1"),  # of its feature
    ("is_root", "?"), ("is_last", "?"), ("id", "i4"),  # within its tree
    ("threshold", "f4"),
    ("left", "i4"), ("right", "i4"),  # what each branch leads to: a child's id, or a leaf's vote
    ("left_gain", "i4"),  # of a stump: its left vote less its right one
    ("weight0", "i4"), ("weight1", "i4"), ("weight2", "i4"),  # of its feature's rectangles
    ("tree_size", "i4"),
    ("left_vote", "i4"), ("right_vote", "i4"),  # 0 where there is a child
    ("left_child", "u2"), ("right_child", "u2"),  # how many nodes ahead; 0 for a leaf
], align=True)  # fmt: skip

# A stage's trees are run in groups, so that each loop is short and predictable. The sum is the same in any order.
# The first groups are the stumps of each form. Then come the deeper trees, and then all that need the full table.
DEEPER = len(LOADS)
LONG = DEEPER + 1
_GROUPS = LONG + 1

_STAGE = np.dtype([
    ("groups", "u4", (_GROUPS + 1,)),  # the node at which each starts, and then the stage's end
    ("right_votes", "i4"),  # the sum of those of its groups of stumps
    ("threshold", "i4"),  # in units
])  # fmt: skip


class CompiledSection(NamedTuple):
    """It can run on integral images of several layouts: those of tiles, and that of patches."""

    nodes: np.ndarray  # _NODE (nodes,)
    corners: np.ndarray  # int32 (layouts, nodes, loads)
    subsets: np.ndarray  # uint8 (nodes, 32) for local binary patterns, and else (nodes, 0)
    stages: np.ndarray  # _STAGE (stages,)
    cumulative: bool
    traverses: bool  # whether only the nodes that some lane reaches are run, and not all
    unit: float

    @property
    def stage_nodes(self) -> np.ndarray:
        """int64 (stages,): the number of nodes in each."""
        return self.total_of(np.ones(len(self.nodes), np.int64))

    def total_of(self, values: np.ndarray, first_group: int = 0) -> np.ndarray:
        """For each stage, the sum of the `values` of its nodes from a group on."""
        before = np.append(0, values.cumsum())
        return before[self.stages["groups"][:, -1]] - before[self.stages["groups"][:, first_group]]

    @property
    def stage_costs(self) -> np.ndarray:
        """The time that each stage takes on a block of neighbouring windows, in loads from a table."""
        costs = LOADS[self.nodes["form"]] + _NODE_COST
        return _STAGE_COST + self.total_of(costs) + self.total_of(costs, LONG)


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
    nodes["left_gain"] = (votes[:, 0] - votes[:, 1]).astype(np.int64)  # it may wrap around, as the sums then do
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


def _group_nodes(section: TreeSection, nodes: np.ndarray, unit: float) -> tuple[np.ndarray, np.ndarray]:
    """The order of the nodes by stage and group, and the records of the stages."""
    trees = section.trees
    stage_count = len(section.stage_sizes)
    stage_of_node = np.repeat(np.repeat(np.arange(stage_count), section.stage_sizes), trees.sizes)
    is_short = np.logical_and.reduceat(section.node_features.fit_into_16_bits(section.feature_type), trees.roots)
    groups = np.where(np.repeat(is_short, trees.sizes), np.where(nodes["tree_size"] == 1, nodes["form"], DEEPER), LONG)
    keys = stage_of_node * _GROUPS + groups
    order = keys.argsort(kind="stable")

    limits = np.iinfo(np.int32)
    stages = np.zeros(stage_count, _STAGE)
    stages["groups"] = np.searchsorted(keys[order], np.arange(stage_count)[:, None] * _GROUPS + np.arange(_GROUPS + 1))
    stages["right_votes"] = np.bincount(stage_of_node, nodes["right_vote"] * (groups < DEEPER), stage_count)
    stages["threshold"] = np.ceil(section.stage_thresholds / np.float64(unit)).clip(limits.min, limits.max)
    return order, stages


def compile_section(section: TreeSection, layouts: list[TableLayout]) -> CompiledSection:
    offsets = [feature_offsets(section.node_features, section.feature_type, layout) for layout in layouts]
    unit = _vote_unit(section)
    nodes = _pack_nodes(section.trees, offsets[0], unit)
    order, stages = _group_nodes(section, nodes, unit)
    is_lbp = section.feature_type == FeatureType.LBP
    return CompiledSection(
        nodes=nodes[order],
        corners=np.stack([in_layout.corners[order] for in_layout in offsets]),
        subsets=section.subsets[order].astype("<i4").view(np.uint8) if is_lbp else np.zeros((len(order), 0), np.uint8),
        stages=stages,
        cumulative=section.cumulative,
        traverses=_worth_traversing(section, offsets[0]),
        unit=unit,
    )

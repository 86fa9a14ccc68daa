"""OpenCV's grouping by `minNeighbors`, with its roundings, in less than its quadratic time."""

import numpy as np

from vj.detection.non_maximum_suppression import MergedBoxes
from vj.runtime.jit import inline, kernel, subkernel

EPS = 0.2  # OpenCV's name for how far the edges of similar boxes may lie apart, as a share of their size


@inline
def _find_root(parents: np.ndarray, index: int) -> int:
    while parents[index] != index:
        parents[index] = parents[parents[index]]
        index = parents[index]
    return index


@inline
def _similar(a: np.ndarray, b: np.ndarray, eps: float) -> bool:
    """Whether every edge of one box is close to that of the other."""
    across = max(abs(a[0] - b[0]), abs(a[0] + a[2] - b[0] - b[2]))
    down = max(abs(a[1] - b[1]), abs(a[1] + a[3] - b[1] - b[3]))
    return max(across, down) <= eps * (min(a[2], b[2]) + min(a[3], b[3])) * 0.5


@inline
def _inside(a: np.ndarray, b: np.ndarray, eps: float) -> bool:
    x, y = np.rint(b[2] * eps), np.rint(b[3] * eps)
    return a[0] >= b[0] - x and a[1] >= b[1] - y and a[0] + a[2] <= b[0] + b[2] + x and a[1] + a[3] <= b[1] + b[3] + y


@subkernel
def _link_similar(boxes: np.ndarray, from_left: np.ndarray, eps: float, parents: np.ndarray) -> None:
    """Union-find over similar boxes. The root of each group is its first box, which keeps OpenCV's order."""
    for index in range(len(boxes)):
        parents[index] = index
    for position in range(len(boxes)):
        box = boxes[from_left[position]]
        root = _find_root(parents, from_left[position])
        rightmost = box[0] + eps * (box[2] + box[3]) * 0.5
        for other in from_left[position + 1 :]:
            if boxes[other, 0] > rightmost:
                break
            if parents[other] != root and _similar(box, boxes[other], eps):
                other_root = _find_root(parents, other)
                parents[max(root, other_root)] = min(root, other_root)
                root = min(root, other_root)


@subkernel
def _average_groups(
    boxes: np.ndarray, weights: np.ndarray, min_neighbours: int, scratch: np.ndarray, out: MergedBoxes
) -> int:
    """Write the mean of each group of more than `min_neighbours` boxes to `out`, and return their number."""
    parents, counts, sums = scratch[0], scratch[1], scratch[2:]
    for index in range(len(boxes)):
        root = _find_root(parents, index)
        out.strengths[root] = max(out.strengths[root], weights[index]) if counts[root] else weights[index]
        counts[root] += 1
        for coordinate in range(4):
            sums[coordinate, root] += boxes[index, coordinate]
    group = 0
    for root in range(len(boxes)):
        if counts[root] > min_neighbours:
            reciprocal = np.float32(1) / np.float32(counts[root])
            for coordinate in range(4):
                out.boxes[group, coordinate] = np.rint(np.float32(sums[coordinate, root]) * reciprocal)
            out.counts[group] = counts[root]
            out.strengths[group] = out.strengths[root]
            group += 1
    return group


@subkernel
def _drop_nested(groups: MergedBoxes, count: int, eps: float, nested: np.ndarray) -> int:
    """Drop each group that lies inside one with more boxes, or inside any if it has under three. Returns the rest."""
    for group in range(count):
        nested[group] = 0
        size = groups.counts[group]
        for other in range(count):
            outweighs = other != group and (size < 3 or groups.counts[other] > size)
            if outweighs and _inside(groups.boxes[group], groups.boxes[other], eps):
                nested[group] = 1
                break
    kept = 0
    for group in range(count):
        if not nested[group]:
            for coordinate in range(4):
                groups.boxes[kept, coordinate] = groups.boxes[group, coordinate]
            groups.counts[kept] = groups.counts[group]
            groups.strengths[kept] = groups.strengths[group]
            kept += 1
    return kept


@kernel
def _group(
    boxes: np.ndarray,
    weights: np.ndarray,
    from_left: np.ndarray,
    min_neighbours: int,
    eps: float,
    scratch: np.ndarray,
    out: MergedBoxes,
) -> int:
    """`scratch` is zeros, int64 (6, n): a parent, a count and four sums for each box."""
    _link_similar(boxes, from_left, eps, scratch[0])
    count = _average_groups(boxes, weights, min_neighbours, scratch, out)
    return _drop_nested(out, count, eps, scratch[0])


def group_neighbours(boxes: np.ndarray, weights: np.ndarray, min_neighbours: int, eps: float = EPS) -> MergedBoxes:
    """The mean of each set of more than `min_neighbours` similar boxes, unless it lies inside that of a larger set.

    `boxes` is int32 (n, 4). A group's strength is the highest of its boxes' weights.
    """
    count = len(boxes)
    if not count:
        return MergedBoxes.of_one_class(boxes, np.ones(count, np.int32), weights)
    out = MergedBoxes.of_one_class(np.empty((count, 4), np.int32), np.empty(count, np.int32), np.empty(count))
    count = _group(boxes, weights, boxes[:, 0].argsort(), min_neighbours, eps, np.zeros((6, count), np.int64), out)
    return out.pick(slice(count))

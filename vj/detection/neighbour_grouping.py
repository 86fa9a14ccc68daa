"""OpenCV's grouping by counts of neighbours, with its roundings, in less than its quadratic time."""

import numpy as np

from vj.detection.non_maximum_suppression import MergedBoxes
from vj.runtime.jit import inline, kernel

EPS = 0.2


@inline
def _root(parents: np.ndarray, index: int) -> int:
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


@kernel
def _group(
    boxes: np.ndarray,
    weights: np.ndarray,
    by_left: np.ndarray,
    least: int,
    eps: float,
    work: np.ndarray,
    out: MergedBoxes,
) -> int:
    """`work` is zeros, int64 (6, n): a parent, a count and four sums for each box."""
    parents, counts = work[0], work[1]
    for index in range(len(boxes)):
        parents[index] = index
    for place in range(len(boxes)):
        box = boxes[by_left[place]]
        reach, root = box[0] + eps * (box[2] + box[3]) * 0.5, _root(parents, by_left[place])
        for other in by_left[place + 1 :]:
            if boxes[other, 0] > reach:
                break
            if parents[other] != root and _similar(box, boxes[other], eps):
                joined = _root(parents, other)
                parents[max(root, joined)] = root = min(root, joined)  # a group is named by its first box
    for index in range(len(boxes)):
        root = _root(parents, index)
        out.strengths[root] = max(out.strengths[root], weights[index]) if counts[root] else weights[index]
        counts[root] += 1
        for side in range(4):
            work[2 + side, root] += boxes[index, side]

    groups = 0
    for root in range(len(boxes)):
        if counts[root] > least:
            for side in range(4):
                out.boxes[groups, side] = np.rint(
                    np.float32(work[2 + side, root]) * (np.float32(1) / np.float32(counts[root]))
                )
            out.counts[groups], out.strengths[groups] = counts[root], out.strengths[root]
            groups += 1
    covered = parents
    for group in range(groups):
        covered[group], count = 0, out.counts[group]
        for other in range(groups):
            if (
                other != group
                and (count < 3 or out.counts[other] > count)
                and _inside(out.boxes[group], out.boxes[other], eps)
            ):
                covered[group] = 1
                break
    kept = 0
    for group in range(groups):
        for side in range(4):
            out.boxes[kept, side] = out.boxes[group, side]
        out.counts[kept], out.strengths[kept] = out.counts[group], out.strengths[group]
        kept += 1 - covered[group]
    return kept


def group_neighbours(boxes: np.ndarray, weights: np.ndarray, least: int, eps: float = EPS) -> MergedBoxes:
    """The mean of each set of more than `least` similar boxes, unless it lies inside that of a larger set.

    `boxes` is int32 (n, 4). A group's strength is the highest of its boxes' weights.
    """
    count = len(boxes)
    if not count:
        return MergedBoxes(boxes, np.ones(count, np.int32), weights)
    out = MergedBoxes(np.empty((count, 4), np.int32), np.empty(count, np.int32), np.empty(count))
    count = _group(boxes, weights, boxes[:, 0].argsort(), least, eps, np.zeros((6, count), np.int64), out)
    return out.pick(slice(count))

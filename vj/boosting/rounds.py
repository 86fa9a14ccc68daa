"""The AdaBoost loop. It is compiled whole, and leaves its kernel only to let threads share a large search."""

from typing import NamedTuple

import numpy as np

from vj.boosting.splitting import TIE, Bench, Rows, best_split, count
from vj.boosting.trees import Nodes, descend, partition
from vj.runtime.jit import inline, kernel, subkernel, variable
from vj.runtime.vectors import claim

DISCRETE, REAL, GENTLE = range(3)
_BETWEEN, _SEARCHING, _DESCENDING, ENDED = range(4)  # what the tasks in hand are for

_TINY = 1e-10  # stands in for an error of 0, whose α would be infinite; and is the rounding allowed around chance
_SPAN = 16384  # samples that a thread sends down a tree at a time

RECORD = np.dtype([("error", "f8"), ("alpha", "f8"), ("normaliser", "f8"), ("training_error", "f8")])
STATE = np.dtype(
    [(name, "i8") for name in ("phase", "rounds", "nodes", "outputs", "size", "depth", "open", "tasks", "work")]
    + [("random", "u8"), ("decay", "f8")]
)


class Settings(NamedTuple):
    variant: int
    criterion: int
    depth: int
    shrinkage: float
    quantum: float  # of weight, for which one row is drawn; 0 to take all
    smoothing: float  # weight that keeps a pure leaf's real vote finite
    searched: int  # groups of features, for each split
    shared_from: int  # the work, in table cells, from which threads share the tasks


class Samples(NamedTuple):
    codes: np.ndarray  # uint8 or uint16 (groups, samples, width)
    labels: np.ndarray  # int32
    weights: np.ndarray  # float64: they add up to 1
    shares: np.ndarray  # float64: the weights at the start
    sums: np.ndarray  # float64 (samples, classes - 1): the votes for each class, less those for the first
    sides: np.ndarray  # int32: where each left the last tree


class Level(NamedTuple):
    """The nodes that are being split."""

    rows: Rows
    spare: Rows
    nodes: np.ndarray  # int64 (2, most, 3): the range of rows and the parent's side, for even and odd depths
    groups: np.ndarray  # int64 (most * searched,): that of each task
    shuffled: np.ndarray  # int64 (groups,)
    splits: np.ndarray  # SPLIT: the best of each task
    kept: np.ndarray  # (groups, classes, levels, width), or empty: see `_list_rows`


class Output(NamedTuple):
    """Room for the rounds of one call."""

    nodes: Nodes
    outputs: np.ndarray  # int32 (2 * nodes,): each side's row of `votes`
    votes: np.ndarray  # float64 (any, classes - 1)
    weights: np.ndarray  # float64 (nodes,): that of the rows that each splits
    sizes: np.ndarray  # int32: nodes in each tree
    record: np.ndarray  # RECORD
    totals: np.ndarray  # float64 (2 * a tree's nodes, classes): each class's weight at each side; then its factor


class Loop(NamedTuple):
    state: np.ndarray  # STATE (1,)
    next_task: np.ndarray  # int64 (1,)
    settings: Settings
    samples: Samples
    level: Level
    out: Output


@inline
def _random(state: np.ndarray) -> float:
    """From 0 up to 1: the high bits of a linear congruential generator, with Knuth's constants."""
    state[0].random = state[0].random * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return (state[0].random >> np.uint64(11)) * 2.0**-53


@subkernel
def _list_rows(loop: Loop) -> int:
    """Take every sample that weighs a quantum or more, and one lighter sample per quantum of their weight.

    That one stands for the whole quantum, so each histogram is right on average. Where discrete stumps keep their
    histograms, those decay as the weights of the right samples do, and `_reweight` lists what the wrong ones add.
    """
    labels, weights, rows, quantum = loop.samples.labels, loop.samples.weights, loop.level.rows, loop.settings.quantum
    listed, position, scale = np.uintp(0), _random(loop.state), 1 / max(quantum, 1e-308)
    for index in range(len(weights)):
        before = int(position)
        position += min(weights[index] * scale, 1.0)
        rows.indices[listed], rows.labels[listed] = index, labels[index]
        rows.weights[listed] = max(weights[index], quantum)
        listed += np.uintp(int(position) > before)
    return variable(listed)


@subkernel
def _plan_search(loop: Loop) -> None:
    state, level, searched = loop.state[0], loop.level, loop.settings.searched
    nodes, shuffled, rows = level.nodes[state.depth % 2], level.shuffled, 0
    for node in range(state.open):
        rows += nodes[node, 1] - nodes[node, 0]
        for slot in range(searched):
            other = slot + int(_random(loop.state) * (len(shuffled) - slot)) * (searched < len(shuffled))
            shuffled[slot], shuffled[other] = shuffled[other], shuffled[slot]
            level.groups[node * searched + slot] = shuffled[slot]
    state.phase, state.tasks = _SEARCHING, state.open * searched
    state.work = rows * searched * loop.samples.codes.shape[2]


@kernel
def work(loop: Loop, bench: Bench) -> None:
    """Do the tasks in hand, as long as there are any. Any number of threads may, each at its own bench."""
    state, level, codes, sides = loop.state[0], loop.level, loop.samples.codes, loop.samples.sides
    while True:
        task = claim(loop.next_task)
        if task >= state.tasks:
            return
        if state.phase == _DESCENDING:
            first = task * _SPAN
            descend(codes.reshape(-1), codes.shape[2], loop.out.nodes, state.nodes, first, sides[first : first + _SPAN])
            continue
        node, group = level.nodes[state.depth % 2, task // loop.settings.searched], level.groups[task]
        histogram = level.kept[group] if len(level.kept) else bench.histogram
        if len(histogram) > 2 and state.depth:  # a deep node holds few of the classes
            for label in range(len(histogram)):
                bench.present[label] = False
            for row in range(node[0], node[1]):
                bench.present[level.rows.labels[row]] = True
        for label in range(len(histogram)):
            bench.present[label] |= not state.depth
            cells = histogram[label].reshape(-1)
            for index in range(len(cells) * bench.present[label]):
                cells[index] *= state.decay
        count(codes[group], level.rows, node[0], node[1], histogram)
        best_split(loop.settings.criterion, histogram, bench, level.splits, task)


@inline
def _mixed(labels: np.ndarray) -> bool:
    for label in labels:  # noqa: SIM110 - Numba has no generator expressions
        if label != labels[0]:
            return True
    return False


@subkernel
def _split_level(loop: Loop) -> None:
    """Add the searched nodes to the tree, and open their children. Ties go to the earlier task, on any threads."""
    state, level, tree, codes, searched = (
        loop.state[0],
        loop.level,
        loop.out.nodes,
        loop.samples.codes,
        loop.settings.searched,
    )
    nodes, below, opened = level.nodes[state.depth % 2], level.nodes[1 - state.depth % 2], 0
    for index in range(state.open):
        best = index * searched
        for task in range(best + 1, best + searched):
            if level.splits[task].cost + TIE * level.splits[task].weight < level.splits[best].cost:
                best = task
        split, node, start, end = level.splits[best], state.nodes + state.size, nodes[index, 0], nodes[index, 1]
        if split.cost == np.inf:
            continue
        if state.depth:
            tree.children[nodes[index, 2]] = node - nodes[index, 2] // 2
        tree.places[node], tree.cuts[node] = level.groups[best] * codes[0].size + split.feature, split.cut
        tree.children[2 * node] = tree.children[2 * node + 1] = 0
        loop.out.weights[node], state.size = split.weight, state.size + 1
        if loop.settings.depth > 1:
            table, span = codes.reshape(-1), range(start, end)
            middle, lowest = partition(
                table, codes.shape[2], tree.places[node], split.cut, level.rows, level.spare, span
            )
            tree.cuts[node] = (split.cut + lowest - 1) // 2  # the middle of the gap between the two sides
            for side, (first, last) in enumerate(((start, middle), (middle, end))):
                if state.depth + 1 < loop.settings.depth and _mixed(level.rows.labels[first:last]):
                    below[opened, 0], below[opened, 1], below[opened, 2] = first, last, 2 * node + side
                    opened += 1
    state.depth, state.open = state.depth + 1, opened


@inline
def _heaviest(weights: np.ndarray) -> int:
    best = 0
    for label in range(1, len(weights)):
        best = label if weights[label] > weights[best] * (1 + TIE) else best
    return best


@inline
def _vote(settings: Settings, totals: np.ndarray, label: int, weight: float, winner: int, alpha: float) -> float:
    """A leaf's vote for a class. Only the differences between the classes' votes count."""
    if settings.variant == DISCRETE:
        return alpha * (label == winner)
    if settings.variant == REAL:
        return settings.shrinkage * 0.5 * np.log(totals[label] + settings.smoothing)
    return settings.shrinkage * totals[label] / max(weight, 1e-300)


@subkernel
def _set_votes(loop: Loop) -> bool:
    """Record the tree, and turn its totals into each class's factor on the weight. False if it is no use."""
    state, out, settings, samples = loop.state[0], loop.out, loop.settings, loop.samples
    totals, first, classes = out.totals[: 2 * state.size], 2 * state.nodes, out.totals.shape[1]
    cells, error, whole, lead = totals.reshape(-1), 0.0, 0.0, 0.0
    for index in range(len(cells)):
        cells[index] = 0
    for index in range(len(samples.sides)):
        cells[np.uintp((samples.sides[index] - first) * classes + samples.labels[index])] += samples.weights[index]
    for side in range(len(totals)):
        winner = _heaviest(totals[side])
        for label in range(classes):
            error += totals[side, label] * (label != winner)
            whole, lead = whole + totals[side, label], max(lead, totals[side, winner] - totals[side, label])
    error /= whole
    if error >= 1 - 1 / classes - _TINY and (settings.variant == DISCRETE or lead <= _TINY):
        return False
    alpha = settings.shrinkage * 0.5 * np.log((classes - 1) * (1 - error) / max(error, _TINY))
    normaliser = 0.0
    for side in range(len(totals)):
        winner, weight, mean = _heaviest(totals[side]), 0.0, 0.0
        for label in range(classes):
            weight += totals[side, label]
        output = out.outputs[first + side] = state.outputs + (winner if settings.variant == DISCRETE else side)
        base = _vote(settings, totals[side], 0, weight, winner, alpha)
        for label in range(1, classes):
            out.votes[output, label - 1] = _vote(settings, totals[side], label, weight, winner, alpha) - base
            mean += out.votes[output, label - 1] / classes
        for label in range(classes):
            if totals[side, label]:
                factor = np.exp(-2 * ((out.votes[output, label - 1] if label else 0.0) - mean))
                normaliser, totals[side, label] = normaliser + totals[side, label] * factor, factor
    for index in range(len(cells)):
        cells[index] /= normaliser
    record = out.record[state.rounds]
    record.error, record.alpha, record.normaliser = error, alpha, normaliser
    state.outputs += classes if settings.variant == DISCRETE else len(totals)
    state.decay = np.exp(-2 * alpha * (1 - 1 / classes)) / normaliser if len(loop.level.kept) else 0.0
    return True


@inline
def _reweight(loop: Loop, columns: int) -> None:
    state, out, samples, rows = loop.state[0], loop.out, loop.samples, loop.level.rows
    factors, votes, sums = out.totals.reshape(-1), out.votes.reshape(-1), samples.sums.reshape(-1)
    first, decay, wrong, listed = 2 * state.nodes, state.decay, 0.0, np.uintp(0)
    for index in range(len(samples.sides)):
        side, label, before = samples.sides[index], samples.labels[index], samples.weights[index]
        factor = factors[np.uintp((side - first) * (columns + 1) + label)]
        samples.weights[index] = before * factor
        if decay:
            rows.indices[listed], rows.labels[listed], rows.weights[listed] = index, label, before * (factor - decay)
            listed += np.uintp(factor > decay * (1 + TIE))
        leader, highest, output = 0, 0.0, out.outputs[np.uint32(side)]
        for column in range(columns):
            total = sums[np.uintp(index * columns + column)] + votes[np.uintp(output * columns + column)]
            sums[np.uintp(index * columns + column)] = total
            leader, highest = leader + (total > highest) * (column + 1 - leader), max(highest, total)
        wrong += samples.shares[index] * (leader != label)
    out.record[state.rounds].training_error, loop.level.nodes[0, 0, 1] = wrong, listed


@subkernel
def _end_round(loop: Loop) -> None:
    state = loop.state[0]
    if not _set_votes(loop):
        state.phase = ENDED
        return
    if loop.samples.sums.shape[1] == 1:  # two classes get a loop of their own
        _reweight(loop, 1)
    else:
        _reweight(loop, loop.samples.sums.shape[1])
    state.phase = _BETWEEN if loop.out.record[state.rounds].error else ENDED
    loop.out.sizes[state.rounds] = state.size
    state.rounds, state.nodes = state.rounds + 1, state.nodes + state.size


@kernel
def run(loop: Loop, bench: Bench, rounds: int) -> bool:
    """Go on until there are so many rounds, or boosting has ended. True means: `work` on threads, then call again."""
    state, root = loop.state[0], loop.level.nodes[0, 0]
    while True:
        if state.phase == _SEARCHING:
            _split_level(loop)
            if state.open:
                _plan_search(loop)
            else:
                state.phase = _DESCENDING if state.size else ENDED
                state.tasks, state.work = (
                    -(-len(loop.samples.sides) // _SPAN),
                    8 * state.depth * len(loop.samples.sides),
                )
        elif state.phase == _DESCENDING:
            _end_round(loop)
        if state.phase == ENDED or (state.phase == _BETWEEN and state.rounds == rounds):
            return False
        if state.phase == _BETWEEN:
            root[0], root[1] = 0, root[1] if state.decay else _list_rows(loop)
            state.size, state.depth, state.open = 0, 0, 1
            _plan_search(loop)
        loop.next_task[0] = 0
        if state.tasks > 1 and state.work >= loop.settings.shared_from:
            return True
        work(loop, bench)

"""The operations that move numbers between the lanes of vectors: gathering, transposing, widening and prefix sums."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types

from vj.runtime.vector_operations import LANES, SHORT_LANES, Lanes, element_pointer, operation, shuffle

SHORT_RUN = 8  # 16-bit elements in the part of a register within which shuffles are cheap

_I32 = ir.IntType(32)
_INTS = Lanes(types.int32)


def _listed(context: Any, builder: Any, kind: Any, array: Any, first: Any, count: int = LANES) -> list[Any]:
    """`count` entries of an int32 array as separate indices."""
    places = (builder.add(first, first.type(lane)) for lane in range(count))
    return [
        builder.sext(builder.load(element_pointer(context, builder, kind, array, at, _I32)), first.type)
        for at in places
    ]


@operation
def gather(_: Any, array: Any, indices: Any, first: Any) -> Any:
    """Lane i gets the four bytes that start at `array[indices[first + i]]`."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        vector = context.get_value_type(_INTS)(None)
        for lane, index in enumerate(_listed(context, builder, indices, args[1], args[2])):
            word = builder.load(element_pointer(context, builder, array, args[0], index, _I32), align=1)
            vector = builder.insert_element(vector, word, _I32(lane))
        return vector

    return _INTS(array, indices, types.intp), emit


@operation
def pick_pairs(_: Any, array: Any, first: Any, picks: Any, start: Any) -> Any:
    """The lanes' halves get the bytes `array[first + picks[start + i]]`. Picks are uint8, and under `2 * LANES`.

    This is one shuffle, at a fraction of the cost of `gather`.
    """

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        kind = ir.VectorType(ir.IntType(8), 2 * LANES)
        source = builder.load(element_pointer(context, builder, array, args[0], args[1], kind), align=1)
        indices = builder.load(element_pointer(context, builder, picks, args[2], args[3], kind), align=1)
        result = kind(None)
        for lane in map(_I32, range(2 * LANES)):
            picked = builder.extract_element(source, builder.extract_element(indices, lane))
            result = builder.insert_element(result, picked, lane)
        return builder.bitcast(
            builder.zext(result, ir.VectorType(ir.IntType(16), SHORT_LANES)), context.get_value_type(_INTS)
        )

    return _INTS(array, types.intp, picks, types.intp), emit


@operation
def transpose(_: Any, source: Any, starts: Any, first: Any, shift: Any, target: Any, at: Any, pitch: Any) -> Any:
    """Turn runs of elements into vectors that hold one element of each run. These go to `target` from `at` on, `pitch`
    elements apart.

    Run i begins at `source[starts[first + i] + shift]`. For an int32 target there are `LANES` runs of `LANES`
    elements, and for an int16 one `SHORT_LANES` runs of `SHORT_RUN`.
    """
    element = target.dtype
    count, length = (LANES, LANES) if element.bitwidth == 32 else (SHORT_LANES, SHORT_RUN)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        run = context.get_value_type(Lanes(element, length))
        places = (builder.add(start, args[3]) for start in _listed(context, builder, starts, args[1], args[2], count))
        rows = [builder.load(element_pointer(context, builder, source, args[0], at, run), align=1) for at in places]
        while len(rows) > length:  # each row gets several runs, side by side
            rows = [
                shuffle(builder, rows[first + i], rows[first + length + i], list(range(2 * rows[0].type.count)))
                for first in range(0, len(rows), 2 * length)
                for i in range(length)
            ]
        half = length // 2
        zips = [[i - i % length + low + i % length // 2 + i % 2 * count for i in range(count)] for low in (0, half)]
        for _ in range(length.bit_length() - 1):  # as many perfect shuffles as an index has bits
            rows = [shuffle(builder, rows[i], rows[i + half], picks) for i in range(half) for picks in zips]
        for i, row in enumerate(rows):
            place = builder.add(args[5], builder.mul(args[6], args[6].type(i)))
            builder.store(row, element_pointer(context, builder, target, args[4], place, row.type), align=1)

    return types.void(source, starts, types.intp, types.intp, target, types.intp, types.intp), emit


# Widening is cheapest if the first register gets the first half of every run, and the second one the other halves.
_WIDENED_LANES = sorted(range(SHORT_LANES), key=lambda lane: lane % SHORT_RUN >= SHORT_RUN // 2)


@operation
def widen(_: Any, vector: Any) -> Any:
    """int32 lanes stay as they are. int16 lanes become the high halves of int32 lanes, in `widened_order`."""
    result = Lanes(types.int32, vector.count)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        if vector.count == LANES:
            return args[0]
        picks = [pick for lane in _WIDENED_LANES for pick in (lane, SHORT_LANES + lane)]
        return builder.bitcast(shuffle(builder, args[0].type(None), args[0], picks), context.get_value_type(result))

    return result(vector), emit


def _reordering(picks: list[int]) -> Any:
    def define(_: Any, vector: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
            return args[0] if vector.count == LANES else shuffle(builder, args[0], args[0], picks)

        return vector(vector), emit

    return operation(define)


widened_order = _reordering(_WIDENED_LANES)  # the lanes as `widen` orders those of a vector of that length
natural_order = _reordering(np.argsort(_WIDENED_LANES).tolist())  # the reverse


@operation
def prefix_sum(_: Any, vector: Any) -> Any:
    """Lane i gets the sum of the integer lanes 0 to i."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        total = args[0]
        for distance in (1, 2):  # within each four lanes, where shifts are cheap
            picks = [LANES + lane - distance if lane % 4 >= distance else 0 for lane in range(LANES)]
            total = builder.add(total, shuffle(builder, total.type(None), total, picks))
        for size in (4, 8)[: LANES // 8]:  # every second group of this size gets the total of the one before
            picks = [LANES + lane // size * size - 1 if lane // size % 2 else 0 for lane in range(LANES)]
            total = builder.add(total, shuffle(builder, total.type(None), total, picks))
        return total

    return _INTS(vector), emit


@operation
def broadcast_last(_: Any, vector: Any) -> Any:
    """The last lane in every lane."""
    return vector(vector), lambda _, builder, __, args: shuffle(builder, args[0], args[0], [LANES - 1] * LANES)

"""Vectors of `LANES` numbers for Numba kernels. With `byte_operations`, this is all the LLVM code.

`load` gives a vector of int32 or float32. Arithmetic, bit and comparison operators work lane by lane,
with a scalar on either side standing for every lane; integers wrap around. Arrays are C-contiguous
and indexed as if flat. The vector types are generic, so LLVM maps them to any instruction set.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.core.registry import cpu_target
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

TARGET_TRIPLE, _, TARGET_FEATURES = cpu_target.target_context.codegen().magic_tuple()

# One register's worth. Vectors of two registers spill, and make `pick_pairs` go through memory.
LANES = 16 if "+avx512bw" in TARGET_FEATURES else 8

Vector = Any  # what these operations return, in the annotations of compiled functions

_I32 = ir.IntType(32)
_HALVES = ir.VectorType(ir.IntType(16), 2 * LANES)


class Lanes(types.Type):
    """Numba's type of a vector."""

    def __init__(self, element: Any, count: int = LANES) -> None:
        self.element = element
        self.count = count
        super().__init__(f"lanes({element}, {count})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, ir.VectorType(manager[kind.element].get_value_type(), kind.count))


_INTS, _FLOATS, _DOUBLES, _MASK = map(Lanes, (types.int32, types.float32, types.float64, types.boolean))


def aligned(shape: int | tuple[int, ...], dtype: Any) -> np.ndarray:
    """Zeros that start on a cache line, so that a vector at a multiple of `LANES` lies within one."""
    size = math.prod(np.atleast_1d(shape).tolist()) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(dtype).reshape(shape)


def round_up(count: int, multiple: int = LANES) -> int:
    return -(-count // multiple) * multiple


def operation(define: Callable[..., Any]) -> Any:
    """Numba's `intrinsic`: `define` gets the arguments' types, and returns a signature and an emitter."""
    return intrinsic(define)


def shuffle(builder: Any, left: Any, right: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(left, right, ir.VectorType(_I32, len(picks))(picks))


def as_vector(context: Any, builder: Any, value: Any, kind: Any, wanted: Lanes) -> Any:
    """`value` as a vector of the `wanted` type: itself, or a scalar in every lane."""
    if isinstance(kind, Lanes):
        return value
    scalar = context.cast(builder, value, kind, wanted.element)
    first = builder.insert_element(context.get_value_type(wanted)(None), scalar, _I32(0))
    return shuffle(builder, first, first, [0] * wanted.count)


def element_pointer(context: Any, builder: Any, kind: Any, array: Any, index: Any, target: Any) -> Any:
    """A pointer to a `target` at `array.flat[index]`, checked when Numba's bounds checks are on."""
    if kind.layout != "C":
        raise numba.TypingError("vector operations need C-contiguous arrays")
    fields = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        element, count = (target.element, target.count) if isinstance(target, ir.VectorType) else (target, 1)
        size = count * context.get_abi_sizeof(element)  # a whole vector's size would be rounded up to a power of two
        items = -(-size * 8 // kind.dtype.bitwidth)
        for end in (index, builder.add(index, index.type(items - 1))):
            cgutils.do_boundscheck(context, builder, end, fields.nitems)
    return builder.bitcast(builder.gep(fields.data, [index]), target.as_pointer())


def _stored(context: Any, element: Any) -> Any:
    return ir.VectorType(context.get_value_type(element), LANES)


def _loader(array: Any, element: Any) -> tuple[Lanes, Callable[..., Any]]:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        vector = builder.load(
            element_pointer(context, builder, array, args[0], args[1], _stored(context, element)), align=1
        )
        return builder.zext(vector, _stored(context, types.int32)) if element.bitwidth < 32 else vector

    return Lanes(element) if isinstance(element, types.Float) else _INTS, emit


@operation
def load(_: Any, array: Any, index: Any) -> Any:
    """`LANES` elements from `index` on. uint8 and uint16 are widened to int32."""
    result, emit = _loader(array, array.dtype)
    return result(array, types.intp), emit


@operation
def load_as(_: Any, array: Any, index: Any, dtype: Any) -> Any:
    """Like `load`, but reading the memory from `index` on as elements of another type."""
    result, emit = _loader(array, dtype.instance_type)
    return result(array, types.intp, dtype), emit


@operation
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write `LANES` elements from `index` on. Narrow integers keep the low bits."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        stored = _stored(context, array.dtype)
        value = builder.trunc(args[2], stored) if array.dtype.bitwidth < 32 else args[2]
        builder.store(value, element_pointer(context, builder, array, args[0], args[1], stored), align=1)

    return types.void(array, types.intp, vector), emit


@operation
def copy_32_bytes(_: Any, source: Any, start: Any, target: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        chunk = ir.VectorType(_I32, 8)
        value = builder.load(element_pointer(context, builder, source, args[0], args[1], chunk), align=1)
        builder.store(value, element_pointer(context, builder, target, args[2], args[3], chunk), align=1)

    return types.void(source, types.intp, target, types.intp), emit


@operation
def load_tuple(_: Any, array: Any, index: Any) -> Any:
    """Sixteen int32 elements from `index` on, as a tuple: the ones in use stay in registers."""
    result = numba.types.UniTuple(types.int32, 16)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(
            element_pointer(context, builder, array, args[0], args[1], context.get_value_type(result)), align=4
        )

    return result(array, types.intp), emit


def _listed(context: Any, builder: Any, kind: Any, array: Any, first: Any) -> list[Any]:
    """`LANES` entries of an int32 array as separate indices."""
    places = (builder.add(first, first.type(lane)) for lane in range(LANES))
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
        return builder.bitcast(builder.zext(result, _HALVES), context.get_value_type(_INTS))

    return _INTS(array, types.intp, picks, types.intp), emit


def _on_halves(name: str) -> Any:
    """An operation on the two uint16 halves of each int32 lane."""

    def define(_: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
            kind = ir.FunctionType(_HALVES, [_HALVES, _HALVES])
            function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{2 * LANES}i16")
            return builder.bitcast(
                builder.call(function, [builder.bitcast(arg, _HALVES) for arg in args]), args[0].type
            )

        return _INTS(left, right), emit

    return operation(define)


halves_saturating_sub = _on_halves("usub.sat")  # max(left - right, 0)
halves_min = _on_halves("umin")


@operation
def first_lane(_: Any, vector: Any) -> Any:
    return vector.element(vector), lambda _, builder, __, args: builder.extract_element(args[0], _I32(0))


@operation
def transpose(_: Any, source: Any, starts: Any, first: Any, shift: Any, target: Any, at: Any, pitch: Any) -> Any:
    """Turn `LANES` runs of `LANES` four-byte words into vectors that hold one word of each run.

    Run i begins at `source[starts[first + i] + shift]`. The vectors go to the int32 `target` from `at` on,
    `pitch` words apart.
    """

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        vector = context.get_value_type(_INTS)
        half = LANES // 2
        places = (builder.add(start, args[3]) for start in _listed(context, builder, starts, args[1], args[2]))
        rows = [
            builder.load(element_pointer(context, builder, source, args[0], place, vector), align=1) for place in places
        ]
        zips = [[low + i // 2 + i % 2 * LANES for i in range(LANES)] for low in (0, half)]
        for _ in range(LANES.bit_length() - 1):  # as many perfect shuffles as an index has bits
            rows = [shuffle(builder, rows[i], rows[i + half], picks) for i in range(half) for picks in zips]
        for i, row in enumerate(rows):
            place = builder.add(args[5], builder.mul(args[6], args[6].type(i)))
            builder.store(row, element_pointer(context, builder, target, args[4], place, vector), align=1)

    return types.void(source, starts, types.intp, types.intp, target, types.intp, types.intp), emit


@operation
def full(_: Any, scalar: Any) -> Any:
    """A scalar in every lane."""
    result = _FLOATS if isinstance(scalar, types.Float) else _INTS
    return result(scalar), lambda context, builder, _, args: as_vector(context, builder, args[0], scalar, result)


@operation
def where(_: Any, mask: Any, yes: Any, no: Any) -> Any:
    result = next((kind for kind in (yes, no) if isinstance(kind, Lanes)), _INTS)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        choices = (
            as_vector(context, builder, value, kind, result) for value, kind in zip(args[1:], (yes, no), strict=True)
        )
        return builder.select(args[0], *choices)

    return result(mask, yes, no), emit


@operation
def mask_to_bits(_: Any, mask: Any) -> Any:
    """A mask as an integer, with lane i in bit i."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(mask.count)), ir.IntType(64))

    return types.int64(mask), emit


@operation
def bits_to_mask(_: Any, word: Any) -> Any:
    """The reverse of `mask_to_bits`."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.bitcast(builder.trunc(args[0], ir.IntType(LANES)), context.get_value_type(_MASK))

    return _MASK(types.int64), emit


@operation
def lowest_bit(_: Any, word: Any) -> Any:
    """The index of the lowest set bit."""
    return types.int64(types.int64), lambda _, builder, __, args: builder.cttz(args[0], cgutils.false_bit)


def _conversion(result: Lanes, instructions: dict[Lanes, str]) -> Any:
    def define(_: Any, vector: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
            return getattr(builder, instructions[vector])(args[0], context.get_value_type(result))

        return result(vector), emit

    return operation(define)


to_ints = _conversion(_INTS, {_FLOATS: "fptosi"})
to_floats = _conversion(_FLOATS, {_INTS: "sitofp", _DOUBLES: "fptrunc"})
to_doubles = _conversion(_DOUBLES, {_INTS: "uitofp", _FLOATS: "fpext"})  # integers count as unsigned


@operation
def sqrt(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        name = f"llvm.sqrt.v{LANES}f{vector.element.bitwidth}"
        function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(args[0].type, [args[0].type]), name)
        return builder.call(function, args)

    return vector(vector), emit


@operation
def prefix_sum(_: Any, vector: Any) -> Any:
    """Lane i gets the sum of the integer lanes 0 to i."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        total = args[0]
        for distance in (1 << power for power in range(LANES.bit_length() - 1)):
            shifted = shuffle(builder, total.type(None), total, [LANES - distance + i for i in range(LANES)])
            total = builder.add(total, shifted)
        return total

    return _INTS(vector), emit


@operation
def broadcast_last(_: Any, vector: Any) -> Any:
    """The last lane in every lane."""
    return vector(vector), lambda _, builder, __, args: shuffle(builder, args[0], args[0], [LANES - 1] * LANES)


@operation
def fetch_and_increment(_: Any, counter: Any) -> Any:
    """Add one to the int64 `counter[0]` and return its old value, which no other thread gets."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        place = context.make_array(counter)(context, builder, args[0]).data
        return builder.atomic_rmw("add", place, ir.IntType(64)(1), "monotonic")

    return types.int64(counter), emit


@operation
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start bringing `array.flat[index]` into the cache."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        place = element_pointer(context, builder, array, args[0], args[1], ir.IntType(8))
        kind = ir.FunctionType(ir.VoidType(), [place.type, _I32, _I32, _I32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [place, _I32(0), _I32(3), _I32(1)])  # for reading, kept in all levels, data

    return types.void(array, types.intp), emit


def _define_operator(python: Any, on_ints: str, on_floats: str) -> None:
    """Give vectors an operator. The strings name an LLVM instruction, or are a comparison's symbol."""
    compares = on_ints in ("<", ">", ">=", "==")

    def operands(left: Any, right: Any) -> Any:
        vectors = {kind for kind in (left, right) if isinstance(kind, Lanes)}
        return vectors.pop() if len(vectors) == 1 else None

    @type_callable(python)
    def _type(_: Any) -> Any:
        def result(left: Any, right: Any) -> Any:
            kind = operands(left, right)
            return Lanes(types.boolean, kind.count) if kind and compares else kind

        return result

    @lower_builtin(python, Lanes, Lanes)
    @lower_builtin(python, Lanes, types.Number)
    @lower_builtin(python, types.Number, Lanes)
    def _emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = operands(*signature.args)
        values = [as_vector(context, builder, *operand, kind) for operand in zip(args, signature.args, strict=True)]
        floats = isinstance(kind.element, types.Float)
        if compares:
            return (builder.fcmp_ordered if floats else builder.icmp_signed)(on_ints, *values)
        return getattr(builder, on_floats if floats else on_ints)(*values)


for _row in [
    (operator.add, "add", "fadd"),
    (operator.sub, "sub", "fsub"),
    (operator.mul, "mul", "fmul"),
    (operator.truediv, "", "fdiv"),
    (operator.and_, "and_", ""),
    (operator.or_, "or_", ""),
    (operator.lshift, "shl", ""),
    (operator.rshift, "lshr", ""),
    (operator.lt, "<", "<"),
    (operator.gt, ">", ">"),
    (operator.ge, ">=", ">="),
    (operator.eq, "==", "=="),
]:
    _define_operator(*_row)

"""Vectors of `LANES` numbers for Numba kernels. With the other `*_operations`, this is all the LLVM code.

`load` gives a vector of int32 or float32. Arithmetic, bit and comparison operators work lane by lane,
with a scalar on either side standing for every lane; integers wrap around. Arrays are C-contiguous
and indexed as if flat. The vector types are generic, so LLVM maps them to any instruction set.
A register holds `SHORT_LANES` numbers of 16 bits; most operations take vectors of any length.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from vj.runtime.compiling.cache_folders import chosen_target

TARGET_TRIPLE, _, TARGET_FEATURES = chosen_target()

# One register's worth. Vectors of two registers spill, and make `pick_pairs` go through memory.
LANES = 16 if "+avx512bw" in TARGET_FEATURES else 8
SHORT_LANES = 2 * LANES

Vector = Any  # what these operations return, in the annotations of compiled functions

_I32 = ir.IntType(32)
_HALVES = ir.VectorType(ir.IntType(16), SHORT_LANES)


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


_INTS, _FLOATS, _MASK = map(Lanes, (types.int32, types.float32, types.boolean))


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


def plain_loader(array: Any, count: int) -> tuple[Lanes, Callable[..., Any]]:
    """For an operation whose first arguments are an array and an index: `count` elements, in the array's own type."""
    result = Lanes(array.dtype, count)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        place = element_pointer(context, builder, array, args[0], args[1], context.get_value_type(result))
        return builder.load(place, align=1)

    return result, emit


@operation
def load_register(_: Any, array: Any, index: Any) -> Any:
    """As many elements from `index` on as one register holds, in the array's own type."""
    result, emit = plain_loader(array, 32 * LANES // array.dtype.bitwidth)
    return result(array, types.intp), emit


@operation
def load_like(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """As many elements from `index` on as `vector` has lanes, in the array's own type."""
    result, emit = plain_loader(array, vector.count)
    return result(array, types.intp, vector), emit


@operation
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write the lanes to the elements from `index` on. Narrower integers keep the low bits."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        stored = context.get_value_type(Lanes(array.dtype, vector.count))
        value = builder.trunc(args[2], stored) if array.dtype.bitwidth < vector.element.bitwidth else args[2]
        builder.store(value, element_pointer(context, builder, array, args[0], args[1], stored), align=1)

    return types.void(array, types.intp, vector), emit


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
def lane_count(_: Any, vector: Any) -> Any:
    return types.intp(vector), lambda context, *_: context.get_constant(types.intp, vector.count)


@operation
def first_lane(_: Any, vector: Any) -> Any:
    return vector.element(vector), lambda _, builder, __, args: builder.extract_element(args[0], _I32(0))


@operation
def full(_: Any, scalar: Any) -> Any:
    """A scalar in every lane."""
    result = _FLOATS if isinstance(scalar, types.Float) else _INTS
    return result(scalar), lambda context, builder, _, args: as_vector(context, builder, args[0], scalar, result)


@operation
def where(_: Any, mask: Any, yes: Any, no: Any) -> Any:
    """Two scalars give a vector of int32."""
    result = next((kind for kind in (yes, no) if isinstance(kind, Lanes)), Lanes(types.int32, mask.count))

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


@operation
def bit_count(_: Any, word: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, args: builder.ctpop(args[0])


def _conversion(element: Any, instructions: dict[Any, str]) -> Any:
    def define(_: Any, vector: Any) -> Any:
        result = Lanes(element, vector.count)

        def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
            return getattr(builder, instructions[vector.element])(args[0], context.get_value_type(result))

        return result(vector), emit

    return operation(define)


to_ints = _conversion(types.int32, {types.float32: "fptosi", types.float64: "fptosi"})
to_floats = _conversion(types.float32, {types.int32: "sitofp", types.float64: "fptrunc"})
to_doubles = _conversion(types.float64, {types.int32: "uitofp"})  # integers count as unsigned


@operation
def sqrt(_: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        name = f"llvm.sqrt.v{LANES}f{vector.element.bitwidth}"
        function = cgutils.get_or_insert_function(builder.module, ir.FunctionType(args[0].type, [args[0].type]), name)
        return builder.call(function, args)

    return vector(vector), emit


@operation
def view_as(_: Any, array: Any, dtype: Any) -> Any:
    """`array.view(dtype)` for elements of the same size. Numba's own takes a tenth of a second to compile each time."""
    assert dtype.instance_type.bitwidth == array.dtype.bitwidth
    result = array.copy(dtype=dtype.instance_type)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        source = context.make_array(array)(context, builder, args[0])
        view = context.make_array(result)(context, builder)
        for field in ("meminfo", "parent", "nitems", "itemsize", "shape", "strides"):
            setattr(view, field, getattr(source, field))
        view.data = builder.bitcast(source.data, view.data.type)
        return view._getvalue()

    return result(array, dtype), emit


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

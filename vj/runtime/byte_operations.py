"""Vectors of `BYTE_LANES` numbers: a register full of bytes, or several registers of wider numbers.

They take the operators, `where` and `mask_to_bits` of `vector_operations`. Comparisons treat all integers as signed.
Only the lookups name a processor's instruction, and every target gives the same bits.
"""

from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils, types

from vj.runtime.vector_operations import (
    LANES,
    TARGET_FEATURES,
    TARGET_TRIPLE,
    Lanes,
    as_vector,
    element_pointer,
    operation,
    plain_loader,
    shuffle,
)

BYTE_LANES = 4 * LANES
NARROW_LANES = 16
TABLE_SIZE = 16  # entries that `look_up` chooses from
NO_ENTRY = 128  # as an index, it gives 0
WIDE_TABLE_SIZE = 64 if BYTE_LANES == 64 and "+avx512vbmi," in f"{TARGET_FEATURES}," else TABLE_SIZE

_BYTES = Lanes(types.uint8, BYTE_LANES)


def _vector(bits: int, count: int = BYTE_LANES) -> Any:
    return ir.VectorType(ir.IntType(bits), count)


def _call(builder: Any, name: str, *arguments: Any) -> Any:
    """An LLVM intrinsic whose result has the type of its arguments."""
    kind = ir.FunctionType(arguments[0].type, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}"), arguments)


@operation
def load_lanes(_: Any, array: Any, index: Any) -> Any:
    """`BYTE_LANES` elements from `index` on, in the array's own type."""
    result, emit = plain_loader(array, BYTE_LANES)
    return result(array, types.intp), emit


@operation
def load_narrow(_: Any, array: Any, index: Any) -> Any:
    """`NARROW_LANES` bytes from `index` on, repeated to fill a vector. That seldom reads two cache lines."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        run = builder.load(
            element_pointer(context, builder, array, args[0], args[1], _vector(8, NARROW_LANES)), align=1
        )
        return shuffle(builder, run, run, [lane % NARROW_LANES for lane in range(BYTE_LANES)])

    return _BYTES(array, types.intp), emit


def _deinterleaver(ways: int) -> Any:
    def define(_: Any, array: Any, index: Any) -> Any:
        result = numba.types.UniTuple(_BYTES, ways)

        def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
            size = ways * BYTE_LANES
            run = builder.load(element_pointer(context, builder, array, args[0], args[1], _vector(8, size)), align=1)
            parts = [shuffle(builder, run, run, list(range(first, size, ways))) for first in range(ways)]
            return context.make_tuple(builder, result, parts)

        return result(array, types.intp), emit

    return operation(define)


# Each reads `BYTE_LANES` runs of two, three or four bytes: a vector of their first bytes, one of the second, and so on.
load_pairs, load_triples, load_quadruples = map(_deinterleaver, (2, 3, 4))


@operation
def cast_lanes(_: Any, value: Any, dtype: Any) -> Any:
    """A vector in another type, as by NumPy's `astype`; or a scalar in every lane."""
    target = dtype.instance_type
    result = Lanes(target, BYTE_LANES)

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        if not isinstance(value, Lanes):
            return as_vector(context, builder, args[0], value, result)
        source = value.element
        if isinstance(target, types.Float):
            convert = builder.sitofp if source.signed else builder.uitofp
        elif isinstance(source, types.Float):
            convert = builder.fptosi
        elif target.bitwidth < source.bitwidth:
            convert = builder.trunc
        else:
            convert = builder.sext if source.signed else builder.zext
        return convert(args[0], context.get_value_type(result))

    return result(value, dtype), emit


def _on_integers(name: str) -> Any:
    def define(_: Any, left: Any, right: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
            sign = "s" if left.element.signed else "u"
            other = as_vector(context, builder, args[1], right, left)
            return _call(builder, f"{sign}{name}.v{left.count}i{left.element.bitwidth}", args[0], other)

        return left(left, right), emit

    return operation(define)


# These stop at the limits of the type, so for bytes the difference is max(left - right, 0). `right` may be a scalar.
saturating_add, saturating_sub, minimum = map(_on_integers, ("add.sat", "sub.sat", "min"))


@operation
def average(_: Any, left: Any, right: Any) -> Any:
    """(left + right + 1) // 2, for uint8."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        ones = _vector(16)([1] * BYTE_LANES)
        total = builder.add(builder.add(*(builder.zext(arg, ones.type) for arg in args)), ones)
        return builder.trunc(builder.lshr(total, ones), _vector(8))

    return _BYTES(left, right), emit


@operation
def amplify(_: Any, values: Any, gains: Any) -> Any:
    """min(values * gains // 256, 127), for uint8 values and uint16 gains."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        # The high half of a product of 16-bit numbers is one instruction.
        shifted = builder.shl(builder.zext(args[0], _vector(16)), _vector(16)([8] * BYTE_LANES))
        product = builder.mul(builder.zext(shifted, _vector(32)), builder.zext(args[1], _vector(32)))
        high = builder.trunc(builder.lshr(product, _vector(32)([16] * BYTE_LANES)), _vector(16))
        return builder.trunc(
            _call(builder, f"umin.v{BYTE_LANES}i16", high, _vector(16)([127] * BYTE_LANES)), _vector(8)
        )

    return _BYTES(values, gains), emit


def _lookup_instruction() -> tuple[str, int] | None:
    """The target's own, and the number of bytes that it looks up at once."""
    if TARGET_TRIPLE.startswith(("aarch64", "arm64")):
        return "aarch64.neon.tbl1.v16i8", 16
    if "+avx512bw" in TARGET_FEATURES:
        return "x86.avx512.pshuf.b.512", 64
    if "+avx2" in TARGET_FEATURES:
        return "x86.avx2.pshuf.b", 32
    if "+ssse3" in TARGET_FEATURES:
        return "x86.ssse3.pshuf.b.128", 16
    return None


def _portable_lookup(builder: Any, table: Any, indices: Any) -> Any:
    """Choose between neighbouring entries by each index's lowest bit, between those pairs by the next, and so on."""
    choices = [shuffle(builder, table, table, [entry] * BYTE_LANES) for entry in range(TABLE_SIZE)]
    for bit in (1, 2, 4, 8):
        is_set = builder.icmp_unsigned("!=", builder.and_(indices, _vector(8)([bit] * BYTE_LANES)), _vector(8)(None))
        choices = [builder.select(is_set, high, low) for low, high in zip(choices[::2], choices[1::2], strict=True)]
    return builder.select(builder.icmp_signed("<", indices, _vector(8)(None)), _vector(8)(None), choices[0])


def emit_lookup(builder: Any, table: Any, indices: Any) -> Any:
    instruction = _lookup_instruction()
    if instruction is None:
        return _portable_lookup(builder, table, indices)
    name, width = instruction
    repeated = shuffle(builder, table, table, [lane % TABLE_SIZE for lane in range(width)])
    parts = [
        _call(builder, name, repeated, shuffle(builder, indices, indices, list(range(start, start + width))))
        for start in range(0, BYTE_LANES, width)
    ]
    return parts[0] if len(parts) == 1 else shuffle(builder, parts[0], parts[1], list(range(BYTE_LANES)))


@operation
def look_up(_: Any, array: Any, first: Any, indices: Any) -> Any:
    """Each byte of a register of `indices` becomes `array[first + index]`. They are below `TABLE_SIZE`, or `NO_ENTRY`.

    Lanes that are wider than a byte keep their type.
    """
    result = Lanes(array.dtype, BYTE_LANES) if indices.count == BYTE_LANES else indices

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        table = element_pointer(context, builder, array, args[0], args[1], _vector(8, TABLE_SIZE))
        entries = emit_lookup(builder, builder.load(table, align=1), builder.bitcast(args[2], _vector(8)))
        return builder.bitcast(entries, args[2].type)

    return result(array, types.intp, indices), emit


@operation
def _permute(_: Any, array: Any, first: Any, indices: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        table = builder.load(element_pointer(context, builder, array, args[0], args[1], _vector(8)), align=1)
        return _call(builder, "x86.avx512.permvar.qi.512", table, args[2])

    return Lanes(array.dtype, BYTE_LANES)(array, types.intp, indices), emit


look_up_wide = _permute if WIDE_TABLE_SIZE > TABLE_SIZE else look_up  # for indices below `WIDE_TABLE_SIZE`

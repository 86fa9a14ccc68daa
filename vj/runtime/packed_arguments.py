"""Arguments that never change, in the form that kernels use.

On every call, Numba converts each array and number of a nested tuple. When the processor's caches are cold, that takes
as long as a short kernel does. `pack` converts a tuple once, and a kernel gets it back from `unpack`.
"""

from typing import Any

import numba
import numpy as np
from numba.core import types
from numba.extending import NativeValue, intrinsic, models, register_model, typeof_impl, unbox

from vj.runtime.jit import kernel

_ROOM = 4096  # bytes


class Packed[Content](int):
    """The address of the converted `content`. It keeps that memory, and the content's arrays, alive."""

    content: Content
    memory: np.ndarray


class _PackedType(types.Type):
    def __init__(self, content: Any) -> None:
        self.content = content
        super().__init__(f"Packed({content})")


register_model(_PackedType)(models.OpaqueModel)


@typeof_impl.register(Packed)
def _type_of(packed: Packed[Any], _: Any) -> _PackedType:
    return _PackedType(numba.typeof(packed.content))


@unbox(_PackedType)
def _address_of(_: Any, packed: Any, context: Any) -> Any:
    return NativeValue(context.pyapi.long_as_voidptr(packed))


@intrinsic
def _store(_: Any, content: Any, memory: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, args: Any) -> None:
        assert context.get_abi_sizeof(args[0].type) <= _ROOM
        start = context.make_array(memory)(context, builder, args[1]).data
        builder.store(args[0], builder.bitcast(start, args[0].type.as_pointer()))

    return types.void(content, memory), emit


@intrinsic
def unpack(_: Any, packed: Any) -> Any:
    """In a kernel: the content of a `Packed`."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load(builder.bitcast(args[0], context.get_value_type(packed.content).as_pointer()))

    return packed.content(packed), emit


@kernel
def _convert(content: Any, memory: np.ndarray) -> None:
    _store(content, memory)


def pack[Content](content: Content) -> Packed[Content]:
    memory = np.zeros(_ROOM // 8, np.int64)
    _convert(content, memory)
    packed = Packed[Content](memory.ctypes.data)
    packed.content, packed.memory = content, memory
    return packed

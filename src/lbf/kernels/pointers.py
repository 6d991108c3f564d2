"""Raw pointers and records for Numba kernels. They are indexed without checks."""

import operator
from typing import Any, Protocol, TypeVar

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from lbf.kernels.primitives import primitive

_I32, _I64 = ir.IntType(32), ir.IntType(64)
_Element = TypeVar("_Element", covariant=True)


class Pointer(Protocol[_Element]):
    """For annotations: the address of elements of one type, which somebody else owns."""

    def __getitem__(self, index: Any, /) -> Any: ...
    def __setitem__(self, index: Any, value: Any, /) -> None: ...


class _ReferenceType(types.Record):
    """A record that stays where it is. Numba copies its own when they are returned in a tuple."""

    @classmethod
    def to(cls, record: Any) -> "_ReferenceType":
        fields = [(name, field._asdict()) for name, field in record.fields.items()]
        return cls(fields, record.size, record.aligned)


@register_model(_ReferenceType)
class _ReferenceModel(models.PrimitiveModel):
    def __init__(self, manager: Any, record: _ReferenceType) -> None:
        super().__init__(manager, record, ir.ArrayType(ir.IntType(8), record.size).as_pointer())


class _RecordsType(types.Type):
    """Numba's own pointers cannot be indexed if their elements are records."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"records({dtype})")


@register_model(_RecordsType)
class _RecordsModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _RecordsType) -> None:
        super().__init__(manager, kind, manager.lookup(kind.dtype).get_value_type())


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


@primitive
def pointer(array: Any) -> Any:
    """The address of the first element of a kernel's argument, which its caller keeps alive."""
    return types.CPointer(array.dtype), lambda c, b, a: c.make_array(array)(c, b, a).data


@primitive
def at(base: Any, offset: Any) -> Any:
    """The pointer `offset` elements further on."""
    return base, lambda c, b, start, step: b.gep(start, [c.cast(b, step, offset, types.int64)])


@primitive
def recast(base: Any, dtype: Any) -> Any:
    """A pointer, or an integer address, as a pointer to `dtype`."""
    result = types.CPointer(dtype.dtype)
    name = "inttoptr" if isinstance(base, types.Integer) else "bitcast"
    return result, lambda c, b, start, _: getattr(b, name)(start, c.get_value_type(result))


@primitive
def align(base: Any, size: Any) -> Any:
    """The first byte from `base` on whose address is a multiple of `size`, a power of two."""

    def emit(context: Any, builder: Any, start: Any, _: Any) -> Any:
        gap = builder.and_(builder.neg(builder.ptrtoint(start, _I64)), _I64(size.literal_value - 1))
        return builder.gep(start, [gap])

    return base, emit


@primitive
def records(base: Any, dtype: Any) -> Any:
    """A pointer, or an integer address, as a pointer to records of a structured `dtype`."""
    result = _RecordsType(_ReferenceType.to(dtype.dtype))
    name = "inttoptr" if isinstance(base, types.Integer) else "bitcast"
    return result, lambda c, b, start, _: getattr(b, name)(start, c.get_value_type(result))


@type_callable(operator.getitem)
def _type_of_record(_: Any) -> Any:
    return lambda base, index: base.dtype if isinstance(base, _RecordsType) else None


@type_callable(operator.setitem)
def _type_of_copy(_: Any) -> Any:
    return lambda base, index, value: types.void if isinstance(base, _RecordsType) else None


@lower_builtin(operator.getitem, _RecordsType, types.Integer)
def _get_record(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    index = context.cast(builder, values[1], signature.args[1], types.int64)
    return builder.gep(values[0], [index])


@lower_builtin(operator.setitem, _RecordsType, types.Integer, types.Record)
def _copy_record(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    target = _get_record(context, builder, signature, values)
    cgutils.raw_memmove(builder, target, values[2], _I64(signature.args[2].size), 1)
    return context.get_dummy_value()


@primitive
def address(base: Any) -> Any:
    """A pointer, or a record's place, as an integer."""
    return types.int64, lambda c, b, start: b.ptrtoint(start, _I64)


@primitive
def stack(dtype: Any, count: Any) -> Any:
    """A pointer to room for a constant number of elements, on the function's stack."""

    def emit(context: Any, builder: Any, *_: Any) -> Any:
        element = context.get_value_type(dtype.dtype)
        room = cgutils.alloca_once(builder, element, size=count.literal_value)
        room.align = 64
        return room

    return types.CPointer(dtype.dtype), emit


@primitive
def prefetch(base: Any, offset: Any) -> Any:
    """Ask for a cache line. Any address is safe."""

    def emit(context: Any, builder: Any, start: Any, step: Any) -> None:
        place = builder.bitcast(builder.gep(start, [step]), cgutils.voidptr_t)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), place, _I32(0), _I32(3), _I32(1))

    return types.void, emit

"""Short vectors and raw pointers for Numba kernels.

Everything here is plain LLVM vector code, which LLVM maps to the instructions that the CPU has.
Vectors take Python's arithmetic, bit and comparison operators, lane by lane. A scalar on the right
is first converted to the vector's element type. Pointers are indexed without checks.
"""

import inspect
import operator
from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import (
    intrinsic,
    lower_builtin,
    models,
    register_model,
    type_callable,
)

from lbf.kernels.constants import LANES

_I32, _I64 = ir.IntType(32), ir.IntType(64)


_Element = TypeVar("_Element", covariant=True)


class Pointer(Protocol[_Element]):
    """For annotations: the address of elements of one type, which somebody else owns."""

    def __getitem__(self, index: Any, /) -> Any: ...
    def __setitem__(self, index: Any, value: Any, /) -> None: ...


class Vector(Protocol[_Element]):
    """For annotations: a few elements of one type, in registers."""

    def __add__(self, other: Any, /) -> Any: ...
    def __sub__(self, other: Any, /) -> Any: ...
    def __mul__(self, other: Any, /) -> Any: ...
    def __and__(self, other: Any, /) -> Any: ...
    def __lshift__(self, other: Any, /) -> Any: ...
    def __rshift__(self, other: Any, /) -> Any: ...


class _VectorType(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"vector({dtype} x {lanes})")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _VectorType) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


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


def _primitive(describe: Callable[..., Any]) -> Any:
    """Make an intrinsic from a function of argument types.

    `describe` returns the result's type and `emit(context, builder, *values)`.
    """

    def typer(_: Any, *given: Any) -> Any:
        result, emit = describe(*given)

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            value = emit(context, builder, *values)
            return context.get_dummy_value() if result == types.void else value

        return result(*given), generate

    context = inspect.Parameter("context", inspect.Parameter.POSITIONAL_OR_KEYWORD)
    parameters = [context, *inspect.signature(describe).parameters.values()]
    vars(typer)["__signature__"] = inspect.Signature(parameters)
    typer.__name__ = describe.__name__
    return intrinsic(prefer_literal=True)(typer)


def _spread(builder: Any, scalar: Any, lanes: int) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, lanes), ir.Undefined)
    first = builder.insert_element(empty, scalar, _I32(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(_I32, lanes), None))


def _as(context: Any, builder: Any, value: Any, given: Any, vector: _VectorType) -> Any:
    if isinstance(given, _VectorType):
        return value
    return _spread(builder, context.cast(builder, value, given, vector.dtype), vector.lanes)


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _pick(vector: _VectorType, choices: tuple[str, ...]) -> str:
    """The first, second or third choice for signed, unsigned or float elements."""
    if isinstance(vector.dtype, types.Float):
        return choices[2]
    return choices[0 if getattr(vector.dtype, "signed", False) else 1]


def _binary(function: Any, emit: Callable[..., Any], mask: bool = False) -> None:
    def typer(left: Any, right: Any) -> Any:
        if isinstance(left, _VectorType) and (right == left or isinstance(right, types.Number)):
            return _VectorType(types.boolean, left.lanes) if mask else left
        return None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector, right = signature.args
        return emit(builder, vector, values[0], _as(context, builder, values[1], right, vector))

    type_callable(function)(lambda _: typer)
    lower_builtin(function, _VectorType, _VectorType)(lower)
    lower_builtin(function, _VectorType, types.Number)(lower)


def _arithmetic(name: str, *choices: str) -> None:
    def emit(builder: Any, vector: _VectorType, left: Any, right: Any) -> Any:
        return getattr(builder, _pick(vector, choices))(left, right)

    _binary(getattr(operator, f"__{name}__"), emit)
    _binary(getattr(operator, f"__i{name}__"), emit)


def _comparison(function: Any, symbol: str) -> None:
    def emit(builder: Any, vector: _VectorType, left: Any, right: Any) -> Any:
        name = _pick(vector, ("icmp_signed", "icmp_unsigned", "fcmp_ordered"))
        return getattr(builder, name)(symbol, left, right)

    _binary(function, emit, mask=True)


_arithmetic("add", "add", "add", "fadd")
_arithmetic("sub", "sub", "sub", "fsub")
_arithmetic("mul", "mul", "mul", "fmul")
_arithmetic("truediv", "", "", "fdiv")
_arithmetic("and", "and_", "and_")
_arithmetic("or", "or_", "or_")
_arithmetic("lshift", "shl", "shl")
_arithmetic("rshift", "ashr", "lshr")
_comparison(operator.gt, ">")
_comparison(operator.lt, "<")


@_primitive
def pointer(array: Any) -> Any:
    """The address of the first element of a kernel's argument, which its caller keeps alive."""
    return types.CPointer(array.dtype), lambda c, b, a: c.make_array(array)(c, b, a).data


@_primitive
def at(base: Any, offset: Any) -> Any:
    """The pointer `offset` elements further on."""
    return base, lambda c, b, start, step: b.gep(start, [c.cast(b, step, offset, types.int64)])


@_primitive
def recast(base: Any, dtype: Any) -> Any:
    """A pointer, or an integer address, as a pointer to `dtype`."""
    result = types.CPointer(dtype.dtype)
    name = "inttoptr" if isinstance(base, types.Integer) else "bitcast"
    return result, lambda c, b, start, _: getattr(b, name)(start, c.get_value_type(result))


@_primitive
def align(base: Any, size: Any) -> Any:
    """The first byte from `base` on whose address is a multiple of `size`, a power of two."""

    def emit(context: Any, builder: Any, start: Any, _: Any) -> Any:
        gap = builder.and_(builder.neg(builder.ptrtoint(start, _I64)), _I64(size.literal_value - 1))
        return builder.gep(start, [gap])

    return base, emit


@_primitive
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


@_primitive
def address(base: Any) -> Any:
    """A pointer, or a record's place, as an integer."""
    return types.int64, lambda c, b, start: b.ptrtoint(start, _I64)


@_primitive
def stack(dtype: Any, count: Any) -> Any:
    """A pointer to room for a constant number of elements, on the function's stack."""

    def emit(context: Any, builder: Any, *_: Any) -> Any:
        element = context.get_value_type(dtype.dtype)
        room = cgutils.alloca_once(builder, element, size=count.literal_value)
        room.align = 64
        return room

    return types.CPointer(dtype.dtype), emit


@_primitive
def load(base: Any, offset: Any, lanes: Any) -> Any:
    return _loading(_VectorType(base.dtype, lanes.literal_value))


@_primitive
def load_like(base: Any, offset: Any, other: Any) -> Any:
    """As many lanes as the `other` vector has."""
    return _loading(_VectorType(base.dtype, other.lanes))


def _loading(vector: _VectorType) -> Any:
    def emit(context: Any, builder: Any, start: Any, step: Any, _: Any) -> Any:
        kind = context.get_value_type(vector).as_pointer()
        return builder.load(builder.bitcast(builder.gep(start, [step]), kind), align=1)

    return vector, emit


@_primitive
def store(base: Any, offset: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, start: Any, step: Any, value: Any) -> None:
        place = builder.bitcast(builder.gep(start, [step]), value.type.as_pointer())
        builder.store(value, place, align=1)

    return types.void, emit


@_primitive
def gather(base: Any, places: Any, first: Any, dtype: Any) -> Any:
    """A `dtype` from each of the 16 int32 `places` from `first` on, which count `base`'s elements.

    The places come from memory, two at a time, and each lane is a plain load: that beats the
    gather instructions of today's CPUs. Write them in an earlier loop, or LLVM keeps them in
    vectors and takes those apart.
    """
    vector = _VectorType(dtype.dtype, LANES)

    def emit(context: Any, builder: Any, start: Any, steps: Any, skip: Any, _: Any) -> Any:
        result = ir.Constant(context.get_value_type(vector), ir.Undefined)
        pairs = builder.bitcast(builder.gep(steps, [skip]), _I64.as_pointer())
        for lane in range(0, LANES, 2):
            pair = builder.load(builder.gep(pairs, [_I32(lane // 2)]), align=4)
            low, high = builder.sext(builder.trunc(pair, _I32), _I64), builder.ashr(pair, _I64(32))
            for i, step in enumerate((low, high)):
                place = builder.gep(start, [step])
                value = builder.load(
                    builder.bitcast(place, result.type.element.as_pointer()), align=1
                )
                result = builder.insert_element(result, value, _I32(lane + i))
        return result

    return vector, emit


@_primitive
def prefetch(base: Any, offset: Any) -> Any:
    """Ask for a cache line. Any address is safe."""

    def emit(context: Any, builder: Any, start: Any, step: Any) -> None:
        place = builder.bitcast(builder.gep(start, [step]), cgutils.voidptr_t)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), place, _I32(0), _I32(2), _I32(1))

    return types.void, emit


@_primitive
def splat(value: Any, dtype: Any, lanes: Any) -> Any:
    vector = _VectorType(dtype.dtype, lanes.literal_value)
    return vector, lambda c, b, scalar, *_: _as(c, b, scalar, value, vector)


@_primitive
def ramp(dtype: Any, lanes: Any) -> Any:
    """0, 1, 2, ..."""
    vector = _VectorType(dtype.dtype, lanes.literal_value)
    return vector, lambda c, *_: ir.Constant(c.get_value_type(vector), list(range(vector.lanes)))


@_primitive
def convert(vector: Any, dtype: Any) -> Any:
    """Like `astype`. Floats must lie in the range of the signed integers that they become."""
    result = _VectorType(dtype.dtype, vector.lanes)

    def emit(context: Any, builder: Any, value: Any, _: Any) -> Any:
        if isinstance(result.dtype, types.Float):
            name = _pick(vector, ("sitofp", "uitofp"))
        elif result.dtype.bitwidth < getattr(vector.dtype, "bitwidth", 1):
            name = _pick(vector, ("trunc", "trunc", "fptosi"))
        else:
            name = _pick(vector, ("sext", "zext", "fptosi"))
        return getattr(builder, name)(value, context.get_value_type(result))

    return result, emit


@_primitive
def view(vector: Any, dtype: Any) -> Any:
    """The same bits as elements of another type."""
    result = _VectorType(dtype.dtype, vector.lanes * vector.dtype.bitwidth // dtype.dtype.bitwidth)
    return result, lambda c, b, value, _: b.bitcast(value, c.get_value_type(result))


@_primitive
def words_of_three(vector: Any) -> Any:
    """16 int32, whose first three bytes are each the next three of 48 bytes."""

    def emit(context: Any, builder: Any, value: Any) -> Any:
        order = [3 * (i // 4) + min(i % 4, 2) for i in range(4 * LANES)]
        spread = builder.shuffle_vector(value, value, ir.Constant(ir.VectorType(_I32, 64), order))
        return builder.bitcast(spread, ir.VectorType(_I32, LANES))

    return _VectorType(types.int32, LANES), emit


@_primitive
def where(mask: Any, chosen: Any, other: Any) -> Any:
    return chosen, lambda c, b, m, x, y: b.select(m, x, _as(c, b, y, other, chosen))


def _extreme(symbol: str, left: Any, right: Any) -> Any:
    def emit(context: Any, builder: Any, x: Any, y: Any) -> Any:
        y = _as(context, builder, y, right, left)
        name = _pick(left, ("icmp_signed", "icmp_unsigned", "fcmp_ordered"))
        return builder.select(getattr(builder, name)(symbol, x, y), x, y)

    return left, emit


@_primitive
def minimum(left: Any, right: Any) -> Any:
    """Where `left` is NaN, the result is `right`. Bounds checks rely on that."""
    return _extreme("<", left, right)


@_primitive
def maximum(left: Any, right: Any) -> Any:
    """Where `left` is NaN, the result is `right`. Bounds checks rely on that."""
    return _extreme(">", left, right)


@_primitive
def average(left: Any, right: Any) -> Any:
    """The mean of two uint8 vectors, rounded up."""

    def emit(context: Any, builder: Any, x: Any, y: Any) -> Any:
        one = ir.Constant(x.type, [1] * left.lanes)
        return builder.sub(builder.or_(x, y), builder.lshr(builder.xor(x, y), one))

    return left, emit


def _pair_sums(builder: Any, x: Any) -> Any:
    lanes = x.type.count
    sides = (ir.Constant(ir.VectorType(_I32, lanes // 2), list(range(i, lanes, 2))) for i in (0, 1))
    return builder.add(*(builder.shuffle_vector(x, x, side) for side in sides))


def _pair_products(builder: Any, x: Any, y: Any) -> Any:
    wide = ir.VectorType(_I32, x.type.count)
    return _pair_sums(builder, builder.mul(builder.sext(x, wide), builder.sext(y, wide)))


@_primitive
def pair_products(left: Any, right: Any) -> Any:
    """left[0] * right[0] + left[1] * right[1], and so on: from two int16 vectors, as int32."""
    return _VectorType(types.int32, left.lanes // 2), lambda _, b, x, y: _pair_products(b, x, y)


@_primitive
def word_products(vector: Any, word: Any) -> Any:
    """Each lane times one 32-bit `word`. An int32 holds two int16, whose products are summed.

    An int64 holds two words, which the lanes take by turns.
    """

    def emit(context: Any, builder: Any, x: Any, y: Any) -> Any:
        y = _spread(builder, y, vector.lanes * 32 // word.bitwidth)
        if isinstance(vector.dtype, types.Float):
            return builder.fmul(x, y)
        pairs = ir.VectorType(ir.IntType(16), 2 * vector.lanes)
        return _pair_products(builder, builder.bitcast(x, pairs), builder.bitcast(y, pairs))

    return vector, emit


@_primitive
def lane_sums(vector: Any, words: Any) -> Any:
    """Sums of `word_products` with the elements of the pointer `words`, one for each channel."""
    if words.dtype.bitwidth == 32:
        return vector, lambda c, b, value, _: value
    return _VectorType(vector.dtype, vector.lanes // 2), lambda c, b, value, _: _pair_sums(b, value)


@_primitive
def bits(mask: Any) -> Any:
    """A mask as an integer: zero if no lane is set."""

    def emit(context: Any, builder: Any, value: Any) -> Any:
        return builder.zext(builder.bitcast(value, ir.IntType(mask.lanes)), _I64)

    return types.int64, emit


@_primitive
def total(vector: Any) -> Any:
    """The sum of the lanes, taken by halves, so that floats round alike on every CPU."""

    def emit(context: Any, builder: Any, value: Any) -> Any:
        add = getattr(builder, _pick(vector, ("add", "add", "fadd")))
        while (half := value.type.count // 2) > 0:
            order = ir.VectorType(_I32, half)
            low, high = (ir.Constant(order, list(range(i, i + half))) for i in (0, half))
            value = add(*(builder.shuffle_vector(value, value, side) for side in (low, high)))
        return builder.extract_element(value, _I32(0))

    return vector.dtype, emit


@_primitive
def pair_splat(first: Any, second: Any) -> Any:
    """Two int16 values by turns, 16 times."""

    def emit(context: Any, builder: Any, x: Any, y: Any) -> Any:
        pair = ir.Constant(ir.VectorType(ir.IntType(16), 2), ir.Undefined)
        for i, (value, given) in enumerate(((x, first), (y, second))):
            value = context.cast(builder, value, given, types.int16)
            pair = builder.insert_element(pair, value, _I32(i))
        order = ir.Constant(ir.VectorType(_I32, 2 * LANES), [0, 1] * LANES)
        return builder.shuffle_vector(pair, pair, order)

    return _VectorType(types.int16, 2 * LANES), emit

"""Short vectors for Numba kernels.

Everything here is plain LLVM vector code, which LLVM maps to the instructions that the CPU has.
Vectors take Python's arithmetic, bit and comparison operators, lane by lane. A scalar on the right
is first converted to the vector's element type.
"""

import operator
from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from llvmlite import ir
from numba import types
from numba.extending import (
    lower_builtin,
    models,
    register_model,
    type_callable,
)

from lbf.kernels.constants import LANES
from lbf.kernels.primitives import primitive

_I32, _I64 = ir.IntType(32), ir.IntType(64)


_Element = TypeVar("_Element", covariant=True)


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


def _spread(builder: Any, scalar: Any, lanes: int) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, lanes), ir.Undefined)
    first = builder.insert_element(empty, scalar, _I32(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(_I32, lanes), None))


def _as(context: Any, builder: Any, value: Any, given: Any, vector: _VectorType) -> Any:
    if isinstance(given, _VectorType):
        return value
    return _spread(builder, context.cast(builder, value, given, vector.dtype), vector.lanes)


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


@primitive
def load(base: Any, offset: Any, lanes: Any) -> Any:
    return _loading(_VectorType(base.dtype, lanes.literal_value))


@primitive
def load_like(base: Any, offset: Any, other: Any) -> Any:
    """As many lanes as the `other` vector has."""
    return _loading(_VectorType(base.dtype, other.lanes))


def _loading(vector: _VectorType) -> Any:
    def emit(context: Any, builder: Any, start: Any, step: Any, _: Any) -> Any:
        kind = context.get_value_type(vector).as_pointer()
        return builder.load(builder.bitcast(builder.gep(start, [step]), kind), align=1)

    return vector, emit


@primitive
def store(base: Any, offset: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, start: Any, step: Any, value: Any) -> None:
        place = builder.bitcast(builder.gep(start, [step]), value.type.as_pointer())
        builder.store(value, place, align=1)

    return types.void, emit


@primitive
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


@primitive
def splat(value: Any, dtype: Any, lanes: Any) -> Any:
    vector = _VectorType(dtype.dtype, lanes.literal_value)
    return vector, lambda c, b, scalar, *_: _as(c, b, scalar, value, vector)


@primitive
def ramp(dtype: Any, lanes: Any) -> Any:
    """0, 1, 2, ..."""
    vector = _VectorType(dtype.dtype, lanes.literal_value)
    return vector, lambda c, *_: ir.Constant(c.get_value_type(vector), list(range(vector.lanes)))


@primitive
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


@primitive
def view(vector: Any, dtype: Any) -> Any:
    """The same bits as elements of another type."""
    result = _VectorType(dtype.dtype, vector.lanes * vector.dtype.bitwidth // dtype.dtype.bitwidth)
    return result, lambda c, b, value, _: b.bitcast(value, c.get_value_type(result))


@primitive
def words_of_three(vector: Any) -> Any:
    """16 int32, whose first three bytes are each the next three of 48 bytes."""

    def emit(context: Any, builder: Any, value: Any) -> Any:
        order = [3 * (i // 4) + min(i % 4, 2) for i in range(4 * LANES)]
        spread = builder.shuffle_vector(value, value, ir.Constant(ir.VectorType(_I32, 64), order))
        return builder.bitcast(spread, ir.VectorType(_I32, LANES))

    return _VectorType(types.int32, LANES), emit


@primitive
def where(mask: Any, chosen: Any, other: Any) -> Any:
    return chosen, lambda c, b, m, x, y: b.select(m, x, _as(c, b, y, other, chosen))


def _extreme(symbol: str, left: Any, right: Any) -> Any:
    def emit(context: Any, builder: Any, x: Any, y: Any) -> Any:
        y = _as(context, builder, y, right, left)
        name = _pick(left, ("icmp_signed", "icmp_unsigned", "fcmp_ordered"))
        return builder.select(getattr(builder, name)(symbol, x, y), x, y)

    return left, emit


@primitive
def minimum(left: Any, right: Any) -> Any:
    """Where `left` is NaN, the result is `right`. Bounds checks rely on that."""
    return _extreme("<", left, right)


@primitive
def maximum(left: Any, right: Any) -> Any:
    """Where `left` is NaN, the result is `right`. Bounds checks rely on that."""
    return _extreme(">", left, right)


@primitive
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


@primitive
def pair_products(left: Any, right: Any) -> Any:
    """left[0] * right[0] + left[1] * right[1], and so on: from two int16 vectors, as int32."""
    return _VectorType(types.int32, left.lanes // 2), lambda _, b, x, y: _pair_products(b, x, y)


@primitive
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


@primitive
def lane_sums(vector: Any, words: Any) -> Any:
    """Sums of `word_products` with the elements of the pointer `words`, one for each channel."""
    if words.dtype.bitwidth == 32:
        return vector, lambda c, b, value, _: value
    return _VectorType(vector.dtype, vector.lanes // 2), lambda c, b, value, _: _pair_sums(b, value)


@primitive
def bits(mask: Any) -> Any:
    """A mask as an integer: zero if no lane is set."""

    def emit(context: Any, builder: Any, value: Any) -> Any:
        return builder.zext(builder.bitcast(value, ir.IntType(mask.lanes)), _I64)

    return types.int64, emit


@primitive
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


@primitive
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

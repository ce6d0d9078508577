"""Sixteen float32 values as one number, so that kernels are vectorised by construction.

In a kernel, `load` gives such a value; it supports `+ - * /` with its like and with plain
numbers, and the functions below. LLVM maps it to whatever vector registers the machine has.
Arrays that are read this way must be float32, contiguous, and `padded` along their last axis.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from steadfit._arrays import Floats32

LANES = 16

Lanes: TypeAlias = Any

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)
_MANTISSA_BITS, _EXPONENT_BIAS = 23, 127


def padded(count: int) -> int:
    """The least multiple of `LANES` that holds `count` values."""
    return -(-count // LANES) * LANES


def zeros(*shape: int) -> Floats32:
    """An array that starts on a cache line, so that no load straddles two."""
    size = math.prod(shape)
    memory = np.zeros(size + LANES, np.float32)
    start = -memory.ctypes.data // memory.itemsize % LANES
    return memory[start : start + size].reshape(shape)


def pad(values: np.ndarray) -> Floats32:
    """A float32 copy whose last axis is filled up with zeros."""
    result = zeros(*values.shape[:-1], padded(values.shape[-1]))
    result[..., : values.shape[-1]] = values
    return result


class _LanesType(types.Type):
    pass


_lanes = _LanesType("steadfit_lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def _integers(value: int) -> ir.Constant:
    return ir.Constant(_INTEGERS, [value] * LANES)


def _widen(context: Any, builder: Any, value: Any, numba_type: Any) -> Any:
    if numba_type == _lanes:
        return value
    scalar = context.cast(builder, value, numba_type, types.float32)
    first = builder.insert_element(_FLOATS(ir.Undefined), scalar, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _integers(0))


def _lowering(emit: Callable[..., Any]) -> Callable[..., Any]:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs = zip(arguments, signature.args, strict=True)
        return emit(builder, *(_widen(context, builder, *pair) for pair in pairs))

    return lower


def _elementwise(emit: Callable[..., Any]) -> Any:
    """Make `emit(builder, *vectors)` callable in kernels, on lanes and plain numbers alike."""
    lower = _lowering(emit)
    typers = (  # Numba reads the number of arguments from the typer's signature
        lambda _, a: (_lanes(a), lower),
        lambda _, a, b: (_lanes(a, b), lower),
        None,
        lambda _, a, b, c, d: (_lanes(a, b, c, d), lower),
    )
    return intrinsic(typers[emit.__code__.co_argcount - 2])


def _overload(symbols: tuple[Any, Any], instruction: str) -> None:
    # "contract" allows fused multiply-add and, unlike fastmath, keeps NaN and infinity.
    lower = _lowering(lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"]))
    for symbol in symbols:
        type_callable(symbol)(lambda _: lambda a, b: _lanes if _lanes in (a, b) else None)
        for operands in ((_lanes, _lanes), (_lanes, types.Number), (types.Number, _lanes)):
            lower_builtin(symbol, *operands)(lower)


_overload((operator.add, operator.iadd), "fadd")
_overload((operator.sub, operator.isub), "fsub")
_overload((operator.mul, operator.imul), "fmul")
_overload((operator.truediv, operator.itruediv), "fdiv")


def _call_llvm(builder: Any, name: str, *values: Any, assuming: tuple[str, ...] = ()) -> Any:
    signature = ir.FunctionType(_FLOATS, [_FLOATS] * len(values))
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v{LANES}f32")
    return builder.call(function, values, fastmath=assuming)


every = _elementwise(lambda builder, a: a)  # one number in every lane
sqrt = _elementwise(lambda builder, a: _call_llvm(builder, "sqrt", a))
absolute = _elementwise(lambda builder, a: _call_llvm(builder, "fabs", a))
floor = _elementwise(lambda builder, a: _call_llvm(builder, "floor", a))


@_elementwise
def if_below(builder: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", a, b), then, otherwise)


@_elementwise
def least(builder: Any, a: Any, b: Any) -> Any:
    """The smaller of the two; `b` where either is NaN."""
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


@_elementwise
def least_number(builder: Any, a: Any, b: Any) -> Any:
    """`least`, where neither is NaN. Stored over one of the two, `least` would become a masked
    store, which takes AMD's processors several times as long."""
    return _call_llvm(builder, "minnum", a, b, assuming=("nnan", "nsz"))


@_elementwise
def greatest(builder: Any, a: Any, b: Any) -> Any:
    """The larger of the two; `b` where either is NaN."""
    return builder.select(builder.fcmp_ordered(">", a, b), a, b)


@_elementwise
def binary_exponent(builder: Any, a: Any) -> Any:
    """floor(log2(a)) of a positive number, read from its bits."""
    biased = builder.lshr(builder.bitcast(a, _INTEGERS), _integers(_MANTISSA_BITS))
    return builder.sitofp(builder.sub(biased, _integers(_EXPONENT_BIAS)), _FLOATS)


@_elementwise
def binary_mantissa(builder: Any, a: Any) -> Any:
    """A number's size over 2 to its binary exponent, which lies from 1 up to 2."""
    fraction = builder.and_(builder.bitcast(a, _INTEGERS), _integers(2**_MANTISSA_BITS - 1))
    one = _integers(_EXPONENT_BIAS << _MANTISSA_BITS)
    return builder.bitcast(builder.or_(fraction, one), _FLOATS)


@_elementwise
def two_to_the(builder: Any, whole: Any) -> Any:
    """2 to a whole power from -127 (which gives 0) to 128 (which gives infinity)."""
    biased = builder.add(builder.fptosi(whole, _INTEGERS), _integers(_EXPONENT_BIAS))
    return builder.bitcast(builder.shl(biased, _integers(_MANTISSA_BITS)), _FLOATS)


def _reduction(combine: Callable[..., Any]) -> Any:
    """Make a function that folds the lanes into one float32 with `combine(builder, a, b)`."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        folded, half = arguments[0], LANES // 2
        while half:
            swap = ir.Constant(_INTEGERS, [lane ^ half for lane in range(LANES)])
            folded = combine(builder, folded, builder.shuffle_vector(folded, folded, swap))
            half //= 2
        return builder.extract_element(folded, ir.IntType(32)(0))

    return intrinsic(lambda _, value: (types.float32(value), lower))


total = _reduction(lambda builder, a, b: builder.fadd(a, b))
smallest = _reduction(lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))


@intrinsic
def bits_below(_: Any, a: Any, b: Any) -> Any:
    """A whole number whose bit i says whether `a` is below `b` in lane i."""

    def emit(builder: Any, a: Any, b: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<", a, b), ir.IntType(LANES))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(a, b), _lowering(emit)


@intrinsic
def count_bits(_: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, values: builder.ctpop(values[0])


@intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """Its place, from 0."""
    is_nonzero = cgutils.true_bit
    return types.int64(types.int64), lambda _, builder, __, x: builder.cttz(x[0], is_nonzero)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array_type, index_type = signature.args[:2]
    if isinstance(index_type, types.BaseTuple):
        parts = zip(cgutils.unpack_tuple(builder, arguments[1]), index_type, strict=True)
    else:
        parts = zip([arguments[1]], [index_type], strict=True)
    index = [context.cast(builder, part, kind, types.intp) for part, kind in parts]
    array = context.make_array(array_type)(context, builder, arguments[0])
    pointer = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(pointer, _FLOATS.as_pointer())


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The lanes that start at `array[index]`."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return (_lanes(array, index), lower) if array.dtype == types.float32 else None


@intrinsic
def store(_: Any, array: Any, index: Any, value: Any) -> Any:
    """Write the lanes that start at `array[index]`."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)
        return context.get_dummy_value()

    return (types.none(array, index, _lanes), lower) if array.dtype == types.float32 else None

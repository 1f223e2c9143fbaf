"""Vector registers as a Numba type, since its compiler vectorises short loops badly.

LLVM lowers all of this to any processor's instructions, except the product of bytes, which only
``HAS_BYTE_PRODUCTS`` allows. Offsets count a contiguous array's elements, and nothing checks them.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import models, overload, register_model

from ..structs.kernels import inlined

# Numba's cache is keyed by the same string, so a cached kernel agrees with these constants.
_FEATURES = cpu_target.target_context.codegen().magic_tuple()[2].split(",")
LANES = 32 if "+avx512f" in _FEATURES else 16
"""The numbers in a vector. It spans two registers, so that independent work hides latency."""
HAS_BYTE_PRODUCTS = ("+avx512vnni" if LANES == 32 else "+avxvnni") in _FEATURES

_FLOAT, _INTEGER = ir.FloatType(), ir.IntType(32)
_FLOATS, _INTEGERS = ir.VectorType(_FLOAT, LANES), ir.VectorType(_INTEGER, LANES)

# An intrinsic is called without its first parameter, the typing context.
intrinsic: Callable[[Callable], Callable] = extending.intrinsic


class Vector(types.Type):
    def __init__(self, dtype: types.Type) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


FLOATS, INTEGERS = Vector(types.float32), Vector(types.int32)


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, _FLOATS if kind == FLOATS else _INTEGERS)


def padded(count: int) -> int:
    return -(-count // LANES) * LANES


def _code(signature: Any, build: Callable[..., Any]) -> tuple[Any, Callable]:
    """``build`` gets the IR builder and the arguments, with an array as a pointer to its data."""

    def generate(context: Any, builder: ir.IRBuilder, _: Any, arguments: tuple) -> Any:
        values = (
            context.make_array(kind)(context, builder, value).data
            if isinstance(kind, types.Array)
            else value
            for kind, value in zip(signature.args, arguments, strict=True)
        )
        result = build(builder, *values)
        return context.get_dummy_value() if signature.return_type == types.void else result

    return signature, generate


def _call(builder: ir.IRBuilder, name: str, result: ir.Type, *values: Any, **options: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(function, values, **options)


def _pointer(builder: ir.IRBuilder, data: Any, offset: Any, element: ir.Type) -> Any:
    return builder.bitcast(builder.gep(data, [offset]), ir.VectorType(element, LANES).as_pointer())


def _shuffled(builder: ir.IRBuilder, first: Any, second: Any, lanes: Any) -> Any:
    mask = ir.Constant(ir.VectorType(_INTEGER, len(lanes)), list(lanes))
    return builder.shuffle_vector(first, second, mask)


def _repeated(builder: ir.IRBuilder, value: Any) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, LANES), None)
    return _shuffled(builder, builder.insert_element(empty, value, _INTEGER(0)), empty, [0] * LANES)


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    element = _FLOAT if array.dtype == types.float32 else _INTEGER
    return _code(
        Vector(array.dtype)(array, types.intp),
        lambda builder, data, at: builder.load(_pointer(builder, data, at, element), align=4),
    )


@intrinsic
def load_repeated(_: Any, array: Any, offset: Any) -> Any:
    """Return one element in every lane."""
    return _code(
        Vector(array.dtype)(array, types.intp),
        lambda builder, data, at: _repeated(builder, builder.load(builder.gep(data, [at]))),
    )


@intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    """Store a vector as floats, or in an array of bytes as its whole parts, 0 to 255."""

    def build(builder: ir.IRBuilder, data: Any, at: Any, values: Any) -> None:
        if array.dtype == types.uint8:
            whole = builder.fptosi(values, _INTEGERS)
            values = builder.trunc(whole, ir.VectorType(ir.IntType(8), LANES))
        elif vector == INTEGERS:
            values = builder.sitofp(values, _FLOATS)
        builder.store(values, _pointer(builder, data, at, values.type.element), align=1)

    return _code(types.void(array, types.intp, vector), build)


@intrinsic
def repeated(_: Any, value: Any) -> Any:
    return _code(FLOATS(types.float32), _repeated)


@intrinsic
def zeros_for(_: Any, array: Any) -> Any:
    kind = _FLOATS if array.dtype == types.float32 else _INTEGERS
    return _code(Vector(array.dtype)(array), lambda *_: ir.Constant(kind, None))


@intrinsic
def multiply_add(_: Any, left: Any, right: Any, total: Any) -> Any:
    """A lane of integers is four bytes, unsigned on the left, whose products are all added."""

    def build(builder: ir.IRBuilder, *values: Any) -> Any:
        if total == FLOATS:
            return _call(builder, f"llvm.fmuladd.v{LANES}f32", _FLOATS, *values)
        halves = []
        for lanes in range(LANES // 2), range(LANES // 2, LANES):
            first, second, sums = (_shuffled(builder, each, each, lanes) for each in values)
            name = f"llvm.x86.avx512.vpdpbusd.{16 * LANES}"
            halves.append(_call(builder, name, sums.type, sums, first, second))
        return _shuffled(builder, halves[0], halves[1], range(LANES))

    return _code(total(left, right, total), build)


@intrinsic
def maximum(_: Any, left: Any, right: Any) -> Any:
    return _code(
        FLOATS(FLOATS, FLOATS),
        lambda builder, *pair: builder.select(builder.fcmp_ordered(">", *pair), *pair),
    )


@intrinsic
def largest_lane(_: Any, vector: Any) -> Any:
    name = f"llvm.vector.reduce.fmax.v{LANES}f32"
    return _code(
        types.float32(FLOATS),
        lambda builder, values: _call(builder, name, _FLOAT, values, fastmath=("nnan",)),
    )


@intrinsic
def sum_of_lanes(_: Any, vector: Any) -> Any:
    name = f"llvm.vector.reduce.fadd.v{LANES}f32"
    return _code(
        types.float32(FLOATS),
        lambda builder, each: _call(builder, name, _FLOAT, _FLOAT(0), each, fastmath=("reassoc",)),
    )


@intrinsic
def _power_of_two(_: Any, exponents: Any) -> Any:
    """For whole exponents, which are written into the floats' bits."""

    def build(builder: ir.IRBuilder, values: Any) -> Any:
        biased = builder.add(builder.fptosi(values, _INTEGERS), _INTEGERS([127] * LANES))
        return builder.bitcast(builder.shl(biased, _INTEGERS([23] * LANES)), _FLOATS)

    return _code(FLOATS(FLOATS), build)


def _define(symbol: Callable, instruction: str) -> None:
    @intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        return _code(
            FLOATS(left, right), lambda builder, *pair: getattr(builder, instruction)(*pair)
        )

    # Numba wants the signatures of a choice and of its function to be equal, annotations too.
    def function(left: Any, right: Any) -> Any:
        return apply(left, right)

    @overload(symbol)
    def choose(left: Any, right: Any) -> Any:
        return function if left == FLOATS and right == FLOATS else None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")

# Adding this and taking it away again rounds a float32 to a whole number.
_ROUNDING = 1.5 * 2**23
_LOG_OF_TWO = 0.6931471805599453


@inlined
def exponential(values: Any) -> Any:
    """Exponents are held to ±50, so that no later product is denormal, which would be slow."""
    zero, limit = repeated(0.0), repeated(-50.0)
    values = maximum(zero - maximum(zero - values, limit), limit)
    whole = (values * repeated(1 / _LOG_OF_TWO) + repeated(_ROUNDING)) - repeated(_ROUNDING)
    rest = multiply_add(whole, repeated(-_LOG_OF_TWO), values)
    series = repeated(1 / 720)
    for coefficient in 1 / 120, 1 / 24, 1 / 6, 1 / 2, 1.0, 1.0:
        series = multiply_add(series, rest, repeated(coefficient))
    return series * _power_of_two(whole)

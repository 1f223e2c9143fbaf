"""Vector registers as a Numba type, for the instructions that this processor has.

LLVM lowers all of this to any processor's instructions. Offsets count a contiguous array's
elements, and nothing checks them.
"""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import binding, ir
from numba import extending, types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import lower_builtin, models, register_model, type_callable

from .compiling import inlined

_DOT_PRODUCT = """
declare i32 @llvm.vector.reduce.add.v16i32(<16 x i32>)
define i32 @product(<16 x i8> %left, <16 x i8> %right) {
  %wide_left = sext <16 x i8> %left to <16 x i32>
  %wide_right = sext <16 x i8> %right to <16 x i32>
  %products = mul <16 x i32> %wide_left, %wide_right
  %sum = call i32 @llvm.vector.reduce.add.v16i32(<16 x i32> %products)
  ret i32 %sum
}
"""


class Processor(NamedTuple):
    """What a processor's vector instructions can do."""

    register_lanes: int  # 32-bit numbers in a register
    byte_products: str  # `vnni`, `avx2`, `arm`, or empty

    @classmethod
    def with_features(cls, features: list[str]) -> "Processor":
        if "+avx512f" in features and "+avx512vnni" in features:
            return cls(16, "vnni")
        if "+avx2" in features:
            return cls(8, "vnni" if "+avxvnni" in features else "avx2")
        return cls(4, "arm" if "+dotprod" in features else "")

    @property
    def lanes(self) -> int:
        """The numbers in a vector. It spans registers, so that independent work hides latency."""
        return max(16, 2 * self.register_lanes)

    @property
    def panel_width(self) -> int:
        """The outputs that a product works on at once."""
        return 64 if self.register_lanes == 16 else 16

    @property
    def input_bytes(self) -> tuple[int, int]:
        """The lowest and the highest value of a rounded input."""
        return {"vnni": (1, 255), "avx2": (0, 127)}.get(self.byte_products, (-127, 127))


def features_of(triple: str, name: str, features: str) -> list[str]:
    """Return a processor's features.

    LLVM lists no ``dotprod`` for an ARM host, but knows by its name whether to use one.
    """
    if triple.startswith(("arm64", "aarch64")):
        machine = binding.Target.from_triple(triple).create_target_machine(name, features)
        if "sdot" in machine.emit_assembly(binding.parse_assembly(_DOT_PRODUCT)):
            features += ",+dotprod"
    return features.split(",")


# Numba's cache is keyed by the same strings, so a cached kernel agrees with the constants.
PROCESSOR = Processor.with_features(features_of(*cpu_target.target_context.codegen().magic_tuple()))
STEPS_IN_16_BITS = 4
"""AVX2 adds so many pairs of byte products in 16 bits before it widens them."""


LANES = PROCESSOR.lanes

_FLOAT, _INTEGER = ir.FloatType(), ir.IntType(32)
_FLOATS, _INTEGERS = ir.VectorType(_FLOAT, LANES), ir.VectorType(_INTEGER, LANES)

# Adding this and taking it away again rounds a float32 to a whole number.
_ROUNDING = 1.5 * 2**23
_LOG_OF_TWO = 0.6931471805599453

# An intrinsic is called without its first parameter, the typing context.
intrinsic: Callable[[Callable], Callable] = extending.intrinsic


class Vector(types.Type):
    """Numba's type for ``LANES`` floats in registers."""

    def __init__(self) -> None:
        super().__init__("Vector")


FLOATS = Vector()


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, _FLOATS)


def _code(signature: Any, build: Callable[..., Any]) -> tuple[Any, Callable]:
    """Return an intrinsic's signature and its code generator.

    ``build`` gets the IR builder and the arguments, with an array as a pointer to its data.
    """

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


def call(builder: ir.IRBuilder, name: str, result: ir.Type, *values: Any, **options: Any) -> Any:
    """Return code that calls one of LLVM's intrinsics by name."""
    kind = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, kind, name)
    return builder.call(function, values, **options)


def _pointer(builder: ir.IRBuilder, data: Any, offset: Any, element: ir.Type) -> Any:
    return builder.bitcast(builder.gep(data, [offset]), ir.VectorType(element, LANES).as_pointer())


def spread(builder: ir.IRBuilder, value: Any, lanes: int = LANES) -> Any:
    """Return code for one value in every lane."""
    empty, firsts = (ir.VectorType(element, lanes)(None) for element in (value.type, _INTEGER))
    return builder.shuffle_vector(builder.insert_element(empty, value, _INTEGER(0)), empty, firsts)


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    return _code(
        FLOATS(array, types.intp),
        lambda builder, data, at: builder.load(_pointer(builder, data, at, _FLOAT), align=4),
    )


@intrinsic
def load_repeated(_: Any, array: Any, offset: Any) -> Any:
    """Return one element in every lane."""
    return _code(
        FLOATS(array, types.intp),
        lambda builder, data, at: spread(builder, builder.load(builder.gep(data, [at]))),
    )


@intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    """Store a vector as floats, or in an array of bytes as the lowest bytes of its whole parts."""

    def build(builder: ir.IRBuilder, data: Any, at: Any, values: Any) -> None:
        if array.dtype == types.uint8:
            whole = builder.fptosi(values, _INTEGERS)
            values = builder.trunc(whole, ir.VectorType(ir.IntType(8), LANES))
        builder.store(values, _pointer(builder, data, at, values.type.element), align=1)

    return _code(types.void(array, types.intp, vector), build)


@intrinsic
def repeated(_: Any, value: Any) -> Any:
    return _code(FLOATS(types.float32), spread)


@intrinsic
def multiply_add(_: Any, left: Any, right: Any, total: Any) -> Any:
    return _code(
        FLOATS(left, right, total),
        lambda builder, *values: call(builder, f"llvm.fmuladd.v{LANES}f32", _FLOATS, *values),
    )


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
        lambda builder, values: call(builder, name, _FLOAT, values, fastmath=("nnan",)),
    )


@intrinsic
def sum_of_lanes(_: Any, vector: Any) -> Any:
    name = f"llvm.vector.reduce.fadd.v{LANES}f32"
    return _code(
        types.float32(FLOATS),
        lambda builder, lanes: call(builder, name, _FLOAT, _FLOAT(0), lanes, fastmath=("reassoc",)),
    )


@intrinsic
def _power_of_two(_: Any, exponents: Any) -> Any:
    """Return 2 to the power of whole exponents, which are written into the floats' bits."""

    def build(builder: ir.IRBuilder, values: Any) -> Any:
        biased = builder.add(builder.fptosi(values, _INTEGERS), _INTEGERS([127] * LANES))
        return builder.bitcast(builder.shl(biased, _INTEGERS([23] * LANES)), _FLOATS)

    return _code(FLOATS(FLOATS), build)


def _define(symbol: Callable, instruction: str) -> None:
    """Define an operator on vectors. It is lowered directly, which saves compiling it."""

    @type_callable(symbol)
    def choose(_: Any) -> Callable:
        return lambda left, right: FLOATS if left == right == FLOATS else None

    @lower_builtin(symbol, Vector, Vector)
    def generate(context: Any, builder: ir.IRBuilder, signature: Any, pair: tuple) -> Any:
        return getattr(builder, instruction)(*pair)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")


@inlined
def exponential(values: Any) -> Any:
    """Return ``exp``, with exponents held to ±50 so that no later product is denormal, and slow."""
    zero, limit = repeated(0.0), repeated(-50.0)
    values = maximum(zero - maximum(zero - values, limit), limit)
    whole = (values * repeated(1 / _LOG_OF_TWO) + repeated(_ROUNDING)) - repeated(_ROUNDING)
    rest = multiply_add(whole, repeated(-_LOG_OF_TWO), values)
    series = repeated(1 / 720)
    for coefficient in 1 / 120, 1 / 24, 1 / 6, 1 / 2, 1.0, 1.0:
        series = multiply_add(series, rest, repeated(coefficient))
    return series * _power_of_two(whole)

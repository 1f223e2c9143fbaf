"""The innermost loop of a matrix product, as LLVM code that keeps a tile of sums in registers.

Each output is summed in the same order whatever the tile, so rows do not depend on each other.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from .processor import PROCESSOR, STEPS_IN_16_BITS
from .vectors import call, intrinsic, spread

_LANES = PROCESSOR.register_lanes
_FLOATS, _INTEGERS = ir.VectorType(ir.FloatType(), _LANES), ir.VectorType(ir.IntType(32), _LANES)
_SHORTS, _BYTES = (
    ir.VectorType(ir.IntType(16), 2 * _LANES),
    ir.VectorType(ir.IntType(8), 4 * _LANES),
)
_REGISTERS = PROCESSOR.panel_width // _LANES

TILE_ROWS = {16: 6, 8: 6, 4: 4}[_LANES]


def _add_products(builder: Any, total: Any, pairs: list[tuple[Any, Any]]) -> Any:
    """Add inputs times weights. A lane of integers is four bytes, whose products are all added."""
    (inputs, weights), *_ = pairs
    if total.type == _FLOATS:
        return call(builder, f"llvm.fmuladd.v{_LANES}f32", _FLOATS, inputs, weights, total)
    if PROCESSOR.byte_products == "vnni":
        name = f"llvm.x86.avx512.vpdpbusd.{32 * _LANES}"
        return call(builder, name, _INTEGERS, total, inputs, weights)
    in_bytes = [[builder.bitcast(each, _BYTES) for each in pair] for pair in pairs]
    if PROCESSOR.byte_products == "arm":
        return call(builder, "llvm.aarch64.neon.sdot.v4i32.v16i8", _INTEGERS, total, *in_bytes[0])
    first, *others = (call(builder, "llvm.x86.avx2.pmadd.ub.sw", _SHORTS, *own) for own in in_bytes)
    for other in others:
        first = builder.add(first, other)
    ones = _SHORTS([1] * _SHORTS.count)
    return builder.add(total, call(builder, "llvm.x86.avx2.pmadd.wd", _INTEGERS, first, ones))


class _Matrix:
    """Addresses in a contiguous array. Its leading indices are given, and its last is counted."""

    def __init__(
        self, context: Any, builder: Any, kind: Any, value: Any, first: Any = None
    ) -> None:
        array = context.make_array(kind)(context, builder, value)
        self.builder, self.shape = builder, cgutils.unpack_tuple(builder, array.shape)
        self.data, self.step = array.data, self.shape[-1]
        if first is not None:
            for size in self.shape[1:]:
                first = builder.mul(first, size)
            self.data = builder.gep(self.data, [first])

    def at(self, row: Any, column: Any, kind: Any = None) -> Any:
        builder, integer = self.builder, self.step.type
        row, column = (integer(each) if isinstance(each, int) else each for each in (row, column))
        pointer = builder.gep(self.data, [builder.add(builder.mul(row, self.step), column)])
        return builder.bitcast(pointer, kind.as_pointer()) if kind else pointer

    def vector(self, row: Any, column: Any, kind: Any = _FLOATS) -> Any:
        return self.builder.load(self.at(row, column, kind), align=4)

    def repeated(self, row: Any, column: Any) -> Any:
        return spread(self.builder, self.builder.load(self.at(row, column)), _LANES)


def _sums(builder: Any, inputs: _Matrix, weights: _Matrix, rows: int, kind: Any) -> list[list[Any]]:
    """Return ``[row][register]`` sums over the whole depth."""
    is_grouped = kind == _INTEGERS and PROCESSOR.byte_products == "avx2"
    group, integer = STEPS_IN_16_BITS if is_grouped else 1, inputs.step.type
    totals = [
        [cgutils.alloca_once_value(builder, kind(None)) for _ in range(_REGISTERS)]
        for _ in range(rows)
    ]
    weights.step = integer(PROCESSOR.panel_width)
    with cgutils.for_range_slice(builder, integer(0), inputs.step, integer(group)) as (first, _):
        steps = [builder.add(first, integer(offset)) for offset in range(group)]
        shared = [
            [weights.vector(step, register * _LANES, kind) for step in steps]
            for register in range(_REGISTERS)
        ]
        for row, own in enumerate(totals):
            values = [inputs.repeated(row, step) for step in steps]
            for total, column in zip(own, shared, strict=True):
                pairs = list(zip(values, column, strict=True))
                builder.store(_add_products(builder, builder.load(total), pairs), total)
    return [[builder.load(total) for total in own] for own in totals]


def _tile(rows: int) -> Callable:
    @intrinsic
    def multiply(_: Any, operands: Any, row: Any, panel: Any) -> Any:
        """``operands`` are the arguments of :func:`products.multiply_panels`."""

        def generate(context: Any, builder: Any, _: Any, arguments: tuple) -> Any:
            values, first_row, index = cgutils.unpack_tuple(builder, arguments[0]), *arguments[1:]
            firsts = first_row, first_row, index, None, first_row
            inputs, by_row, weights, by_column, outputs = (
                _Matrix(context, builder, *each)
                for each in zip(operands, values, firsts, strict=False)
            )
            is_float = operands[0].dtype == types.float32
            sums = _sums(builder, inputs, weights, rows, _FLOATS if is_float else _INTEGERS)
            slope = spread(builder, values[-1], _LANES)
            for register in range(_REGISTERS):
                start = builder.mul(index, weights.step)
                column = builder.add(start, start.type(register * _LANES))
                weight_sums, scales, biases = (by_column.vector(each, column) for each in range(3))
                for offset, own in enumerate(sums):
                    if is_float:
                        result = builder.fadd(own[register], biases)
                    else:
                        zero = builder.fmul(weight_sums, by_row.repeated(offset, 1))
                        result = builder.fsub(builder.sitofp(own[register], _FLOATS), zero)
                        scale = builder.fmul(scales, by_row.repeated(offset, 0))
                        result = _add_products(builder, biases, [(result, scale)])
                    pair = result, builder.fmul(result, slope)
                    result = builder.select(builder.fcmp_ordered(">", *pair), *pair)
                    builder.store(result, outputs.at(offset, column, _FLOATS), align=4)
            return context.get_dummy_value()

        return types.void(operands, types.intp, types.intp), generate

    return multiply


multiply_tile, multiply_row = _tile(TILE_ROWS), _tile(1)

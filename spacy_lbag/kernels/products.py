"""Matrix products in float32 and in 8 bits, and the steps between them.

Each output is summed in the same order whatever the tile, so rows do not depend on each other.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from .compiling import REORDERING, lean_helper, lean_kernel
from .vectors import (
    LANES,
    PROCESSOR,
    STEPS_IN_16_BITS,
    call,
    intrinsic,
    largest_lane,
    load,
    load_repeated,
    maximum,
    multiply_add,
    repeated,
    spread,
    store,
)

_LANES = PROCESSOR.register_lanes
_FLOATS, _INTEGERS = ir.VectorType(ir.FloatType(), _LANES), ir.VectorType(ir.IntType(32), _LANES)
_SHORTS, _BYTES = (
    ir.VectorType(ir.IntType(16), 2 * _LANES),
    ir.VectorType(ir.IntType(8), 4 * _LANES),
)
_REGISTERS = PROCESSOR.panel_width // _LANES

TILE_ROWS = {16: 6, 8: 6, 4: 4}[_LANES]


_LOWEST, _HIGHEST = PROCESSOR.input_bytes
_MIDDLE = (_LOWEST + _HIGHEST) / 2
# The normal distribution function is 1/2 + x * P(2 * (x / limit)**2 - 1), by least squares. That
# makes GELU right to 2e-5, and spares an exponential and a division.
_GELU_LIMIT = 4.5
_GELU_SERIES = (
    -0.001403509, 0.004544392, -0.006956365, 0.010311705, -0.018012534,
    0.028544298, -0.040323028, 0.054683149, -0.077182140, 0.156905067,
)  # fmt: skip


def _add_products(builder: Any, total: Any, pairs: list[tuple[Any, Any]]) -> Any:
    """Add inputs times weights. A lane of integers is four bytes, whose products are all added."""
    (inputs, weights), *_ = pairs
    if total.type == _FLOATS:
        return call(builder, f"llvm.fmuladd.v{_LANES}f32", _FLOATS, inputs, weights, total)
    if PROCESSOR.byte_products == "vnni":
        name = f"llvm.x86.avx512.vpdpbusd.{32 * _LANES}"
        return call(builder, name, _INTEGERS, total, inputs, weights)
    in_bytes = [[builder.bitcast(operand, _BYTES) for operand in pair] for pair in pairs]
    if PROCESSOR.byte_products == "arm":
        return call(builder, "llvm.aarch64.neon.sdot.v4i32.v16i8", _INTEGERS, total, *in_bytes[0])
    first, *others = (
        call(builder, "llvm.x86.avx2.pmadd.ub.sw", _SHORTS, *pair) for pair in in_bytes
    )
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
        row, column = (
            integer(index) if isinstance(index, int) else index for index in (row, column)
        )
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
        for row, row_totals in enumerate(totals):
            values = [inputs.repeated(row, step) for step in steps]
            for total, column in zip(row_totals, shared, strict=True):
                pairs = list(zip(values, column, strict=True))
                builder.store(_add_products(builder, builder.load(total), pairs), total)
    return [[builder.load(total) for total in row_totals] for row_totals in totals]


def _tile(rows: int) -> Callable:
    """Return an intrinsic that multiplies this many rows by one panel, in registers."""

    @intrinsic
    def multiply(_: Any, operands: Any, row: Any, panel: Any) -> Any:
        """``operands`` are the arguments of :func:`multiply_panels`."""

        def generate(context: Any, builder: Any, _: Any, arguments: tuple) -> Any:
            values, first_row, index = cgutils.unpack_tuple(builder, arguments[0]), *arguments[1:]
            firsts = first_row, first_row, index, None, first_row
            inputs, by_row, weights, by_column, outputs = (
                _Matrix(context, builder, *operand)
                for operand in zip(operands, values, firsts, strict=False)
            )
            is_float = operands[0].dtype == types.float32
            sums = _sums(builder, inputs, weights, rows, _FLOATS if is_float else _INTEGERS)
            slope = spread(builder, values[-1], _LANES)
            for register in range(_REGISTERS):
                start = builder.mul(index, weights.step)
                column = builder.add(start, start.type(register * _LANES))
                weight_sums, scales, biases = (by_column.vector(line, column) for line in range(3))
                for offset, row_sums in enumerate(sums):
                    if is_float:
                        result = builder.fadd(row_sums[register], biases)
                    else:
                        zero = builder.fmul(weight_sums, by_row.repeated(offset, 1))
                        result = builder.fsub(builder.sitofp(row_sums[register], _FLOATS), zero)
                        scale = builder.fmul(scales, by_row.repeated(offset, 0))
                        result = _add_products(builder, biases, [(result, scale)])
                    pair = result, builder.fmul(result, slope)
                    result = builder.select(builder.fcmp_ordered(">", *pair), *pair)
                    builder.store(result, outputs.at(offset, column, _FLOATS), align=4)
            return context.get_dummy_value()

        return types.void(operands, types.intp, types.intp), generate

    return multiply


multiply_tile, multiply_row = _tile(TILE_ROWS), _tile(1)


@lean_kernel
def multiply_panels(
    inputs: np.ndarray,
    rows: int,
    by_row: np.ndarray,
    panels: np.ndarray,
    by_column: np.ndarray,
    outputs: np.ndarray,
    slope: np.float32,
) -> None:
    """Set the first ``rows`` to the product plus the bias, times ``slope`` where that is negative.

    inputs, panels:
        ``(rows, depth)`` and ``(panels, depth, panel width)``, of floats or of four bytes each.
    by_row:
        ``(rows, 2)``: the scale of a row's bytes, and the byte that stands for 0.
    by_column:
        ``(3, outputs)``: the sum of an output's bytes, their scale, and its bias.
    """
    operands = inputs, by_row, panels, by_column, outputs, slope
    for panel in range(len(panels)):
        row = 0
        # For the last few rows, a tile that overlaps the one before is faster than single rows.
        while rows >= TILE_ROWS and 3 * (rows - row) > TILE_ROWS:
            multiply_tile(operands, row if row + TILE_ROWS <= rows else rows - TILE_ROWS, panel)
            row += TILE_ROWS
        while row < rows:
            multiply_row(operands, row, panel)
            row += 1


@lean_kernel
def quantise(inputs: np.ndarray, is_centred: bool, rounded: np.ndarray, by_row: np.ndarray) -> None:
    """Round each row, of whole vectors, to bytes on a scale of its own.

    The bytes span the row's values, or if ``is_centred`` as much on either side of 0.
    """
    width, zero = inputs.shape[1], repeated(0.0)
    for row in range(len(inputs)):
        highest = deepest = repeated(1e-12)
        for at in range(row * width, (row + 1) * width, LANES):
            values = load(inputs, at)
            highest, deepest = maximum(highest, values), maximum(deepest, zero - values)
        above, below = largest_lane(highest), largest_lane(deepest)
        if is_centred:
            above = below = above if above > below else below
        scale = np.float32((above + below) / (_HIGHEST - _LOWEST))
        level = _MIDDLE if is_centred else _LOWEST + below / scale
        by_row[row, 0], by_row[row, 1] = scale, level
        # Storing truncates, so signed bytes are rounded 256 higher, which a byte then drops.
        factor, offset = repeated(1 / scale), repeated(level + 0.5 + 256 * (_LOWEST < 0))
        for at in range(row * width, (row + 1) * width, LANES):
            store(rounded, at, multiply_add(load(inputs, at), factor, offset))


@partial(lean_kernel, fastmath=REORDERING)
def normalise(states: np.ndarray, epsilon: float, result: np.ndarray) -> None:
    """Give each row mean 0 and variance 1."""
    rows, width = states.shape
    for row in range(rows):
        total = squares = np.float32(0)
        for column in range(width):
            total += states[row, column]
        mean = total / np.float32(width)
        for column in range(width):
            squares += (states[row, column] - mean) * (states[row, column] - mean)
        scale = np.float32(1 / math.sqrt(squares / width + epsilon))
        for column in range(width):
            result[row, column] = (states[row, column] - mean) * scale


@lean_kernel
def apply_gelu(values: np.ndarray) -> None:
    """Apply GELU in place, to an array of whole vectors."""
    zero, limit = repeated(0.0), repeated(-_GELU_LIMIT)
    for at in range(0, values.size, LANES):
        inputs = load(values, at)
        held = maximum(zero - maximum(zero - inputs, limit), limit)
        argument = multiply_add(held * held, repeated(2 / _GELU_LIMIT**2), repeated(-1.0))
        series = repeated(_GELU_SERIES[0])
        for index in range(1, len(_GELU_SERIES)):
            series = multiply_add(series, argument, repeated(_GELU_SERIES[index]))
        store(values, at, inputs * multiply_add(held, series, repeated(0.5)))


@lean_helper
def multiply_blocks(left: tuple, right: tuple, out: tuple, shape: tuple) -> None:
    """Set ``out`` to ``left @ right``, with columns up to a whole number of vectors.

    Each matrix is an array and the offset of its block's first element. ``shape`` has the rows,
    the depth and the columns.
    """
    (lefts, first_left), (rights, first_right), (outs, first_out) = left, right, out
    left_step, right_step, out_step = lefts.shape[1], rights.shape[1], outs.shape[1]
    rows, depth, columns = shape
    for column in range(0, columns, LANES):
        for first in range(0, rows, 4):
            # Four rows share each load. Past the end, the last row is worked out again.
            second = first + (first + 1 < rows)
            third = second + (second + 1 < rows)
            fourth = third + (third + 1 < rows)
            one = two = three = four = repeated(0.0)
            for index in range(depth):
                shared = load(rights, first_right + index * right_step + column)
                at = first_left + index
                one = multiply_add(load_repeated(lefts, at + first * left_step), shared, one)
                two = multiply_add(load_repeated(lefts, at + second * left_step), shared, two)
                three = multiply_add(load_repeated(lefts, at + third * left_step), shared, three)
                four = multiply_add(load_repeated(lefts, at + fourth * left_step), shared, four)
            at = first_out + column
            store(outs, at + first * out_step, one)
            store(outs, at + second * out_step, two)
            store(outs, at + third * out_step, three)
            store(outs, at + fourth * out_step, four)

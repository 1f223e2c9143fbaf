"""Matrix products whose rows do not depend on each other, and the steps between them."""

import math
from functools import partial

import numpy as np

from .compiling import REORDERING, lean_helper, lean_kernel
from .processor import PROCESSOR
from .tiles import TILE_ROWS, multiply_row, multiply_tile
from .vectors import (
    LANES,
    largest_lane,
    load,
    load_repeated,
    maximum,
    multiply_add,
    repeated,
    store,
)

_LOWEST, _HIGHEST = PROCESSOR.input_bytes
_MIDDLE = (_LOWEST + _HIGHEST) / 2
# The normal distribution function is 1/2 + x * P(2 * (x / limit)**2 - 1), by least squares. That
# makes GELU right to 2e-5, and spares an exponential and a division.
_GELU_LIMIT = 4.5
_GELU_SERIES = (
    -0.001403509, 0.004544392, -0.006956365, 0.010311705, -0.018012534,
    0.028544298, -0.040323028, 0.054683149, -0.077182140, 0.156905067,
)  # fmt: skip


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
    """Set so many ``rows`` to the product plus the bias, times ``slope`` where that is negative.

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
        while row + TILE_ROWS <= rows:
            multiply_tile(operands, row, panel)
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
        # Storing cuts towards 0, so signed bytes are rounded 256 higher, which the cut drops.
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
    """In place, on whole vectors."""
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

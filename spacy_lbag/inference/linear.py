"""Matrix products whose rows do not depend on each other, in float32 or in int8.

A BLAS picks its method by the number of rows, and PyTorch's quantised layers take one scale for a
whole batch; either lets a sentence's neighbours change its result.
"""

from typing import Any

import numpy as np
from torch import Tensor

from ..structs.kernels import kernel
from .vectors import (
    HAS_BYTE_PRODUCTS,
    LANES,
    largest_lane,
    load,
    load_repeated,
    maximum,
    multiply_add,
    padded,
    repeated,
    store,
    zeros_for,
)

_LARGEST_BYTE = 127
_BYTE_OFFSET = 128  # The instruction takes the inputs unsigned.
_CACHE_LINE = 64


class Linear:
    """``inputs @ weight.T + bias``, and then ``slope`` times that where it is negative.

    With ``int8``, where the processor multiplies bytes, each row of the inputs and of the weight
    is rounded on a scale of its own.
    """

    def __init__(
        self, weight: Tensor, bias: Tensor | None = None, *, slope: float = 1.0, int8: bool = False
    ) -> None:
        self.width, self.slope, self.int8 = len(weight), slope, int8 and HAS_BYTE_PRODUCTS
        matrix = _padded_rows(weight.detach().numpy())
        # Each output's offset, scale and bias.
        self.columns = np.zeros((3, len(matrix)), np.float32)
        self.columns[1] = 1
        self.columns[2, : self.width] = 0 if bias is None else bias.detach().numpy()
        if self.int8:
            scales = np.abs(matrix).max(1, initial=1e-20) / _LARGEST_BYTE
            rounded = np.rint(_padded_rows(matrix.T).T / scales[:, None]).astype(np.int8, order="C")
            self.columns[:2] = _BYTE_OFFSET * rounded.sum(1, np.int64), scales
            matrix = rounded.view(np.int32)
        self.panels = panels_of(matrix)

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        """Map ``(rows, inputs)`` to ``(rows, outputs)``."""
        return self.padded(inputs)[:, : self.width]

    def padded(self, inputs: np.ndarray) -> np.ndarray:
        """The same, with zeros up to a whole number of vectors in each row."""
        if self.int8:
            if inputs.shape[1] % LANES:
                inputs = _padded_rows(inputs.T).T
            rounded, scales = _quantised(np.ascontiguousarray(inputs))
            inputs = rounded.view(np.int32)
        else:
            inputs, scales = np.ascontiguousarray(inputs), np.ones(len(inputs), np.float32)
        if inputs.shape[1] != self.panels.shape[1] or inputs.dtype != self.panels.dtype:
            raise ValueError(f"the layer cannot take {inputs.dtype} inputs of shape {inputs.shape}")
        outputs = np.empty((len(inputs), self.columns.shape[1]), np.float32)
        multiply_panels(inputs, self.panels, outputs)
        _finish(outputs, scales, self.columns, self.slope)
        return outputs


def _padded_rows(matrix: np.ndarray) -> np.ndarray:
    result = np.zeros((padded(len(matrix)), matrix.shape[1]), matrix.dtype)
    result[: len(matrix)] = matrix
    return result


def panels_of(weight: np.ndarray) -> np.ndarray:
    """Map ``(outputs, inputs)`` to ``(panels, inputs, LANES)``, aligned with the cache's lines."""
    panels = weight.reshape(-1, LANES, weight.shape[1]).swapaxes(1, 2)
    room = np.empty(panels.nbytes + _CACHE_LINE, np.uint8)
    aligned = room[-room.ctypes.data % _CACHE_LINE :][: panels.nbytes].view(weight.dtype)
    aligned[:] = panels.ravel()
    return aligned.reshape(panels.shape)


@kernel
def multiply(left: Any, right: Any, out: Any, rows: int, depth: int, columns: int) -> None:
    """Set ``out`` to ``left @ right``, with columns up to a whole number of vectors.

    Each matrix is an array, the offset of its first element, and the step between its rows.
    """
    lefts, first_left, left_step = left
    rights, first_right, right_step = right
    outs, first_out, out_step = out
    for column in range(0, columns, LANES):
        for first in range(0, rows, 4):
            # Four rows share each load. Past the end, the last row is worked out again.
            last = rows - 1
            second, third, fourth = min(first + 1, last), min(first + 2, last), min(first + 3, last)
            one = two = three = four = zeros_for(rights)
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


@kernel
def block(matrix: np.ndarray, row: int, column: int) -> tuple[np.ndarray, int, int]:
    """Return, for :func:`multiply`, the part of a matrix from one element on."""
    return matrix, row * matrix.shape[1] + column, matrix.shape[1]


@kernel
def multiply_panels(inputs: np.ndarray, panels: np.ndarray, outputs: np.ndarray) -> None:
    for index in range(len(panels)):
        weights, out = block(panels[index], 0, 0), block(outputs, 0, index * LANES)
        multiply(block(inputs, 0, 0), weights, out, len(inputs), inputs.shape[1], np.int64(LANES))


@kernel
def _quantised(inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rows, width = inputs.shape
    rounded, scales = np.empty((rows, width), np.uint8), np.empty(rows, np.float32)
    for row in range(rows):
        largest = repeated(1e-12)
        for at in range(row * width, (row + 1) * width, LANES):
            values = load(inputs, at)
            largest = maximum(largest, maximum(values, repeated(0.0) - values))
        scales[row] = largest_lane(largest) / _LARGEST_BYTE
        factor, offset = repeated(1 / scales[row]), repeated(_BYTE_OFFSET + 0.5)
        for at in range(row * width, (row + 1) * width, LANES):
            store(rounded, at, multiply_add(load(inputs, at), factor, offset))
    return rounded, scales


@kernel
def _finish(outputs: np.ndarray, scales: np.ndarray, columns: np.ndarray, slope: float) -> None:
    rows, width = outputs.shape
    for row in range(rows):
        for column in range(0, width, LANES):
            values = load(outputs, row * width + column) - load(columns, column)
            scale = load(columns, width + column) * load_repeated(scales, row)
            values = multiply_add(values, scale, load(columns, 2 * width + column))
            store(outputs, row * width + column, maximum(values, values * repeated(slope)))

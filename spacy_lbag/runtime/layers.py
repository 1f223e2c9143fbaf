"""Runners of single layers: matrix products, self-attention and a BiLSTM.

A BLAS picks its method by the number of rows, and PyTorch's quantised layers take one scale for a
whole batch; either lets a sentence's neighbours change its result.
"""

from typing import Any

import numpy as np

from ..kernels.layers import attend, run_lstm
from ..kernels.products import multiply_panels, normalise, quantise
from ..kernels.vectors import LANES, PROCESSOR, STEPS_IN_16_BITS
from .weights import Weights

_LARGEST_BYTE, _LARGEST_SHORT = 127, 32767
_CACHE_LINE = 64
_NO_SCALES = np.zeros((0, 2), np.float32)
NORM_EPSILON = 1e-5  # PyTorch's


class Linear:
    """A linear layer, with an optional leaky ReLU.

    It gives ``inputs @ weight.T + bias``, times ``slope`` where that is negative.

    With ``int8``, where the processor multiplies bytes, each row of the inputs and of the weight
    is rounded on a scale of its own. An input's bytes are ``centred`` on 0, or span its values.
    """

    def __init__(
        self,
        weight: np.ndarray,
        bias: np.ndarray | float = 0.0,
        *,
        slope: float = 1.0,
        int8: bool = False,
        centred: bool = False,
    ) -> None:
        (self.width, self.depth), self.slope = weight.shape, np.float32(slope)
        self.int8 = int8 and bool(PROCESSOR.byte_products)
        # AVX2 has seven bits for an input, and none to waste.
        self.centred = centred and PROCESSOR.byte_products != "avx2"
        matrix = padded(np.asarray(weight, np.float32), 0, PROCESSOR.panel_width)
        self.by_column = np.zeros((3, len(matrix)), np.float32)
        self.by_column[2, : self.width] = bias
        if self.int8:
            rounded, scales = _rounded(padded(matrix, 1))
            self.by_column[:2] = rounded.sum(1, np.int64), scales
            matrix = rounded.view(np.int32)
        self.panels = _panels_of(matrix)

    @classmethod
    def stored(cls, layer: Weights, *, slope: float = 1.0, int8: bool = False) -> "Linear":
        bias = layer.array("bias") if layer.has("bias") else 0.0
        return cls(layer.array("weight"), bias, slope=slope, int8=int8)

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        """Map ``(rows, inputs)`` to ``(rows, outputs)``."""
        return self.padded(inputs)[:, : self.width]

    def padded(self, inputs: np.ndarray) -> np.ndarray:
        """Return the outputs, with zeros up to a whole number of vectors in each row."""
        if inputs.shape[1] != self.depth or inputs.dtype != np.float32:
            raise ValueError(f"the layer cannot take {inputs.dtype} inputs of shape {inputs.shape}")
        inputs, by_row = np.ascontiguousarray(inputs), _NO_SCALES
        if self.int8:
            inputs = padded(inputs, 1)
            rounded = np.empty(inputs.shape, np.uint8)
            by_row = np.empty((len(inputs), 2), np.float32)
            quantise(inputs, self.centred, rounded, by_row)
            inputs = rounded.view(np.int32)
        outputs = np.empty((len(inputs), self.by_column.shape[1]), np.float32)
        multiply_panels(
            inputs, len(inputs), by_row, self.panels, self.by_column, outputs, self.slope
        )
        return outputs


def after_norm(
    norm: Weights, weight: np.ndarray, bias: np.ndarray | float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the weight and the bias of a layer that applies a norm's gain and bias too."""
    return weight * norm.array("weight"), np.einsum("oi,i->o", weight, norm.array("bias")) + bias


def normalised(states: np.ndarray, epsilon: float = NORM_EPSILON) -> np.ndarray:
    """Return a layer norm of the rows, without its gain and bias."""
    result = np.empty(states.shape, np.float32)
    normalise(np.ascontiguousarray(states), epsilon, result)
    return result


def padded(array: np.ndarray, axis: int, unit: int = LANES) -> np.ndarray:
    """Add zeros along an axis, up to a whole number of units."""
    if not (missing := -array.shape[axis] % unit):
        return array
    widths = [(0, missing if other == axis else 0) for other in range(array.ndim)]
    return np.pad(array, widths)


def _rounded(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    scales = np.abs(matrix).max(1, initial=1e-20) / _LARGEST_BYTE
    if PROCESSOR.byte_products == "avx2":
        # No sum in 16 bits may overflow, whatever the inputs. That seldom needs a coarser scale.
        groups = matrix.reshape(len(matrix), -1, STEPS_IN_16_BITS, 2, 2)
        largest = np.abs([groups.clip(min=0).sum((2, 4)), groups.clip(max=0).sum((2, 4))])
        limit = _LARGEST_SHORT // PROCESSOR.input_bytes[1] - STEPS_IN_16_BITS  # less the rounding
        scales = np.maximum(scales, largest.max((0, 2, 3)) / limit)
    return np.rint(matrix / scales[:, None]).astype(np.int8, order="C"), scales


def _panels_of(weight: np.ndarray) -> np.ndarray:
    """Map ``(outputs, inputs)`` to ``(panels, inputs, width)``, aligned with the cache's lines."""
    panels = weight.reshape(-1, PROCESSOR.panel_width, weight.shape[1]).swapaxes(1, 2)
    buffer = np.empty(panels.nbytes + _CACHE_LINE, np.uint8)
    aligned = buffer[-buffer.ctypes.data % _CACHE_LINE :][: panels.nbytes].view(weight.dtype)
    aligned.reshape(panels.shape)[:] = panels
    return aligned.reshape(panels.shape)


class Attention:
    """Self-attention. One product gives values, keys, queries, and the scores of distances.

    It takes states that are normalised, but lack the gain and the bias of the ``norm``.
    """

    def __init__(
        self,
        norm: Weights,
        inputs: Weights,
        output: Weights,
        heads: int,
        distances: tuple[np.ndarray, np.ndarray] | None = None,
        **rounding: Any,
    ) -> None:
        """``distances`` are ``(buckets, head width)`` keys and ``(heads, buckets)`` biases."""
        weight = inputs.array("weight")
        bias = inputs.array("bias") if inputs.has("bias") else np.zeros(len(weight), np.float32)
        joined = np.column_stack([weight, bias]).reshape(3, heads, -1, weight.shape[1] + 1)
        self.heads, self.head_width, self.buckets = heads, joined.shape[2], 0
        queries = joined[0] * np.float32(self.head_width**-0.5)
        parts = [padded(joined[2], 1), joined[1], queries]
        if distances:
            parts.append(np.einsum("bk,hki->hbi", distances[0], queries))
            parts[-1][..., -1] += distances[1]
            self.buckets = len(distances[0])
        rows = np.concatenate(parts, axis=1).reshape(-1, joined.shape[3])
        self.input = Linear(*after_norm(norm, rows[:, :-1], rows[:, -1]), **rounding)
        mixing = output.array("weight")
        mixing = padded(mixing.reshape(len(mixing), heads, -1), 2).reshape(len(mixing), -1)
        self.output = Linear(mixing, output.array("bias") if output.has("bias") else 0, **rounding)

    def __call__(self, states: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Map ``(words, width)`` to the same shape."""
        mixed = np.empty((len(states), self.output.depth), np.float32)
        workspace = attention_workspace(self.head_width, int(lengths.max()))
        attend(self.input.padded(states), lengths, self.heads, self.buckets, workspace, mixed)
        return self.output(mixed)


def attention_workspace(key_width: int, longest: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the arrays of keys and logits that :mod:`kernels.layers` works in."""
    shape = longest, longest + LANES
    return np.zeros((key_width, shape[1]), np.float32), np.empty(shape, np.float32)


class BiLSTM:
    """The runner of :class:`nn.contexts.BiLSTM`."""

    def __init__(self, layer: Weights) -> None:
        self.directions = []
        for lstm in layer.under("rightward"), layer.under("leftward"):
            from_input, from_state, *biases = (
                _whole_gates(lstm.array(f"{name}_l0"))
                for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
            )
            inputs = Linear(from_input, (biases[0] + biases[1]).ravel())
            self.directions.append((inputs, Linear(padded(from_state, 1)), from_state.shape[1]))

    def __call__(self, states: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Map ``(words, input width)`` to ``(words, width)``."""
        # The sentences step together. They come longest first, so the last end first.
        order = np.argsort(-lengths)
        ends, lengths = lengths.cumsum()[order], lengths[order]
        parts = []
        for (inputs, recurrent, width), firsts, step in zip(
            self.directions, (ends - lengths, ends - 1), (1, -1), strict=True
        ):
            outputs = np.empty((len(states), recurrent.depth), np.float32)
            memory = tuple(np.zeros((2, len(lengths), recurrent.depth), np.float32))
            gates = np.empty((len(lengths), recurrent.by_column.shape[1]), np.float32)
            product = recurrent.panels, recurrent.by_column, gates
            run_lstm(inputs.padded(states), product, firsts, lengths, step, memory, outputs)
            parts.append(outputs[:, :width])
        return np.concatenate(parts, axis=1)


def _whole_gates(parameter: np.ndarray) -> np.ndarray:
    """Pad each of the four gates' rows to whole vectors."""
    gates = padded(parameter.reshape(4, len(parameter) // 4, -1), 1)
    return gates.reshape(-1, gates.shape[2])

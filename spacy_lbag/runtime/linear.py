"""Matrix products whose rows do not depend on each other, in float32 or in int8.

A BLAS picks its method by the number of rows, and PyTorch's quantised layers take one scale for a
whole batch; either lets a sentence's neighbours change its result.
"""

import numpy as np

from ..kernels.processor import PROCESSOR, STEPS_IN_16_BITS
from ..kernels.products import multiply_panels, normalise, quantise
from ..kernels.vectors import LANES
from .weights import Weights

_LARGEST_BYTE, _LARGEST_SHORT = 127, 32767
_CACHE_LINE = 64
_NO_SCALES = np.zeros((0, 2), np.float32)
NORM_EPSILON = 1e-5  # PyTorch's


class Linear:
    """``inputs @ weight.T + bias``, and then ``slope`` times that where it is negative.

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
        """The same, with zeros up to a whole number of vectors in each row."""
        if inputs.shape[1] != self.depth or inputs.dtype != np.float32:
            raise ValueError(f"the layer cannot take {inputs.dtype} inputs of shape {inputs.shape}")
        inputs, by_row = np.ascontiguousarray(inputs), _NO_SCALES
        if self.int8:
            inputs = padded(inputs, 1)
            rounded, by_row = (
                np.empty(inputs.shape, np.uint8),
                np.empty((len(inputs), 2), np.float32),
            )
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
    result = np.empty(states.shape, np.float32)
    normalise(np.ascontiguousarray(states), epsilon, result)
    return result


def padded(array: np.ndarray, axis: int, unit: int = LANES) -> np.ndarray:
    """Add zeros along an axis, up to a whole number of units."""
    if not (missing := -array.shape[axis] % unit):
        return array
    return np.pad(array, [(0, missing * (each == axis)) for each in range(array.ndim)])


def _rounded(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    scales = np.abs(matrix).max(1, initial=1e-20) / _LARGEST_BYTE
    if PROCESSOR.byte_products == "avx2":
        # No sum in 16 bits may overflow, whatever the inputs. That seldom needs a coarser scale.
        groups = matrix.reshape(len(matrix), -1, STEPS_IN_16_BITS, 2, 2)
        largest = np.abs([groups.clip(min=0).sum((2, 4)), groups.clip(max=0).sum((2, 4))])
        room = _LARGEST_SHORT // PROCESSOR.input_bytes[1] - STEPS_IN_16_BITS  # less the rounding
        scales = np.maximum(scales, largest.max((0, 2, 3)) / room)
    return np.rint(matrix / scales[:, None]).astype(np.int8, order="C"), scales


def _panels_of(weight: np.ndarray) -> np.ndarray:
    """Map ``(outputs, inputs)`` to ``(panels, inputs, width)``, aligned with the cache's lines."""
    panels = weight.reshape(-1, PROCESSOR.panel_width, weight.shape[1]).swapaxes(1, 2)
    room = np.empty(panels.nbytes + _CACHE_LINE, np.uint8)
    aligned = room[-room.ctypes.data % _CACHE_LINE :][: panels.nbytes].view(weight.dtype)
    aligned.reshape(panels.shape)[:] = panels
    return aligned.reshape(panels.shape)

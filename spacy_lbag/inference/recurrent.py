"""The runner of a head's residual BiLSTM."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..nn.recurrent import Recurrent
from ..structs.kernels import inlined, kernel
from .linear import Linear, multiply_panels, panels_of
from .vectors import LANES, exponential, load, padded, repeated, store


class RecurrentRunner:
    @torch.no_grad()
    def __init__(self, layer: Recurrent) -> None:
        self.directions = []
        for lstm in layer.rightward, layer.leftward:
            from_input, from_state, *biases = map(_whole_gates, lstm.parameters())
            from_state = functional.pad(from_state, (0, -lstm.hidden_size % LANES))
            inputs = Linear(from_input, sum(biases).ravel())  # type: ignore[union-attr]
            self.directions.append((inputs, panels_of(from_state.numpy()), lstm.hidden_size))

    def __call__(self, states: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Map ``(words, width)`` to the same shape."""
        order = np.argsort(-lengths)
        ends, lengths = lengths.cumsum()[order], lengths[order]
        outputs = [
            _run(inputs.padded(states), panels, firsts, lengths, step)[:, :width]
            for (inputs, panels, width), firsts, step in zip(
                self.directions, (ends - lengths, ends - 1), (1, -1), strict=True
            )
        ]
        return states + np.concatenate(outputs, axis=1)


def _whole_gates(parameter: Tensor) -> Tensor:
    """Pad each of the four gates' rows to whole vectors."""
    gates = parameter.view(4, len(parameter) // 4, -1)
    return functional.pad(gates, (0, 0, 0, padded(gates.shape[1]) - gates.shape[1])).flatten(0, 1)


@inlined
def _sigmoid(values: Any) -> Any:
    return repeated(1.0) / (repeated(1.0) + exponential(repeated(0.0) - values))


@inlined
def _tanh(values: Any) -> Any:
    return repeated(2.0) * _sigmoid(values + values) - repeated(1.0)


@kernel
def _run(
    from_input: np.ndarray, panels: np.ndarray, firsts: np.ndarray, lengths: np.ndarray, step: int
) -> np.ndarray:
    """Step through all the sentences at once. They come longest first, so the last end first."""
    count, width = len(lengths), panels.shape[1]
    outputs = np.empty((len(from_input), width), np.float32)
    states, cells = np.zeros((count, width), np.float32), np.zeros((count, width), np.float32)
    gates = np.empty((count, 4 * width), np.float32)
    for time in range(lengths[0]):
        while lengths[count - 1] <= time:
            count -= 1
        multiply_panels(states[:count], panels, gates)
        for sentence in range(count):
            word = firsts[sentence] + time * step
            for column in range(0, 4 * width, LANES):
                at = sentence * 4 * width + column
                store(gates, at, load(gates, at) + load(from_input, word * 4 * width + column))
            for column in range(0, width, LANES):
                at, own = sentence * 4 * width + column, sentence * width + column
                new = _sigmoid(load(gates, at)) * _tanh(load(gates, at + 2 * width))
                cell = _sigmoid(load(gates, at + width)) * load(cells, own) + new
                state = _sigmoid(load(gates, at + 3 * width)) * _tanh(cell)
                store(cells, own, cell)
                store(states, own, state)
                store(outputs, word * width + column, state)
    return outputs

"""The runner of a BiLSTM."""

import numpy as np

from ..kernels.recurrent import run_lstm
from .linear import Linear, padded
from .weights import Weights


class BiLSTM:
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

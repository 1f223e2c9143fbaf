"""An LSTM over sentences that follow each other without padding."""

from typing import Any

import numpy as np

from .compiling import inlined, lean_kernel
from .products import multiply_panels
from .vectors import LANES, exponential, load, repeated, store


@inlined
def _sigmoid(values: Any) -> Any:
    return repeated(1.0) / (repeated(1.0) + exponential(repeated(0.0) - values))


@lean_kernel
def run_lstm(
    from_input: np.ndarray,
    product: tuple,
    firsts: np.ndarray,
    lengths: np.ndarray,
    step: int,
    memory: tuple,
    outputs: np.ndarray,
) -> None:
    """Step through sentences, which come longest first, from their ``firsts`` words.

    A row of ``from_input`` has four gates, each of whole vectors. ``product`` has the panels and
    columns of the recurrent matrix, and room for its result. ``memory`` has the cells and states.
    """
    (panels, by_column, gates), states, count = product, memory[1], len(lengths)
    for time in range(lengths[0]):
        while lengths[count - 1] <= time:
            count -= 1
        multiply_panels(states, count, by_column, panels, by_column, gates, np.float32(1))
        for sentence in range(count):
            _update(from_input, gates, firsts[sentence] + time * step, sentence, memory, outputs)


@inlined
def _update(
    from_input: np.ndarray,
    from_state: np.ndarray,
    word: int,
    sentence: int,
    memory: tuple,
    outputs: np.ndarray,
) -> None:
    cells, states = memory
    width, one, two = cells.shape[1], repeated(1.0), repeated(2.0)
    for column in range(0, width, LANES):
        left = word * from_input.shape[1] + column
        right, own = sentence * from_state.shape[1] + column, sentence * width + column
        enter = load(from_input, left) + load(from_state, right)
        forget = load(from_input, left + width) + load(from_state, right + width)
        new = load(from_input, left + 2 * width) + load(from_state, right + 2 * width)
        leave = load(from_input, left + 3 * width) + load(from_state, right + 3 * width)
        # tanh(x) is 2 * sigmoid(2 * x) - 1.
        new = _sigmoid(enter) * (two * _sigmoid(new + new) - one)
        cell = _sigmoid(forget) * load(cells, own) + new
        state = _sigmoid(leave) * (two * _sigmoid(cell + cell) - one)
        store(cells, own, cell)
        store(states, own, state)
        store(outputs, word * width + column, state)

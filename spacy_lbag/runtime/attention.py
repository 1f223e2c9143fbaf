"""Self-attention over sentences that follow each other without padding."""

from typing import Any

import numpy as np

from ..kernels.attention import attend
from ..kernels.vectors import LANES
from .linear import Linear, after_norm, padded
from .weights import Weights


class Attention:
    """One product gives values, keys, queries, and each query's score for each distance.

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
        room = working_room(self.head_width, int(lengths.max()))
        attend(self.input.padded(states), lengths, self.heads, self.buckets, room, mixed)
        return self.output(mixed)


def working_room(key_width: int, longest: int) -> tuple[np.ndarray, np.ndarray]:
    shape = longest, longest + LANES
    return np.zeros((key_width, shape[1]), np.float32), np.empty(shape, np.float32)

"""One softmax per word."""

from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn import functional

from ...structs import UNKNOWN
from .base import Head


class TaggerHead(Head):
    """Its answers have one column, the tag."""

    def __init__(self, width: int, labels: Sequence[str], *, recurrent_depth: int) -> None:
        super().__init__(width, labels, recurrent_depth)
        self.output = nn.Linear(width, len(labels))

    def forward(self, states: Tensor, lengths: Tensor) -> Tensor:
        """Return ``(batch, n, tags)`` scores."""
        return self.output(self.contextualise(states, lengths))

    def loss(self, states: Tensor, lengths: Tensor, answers: Tensor) -> Tensor:
        scores = self(states, lengths).flatten(0, 1)
        return functional.cross_entropy(
            scores, answers.flatten(), ignore_index=UNKNOWN, reduction="sum"
        )

    def decode(self, states: Tensor, lengths: Tensor, given: Tensor | None = None) -> Tensor:
        return self(states, lengths).argmax(-1, keepdim=True)

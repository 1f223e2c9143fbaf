"""One softmax per word."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from torch import Tensor, nn
from torch.nn import functional

from ...structs import UNKNOWN
from .base import Head, Prediction


class _Tags(NamedTuple):
    scores: Tensor  # (batch, n, tags)

    def best(self) -> Tensor:
        return self.scores.argmax(-1, keepdim=True)

    def probabilities(
        self, answers: Tensor, temperatures: Mapping[str, float]
    ) -> dict[str, Tensor]:
        shares = (self.scores / temperatures.get("tag", 1.0)).softmax(-1)
        return {"tag": shares.gather(-1, answers)[..., 0]}


class TaggerHead(Head):
    """Its answers have one column, the tag."""

    calibrated_kinds = ("tag",)
    output_axes = MappingProxyType({"output.weight": 1, "output.bias": 1})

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

    def predict(self, states: Tensor, lengths: Tensor, given: Tensor | None = None) -> Prediction:
        return _Tags(self(states, lengths))

"""One softmax per word."""

from collections.abc import Sequence
from types import MappingProxyType

from torch import Tensor, nn
from torch.nn import functional

from ...runtime.tags import TagPrediction
from ...structs import UNKNOWN
from .base import Head, TensorPrediction, array_of


class TaggerHead(Head):
    """Its answers have one column, the tag."""

    prediction_type = TagPrediction
    calibrated_kinds = TagPrediction.kinds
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

    def predict(
        self, states: Tensor, lengths: Tensor, given: Tensor | None = None
    ) -> TensorPrediction:
        return TensorPrediction(TagPrediction(array_of(self(states, lengths))), states.device)

    def decode_on_device(self, states: Tensor, lengths: Tensor) -> Tensor:
        return self(states, lengths).argmax(-1, keepdim=True)

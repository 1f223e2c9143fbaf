"""What every task head offers."""

from collections.abc import Mapping, Sequence
from typing import ClassVar, Protocol

from torch import Tensor, nn

from ...structs import UNKNOWN
from ..dropout import Dropout
from ..recurrent import Recurrent


class Prediction(Protocol):
    """A batch's scores, under any constraints."""

    def best(self) -> Tensor:
        """Return the best answers. No temperature changes them."""

    def probabilities(
        self, answers: Tensor, temperatures: Mapping[str, float]
    ) -> dict[str, Tensor]:
        """Return ``(batch, n)`` probabilities of each kind that the answers are right."""


class Head(nn.Module):
    """Scores one kind of annotation.

    All heads exchange *answers*: ``(batch, n, columns)`` integers, -1 where unknown and
    at padding. What ``decode`` returns is a valid target for ``loss``.
    """

    columns = 1
    calibrated_kinds: ClassVar[tuple[str, ...]]
    """The kinds of probability that have a temperature, in the order of their fitting."""
    is_probabilistic = True
    """Whether the scores are log-probabilities even without fitted temperatures."""

    def __init__(self, width: int, labels: Sequence[str], recurrent_depth: int) -> None:
        super().__init__()
        self.width = width
        self.labels = tuple(labels)
        self.temperatures: dict[str, float] = {}
        self.recurrent = nn.ModuleList(Recurrent(width) for _ in range(recurrent_depth))
        self.dropout = Dropout(0.0)

    def contextualise(self, states: Tensor, lengths: Tensor) -> Tensor:
        """Map the encoder's ``(batch, n, width)`` states to this head's own."""
        for layer in self.recurrent:
            states = layer(states, lengths)
        return self.dropout(states)

    def loss(self, states: Tensor, lengths: Tensor, answers: Tensor) -> Tensor:
        """Return the batch's summed loss. Unknown answers are summed over."""
        raise NotImplementedError

    def predict(self, states: Tensor, lengths: Tensor, given: Tensor | None = None) -> Prediction:
        """Score a batch. A head may use ``given`` answers as constraints."""
        raise NotImplementedError

    def decode(self, states: Tensor, lengths: Tensor, given: Tensor | None = None) -> Tensor:
        return self.predict(states, lengths, given).best()

    def judge(self, answers: Tensor, gold: Tensor) -> dict[str, Tensor]:
        """Return ``(batch, n)`` for each calibrated kind: 1 if right, 0 if wrong, else -1.

        Here each kind asks for one more column to be right.
        """
        is_right = (answers == gold).cumprod(-1)
        verdicts = is_right.masked_fill((gold == UNKNOWN).cumsum(-1) > 0, UNKNOWN)
        return dict(zip(self.calibrated_kinds, verdicts.unbind(-1), strict=True))

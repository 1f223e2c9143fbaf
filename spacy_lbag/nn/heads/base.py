"""What every task head offers."""

from collections.abc import Sequence

from torch import Tensor, nn

from ..dropout import Dropout
from ..recurrent import Recurrent


class Head(nn.Module):
    """Scores one kind of annotation.

    All heads exchange *answers*: ``(batch, n, columns)`` integers, -1 where unknown and
    at padding. What ``decode`` returns is a valid target for ``loss``.
    """

    columns = 1

    def __init__(self, width: int, labels: Sequence[str], recurrent_depth: int) -> None:
        super().__init__()
        self.width = width
        self.labels = tuple(labels)
        self.recurrent = nn.ModuleList(Recurrent(width) for _ in range(recurrent_depth))
        self.dropout = Dropout(0.0)

    def contextualise(self, states: Tensor, lengths: Tensor) -> Tensor:
        """Map the encoder's ``(batch, n, width)`` states to this head's own."""
        for layer in self.recurrent:
            states = layer(states, lengths)
        return self.dropout(states)

    def loss(self, states: Tensor, lengths: Tensor, answers: Tensor) -> Tensor:
        """Return the answers' negative log-likelihood, summed over the batch."""
        raise NotImplementedError

    def decode(self, states: Tensor, lengths: Tensor, given: Tensor | None = None) -> Tensor:
        """Return the best answers. A head may use ``given`` ones as constraints."""
        raise NotImplementedError

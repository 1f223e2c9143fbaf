"""A CRF over BILUO tags."""

from collections.abc import Hashable, Sequence
from types import MappingProxyType

import torch
from torch import Tensor, nn

from ...runtime.entities import OUTSIDE, EntityPrediction, forbidden
from ...runtime.entities import entities_in as entities_in
from ...structs import LinearChain
from ...structs.distribution import agrees, without_rounding_below_zero
from .base import Head, TensorPrediction, array_of


def _keeping(scores: Tensor, answers: Tensor) -> Tensor:
    """Forbid the tags that the answers rule out."""
    first, second = (agrees(column, scores.shape[2]) for column in answers.unbind(-1))
    return scores.masked_fill(~(first | second), -torch.inf)


class EntityHead(Head):
    """Its labels are entity types. Its answers have two columns, each a tag that the word may have.

    They differ only before an unknown tag, where an entity may either end or go on.
    Ill-formed sequences are forbidden outright, in the loss as in decoding.
    """

    columns = 2
    prediction_type = EntityPrediction
    calibrated_kinds = EntityPrediction.kinds
    output_axes = MappingProxyType(
        {"output.weight": 1, "output.bias": 1, "transitions": 2, "start": 1, "stop": 1}
    )

    def __init__(self, width: int, labels: Sequence[str], *, recurrent_depth: int) -> None:
        super().__init__(width, labels, recurrent_depth)
        tag_count = 1 + 4 * len(labels)
        self.output = nn.Linear(width, tag_count)
        self.transitions = nn.Parameter(torch.zeros(tag_count, tag_count))
        self.start = nn.Parameter(torch.zeros(tag_count))
        self.stop = nn.Parameter(torch.zeros(tag_count))

    @property
    def outputs(self) -> Sequence[Hashable]:
        return [OUTSIDE, *((label, part) for label in self.labels for part in range(4))]

    def chain_scores(self) -> tuple[Tensor, Tensor, Tensor]:
        """Return the scores of first tags, of ``(tags, tags)`` transitions, and of last tags."""
        masks = forbidden(torch.arange(len(self.start), device=self.start.device))
        return (
            self.start.masked_fill(masks[0], -torch.inf),
            self.transitions.masked_fill(masks[1], -torch.inf),
            self.stop.masked_fill(masks[2], -torch.inf),
        )

    def forward(self, states: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """Return ``(batch, n, tags)`` scores and ``(tags, tags)`` transitions."""
        start, transitions, stop = self.chain_scores()
        offsets = torch.arange(states.shape[1], device=states.device)[:, None]
        start = torch.where(offsets == 0, start, 0)
        stop = torch.where(offsets == lengths[:, None, None] - 1, stop, 0)
        return self.output(self.contextualise(states, lengths)) + start + stop, transitions

    def loss(self, states: Tensor, lengths: Tensor, answers: Tensor) -> Tensor:
        scores, transitions = self(states, lengths)
        # The two totals may be far larger than their difference, which so needs float64.
        both = torch.cat([scores, _keeping(scores, answers)]).cpu().double()
        free, gold = LinearChain(both, transitions, lengths.repeat(2)).log_partition.chunk(2)
        return without_rounding_below_zero(free - gold).sum().to(scores)

    def predict(
        self, states: Tensor, lengths: Tensor, given: Tensor | None = None
    ) -> TensorPrediction:
        arrays = map(array_of, (*self(states, lengths), lengths, given))
        return TensorPrediction(EntityPrediction(*arrays), states.device)

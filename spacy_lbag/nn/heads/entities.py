"""A CRF over BILUO tags."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from ...structs import LinearChain
from .base import Head

OUTSIDE = 0
BEGIN, INSIDE, LAST, UNIT = range(4)


def entity_tag(label: int, part: int) -> int:
    """Return the tag for one part, ``BEGIN`` to ``UNIT``, of an entity with this label."""
    return 1 + 4 * label + part


def entities_in(tags: np.ndarray) -> list[tuple[int, int, int]]:
    """Return the start, end and label of each entity in a well-formed run of tags."""
    labels, parts = np.divmod(tags - 1, 4)
    is_unit = (parts == UNIT) & (tags != OUTSIDE)
    starts = np.flatnonzero(is_unit | (parts == BEGIN))
    ends = np.flatnonzero(is_unit | (parts == LAST)) + 1
    return list(zip(starts.tolist(), ends.tolist(), labels[starts].tolist(), strict=True))


class EntityHead(Head):
    """Its labels are entity types, and its answers have one column, the tag.

    Ill-formed sequences are forbidden outright, in the loss as in decoding.
    """

    def __init__(self, width: int, labels: Sequence[str], *, recurrent_depth: int) -> None:
        super().__init__(width, labels, recurrent_depth)
        tag_count = 1 + 4 * len(labels)
        self.output = nn.Linear(width, tag_count)
        self.transitions = nn.Parameter(torch.zeros(tag_count, tag_count))
        self.start = nn.Parameter(torch.zeros(tag_count))
        self.stop = nn.Parameter(torch.zeros(tag_count))

    def forward(self, states: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """Return ``(batch, n, tags)`` scores and ``(tags, tags)`` transitions."""
        tags = torch.arange(len(self.start), device=states.device)
        label, part = (tags - 1) // 4, (tags - 1) % 4  # OUTSIDE behaves like a UNIT
        leaves_open = (part == BEGIN) | (part == INSIDE)
        continues = (part == INSIDE) | (part == LAST)
        allowed = torch.where(
            leaves_open[:, None], continues & (label[:, None] == label), ~continues
        )
        offsets = torch.arange(states.shape[1], device=states.device)[:, None]
        start = torch.where(offsets == 0, self.start.masked_fill(continues, -torch.inf), 0)
        is_last = offsets == lengths[:, None, None] - 1
        stop = torch.where(is_last, self.stop.masked_fill(leaves_open, -torch.inf), 0)
        scores = self.output(self.contextualise(states, lengths)) + start + stop
        return scores, self.transitions.masked_fill(~allowed, -torch.inf)

    def loss(self, states: Tensor, lengths: Tensor, answers: Tensor) -> Tensor:
        scores, transitions = self(states, lengths)
        return -LinearChain(scores, transitions, lengths).log_prob(answers[..., 0]).sum()

    def decode(self, states: Tensor, lengths: Tensor, given: Tensor | None = None) -> Tensor:
        scores, transitions = self(states, lengths)
        chains = LinearChain(scores, transitions, lengths)
        return (chains if given is None else chains.given(given[..., 0])).argmax[..., None]

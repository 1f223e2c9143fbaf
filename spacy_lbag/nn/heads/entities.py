"""A CRF over BILUO tags."""

from collections.abc import Hashable, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from ...structs import UNKNOWN, LinearChain
from ...structs.distribution import agrees, without_rounding_below_zero
from .base import Head, Prediction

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


def _spans(tags: Tensor) -> tuple[Tensor, Tensor]:
    """Return each entity's sentence, ``(entities,)``, and its words, ``(entities, n)``."""
    spans = [
        (sentence, start, end)
        for sentence, row in enumerate(tags.cpu().numpy())
        for start, end, _ in entities_in(row)
    ]
    sentences, starts, ends = tags.new_tensor(spans).view(-1, 3).unbind(1)
    places = torch.arange(tags.shape[1], device=tags.device)
    return sentences, (places >= starts[:, None]) & (places < ends[:, None])


def _keeping(scores: Tensor, answers: Tensor) -> Tensor:
    """Forbid the tags that the answers rule out."""
    first, second = (agrees(column, scores.shape[2]) for column in answers.unbind(-1))
    return scores.masked_fill(~(first | second), -torch.inf)


class _Chains(NamedTuple):
    scores: Tensor
    transitions: Tensor
    lengths: Tensor

    def best(self) -> Tensor:
        return LinearChain(*self).argmax[..., None].repeat(1, 1, 2)

    def probabilities(
        self, answers: Tensor, temperatures: Mapping[str, float]
    ) -> dict[str, Tensor]:
        """A word gets the probability of its entity's exact span and type, or of being in none."""
        tags, temperature = answers[..., 0], temperatures.get("ent", 1.0)
        scores, transitions = self.scores / temperature, self.transitions / temperature
        outside = LinearChain(scores, transitions, self.lengths).marginals[..., OUTSIDE]
        sentences, is_inside = _spans(tags)
        copies = LinearChain(scores[sentences], transitions, self.lengths[sentences])
        by_entity = copies.log_prob(tags[sentences].where(is_inside, UNKNOWN)).exp()
        by_word = outside.clamp(max=1) * (tags == OUTSIDE)
        return {"ent": by_word.index_add(0, sentences, by_entity[:, None] * is_inside)}


class EntityHead(Head):
    """Its labels are entity types. Its answers have two columns, each a tag that the word may have.

    They differ only before an unknown tag, where an entity may either end or go on.
    Ill-formed sequences are forbidden outright, in the loss as in decoding.
    """

    columns = 2
    calibrated_kinds = ("ent",)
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
        tags = torch.arange(len(self.start), device=self.start.device)
        label, part = (tags - 1) // 4, (tags - 1) % 4  # OUTSIDE behaves like a UNIT
        leaves_open = (part == BEGIN) | (part == INSIDE)
        continues = (part == INSIDE) | (part == LAST)
        allowed = torch.where(
            leaves_open[:, None], continues & (label[:, None] == label), ~continues
        )
        return (
            self.start.masked_fill(continues, -torch.inf),
            self.transitions.masked_fill(~allowed, -torch.inf),
            self.stop.masked_fill(leaves_open, -torch.inf),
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

    def predict(self, states: Tensor, lengths: Tensor, given: Tensor | None = None) -> Prediction:
        scores, transitions = self(states, lengths)
        return _Chains(scores if given is None else _keeping(scores, given), transitions, lengths)

    def judge(self, answers: Tensor, gold: Tensor) -> dict[str, Tensor]:
        """Each predicted entity whose words' gold tags are known counts once, at its first word."""
        tags = answers[..., 0]
        is_unknown = (gold[..., 0] == UNKNOWN) | (gold[..., 0] != gold[..., 1])
        sentences, is_inside = _spans(tags)
        is_right = ~((tags != gold[..., 0])[sentences] & is_inside).any(1)
        verdicts = torch.full_like(tags, UNKNOWN)
        verdicts[sentences, is_inside.long().argmax(1)] = is_right.long().masked_fill(
            (is_unknown[sentences] & is_inside).any(1), UNKNOWN
        )
        return {"ent": verdicts}

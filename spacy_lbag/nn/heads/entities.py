"""The entity recogniser: a CRF over BILUO tags."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from types import MappingProxyType
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ...corpus.sentence import Sentence
from ...runtime.entities import OUTSIDE, EntityPrediction, forbidden
from ...structs import LinearChain, on_device
from ...structs.distribution import agrees, without_rounding_below_zero
from ..contexts import BiLSTM
from .base import Head, TensorPrediction, array_of

_SCORE_OF_A_NEW_TYPE = -3.0
_BRANCH_WIDTH = 128


class EntityHead(Head):
    """A CRF whose labels are entity types.

    Targets have two columns, each a tag that the word may have. The two differ only before an
    unknown tag, where an entity may either end or go on. In training, :meth:`leave_open` may write
    the number of a set of types beside an ``O``. Ill-formed sequences are forbidden outright, in
    the loss as in decoding.

    Types that are added later get a *branch*, so that they have more to learn with than a linear
    layer. A branch is a BiLSTM beside the states, on whose outputs the older types have no weight.
    """

    columns = 2
    is_unmarked: Tensor
    output_axes = MappingProxyType(
        {"output.weight": 1, "output.bias": 1, "transitions": 2, "start": 1, "stop": 1}
    )

    def __init__(self, width: int, labels: Sequence[str], *, recurrent_depth: int) -> None:
        super().__init__(width, labels, recurrent_depth)
        tag_count = 1 + 4 * len(labels)
        self.output = nn.Linear(width, tag_count)
        self.branches = nn.ModuleList()
        self.has_new_types = False
        self.transitions = nn.Parameter(torch.zeros(tag_count, tag_count))
        self.start = nn.Parameter(torch.zeros(tag_count))
        self.stop = nn.Parameter(torch.zeros(tag_count))
        self.register_buffer("is_unmarked", torch.zeros(1, tag_count, dtype=torch.bool), False)

    def leave_open(self, targets: np.ndarray, sentences: Sequence[Sentence]) -> None:
        """Let each ``O`` in the ``(words, 2)`` targets stand for any type that its corpus omits."""
        sets = [*dict.fromkeys([None, *(sentence.marked_types for sentence in sentences)])]
        rows = [
            [False, *(label not in (marked or ()) for label in self.labels for _ in range(4))]
            for marked in sets[1:]
        ]
        self.is_unmarked = torch.tensor(
            [self.is_unmarked[0].tolist(), *rows], device=self.start.device
        )
        numbers = np.repeat(
            [sets.index(sentence.marked_types) for sentence in sentences], [*map(len, sentences)]
        )
        is_open = (numbers > 0) & (targets[:, 0] == OUTSIDE)
        targets[is_open, 1] = len(self.start) + numbers[is_open]

    def keep_types(self, types: Collection[str]) -> None:
        """Let training take these types as not annotated, and leave their scores as they are."""
        is_kept = [label in types for label in self.labels for _ in range(4)]
        if any(is_kept):
            self.recurrent.requires_grad_(False)
            self.branches.requires_grad_(False)
        self._grow(len(self.branches) + self.has_new_types)
        if not any(is_kept):
            return
        self.is_unmarked[0] = torch.tensor([False, *is_kept], device=self.start.device)
        learns = ~torch.tensor([True, *is_kept], device=self.start.device)
        for parameter, mask in (
            (self.output.weight, learns[:, None]),
            (self.transitions, learns[:, None] | learns),
            *((vector, learns) for vector in (self.output.bias, self.start, self.stop)),
        ):
            parameter.register_hook(mask.mul)

    def _grow(self, branch_count: int) -> None:
        """Add branches up to this count. A new one has no weight in any score."""
        while len(self.branches) < branch_count:
            self.branches.append(BiLSTM(self.width, _BRANCH_WIDTH).to(self.start.device))
            wider = nn.functional.pad(self.output.weight.detach(), (0, _BRANCH_WIDTH))
            self.output.weight = nn.Parameter(wider)

    def load_state_dict(self, state_dict: Mapping[str, Any], *options: Any, **named: Any) -> Any:
        self._grow((state_dict["output.weight"].shape[1] - self.width) // _BRANCH_WIDTH)
        return super().load_state_dict(state_dict, *options, **named)

    @torch.no_grad()
    def warm_start(self, other: Head) -> bool:
        """Copy a trained head. A new type starts as ``O``, but lower, so it changes no answer."""
        self._grow(len(other.branches) if isinstance(other, EntityHead) else 0)
        if fits := super().warm_start(other):
            self.has_new_types = not set(self.labels) <= set(other.labels)
            is_new = [
                False,
                *(label not in other.labels for label in self.labels for _ in range(4)),
            ]
            tags = torch.tensor(is_new, device=self.start.device)
            for scores in self.output.weight, self.start, self.stop, self.transitions:
                scores[tags] = scores[OUTSIDE].clone()
            self.transitions[:, tags] = self.transitions[:, [OUTSIDE]]
            self.output.bias[tags] = self.output.bias[OUTSIDE] + _SCORE_OF_A_NEW_TYPE
        return fits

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
        states = self.contextualise(states, lengths)
        beside = [self.dropout(branch(states, lengths)) for branch in self.branches]
        return self.output(torch.cat([states, *beside], -1)) + start + stop, transitions

    def loss(self, states: Tensor, lengths: Tensor, targets: Tensor) -> Tensor:
        scores, transitions = self(states, lengths)
        # The two totals may be far larger than their difference, so they need float64.
        both = torch.cat([scores, _gold_scores(scores, targets, self.is_unmarked)])
        if on_device.takes(both, transitions.numel()):
            totals = on_device.chain_log_partition(both, transitions, lengths.repeat(2))
        else:
            totals = LinearChain(both.cpu().double(), transitions, lengths.repeat(2)).log_partition
        free, gold = totals.chunk(2)
        return without_rounding_below_zero(free - gold).sum().to(scores)

    def predict(
        self, states: Tensor, lengths: Tensor, given: Tensor | None = None
    ) -> TensorPrediction:
        arrays = map(array_of, (*self(states, lengths), lengths, given))
        return TensorPrediction(EntityPrediction(*arrays), states.device)

    def decode_on_device(self, states: Tensor, lengths: Tensor) -> Tensor:
        if not on_device.takes(states, self.transitions.numel()):
            return super().decode_on_device(states, lengths)
        scores, transitions = self(states, lengths)
        return on_device.best_chain(scores, transitions, lengths)[..., None].expand(-1, -1, 2)


def _gold_scores(scores: Tensor, targets: Tensor, is_unmarked: Tensor) -> Tensor:
    """Forbid the tags that the targets rule out.

    A gold ``O`` also allows the tags that are true in its row of ``is_unmarked``, ``(sets, tags)``.
    """
    first, second = (agrees(column, scores.shape[2]) for column in targets.unbind(-1))
    sets = (targets[..., 1] - scores.shape[2]).clamp(min=0)
    is_hidden = (targets[..., :1] == OUTSIDE) & (is_unmarked[0] | is_unmarked[sets])
    return scores.masked_fill(~(first | second | is_hidden), -torch.inf)

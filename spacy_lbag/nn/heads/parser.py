"""The deep biaffine parser (Dozat and Manning 2017), with a global loss over arcs."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...structs import UNKNOWN, DependencyTree
from ..transformer import distance_buckets
from .base import Head

ROOT_LABEL = "root"
_MAX_DISTANCE = 12


class ParserHead(Head):
    """Its answers have two columns: the head (from 1, with 0 for the root) and the label.

    Labels are scored only on the arcs chosen, which in training are the gold ones.
    """

    columns = 2

    def __init__(
        self,
        width: int,
        labels: Sequence[str],
        *,
        recurrent_depth: int,
        arc_width: int,
        label_width: int,
    ) -> None:
        # Even an unlabelled treebank needs a label for the root and one for the other arcs.
        relations = [label for label in labels if label.lower() != ROOT_LABEL] or ["dep"]
        labels = [ROOT_LABEL, *relations]
        super().__init__(width, labels, recurrent_depth)
        self.root = nn.Parameter(torch.randn(width))
        self.role_widths = [arc_width, arc_width, label_width, label_width]
        self.roles = nn.Linear(width, sum(self.role_widths))
        self.arc_form = nn.Linear(arc_width, arc_width)
        # States carry no position, so each dependent also scores its head's distance.
        self.arc_distance = nn.Linear(arc_width, 2 * _MAX_DISTANCE + 2)
        self.label_form = nn.Linear((label_width + 1) ** 2, len(labels), bias=False)
        for layer in (self.arc_form, self.arc_distance, self.label_form):
            nn.init.zeros_(layer.weight)

    def forward(self, states: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return arc scores and each word's label features as dependent and as head.

        The scores are ``(batch, n + 1, n + 1)``, indexed ``[sentence, dependent, head]``;
        the features are ``(batch, n + 1, label width)``.
        """
        states = self.contextualise(states, lengths)
        states = torch.cat([self.root.expand(len(states), 1, -1), states], dim=1)
        roles = self.dropout(functional.leaky_relu(self.roles(states), 0.1))
        dependents, heads, label_dependents, label_heads = roles.split(self.role_widths, dim=-1)
        positions = torch.arange(states.shape[1], device=states.device)
        buckets = distance_buckets(positions[None], _MAX_DISTANCE)
        buckets = buckets.masked_fill(positions == 0, 2 * _MAX_DISTANCE + 1)
        by_distance = self.arc_distance(dependents).gather(-1, buckets.expand(len(states), -1, -1))
        arcs = torch.baddbmm(
            by_distance, self.arc_form(dependents), heads.mT, alpha=heads.shape[-1] ** -0.5
        )
        return arcs, label_dependents, label_heads

    def score_labels(self, as_dependent: Tensor, as_head: Tensor, heads: Tensor) -> Tensor:
        """Return ``(batch, n, labels)`` scores for the arcs to ``(batch, n)`` heads."""
        chosen = as_head.gather(1, heads[..., None].expand(-1, -1, as_head.shape[-1]))
        left = functional.pad(as_dependent[:, 1:], (0, 1), value=1.0)
        right = functional.pad(chosen, (0, 1), value=1.0)
        return self.label_form((left[..., :, None] * right[..., None, :]).flatten(2))

    def loss(self, states: Tensor, lengths: Tensor, answers: Tensor) -> Tensor:
        arcs, as_dependent, as_head = self(states, lengths)
        heads, labels = answers.unbind(-1)
        tree_loss = -DependencyTree(arcs, lengths).log_prob(functional.pad(heads, (1, 0))).sum()
        label_loss = functional.cross_entropy(
            self.score_labels(as_dependent, as_head, heads.clamp(min=0)).flatten(0, 1),
            labels.masked_fill(heads == UNKNOWN, UNKNOWN).flatten(),
            ignore_index=UNKNOWN,
            reduction="sum",
        )
        return tree_loss + label_loss

    def decode(self, states: Tensor, lengths: Tensor, given: Tensor | None = None) -> Tensor:
        arcs, as_dependent, as_head = self(states, lengths)
        heads = DependencyTree(arcs, lengths).argmax[:, 1:]
        scores = self.score_labels(as_dependent, as_head, heads)
        # The root arc, and no other, is labelled `root`.
        labels = torch.where(heads == 0, 0, scores[..., 1:].argmax(-1) + 1)
        return torch.stack([heads, labels], dim=-1)

"""The deep biaffine parser (Dozat and Manning 2017), under any loss of ``structs/losses.py``."""

import math
from collections.abc import Sequence
from types import MappingProxyType

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ...runtime.structures import DEFAULT_LOSS, UNKNOWN, check_scores
from ...runtime.trees import ROLE_SLOPE, ROOT_LABEL, WHOLE_SHARE, Objective, TreePrediction
from ...structs import tree_loss
from ..contexts import distance_buckets
from ..randomness import generator
from ..word_input import moved
from .base import Head, TensorPrediction, array_of

_MAX_DISTANCE = 12


class ParserHead(Head):
    """The biaffine scorer of arcs and labels, as Zhang, Ma and Hovy (2019, section 3.1) use it.

    One layer gives each word four vectors, its *roles*: ``d`` and ``h`` as an arc's dependent and
    head, and ``d'`` and ``h'`` as those of a label. For a dependent ``i`` and a head ``j``:

        arc(i, j) = (U d[i] + u) · h[j] / sqrt(arc_width) + (V d[i] + v)[bucket(j - i)]
        label(i, j, l) = [d'[i], 1] · W[l] [h'[j], 1]

    ``scores_distance`` turns the term for the distance on or off. A tree's score is the sum of its
    arcs' scores (section 2.1).

    Targets have two columns: the head (from 1, with 0 for the root) and the label. In training,
    further columns may hold a teacher's :meth:`TreePrediction.runners_up`.

    ``loss``, ``labelled`` and ``margin`` are those of :func:`tree_loss`. Unless ``labelled``,
    labels are scored only on the arcs chosen, which in training are the gold ones.
    """

    columns = 2
    may_lack_heads = True
    """Whether a word in training may have a label and no head."""
    output_axes = MappingProxyType({"label_form.weight": 1})

    def __init__(
        self,
        width: int,
        labels: Sequence[str],
        *,
        recurrent_depth: int,
        arc_width: int,
        label_width: int,
        loss: str = DEFAULT_LOSS,
        labelled: bool = False,
        margin: float = 2.0,
        scores_distance: bool = True,
    ) -> None:
        # Even an unlabelled treebank needs a label for the root and one for the other arcs.
        relations = [label for label in labels if label.lower() != ROOT_LABEL] or ["dep"]
        labels = [ROOT_LABEL, *relations]
        super().__init__(width, labels, recurrent_depth)
        self.loss_name, self.labelled, self.margin = loss, labelled, margin
        self.default_decoder = self.objective.default_decoder
        self.root = nn.Parameter(torch.randn(width))
        self.role_widths = [arc_width, arc_width, label_width, label_width]
        self.roles = nn.Linear(width, sum(self.role_widths))
        self.arc_form = nn.Linear(arc_width, arc_width)
        # States carry no position, so each dependent also scores its head's distance.
        self.arc_distance = nn.Linear(arc_width, 2 * _MAX_DISTANCE + 2)
        self.arc_distance.requires_grad_(scores_distance)
        self.label_form = nn.Linear((label_width + 1) ** 2, len(labels), bias=False)
        for layer in (self.arc_form, self.arc_distance, self.label_form):
            nn.init.zeros_(layer.weight)
        if not scores_distance:
            nn.init.zeros_(self.arc_distance.bias)

    def forward(self, states: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return arc scores and each word's label features as dependent and as head.

        The scores are ``(batch, n + 1, n + 1)``, indexed ``[sentence, dependent, head]``;
        the features are ``(batch, n + 1, label width)``.
        """
        states = self.contextualise(states, lengths)
        states = torch.cat([self.root.expand(len(states), 1, -1), states], dim=1)
        roles = self.dropout(functional.leaky_relu(self.roles(states), ROLE_SLOPE))
        dependents, heads, label_dependents, label_heads = roles.split(self.role_widths, dim=-1)
        positions = torch.arange(states.shape[1], device=states.device)
        buckets = distance_buckets(positions[None], _MAX_DISTANCE)
        buckets = buckets.masked_fill(positions == 0, 2 * _MAX_DISTANCE + 1)
        by_distance = self.arc_distance(dependents).gather(-1, buckets.expand(len(states), -1, -1))
        arcs = torch.baddbmm(
            by_distance, self.arc_form(dependents), heads.mT, alpha=heads.shape[-1] ** -0.5
        )
        return arcs, label_dependents, label_heads

    def score_labels(self, as_dependent: Tensor, as_head: Tensor, heads: Tensor | None) -> Tensor:
        """Return ``(batch, n + 1, 1, labels)`` scores for the arcs to ``(batch, n + 1)`` heads.

        Without heads, return ``(batch, n + 1, n + 1, labels)`` for all arcs. The root's arc,
        and no other, may have the label ``root``.
        """
        left, right = (
            functional.pad(features, (0, 1), value=1.0) for features in (as_dependent, as_head)
        )
        batch_size, size, width = right.shape
        if heads is None:
            halves = functional.linear(right, self.label_form.weight.view(-1, width))
            scores = left @ halves.view(batch_size, -1, width).mT
            scores = scores.view(batch_size, size, size, -1)
            is_root_arc = torch.arange(size, device=right.device)[:, None] == 0
        else:
            chosen = right.gather(1, heads.clamp(min=0)[..., None].expand(-1, -1, width))
            products = left[..., :, None] * chosen[..., None, :]
            scores = self.label_form(products.flatten(2))[:, :, None]
            is_root_arc = heads[..., None, None] == 0
        is_root_label = torch.arange(len(self.labels), device=right.device) == 0
        return scores + torch.where(is_root_arc == is_root_label, 0, -math.inf)

    def expect(self, targets: np.ndarray | None) -> None:
        self.may_lack_heads = targets is None or bool(
            (targets[:, 1] != UNKNOWN)[targets[:, 0] == UNKNOWN].any()
        )

    def loss(self, states: Tensor, lengths: Tensor, targets: Tensor) -> Tensor:
        arcs, as_dependent, as_head = self(states, lengths)
        heads, labels, *_ = functional.pad(targets, (0, 0, 1, 0), value=UNKNOWN).unbind(-1)
        needs_all_arcs = self.objective.sums_labels or (
            self.may_lack_heads and ((heads == UNKNOWN) & (labels >= 0)).any()
        )
        label_scores = self.score_labels(as_dependent, as_head, None if needs_all_arcs else heads)
        loss = tree_loss(
            self.loss_name, arcs, lengths, heads, label_scores, labels,
            labelled=self.labelled, margin=self.margin, generator=generator(), checked=arcs.is_cpu,
        ).sum()  # fmt: skip
        if targets.shape[-1] > self.columns and self.learns_marginals:
            # Cross-entropy is linear in the target's marginals, so this moves the others' shares.
            others, shares = targets[..., self.columns :].clamp(min=0).chunk(2, dim=-1)
            best = arcs[:, 1:].gather(2, targets[..., :1].clamp(min=0))
            loss = loss + (shares * (best - arcs[:, 1:].gather(2, others))).sum() / WHOLE_SHARE
        return loss

    @property
    def learns_marginals(self) -> bool:
        """Whether the loss can learn from a teacher's arc marginals, and not only its best tree."""
        return self.loss_name in ("local", DEFAULT_LOSS) and not self.labelled

    def predict(
        self,
        states: Tensor,
        lengths: Tensor,
        given: Tensor | None = None,
        decoder: str | None = None,
    ) -> TensorPrediction:
        """Score a batch. ``decoder`` is a key of ``DECODERS``, by default the loss's own."""
        arcs, as_dependent, as_head = self(states, lengths)

        def score_labels(heads: np.ndarray | None) -> np.ndarray:
            chosen = None if heads is None else torch.from_numpy(heads).to(states.device)
            return array_of(self.score_labels(as_dependent, as_head, chosen))

        trees = TreePrediction(
            array_of(arcs),
            score_labels,
            array_of(lengths),
            array_of(given),
            objective=self.objective,
            decoder=decoder,
            label_count=len(self.labels),
        )
        return TensorPrediction(trees, states.device)

    def decode_on_device(self, states: Tensor, lengths: Tensor) -> Tensor:
        """Decode on a GPU. Only the best tree is found on the host, which costs one wait."""
        from ...kernels import nonprojective, projective

        if self.labelled or self.loss_name == "single":
            return super().decode_on_device(states, lengths)
        arcs, as_dependent, as_head = self(states, lengths)
        packed = array_of(torch.cat([arcs.flatten(1).float(), lengths[:, None]], 1))
        check_scores(scores := packed[:, :-1].astype(np.float64).reshape(arcs.shape))
        kernels = projective if self.default_decoder == "eisner" else nonprojective
        found = kernels.best(scores, packed[:, -1].astype(np.int64))[0]
        heads = moved(torch.from_numpy(found), states.device)
        labels = self.score_labels(as_dependent, as_head, heads)[:, :, 0].argmax(-1)
        return torch.stack([heads, labels], -1)[:, 1:]

    @property
    def objective(self) -> Objective:
        return Objective(self.loss_name, self.labelled)

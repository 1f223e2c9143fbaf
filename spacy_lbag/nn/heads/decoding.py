"""From a parser's scores to labelled trees, their alternatives and their probabilities."""

import math
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from ...structs import UNKNOWN, DependencyTree
from ...structs.distribution import agrees, word_mask
from ...structs.losses import at_heads, at_labels

RIVALS = 3
WHOLE_SHARE = 1000


class Decoder(NamedTuple):
    projective: bool
    on_marginals: bool


DECODERS = {
    "mst": Decoder(projective=False, on_marginals=False),
    "eisner": Decoder(projective=True, on_marginals=False),
    "mst_marginals": Decoder(projective=False, on_marginals=True),
    "eisner_marginals": Decoder(projective=True, on_marginals=True),
}


def with_root_row(answers: Tensor) -> tuple[Tensor, Tensor]:
    """Map ``(batch, n, 2)`` answers to ``(batch, n + 1)`` heads and labels."""
    padded = functional.pad(answers, (0, 0, 1, 0), value=UNKNOWN)
    return padded[..., 0], padded[..., 1]


def has_label_without_head(heads: Tensor, labels: Tensor) -> bool:
    return bool(((heads == UNKNOWN) & (labels != UNKNOWN)).any())


class TreePrediction:
    """The trees that have the ``given`` answers, among those that the decoder searches.

    score_labels:
        Maps ``(batch, n + 1)`` heads to ``(batch, n + 1, 1, labels)`` scores, and None to
        those of all arcs.
    labelled:
        Whether labels' scores bear on the choice of arcs. A given label's always do.
    given:
        A label of ``label_count`` is one that the model lacks. It stays, on any arc but the root's.
    """

    def __init__(
        self,
        arcs: Tensor,
        score_labels: Callable[[Tensor | None], Tensor],
        lengths: Tensor,
        given: Tensor | None,
        *,
        decoder: Decoder,
        labelled: bool,
        label_count: int,
    ) -> None:
        self._score_labels, self._lengths = score_labels, lengths
        self._decoder, self._labelled = decoder, labelled
        self._given_labels = self._known_labels = arcs.new_full(arcs.shape[:2], UNKNOWN).long()
        needs_all_arcs = labelled
        if given is not None:
            heads, labels = with_root_row(given)
            is_allowed = agrees(heads, arcs.shape[2])
            is_allowed[..., 0] &= labels <= 0
            arcs = arcs.masked_fill(~is_allowed, -math.inf)
            self._given_labels = labels
            self._known_labels = labels.masked_fill(labels == label_count, UNKNOWN)
            needs_all_arcs |= has_label_without_head(heads, self._known_labels)
        self._arcs = arcs
        self._all_labels = score_labels(None) if needs_all_arcs else None

    def best(self) -> Tensor:
        if self._decoder.on_marginals:
            return self._answers(self._trees(self._summed).minimum_risk)
        return self._answers(self._trees(self._with_labels(torch.amax)).argmax)

    def greedy(self) -> Tensor:
        """Return each word's own best answer. Together they may be no tree."""
        size = self._arcs.shape[1]
        is_loop = torch.eye(size, dtype=torch.bool, device=self._arcs.device)
        is_candidate = word_mask(self._lengths + 1, size, 0)[:, None] & ~is_loop
        scores = self._with_labels(torch.amax).masked_fill(~is_candidate, -math.inf)
        return self._answers(scores.argmax(-1))

    def alternatives(self, count: int) -> list[tuple[Tensor, Tensor]]:
        """Return the likeliest trees, each with its best labels and ``(batch,)`` existence."""
        heads, scores = self._trees(self._summed).topk(count)
        pairs = zip(heads, scores.isfinite(), strict=True)
        return [(self._answers(own), exists) for own, exists in pairs if exists.any()]

    def probabilities(
        self, answers: Tensor, temperatures: Mapping[str, float]
    ) -> dict[str, Tensor]:
        """``dep`` is for head and label together. ``tree``, for all heads, is on every word."""
        heads, labels = (each.clamp(min=0) for each in with_root_row(answers))
        trees = self._trees(self._summed.double() / temperatures.get("head", 1.0))
        by_head = trees.marginals.gather(2, heads[..., None])[..., 0].clamp(max=1)
        is_given = self._given_labels != UNKNOWN
        shares = (self._labels_at(heads) / temperatures.get("dep", 1.0)).softmax(-1)
        by_label = shares.gather(2, labels.masked_fill(is_given, 0)[..., None])[..., 0]
        return {
            "head": by_head[:, 1:],
            "dep": (by_head * by_label.masked_fill(is_given, 1))[:, 1:],
            "tree": trees.log_prob(heads).exp()[:, None].expand(answers.shape[:2]),
        }

    def rivals(self, answers: Tensor, temperatures: Mapping[str, float]) -> Tensor:
        """Return ``(batch, n, 2 * RIVALS)``: each word's next likeliest heads, then their shares.

        The shares are marginals, in thousandths, among the trees that have the answers' root.
        """
        heads = with_root_row(answers)[0]
        scores = self._summed.double() / temperatures.get("head", 1.0)
        scores[..., 0].masked_fill_(heads != 0, -math.inf)
        others = self._trees(scores).marginals[:, 1:].scatter(2, answers[..., :1], 0.0)
        shares, rivals = functional.pad(others, (0, RIVALS), value=-1).topk(RIVALS)
        shares = (shares.clamp(min=0) * WHOLE_SHARE).long()
        return torch.cat([rivals * (shares > 0), shares], dim=-1)

    def _trees(self, scores: Tensor) -> DependencyTree:
        return DependencyTree(scores, self._lengths, self._decoder.projective)

    @cached_property
    def _summed(self) -> Tensor:
        return self._with_labels(torch.logsumexp)

    def _with_labels(self, reduce: Callable[[Tensor, int], Tensor]) -> Tensor:
        """Return arc scores plus those of the given labels, or else of all labels, reduced."""
        if self._all_labels is None:
            return self._arcs
        free = reduce(self._all_labels, -1) if self._labelled else 0.0
        is_known = (self._known_labels != UNKNOWN)[..., None]
        return self._arcs + at_labels(self._all_labels, self._known_labels).where(is_known, free)

    def _labels_at(self, heads: Tensor) -> Tensor:
        """Return ``(batch, n + 1, labels)`` scores."""
        if self._all_labels is None:
            return self._score_labels(heads)[:, :, 0]
        return at_heads(self._all_labels, heads)

    def _answers(self, heads: Tensor) -> Tensor:
        best = self._labels_at(heads).argmax(-1)
        labels = best.where(self._given_labels == UNKNOWN, self._given_labels)
        return torch.stack([heads, labels], dim=-1)[:, 1:]

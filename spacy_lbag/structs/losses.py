"""The six losses of Zhang, Ma and Hovy (ACL 2019, section 2.2 and Table 1).

``s(i, j)`` is the score of the arc from head ``j`` to word ``i``, ``g(i)`` is the gold head, and
``s(T)`` is the sum of the arcs of a tree ``T``. ``G`` is the gold tree.

single
    Each arc is a yes-or-no question: ``-log sigmoid(s(i, g(i)))`` for the gold one, and
    ``-log sigmoid(-s(i, j))`` for about two others drawn at random, averaged for each word.
local
    Each word selects its head: ``log sum_j exp(s(i, j)) - s(i, g(i))``.
global_nproj_prob, global_proj_prob
    ``log sum_T exp(s(T)) - s(G)``, by the matrix-tree theorem over all trees, or by the inside
    algorithm over projective ones.
global_nproj_hinge, global_proj_hinge
    ``max_T (s(T) + margin * wrong heads in T) - s(G)``, by the Chu-Liu-Edmonds algorithm over all
    trees, or by Eisner's over projective ones.

:func:`tree_loss` computes them all, for partial trees too. All but Single contrast two matrices of
arc scores: the model's own, and a *gold* copy in which whatever contradicts the annotation is
forbidden. What is not annotated is free in both, so it is summed over, or under a hinge loss
maximised over.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from ..runtime.structures import LOSSES, UNKNOWN, crossing
from . import on_device
from .distribution import (
    agrees,
    check_values,
    checked_lengths,
    checked_picks,
    without_rounding_below_zero,
    word_mask,
)
from .tree import DependencyTree, check_arc_scores

_NEGATIVES = 2  # that Single draws for each word, on average


def tree_loss(
    name: str,
    scores: Tensor,
    lengths: Tensor | Sequence[int],
    heads: Tensor,
    label_scores: Tensor | None = None,
    labels: Tensor | None = None,
    *,
    labelled: bool = True,
    margin: float = 2.0,
    generator: torch.Generator | None = None,
    checked: bool = True,
) -> Tensor:
    """Return each sentence's loss, ``(batch,)``. It is never negative.

    name:
        A key of ``LOSSES``. A projective loss treats :func:`crossing_arcs` as unknown.
    scores, lengths:
        As for :class:`DependencyTree`.
    heads, labels:
        ``(batch, n + 1)``, with -1 where unknown.
    label_scores:
        ``(batch, n + 1, n + 1, labels)``. Where a global loss need not range over them, and no
        word has a label without a head, ``(batch, n + 1, 1, labels)`` for the gold arcs will do.
    labelled:
        Whether a global loss ranges over labelled trees. If not, labels get a softmax per arc.
    margin:
        What a hinge loss asks of a wrong head, and again of a wrong labelled arc.
    generator:
        Draws Single's negative examples.
    checked:
        False trusts the values of all arguments. Then, on a GPU, no loss but a hinge or a
        projective one waits for the host, unless the sentences are very long.
    """
    if name not in LOSSES:
        raise ValueError(f"the loss must be one of {tuple(LOSSES)}, not {name!r}")
    loss = LOSSES[name]
    check_arc_scores(scores)
    batch_size, size, _ = scores.shape
    lengths = torch.as_tensor(
        checked_lengths(lengths, batch_size, size - 1) if checked else lengths
    )
    is_word = word_mask(lengths.to(scores.device), size, 1)
    finite = _finite if checked else _as_is
    heads = checked_picks(heads, is_word, size) if checked else heads.masked_fill(~is_word, UNKNOWN)
    if label_scores is None:
        if labels is not None:
            raise ValueError("labels need label scores")
        label_scores, labelled = scores.new_zeros(batch_size, size, 1, 1), False
    elif label_scores.shape[:-1] not in (scores.shape, (batch_size, size, 1)):
        raise ValueError(
            f"label scores must have shape ({batch_size}, {size}, {size} or 1, labels), "
            f"not {tuple(label_scores.shape)}"
        )
    labels = torch.full_like(heads, UNKNOWN) if labels is None else labels
    if checked:
        labels = checked_picks(labels, is_word, label_scores.shape[-1])
        check_values(scores, label_scores)
    labels = labels.masked_fill(~is_word, UNKNOWN)

    if not loss.is_global:
        is_candidate = word_mask(lengths.to(scores.device) + 1, size, 0)[:, None]
        is_loop = torch.eye(size, dtype=torch.bool, device=scores.device)
        # Row 0 is no word's. It keeps its loop, so that no row is empty.
        scores = scores.masked_fill(~is_candidate | (is_loop & is_word[..., None]), -math.inf)
    if loss.kind == "single":
        return finite(_single_loss(scores, heads, label_scores, labels, generator))
    if loss.projective:
        may_be_root = at_labels(label_scores[:, :, :1], labels)[..., 0].isfinite()
        is_crossing = crossing_arcs(heads, lengths, may_be_root | (labels == UNKNOWN))
        if is_crossing.any():
            # Leaving arcs out must not hide a cycle or a second root.
            _finite(DependencyTree(torch.zeros(scores.shape), lengths).given(heads).max)
        heads, labels = (column.masked_fill(is_crossing, UNKNOWN) for column in (heads, labels))

    is_allowed = agrees(heads, size)
    if loss.kind == "hinge":
        # Taking the margin from the gold arcs is the same as adding it to the wrong ones.
        scores = scores - margin * is_allowed
    if not (labelled and loss.is_global):
        label_scores, any_label = label_scores.log_softmax(-1), scores.new_zeros(())
    elif loss.kind == "hinge":
        is_right = agrees(labels, label_scores.shape[-1])[:, :, None].to(scores.dtype)
        label_scores = label_scores.addcmul(is_allowed[..., None], is_right, value=-margin)
        any_label = label_scores.max(-1).values
    else:
        any_label = _log_sum_exp(label_scores)
    gold_label = at_labels(label_scores, labels).where((labels != UNKNOWN)[..., None], any_label)
    # The free scores and the gold ones go through one batch of twice the size.
    both = torch.cat(
        [scores + any_label, (scores + gold_label).masked_fill(~is_allowed, -math.inf)]
    )

    if loss.kind == "local":
        # Local normalises over each word's heads.
        free, gold = both.masked_fill(~is_word.repeat(2, 1)[..., None], 0).logsumexp(-1).chunk(2)
        return without_rounding_below_zero(free - finite(gold)).sum(1)
    # The four global losses compare whole trees: the best for a hinge, and else the sum of all.
    may_stay_on_device = not (checked or loss.projective or loss.kind == "hinge")
    if may_stay_on_device and on_device.takes(both, size**2 // 3):
        free, gold = on_device.tree_log_partition(both, lengths.to(both.device).repeat(2)).chunk(2)
        return without_rounding_below_zero(free - gold).to(scores.dtype)
    # The two totals may be far larger than their difference, so they need float64.
    trees = DependencyTree(both.cpu().double(), lengths.repeat(2), loss.projective)
    free, gold = (trees.max if loss.kind == "hinge" else trees.log_partition).chunk(2)
    return without_rounding_below_zero(free - _finite(gold)).to(scores.dtype).to(scores.device)


def crossing_arcs(
    heads: Tensor, lengths: Tensor | Sequence[int], may_be_root: Tensor | None = None
) -> Tensor:
    """Return ``(batch, n + 1)``, true at the fewest words whose arcs bar a projective tree.

    Where there is a choice, the longer arcs go. ``heads`` may hold -1, and ``may_be_root`` is
    false at words that must not hang on the root.
    """
    counts = checked_lengths(lengths, len(heads), heads.shape[1] - 1)
    roots = True if may_be_root is None else may_be_root.cpu().numpy()
    return torch.from_numpy(crossing(heads.cpu().numpy(), counts, roots)).to(heads.device)


def at_labels(label_scores: Tensor, labels: Tensor) -> Tensor:
    """Map ``(batch, rows, heads, labels)`` scores to those of each row's label, or of label 0."""
    index = labels.clamp(min=0)[:, :, None, None].expand(*label_scores.shape[:3], 1)
    return label_scores.gather(3, index)[..., 0]


def at_heads(label_scores: Tensor, heads: Tensor) -> Tensor:
    """Map ``(batch, rows, heads, labels)`` scores to those of each row's head, or of head 0."""
    return at_labels(label_scores.mT, heads.clamp(max=label_scores.shape[2] - 1))


def _log_sum_exp(scores: Tensor) -> Tensor:
    """Reduce the last axis. PyTorch's version takes every exponential again for the gradient."""
    highest = scores.detach().amax(-1)
    return (scores - highest[..., None]).exp_().sum(-1).log() + highest


def _as_is(totals: Tensor) -> Tensor:
    return totals


def _finite(totals: Tensor) -> Tensor:
    """Return ``(batch, ...)`` totals, unless one shows that the gold arcs are forbidden."""
    if impossible := totals.isinf().nonzero()[:, 0].unique().tolist():
        raise ValueError(f"no allowed tree has the gold arcs of the sentences at {impossible}")
    return totals


def _single_loss(
    scores: Tensor,
    heads: Tensor,
    label_scores: Tensor,
    labels: Tensor,
    generator: torch.Generator | None,
) -> Tensor:
    """Return the Single loss. Each arc is scored alone, so a headless word teaches nothing."""
    labels = labels.masked_fill(heads == UNKNOWN, UNKNOWN)
    by_label = _binary(at_heads(label_scores, heads), labels, generator)
    return (_binary(scores, heads, generator) + by_label).sum(1)


def _binary(scores: Tensor, gold: Tensor, generator: torch.Generator | None) -> Tensor:
    """Return each row's mean binary loss over its gold column and about two drawn others."""
    is_gold = agrees(gold, scores.shape[-1])
    is_candidate = scores > -math.inf
    draws = torch.rand(scores.shape, generator=generator, device=scores.device)
    is_drawn = draws * (is_candidate & ~is_gold).sum(-1, keepdim=True) < _NEGATIVES
    is_used = (is_gold | (is_drawn & is_candidate)) & (gold != UNKNOWN)[..., None]
    signed = scores.where(is_gold, -scores).masked_fill(~is_used, 0)
    return (-functional.logsigmoid(signed) * is_used).sum(-1) / is_used.sum(-1).clamp(min=1)

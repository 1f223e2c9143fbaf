"""Log-partitions in PyTorch's own operations, for scores on a GPU. Nothing waits for the host.

They work in float64 logarithms, so they are as exact as the kernels. Autograd keeps O(n³) numbers
for a tree, so long sentences are left to the kernels.
"""

import math

import torch
from torch import Tensor

# Autograd keeps some three tensors of this many float64 numbers, which is 3 GB.
_MOST_TERMS = 2**27
_LONGEST_SENTENCE = 160
_CERTAIN = 60.0  # nats, beyond which float64 shows no trace of a term


def takes(scores: Tensor, terms_a_word: int) -> bool:
    """Say whether to sum ``(batch, n, ...)`` scores on their device. Apple's GPU lacks float64."""
    batch_size, size = scores.shape[:2]
    is_ordinary = size <= _LONGEST_SENTENCE and batch_size * size * terms_a_word <= _MOST_TERMS
    return is_ordinary and scores.device.type not in ("cpu", "mps")


def tree_log_partition(scores: Tensor, lengths: Tensor) -> Tensor:
    """Map ``(batch, n + 1, n + 1)`` scores that allow some tree to ``(batch,)``.

    This is the elimination of :mod:`spacy_lbag.kernels.matrix_tree`, from the last word on.
    """
    places = torch.arange(scores.shape[1], device=scores.device)
    is_inside = places <= lengths[:, None]
    is_arc = (
        is_inside[:, None] & (is_inside & (places > 0))[..., None] & (places[:, None] != places)
    )
    # Padding hangs on word 1, in just one way.
    rest = torch.where(places == 1, 0.0, -math.inf)
    weights = _floored(
        torch.where(is_arc, scores.double(), torch.where(is_inside[..., None], -math.inf, rest)),
        len(places),
    )
    pivots = []
    for word in range(len(places) - 1, 1, -1):
        others, eliminated = weights.split([word, 1], 1)
        pivots.append(eliminated[:, 0, 1:word].logsumexp(-1))
        kept, to_word = others.split([word, 1], 2)
        weights = torch.logaddexp(
            kept, to_word + (eliminated[..., :word] - pivots[-1][:, None, None])
        )
    return torch.stack([*pivots, weights[:, 1, 0]]).sum(0)


def chain_log_partition(scores: Tensor, transitions: Tensor, lengths: Tensor) -> Tensor:
    """Map ``(batch, n, tags)`` and ``(tags, tags)`` scores that allow a chain to ``(batch,)``."""
    size, tags = scores.shape[1:]
    parts = scores.double(), transitions.double().expand(len(scores), -1, -1)
    scores, transitions = _floored(torch.cat(parts, 1), 2 * size).split([size, tags], 1)
    forward, *rows = scores.unbind(1)
    for word, row in enumerate(rows, 1):
        stepped = (forward[..., None] + transitions).logsumexp(1) + row
        forward = torch.where(word < lengths[:, None], stepped, forward)
    return forward.logsumexp(-1)


def best_chain(scores: Tensor, transitions: Tensor, lengths: Tensor) -> Tensor:
    """Return the best ``(batch, n)`` tags, by Viterbi's algorithm."""
    forward, *rows = scores.double().unbind(1)
    stays, pointers = torch.arange(scores.shape[2], device=scores.device), []
    for word, row in enumerate(rows, 1):
        highest, before = (forward[..., None] + transitions).max(1)
        forward = torch.where(is_word := word < lengths[:, None], highest + row, forward)
        pointers.append(torch.where(is_word, before, stays))
    tags = [forward.argmax(1, keepdim=True)]
    for before in reversed(pointers):
        tags.append(before.gather(1, tags[-1]))
    return torch.cat(tags[::-1], 1)


def _floored(scores: Tensor, parts: int) -> Tensor:
    """Replace minus infinity, which would give NaN, by a score that ``parts`` cannot outweigh."""
    is_allowed = scores > -math.inf
    finite = scores.detach().where(is_allowed, 0)
    lowest, highest = finite.amin((1, 2), keepdim=True), finite.amax((1, 2), keepdim=True)
    floor = lowest - parts * (highest - lowest + math.log(1 + scores.shape[2])) - _CERTAIN
    return scores.where(scores != -math.inf, floor)

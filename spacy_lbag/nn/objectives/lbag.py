"""LBag: pre-training by local ordering (Zhang et al. 2020, section 2).

A sentence is split into *bags* of neighbouring words. Some bags are *blurred*: their words all get
one position index, which hides their order from the encoder.

    words       There  is  a  |  cat  on  the  |  mat
    positions   0      1   2  |  4    4   4    |  6

Each blurred word must then select its true neighbours: "cat" has "a" to its left, and "on" to its
right. :func:`draw_bags` draws the bags, and :class:`NeighbourSelectors` gives the loss.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from ..randomness import generator
from .outcome import NO_TARGET, RULED_OUT, Outcome, softmax_outcome

OFFSETS = (-2, -1, 1, 2)
"""Where the neighbours that a word selects lie, relative to the word."""


class Bags(NamedTuple):
    """The positions that the encoder is shown, and which words have lost their order."""

    positions: Tensor  # (batch, n) position indices, corrupted inside blurred bags
    is_blurred: Tensor  # (batch, n)


def draw_bags(
    batch_size: int, length: int, *, max_size: int | None, keep_prob: float, device: torch.device
) -> Bags:
    """Split each sentence into bags, and blur the order inside some of them (section 2.1).

    Sizes are uniform on ``max_size // 2 + 1`` to ``max_size``. A bag is kept with
    ``keep_prob``; otherwise all its words take the index of one place drawn from its
    span. The last bag may reach past the sentence's end, and so may its index. Without a
    ``max_size``, the sentence is one bag.
    """
    min_size = max_size // 2 + 1 if max_size else length
    shape = (batch_size, length // min_size + 1)
    sizes = torch.randint(
        min_size, (max_size or length) + 1, shape, device=device, generator=generator()
    )
    ends = sizes.cumsum(1)
    place_draws, keep_draws = torch.rand((2, *shape), device=device, generator=generator())
    representatives = ends - 1 - (place_draws * sizes).long()
    true_positions = torch.arange(length, device=device)
    bag_of_word = (ends[:, None, :] <= true_positions[:, None]).sum(-1)
    is_blurred = keep_draws.gather(1, bag_of_word) >= keep_prob
    positions = torch.where(is_blurred, representatives.gather(1, bag_of_word), true_positions)
    return Bags(positions, is_blurred)


class NeighbourSelectors(nn.Module):
    """LBag's word selectors and its loss (section 2.2).

    Each offset ``d`` has a biaffine scorer of its own over the encoder's states ``h``. A blurred
    word ``i`` should give its true neighbour ``i + d`` the highest score among all the other words
    ``j`` of its sentence:

        score_d(i, j) = (W_d h[i] + b_d) · h[j] / sqrt(width)
        loss(i, d) = -log(exp(score_d(i, i + d)) / sum_j exp(score_d(i, j)))

    The batch's loss is the mean over all such pairs whose neighbour lies inside the sentence.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.forms = nn.Linear(width, len(OFFSETS) * width)

    def forward(self, states: Tensor, lengths: Tensor, is_blurred: Tensor) -> Outcome:
        """Return the loss, given ``(batch, n, width)`` states and ``(batch, n)`` blurred words."""
        batch_size, length, width = states.shape
        if states.is_cpu:
            # Half the words need no query. A GPU would have to stop to count them.
            rows = is_blurred.flatten().nonzero()[:, 0]
            blurred = self.forms(states.flatten(0, 1).index_select(0, rows))
            queries = blurred.new_zeros(batch_size * length, blurred.shape[1]).index_copy_(
                0, rows, blurred
            )
        else:
            queries = self.forms(states)
        queries = queries.view(batch_size, length * len(OFFSETS), width)
        scores = (queries @ states.mT).view(batch_size, length, len(OFFSETS), length)
        places = torch.arange(length, device=states.device)
        is_word = places < lengths[:, None]
        is_candidate = is_word[:, None, :] & (places[:, None] != places)
        penalty = torch.where(is_candidate, 0.0, RULED_OUT)[:, :, None, :]
        scores = torch.add(penalty, scores, alpha=width**-0.5)
        targets = torch.stack([places + offset for offset in OFFSETS], dim=-1)
        has_target = (targets >= 0) & (targets < lengths[:, None, None])
        has_target = has_target & (is_blurred & is_word)[..., None]
        return softmax_outcome(scores, torch.where(has_target, targets, NO_TARGET), self.training)

"""Local bags: hiding word order by giving neighbouring words one position index."""

from typing import NamedTuple

import torch
from torch import Tensor

from ..randomness import generator


class Bags(NamedTuple):
    positions: Tensor  # (batch, n) position indices, corrupted inside blurred bags
    is_blurred: Tensor  # (batch, n)


def draw_bags(
    batch_size: int, length: int, *, max_size: int | None, keep_prob: float, device: torch.device
) -> Bags:
    """Cut each sentence into bags, and blur the order inside some of them.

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

"""A Transformer that knows word order only through distances between position indices."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .dropout import Dropout


def distance_buckets(positions: Tensor, max_distance: int) -> Tensor:
    """Map ``(batch, n)`` positions to ``(batch, query, key)`` buckets.

    Bucket ``max_distance`` is distance 0; those beyond the limit share the outer buckets.
    """
    distances = positions[:, None, :] - positions[:, :, None]
    return distances.clamp(-max_distance, max_distance) + max_distance


def plain_attention(queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor) -> Tensor:
    """``scaled_dot_product_attention``, whose fused kernel for CPUs cannot train a bias."""
    flat = (each.flatten(0, 1) for each in (bias, queries, keys.mT))
    logits = torch.baddbmm(*flat, alpha=queries.shape[-1] ** -0.5)
    return (logits.softmax(-1) @ values.flatten(0, 1)).view_as(values)


class RelativeAttention(nn.Module):
    """Self-attention with relative positions in the logits (Shaw et al. 2018).

    ``logit[i, j] = query[i] · (key[j] + distance_key[d]) + distance_bias[head, d]``,
    where ``d`` is the bucket of the distance from ``i`` to ``j``.
    """

    def __init__(self, width: int, heads: int, max_distance: int) -> None:
        super().__init__()
        self.heads = heads
        self.input = nn.Linear(width, 3 * width, bias=False)
        self.output = nn.Linear(width, width, bias=False)
        self.distance_keys = nn.Embedding(2 * max_distance + 1, width // heads)
        # Heads start out local, each with its own reach, which saves learning that first.
        distances = torch.arange(-max_distance, max_distance + 1).abs()
        self.distance_bias = nn.Parameter(-distances * torch.logspace(0, -1, heads)[:, None])

    def forward(self, states: Tensor, buckets: Tensor) -> Tensor:
        """Attend over ``(batch, n, width)`` states.

        ``buckets`` is ``(batch, query, key)``; one past the last bucket hides a key.
        """
        batch_size, length, _ = states.shape
        projected = self.input(states).view(batch_size, length, 3, self.heads, -1)
        queries, keys, values = (part.transpose(1, 2).contiguous() for part in projected.unbind(2))
        scale = queries.shape[-1] ** -0.5
        distance_keys = functional.pad(self.distance_keys.weight * scale, (0, 0, 0, 1))
        distance_bias = functional.pad(self.distance_bias, (0, 1), value=-torch.inf)
        if states.is_cpu and not torch.compiler.is_compiling() and 3 * length < len(distance_keys):
            # A short sentence uses few of the distances.
            used = torch.bincount(buckets.ravel(), minlength=len(distance_keys)) > 0
            distance_keys, distance_bias = distance_keys[used], distance_bias[:, used]
            buckets = (used.cumsum(0) - 1)[buckets]
        by_distance = (queries @ distance_keys.T).add_(distance_bias[:, None, :])
        logits = by_distance.gather(-1, buckets[:, None].expand(-1, self.heads, -1, -1))
        attend = plain_attention if states.is_cpu else functional.scaled_dot_product_attention
        mixed = attend(queries, keys, values, logits)
        return self.output(mixed.transpose(1, 2).flatten(2))


class TransformerLayer(nn.Module):
    """Attention and a ReLU feed-forward block, each normalised on its way in."""

    def __init__(self, *, width: int, heads: int, hidden_width: int, max_distance: int) -> None:
        super().__init__()
        self.attention_norm = nn.LayerNorm(width)
        self.attention = RelativeAttention(width, heads, max_distance)
        self.hidden_norm = nn.LayerNorm(width)
        self.hidden = nn.Linear(width, hidden_width, bias=False)
        self.output = nn.Linear(hidden_width, width, bias=False)
        self.dropout = Dropout(0.0)

    def forward(self, states: Tensor, buckets: Tensor) -> Tensor:
        """Map ``(batch, n, width)`` states to the same shape."""
        states = states + self.dropout(self.attention(self.attention_norm(states), buckets))
        hidden = self.hidden(self.hidden_norm(states)).relu_()
        return states + self.dropout(self.output(hidden))

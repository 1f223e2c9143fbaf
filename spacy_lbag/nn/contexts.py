"""Layers that put a word in its context: a Transformer, a BiLSTM or a CNN."""

from contextlib import nullcontext

import torch
from torch import Tensor, nn
from torch.nn import functional

from .randomness import Dropout
from .word_input import word_mask

# An LSTM's two half-open gates each halve what passes.
_INPUT_GAIN = 3.0


def distance_buckets(positions: Tensor, max_distance: int) -> Tensor:
    """Map ``(batch, n)`` positions to ``(batch, query, key)`` buckets.

    Bucket ``max_distance`` is distance 0; those beyond the limit share the outer buckets.
    """
    distances = positions[:, None, :] - positions[:, :, None]
    return distances.clamp(-max_distance, max_distance) + max_distance


def plain_attention(queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor) -> Tensor:
    """Compute ``scaled_dot_product_attention``, whose fused CPU kernel cannot train a bias."""
    flat = (tensor.flatten(0, 1) for tensor in (bias, queries, keys.mT))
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
        # A GPU's fused kernel needs an aligned bias, which compiled code does not always give it.
        is_plain = states.is_cpu or torch.compiler.is_compiling()
        attend = plain_attention if is_plain else functional.scaled_dot_product_attention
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


class BiLSTM(nn.Module):
    """A BiLSTM made of two padded LSTMs, as packed sequences miss PyTorch's fused CPU kernel."""

    def __init__(self, input_width: int, width: int) -> None:
        super().__init__()
        self.rightward = nn.LSTM(input_width, width // 2, batch_first=True)
        self.leftward = nn.LSTM(input_width, width - width // 2, batch_first=True)
        self.dropout = Dropout(0.0)

    def forward(self, states: Tensor, lengths: Tensor) -> Tensor:
        """Map ``(batch, n, input width)`` to ``(batch, n, width)``. Padding has no effect."""
        batch_size, length, _ = states.shape
        offsets = torch.arange(length, device=states.device)
        mirrored = torch.where(offsets < lengths[:, None], lengths[:, None] - 1 - offsets, offsets)
        rows = (mirrored + torch.arange(batch_size, device=states.device)[:, None] * length).ravel()

        def mirror(tensor: Tensor) -> Tensor:
            return tensor.flatten(0, 1).index_select(0, rows).view(batch_size, length, -1)

        dropped = self.dropout(states)
        # Under autocast cuDNN's LSTM takes float16, whatever is asked, and gradients underflow.
        with torch.autocast("cuda", enabled=False) if states.is_cuda else nullcontext():
            dropped = dropped.float() if states.is_cuda else dropped
            rightward = self.rightward(dropped)[0]
            leftward = mirror(self.leftward(mirror(dropped))[0])
        return torch.cat([rightward, leftward], dim=-1)


class Recurrent(BiLSTM):
    """Adds a BiLSTM's outputs to its inputs.

    It belongs to the heads: inside the encoder it would give away the word order that
    pre-training hides.
    """

    def __init__(self, width: int) -> None:
        super().__init__(width, width)

    def forward(self, states: Tensor, lengths: Tensor) -> Tensor:
        return states + super().forward(states, lengths)


class Convolution(nn.Module):
    """A convolutional layer over a word and its two neighbours."""

    def __init__(self, input_width: int, width: int) -> None:
        super().__init__()
        self.filters = nn.Linear(3 * input_width, width)
        self.dropout = Dropout(0.0)

    def forward(self, states: Tensor, lengths: Tensor) -> Tensor:
        """Map ``(batch, n, input width)`` to ``(batch, n, width)``. Padding has no effect."""
        states = self.dropout(states) * word_mask(lengths, states.shape[1])[..., None]
        padded = functional.pad(states, (0, 0, 1, 1))
        return functional.elu(self.filters(torch.cat([padded[:, :-2], states, padded[:, 2:]], -1)))


def context_layers(context: str, input_width: int, width: int, depth: int) -> list[nn.Module]:
    """Return layers that each take states and lengths."""
    if context == "bilstm":
        return [_stackable(width if index else input_width, width) for index in range(depth)]
    return [Convolution(input_width, width)] if context == "cnn" else []


def _stackable(input_width: int, width: int) -> BiLSTM:
    """Return a BiLSTM with larger input weights than PyTorch's default.

    With the default, too little signal passes three layers for the first epochs to teach anything.
    """
    layer = BiLSTM(input_width, width)
    for name, weights in layer.named_parameters():
        if "weight_ih" in name:
            nn.init.normal_(weights, std=_INPUT_GAIN * input_width**-0.5)
    return layer

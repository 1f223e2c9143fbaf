"""Pruning a subword encoder's feed-forward units, and refitting the rest to do their work.

This is the structured form of Optimal Brain Surgeon (Hassibi and Stork 1993; Kurtic et al. 2023).
"""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from ..corpus.indexed import IndexedText, batch_by_length
from .subword_layers import SubwordLayer
from .subwords import SubwordEncoder

_WORDS_PER_UNIT, _BATCH_WORDS = 20, 1000
_DAMPING = 0.01  # as a share of the units' mean variance


@torch.no_grad()
def narrow(encoder: SubwordEncoder, width: int, text: IndexedText) -> None:
    """Keep the ``width`` units in each layer that best give its outputs on a sample of a text."""
    order = np.random.default_rng(0).permutation(len(text))
    words = _WORDS_PER_UNIT * encoder.sizes.hidden_width
    drawn = order[: 1 + np.searchsorted(text.lengths[order].cumsum(), words)]
    sample = IndexedText.from_sentences(map(text.sentence, drawn))
    for layer, moments in _moments(encoder, sample).items():
        mean = moments[-1, :-1] / moments[-1, -1]
        covariance = moments[:-1, :-1] / moments[-1, -1] - mean.outer(mean)
        weight = layer.output.weight.cpu().double()
        kept, refitted = best_units(weight, covariance, width)
        bias = layer.output.bias.cpu() + weight @ mean - refitted @ mean[kept]
        layer.output = _like(layer.output, refitted, bias)
        layer.hidden = _like(layer.hidden, layer.hidden.weight[kept], layer.hidden.bias[kept])
    encoder.sizes = replace(encoder.sizes, hidden_width=width)


def best_units(weight: Tensor, covariance: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Drop the unit whose loss adds least to the squared error, until ``count`` are left.

    ``weight`` is ``(outputs, units)``. Return those units, and their ``(outputs, count)`` weight.
    """
    damping = _DAMPING * covariance.diagonal().mean() + 1e-12
    inverse = torch.linalg.inv(covariance + damping * torch.eye(len(covariance)))
    weight, is_kept = weight.clone(), torch.ones(len(covariance), dtype=torch.bool)
    for _ in range(len(covariance) - count):
        costs = torch.where(is_kept, weight.square().sum(0) / inverse.diagonal(), torch.inf)
        unit = int(costs.argmin())
        row = inverse[unit] / inverse[unit, unit]
        weight.addr_(weight[:, unit].clone(), row, alpha=-1)
        inverse.addr_(inverse[:, unit].clone(), row, alpha=-1)
        is_kept[unit] = False
    return is_kept.nonzero()[:, 0], weight[:, is_kept]


def _moments(encoder: SubwordEncoder, text: IndexedText) -> dict[SubwordLayer, Tensor]:
    """Return ``(units + 1, units + 1)`` sums of products for each layer. The last unit is 1."""
    layers = [layer for layer in encoder.body.layers if isinstance(layer, SubwordLayer)]
    sums = dict.fromkeys(layers, torch.zeros((), dtype=torch.float64))
    seen: list[Tensor] = []
    hooks = [
        layer.output.register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0]))
        for layer in layers
    ]
    encoded, piece_depth = encoder.encode(text), encoder.sizes.piece_depth or len(layers)
    for sentences in batch_by_length(encoded.sizes, _BATCH_WORDS):
        encoder(batch := encoded.batch(sentences).to(encoder.device))
        masks = batch.is_piece, nn.functional.pad(batch.is_word, (1, 0), value=True)
        for number, (layer, units) in enumerate(zip(layers, seen, strict=True)):
            is_text = masks[number >= piece_depth].flatten()
            rows = nn.functional.pad(units[: len(is_text)][is_text], (0, 1), value=1)
            sums[layer] = sums[layer] + (rows.T @ rows).cpu().double()
        seen.clear()
    for hook in hooks:
        hook.remove()
    return sums


def _like(layer: nn.Linear, weight: Tensor, bias: Tensor) -> nn.Linear:
    result = nn.Linear(weight.shape[1], len(weight), device=layer.weight.device)
    result.load_state_dict({"weight": weight, "bias": bias})
    return result.requires_grad_(layer.weight.requires_grad)

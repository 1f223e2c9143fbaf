"""The runner of the Transformer encoder."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..nn.encoder import Encoder
from ..nn.lexicon import EncodedText
from ..nn.transformer import TransformerLayer
from ..nn.word_input import WINDOW
from .attention import attend, normalised
from .chunks import by_chunks, with_openings
from .linear import Linear
from .vectors import padded

_FORMS_AT_ONCE = 64


class EncoderRunner:
    """Works out each distinct form's input once, and then the layers for a chunk at a time."""

    @torch.no_grad()
    def __init__(self, encoder: Encoder, *, int8: bool) -> None:
        inputs = encoder.input
        self.words, self.characters, self.start, self.gain, self.bias = (
            each.detach().numpy()
            for each in (
                *(inputs.words.weight, inputs.characters.weight, encoder.start),
                *(encoder.norm.weight, encoder.norm.bias),
            )
        )
        self.filters = Linear(inputs.filters.weight, inputs.filters.bias - 1, int8=int8)
        assert isinstance(inputs.projection, nn.Linear)
        self.projection = Linear(inputs.projection.weight, inputs.projection.bias)
        self.layers = [
            _Layer(each, int8) for each in encoder.layers if isinstance(each, TransformerLayer)
        ]

    def __call__(self, encoded: EncodedText) -> np.ndarray:
        """Return ``(words, width)`` states."""
        inputs = np.empty((len(encoded.word_ids) + 1, len(self.start)), np.float32)
        for first in range(0, len(encoded.word_ids), _FORMS_AT_ONCE):
            forms = slice(first, first + _FORMS_AT_ONCE)
            inputs[:-1][forms] = self._inputs(encoded.word_ids[forms], encoded.spellings[forms])
        inputs[-1] = self.start

        def encode(tokens: np.ndarray, lengths: np.ndarray) -> np.ndarray:
            places, sizes = with_openings(lengths), lengths + 1
            rows = np.full(len(tokens) + len(lengths), -1)
            rows[places] = tokens
            states = inputs.take(rows, 0)
            for layer in self.layers:
                layer.update(states, sizes)
            return normalised(states.take(places, 0)) * self.gain + self.bias

        return by_chunks(encode, encoded.text.tokens, encoded.text.lengths)

    def _inputs(self, word_ids: np.ndarray, spellings: np.ndarray) -> np.ndarray:
        count = spellings.shape[1] - WINDOW + 1
        windows = spellings.take(np.arange(count)[:, None] + np.arange(WINDOW), 1).swapaxes(0, 1)
        characters = self.characters.take(windows, 0).reshape(count * len(spellings), -1)
        spelled = self.filters(characters).reshape(count, len(spellings), -1).max(0)
        return self.projection(np.concatenate([self.words.take(word_ids, 0), spelled], axis=1))


class _Layer:
    """One product gives values, keys, queries, and each query's score for each distance."""

    def __init__(self, layer: TransformerLayer, int8: bool) -> None:
        attention = layer.attention
        self.heads, self.buckets = attention.distance_bias.shape
        self.head_width = attention.distance_keys.embedding_dim
        queries, keys, values = attention.input.weight.view(3, self.heads, self.head_width, -1)
        queries = queries * self.head_width**-0.5
        # Each head's values fill whole vectors.
        extra = padded(self.head_width) - self.head_width
        parts = [functional.pad(values, (0, 0, 0, extra)), keys, queries]
        weight = torch.cat([*parts, attention.distance_keys.weight @ queries], dim=1)
        bias = functional.pad(attention.distance_bias, (weight.shape[1] - self.buckets, 0))
        self.input = _after(layer.attention_norm, weight.flatten(0, 1), bias.ravel(), 1.0, int8)
        mixing = attention.output.weight.unflatten(1, (self.heads, -1))
        self.mixing = Linear(functional.pad(mixing, (0, extra)).flatten(1), int8=int8)
        self.hidden = _after(layer.hidden_norm, layer.hidden.weight, 0.0, 0.0, int8)
        self.output = Linear(layer.output.weight, int8=int8)

    def update(self, states: np.ndarray, lengths: np.ndarray) -> None:
        projected = self.input.padded(normalised(states))
        states += self.mixing(attend(projected, lengths, self.heads, self.head_width, self.buckets))
        states += self.output(self.hidden(normalised(states)))


def _after(
    norm: nn.LayerNorm, weight: Tensor, bias: Tensor | float, slope: float, int8: bool
) -> Linear:
    """Return a layer that applies the norm's gain and bias too."""
    return Linear(weight * norm.weight, weight @ norm.bias + bias, slope=slope, int8=int8)

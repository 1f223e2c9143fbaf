"""The runner of our own encoder, which reads words and their characters."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..corpus.indexed import IndexedText
from ..storage.container import Description
from .layers import Attention, BiLSTM, Linear, after_norm, normalised
from .lexicon import NO_CHARACTER, STORED_FIELDS, WINDOW, EncoderSizes
from .threads import by_chunks, with_openings
from .weights import Weights

_FORMS_AT_ONCE = 64

Layer = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Maps ``(words, width)`` states and sentence lengths to new states."""


class WordEncoderRunner:
    """The runner of :class:`nn.word_encoder.Encoder`.

    It works out each distinct form's input once, and then the layers for a chunk at a time.
    """

    def __init__(self, description: Description, weights: Weights, int8: bool) -> None:
        self.sizes = sizes = EncoderSizes(**description["sizes"])
        stored = {name: description[name] for name in STORED_FIELDS if name in description}
        self.lexicon = replace(sizes.lexicon({}), **stored)
        self.weights, self.inputs = weights, weights.under("input")
        if sizes.lexical:
            filters = self.inputs.under("filters")
            self.characters = self.inputs.array("characters.weight")
            self.filters = Linear(
                filters.array("weight"),
                filters.array("bias") - 1,
                int8=int8 and sizes.context == "transformer" and not sizes.tag_width,
                centred=True,
            )
        projection = self.inputs.under("projection")
        self.projection = Linear.stored(projection) if projection.has("weight") else np.asarray
        self.layers: list[Layer] = [
            _TransformerLayer(layer, int8 and not sizes.tag_width)
            if sizes.context == "transformer"
            else (BiLSTM if sizes.context == "bilstm" else _Convolution)(layer)
            for layer in weights.members("layers")
        ]

    def __call__(self, text: IndexedText, tags: Sequence[str | None] | None = None) -> np.ndarray:
        """Return ``(words, width)`` states. ``tags`` are for an encoder that reads them."""
        inputs, tokens = self._lexical_inputs(text.forms), text.tokens
        if self.sizes.tag_width:
            by_tag = self.inputs.rows("tags.weight", self.lexicon.tag_ids(tags or ()))
            inputs, tokens = np.hstack([inputs[tokens], by_tag]), np.arange(len(tokens))
        inputs = self.projection(inputs)

        def encode(words: slice, lengths: np.ndarray) -> np.ndarray:
            states = inputs.take(tokens[words], 0)
            if self.sizes.context == "transformer":
                return self._transform(states, lengths)
            for layer in self.layers:
                states = layer(states, lengths)
            return states

        return by_chunks(encode, text.lengths)

    def _transform(self, inputs: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        places, sizes = with_openings(lengths), lengths + 1
        states = np.empty((len(inputs) + len(lengths), inputs.shape[1]), np.float32)
        states[:], states[places] = self.weights.array("start"), inputs
        for layer in self.layers:
            states = layer(states, sizes)
        gain, bias = self.weights.array("norm.weight"), self.weights.array("norm.bias")
        return normalised(states.take(places, 0)) * gain + bias

    def _lexical_inputs(self, forms: list[str]) -> np.ndarray:
        if not self.sizes.lexical:
            return np.zeros((len(forms), 0), np.float32)
        word_ids, spellings = self.lexicon.look_up(forms)
        words = self.inputs.rows("words.weight", word_ids)
        inputs = np.empty((len(forms), words.shape[1] + self.filters.width), np.float32)
        inputs[:, : words.shape[1]] = words
        # All the windows past a word's end are alike, so words of similar length go together.
        counts = np.minimum((spellings != NO_CHARACTER).sum(1), spellings.shape[1] - WINDOW) + 1
        order = counts.argsort()
        for first in range(0, len(forms), _FORMS_AT_ONCE):
            chosen = order[first : first + _FORMS_AT_ONCE]
            offsets = np.arange(counts[chosen[-1]])[:, None] + np.arange(WINDOW)
            windows = spellings[chosen].take(offsets, 1).swapaxes(0, 1)
            characters = self.characters.take(windows, 0).reshape(len(offsets) * len(chosen), -1)
            spelled = self.filters(characters).reshape(len(offsets), len(chosen), -1)
            inputs[chosen, words.shape[1] :] = spelled.max(0)
        return inputs


class _TransformerLayer:
    def __init__(self, layer: Weights, int8: bool) -> None:
        attention = layer.under("attention")
        rounding: dict[str, Any] = {"int8": int8, "centred": True}
        distances = attention.array("distance_keys.weight"), attention.array("distance_bias")
        parts = layer.under("attention_norm"), attention.under("input"), attention.under("output")
        self.attention = Attention(*parts, len(distances[1]), distances, **rounding)
        hidden = after_norm(layer.under("hidden_norm"), layer.array("hidden.weight"), 0.0)
        self.hidden = Linear(*hidden, slope=0.0, **rounding)
        self.output = Linear(layer.array("output.weight"), **rounding)

    def __call__(self, states: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        states += self.attention(normalised(states), lengths)
        states += self.output(self.hidden(normalised(states)))
        return states


class _Convolution:
    def __init__(self, layer: Weights) -> None:
        self.filters = Linear.stored(layer.under("filters"))

    def __call__(self, states: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        places = with_openings(lengths)
        spaced = np.zeros((len(states) + len(lengths) + 1, states.shape[1]), np.float32)
        spaced[places] = states
        sums = self.filters(np.hstack([spaced[places - 1], states, spaced[places + 1]]))
        return np.where(sums > 0, sums, np.expm1(np.minimum(sums, 0)))

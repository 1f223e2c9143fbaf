"""The runner of a BERT-like encoder."""

from collections.abc import Sequence

import numpy as np

from ..corpus.indexed import IndexedText
from ..formats.arrays import Description
from ..formats.subwords import tokenizer_of
from ..kernels.products import apply_gelu
from .attention import Attention
from .linear import Linear, after_norm, normalised
from .pieces import PieceCutter, Symbols, windows_of
from .threads import by_chunks
from .weights import Weights

_CHUNK_WORDS = 192


class SubwordEncoderRunner:
    """A word's state is a learned mix of the layers, at its first and its last piece."""

    def __init__(self, description: Description, weights: Weights, int8: bool) -> None:
        own, body = description["subwords"], weights.under("body")
        self.weights, self.epsilon = weights, own["sizes"]["epsilon"]
        symbols = Symbols(*own["symbols"])
        self.cutter = PieceCutter(tokenizer_of(weights.arrays), symbols, own["skipped"])
        expansion = body.under("expansion")
        self.expansion = Linear.stored(expansion) if expansion.has("weight") else np.asarray
        shares = np.exp(weights.array("mix") - weights.array("mix").max())
        self.shares, self.layers, norm = shares / shares.sum(), [], body.under("norm")
        self.gain, self.bias = norm.array("weight"), norm.array("bias")
        for layer in body.each("layers"):
            self.layers.append(_Layer(norm, layer, own["sizes"]["heads"], self.epsilon, int8))
            norm = layer.under("output_norm")

    def __call__(self, text: IndexedText, tags: Sequence[str | None] | None = None) -> np.ndarray:
        """Return ``(words, width)`` states."""
        pieces, tokens = self.cutter.cut(text.forms), text.tokens.tolist()

        def encode(words: slice, lengths: np.ndarray) -> np.ndarray:
            own = [pieces[token] for token in tokens[words]]
            windows = windows_of(own, lengths, self.cutter.symbols)
            states = self.expansion(self.weights.rows("table", windows.pieces))
            states = states + self.weights.rows("body.positions", windows.positions)
            states[windows.is_first] += self.weights.array("word_start")
            plain = normalised(states, self.epsilon)
            states, mixed = plain * self.gain + self.bias, np.zeros_like(plain)
            for share, layer in zip(self.shares, self.layers, strict=True):
                plain, states = layer(plain, states, windows.sizes)
                mixed += share * states
            firsts, lasts = windows.edges.T
            return normalised((mixed[firsts] + mixed[lasts]) * np.float32(0.5))

        return by_chunks(encode, text.lengths, _CHUNK_WORDS)


class _Layer:
    """Products take states before a norm's gain, whose few large entries would waste the bytes."""

    def __init__(
        self, norm: Weights, layer: Weights, heads: int, epsilon: float, int8: bool
    ) -> None:
        inner, outer = layer.under("attention_norm"), layer.under("output_norm")
        self.attention = Attention(
            norm, layer.under("input"), layer.under("mixing"), heads, int8=int8
        )
        hidden = after_norm(inner, layer.array("hidden.weight"), layer.array("hidden.bias"))
        self.hidden = Linear(*hidden, int8=int8)
        bias = layer.array("output.bias") + inner.array("bias")
        self.output = Linear(layer.array("output.weight"), bias, int8=int8)
        self.epsilon, self.inner_gain = epsilon, inner.array("weight")
        self.gain, self.bias = outer.array("weight"), outer.array("bias")

    def __call__(
        self, plain: np.ndarray, states: np.ndarray, sizes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Take and return ``(pieces, width)`` states, without the last norm's gain and with it."""
        states += self.attention(plain, sizes)
        plain = normalised(states, self.epsilon)
        apply_gelu(hidden := self.hidden.padded(plain))
        plain *= self.inner_gain
        plain += self.output(hidden[:, : self.hidden.width])
        plain = normalised(plain, self.epsilon)
        np.multiply(plain, self.gain, out=states)
        states += self.bias
        return plain, states

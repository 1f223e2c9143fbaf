"""The runner of a BERT-like encoder."""

from collections.abc import Sequence
from itertools import zip_longest

import numpy as np

from ..corpus.indexed import IndexedText, case_folded
from ..kernels.products import apply_gelu
from ..storage.base_model import BaseModel
from ..storage.container import Description
from ..storage.subwords import affixes_in, tokenizer_text
from .layers import Attention, Linear, after_norm, normalised
from .pieces import Affixes, Symbols, Windows, subword_tokenizer_of, windows_of
from .threads import by_chunks, with_openings
from .weights import Weights

_CHUNK_WORDS = 192


class SubwordEncoderRunner:
    """The runner of :class:`nn.subwords.SubwordEncoder`."""

    def __init__(self, description: Description, weights: Weights, int8: bool) -> None:
        stored, self.weights = description["subwords"], weights
        sizes, symbols = stored["sizes"], Symbols(*stored["symbols"])
        if "base_model" in stored:
            base = BaseModel(**stored["base_model"]).weights(sizes["depth"])
            weights = Weights(base | weights.arrays)
            # The layers get copies of their own, so only the input's weights are kept.
            inputs = {name: base[name] for name in ("table", "body.positions")}
            self.weights = Weights(inputs | self.weights.arrays)
        body, self.epsilon = weights.under("body"), sizes["epsilon"]
        self.fold_case = sizes.get("fold_case", False)
        self.pools_affixes = bool(sizes.get("first_adapted") and sizes.get("piece_depth"))
        self.subword_tokenizer = subword_tokenizer_of(
            tokenizer_text(weights.arrays), symbols, stored["skipped"]
        )
        expansion = body.under("expansion")
        self.expansion = Linear.stored(expansion) if expansion.has("weight") else np.asarray
        self.affixes = Affixes(affixes_in(weights.arrays))
        if self.affixes.rows:
            self.affix_output = Linear.stored(weights.under("affix_input.output"))
        piece_depth = sizes.get("piece_depth")
        self.pooled_at = piece_depth - 1 if piece_depth else None
        mix = weights.array("mix")[self.pooled_at :]
        shares = np.exp(mix - mix.max())
        self.shares = [0.0] * (self.pooled_at or 0) + [*(shares / shares.sum())]
        self.layers, norm = [], body.under("norm")
        self.gain, self.bias = norm.array("weight"), norm.array("bias")
        biases = []
        if piece_depth:  # Only the layers over whole words have biases for distances.
            biases = [None] * piece_depth + [*weights.array("pooling.distance_bias")]
        for layer, bias in zip_longest(body.members("layers"), biases):
            self.layers.append(_Layer(norm, layer, sizes, bias, int8))
            norm = layer.under("output_norm")

    def __call__(self, text: IndexedText, tags: Sequence[str | None] | None = None) -> np.ndarray:
        """Return ``(words, width)`` states."""
        text = case_folded(text) if self.fold_case else text
        pieces, tokens = self.subword_tokenizer.tokenize(text.forms), text.tokens.tolist()
        affixes = self.affixes.look_up(text.forms) if self.affixes.rows else None

        def encode(words: slice, lengths: np.ndarray) -> np.ndarray:
            by_word = [pieces[token] for token in tokens[words]]
            windows = windows_of(by_word, lengths, self.subword_tokenizer.symbols)
            states = self.expansion(self.weights.rows("table", windows.pieces))
            states = states + self.weights.rows("body.positions", windows.positions)
            states[windows.is_first] += self.weights.array("word_start")
            plain = normalised(states, self.epsilon)
            spelling = None if affixes is None else self._spelling(affixes[text.tokens[words]])
            if spelling is not None and not self.pools_affixes:
                is_text = windows.owners >= 0
                plain[is_text] += spelling[windows.owners[is_text]]
            return normalised(self._mixed(plain, windows, lengths, spelling))

        return by_chunks(encode, text.lengths, _CHUNK_WORDS)

    def _spelling(self, rows: np.ndarray) -> np.ndarray:
        """Map ``(words, slots)`` affixes to ``(words, width)``. Row 0 is never trained."""
        return self.affix_output(self.weights.rows("affix_input.table", rows).sum(1))

    def _mixed(
        self, plain: np.ndarray, windows: Windows, lengths: np.ndarray, spelling: np.ndarray | None
    ) -> np.ndarray:
        """Map the layers' ``(pieces, width)`` inputs to their ``(words, width)`` mix."""
        states, sizes, mixed = plain * self.gain + self.bias, windows.sizes, np.zeros_like(plain)
        for number, (share, layer) in enumerate(zip(self.shares, self.layers, strict=True)):
            plain = layer(plain, states, sizes)
            if number == self.pooled_at:
                plain, sizes = self._pooled(plain, windows, lengths), lengths + 1
                mixed = np.zeros_like(plain)
                if spelling is not None and self.pools_affixes:
                    plain[with_openings(lengths)] += spelling
            plain = normalised(plain, self.epsilon)
            states = plain * layer.gain
            states += layer.bias
            if share:
                mixed += share * states
        if self.pooled_at is not None:
            return mixed[with_openings(lengths)]
        firsts, lasts = windows.edges.T
        return (mixed[firsts] + mixed[lasts]) * np.float32(0.5)

    def _pooled(self, states: np.ndarray, windows: Windows, lengths: np.ndarray) -> np.ndarray:
        """Map ``(pieces, width)`` to a row for each word, and one before each sentence."""
        starts, window_ends = lengths.cumsum() - lengths, windows.sizes.cumsum()
        first_windows = np.searchsorted(window_ends, windows.edges[starts, 0], side="right")
        openings = (window_ends - windows.sizes)[first_windows]
        firsts, lasts = states[np.insert(windows.edges, starts, openings[:, None], axis=0).T]
        return firsts + self.weights.array("pooling.last_share") * (lasts - firsts)


class _Layer:
    """A BERT layer whose products take the states before a norm's gain is applied.

    The gain has a few large entries, which would waste the range of 8-bit inputs.
    """

    def __init__(
        self, norm: Weights, layer: Weights, sizes: dict, by_distance: np.ndarray | None, int8: bool
    ) -> None:
        inner, outer = layer.under("attention_norm"), layer.under("output_norm")
        parts = norm, layer.under("input"), layer.under("mixing"), sizes["heads"]
        distances = None
        if by_distance is not None:
            shape = by_distance.shape[1], sizes["width"] // sizes["heads"]
            distances = np.zeros(shape, np.float32), by_distance
        self.attention = Attention(*parts, distances, int8=int8)
        hidden = after_norm(inner, layer.array("hidden.weight"), layer.array("hidden.bias"))
        self.hidden = Linear(*hidden, int8=int8)
        bias = layer.array("output.bias") + inner.array("bias")
        self.output = Linear(layer.array("output.weight"), bias, int8=int8)
        self.epsilon, self.inner_gain = sizes["epsilon"], inner.array("weight")
        self.gain, self.bias = outer.array("weight"), outer.array("bias")

    def __call__(self, plain: np.ndarray, states: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Take states without the last norm's gain and with it, and return the next one's input."""
        states += self.attention(plain, sizes)
        plain = normalised(states, self.epsilon)
        apply_gelu(hidden := self.hidden.padded(plain))
        plain *= self.inner_gain
        plain += self.output(hidden[:, : self.hidden.width])
        return plain

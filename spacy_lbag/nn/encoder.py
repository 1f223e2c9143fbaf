"""The sentence encoder that is pre-trained, then shared by the task heads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..errors import InputError
from .base_encoder import BaseEncoder
from .contexts import context_layers
from .dropout import Dropout
from .lexicon import EncodedText, Lexicon, WordBatch
from .noise import Noise
from .text import IndexedText
from .transformer import TransformerLayer, distance_buckets
from .word_input import WordInput

CONTEXTS = ("transformer", "bilstm", "cnn", "none")


@dataclass(frozen=True)
class EncoderSizes:
    """The defaults are the ``small`` encoder."""

    width: int = 128
    depth: int = 4
    heads: int = 4
    hidden_width: int = 384
    max_distance: int = 12
    lexicon_size: int = 30_000
    lowercase: bool = True
    word_width: int = 96
    character_width: int = 24
    character_filters: int = 192
    spelling_length: int = 16
    context: str = "transformer"
    lexical: bool = True
    tag_width: int = 0
    least_count: int = 2
    fold_digits: bool = True

    def __post_init__(self) -> None:
        for field in fields(self):
            least = {"tag_width": 0, "spelling_length": 6}.get(field.name, 1)
            if field.type is int and getattr(self, field.name) < least:
                raise InputError(f"the encoder's {field.name} must be at least {least}")
        if self.context not in CONTEXTS:
            raise InputError(
                f"the encoder's context must be one of {CONTEXTS}, not {self.context!r}"
            )
        if not self.lexical and not self.tag_width:
            raise InputError(
                "an encoder that is not lexical reads tags alone, so it needs a tag_width"
            )
        if self.context == "transformer" and self.width % self.heads:
            raise InputError(
                f"the encoder's width ({self.width}) must be a multiple of heads ({self.heads})"
            )

    def lexicon(self, forms: Mapping[str, int], tags: Sequence[str] = ()) -> Lexicon:
        """Return the lexicon for a text with these counts of its forms."""
        empty = Lexicon([], "", list(tags), self.lowercase, self.fold_digits, self.spelling_length)
        return empty.counted(forms, self.lexicon_size, self.least_count) if self.lexical else empty


SIZES = {
    "small": EncoderSizes(),
    "base": EncoderSizes(
        width=512,
        depth=6,
        heads=8,
        hidden_width=1024,
        max_distance=64,
        lexicon_size=100_000,
        lowercase=False,
        word_width=300,
        character_width=50,
        character_filters=50,
        spelling_length=24,
    ),
}


class Encoder(BaseEncoder):
    """Word inputs, then Transformer layers with relative positions, or another context."""

    def __init__(self, sizes: EncoderSizes, lexicon: Lexicon) -> None:
        super().__init__()
        self.sizes = sizes
        self.lexicon = lexicon
        self.width = sizes.width
        self.reads_tags = sizes.tag_width > 0
        self.is_transformer = sizes.context == "transformer"
        self.input = WordInput(
            lexicon,
            word_width=sizes.word_width,
            character_width=sizes.character_width,
            character_filters=sizes.character_filters,
            tag_width=sizes.tag_width,
            is_lexical=sizes.lexical,
            width=sizes.width if sizes.context in ("transformer", "none") else None,
        )
        if not self.is_transformer:
            layers = context_layers(sizes.context, self.input.width, sizes.width, sizes.depth)
            self.layers = nn.ModuleList(layers)
            return
        self.start = nn.Parameter(torch.randn(sizes.width))
        self.layers = nn.ModuleList(
            TransformerLayer(
                width=sizes.width,
                heads=sizes.heads,
                hidden_width=sizes.hidden_width,
                max_distance=sizes.max_distance,
            )
            for _ in range(sizes.depth)
        )
        self.norm = nn.LayerNorm(sizes.width)
        self.dropout = Dropout(0.0)

    @classmethod
    def for_text(
        cls, sizes: EncoderSizes, text: IndexedText, tags: Sequence[str] = ()
    ) -> "Encoder":
        """Return an encoder with random weights and the lexicon of a text."""
        return cls(sizes, sizes.lexicon(text.counts(), tags))

    @property
    def word_table(self) -> nn.Embedding:
        if not self.sizes.lexical:
            raise InputError("an encoder that is not lexical has no word table")
        return self.input.words

    def encode(self, text: IndexedText, tags: Sequence[str | None] | None = None) -> EncodedText:
        if self.reads_tags and tags is None:
            raise InputError("this encoder reads part-of-speech tags, and raw text has none")
        return self.lexicon.encode(text, tags if self.reads_tags else None)

    def noisy(self, batch: WordBatch, noise: Noise) -> Tensor:
        return self(*noise(batch))

    def forward(
        self, batch: WordBatch, positions: Tensor | None = None, direction: int = 0
    ) -> Tensor:
        """Return ``(batch, n, width)`` states.

        ``positions`` is ``(batch, n)`` and counts from 0. It is all that the Transformer
        learns of word order, so words that are given one index cannot be told apart by
        their places. By default the positions are the true ones. With a ``direction`` of 1
        a word sees none to its right, and with -1 none to its left.
        """
        states = self.input(batch)
        if not self.is_transformer:
            for layer in self.layers:
                states = layer(states, batch.lengths)
            return states
        batch_size, length = batch.words.shape
        places = torch.arange(-1, length, device=batch.words.device)
        positions = (
            places[None] if positions is None else functional.pad(positions, (1, 0), value=-1)
        )
        is_visible = functional.pad(batch.is_word, (1, 0), value=True)[:, None, :]
        if direction:
            # The start symbol sees no word, or it would pass on what is hidden.
            is_behind = (direction * (places[:, None] - places) >= 0) & (places[:, None] >= 0)
            is_visible = is_visible & (is_behind | (places < 0))
        farthest = self.sizes.max_distance
        buckets = torch.where(is_visible, distance_buckets(positions, farthest), 2 * farthest + 1)
        # A start symbol marks the left edge, and is where an idle head can rest.
        states = self.dropout(torch.cat([self.start.expand(batch_size, 1, -1), states], dim=1))
        for layer in self.layers:
            states = layer(states, buckets)
        return self.norm(states[:, 1:])

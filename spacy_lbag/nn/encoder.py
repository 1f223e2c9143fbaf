"""The sentence encoder that is pre-trained, then shared by the task heads."""

from dataclasses import dataclass, fields

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..errors import InputError
from .dropout import Dropout
from .lexicon import Lexicon, WordBatch
from .text import IndexedText
from .transformer import TransformerLayer, distance_buckets
from .word_input import WordInput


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

    def __post_init__(self) -> None:
        for field in fields(self):
            least = {"lowercase": 0, "spelling_length": 6}.get(field.name, 1)
            if getattr(self, field.name) < least:
                raise InputError(f"the encoder's {field.name} must be at least {least}")
        if self.width % self.heads:
            raise InputError(
                f"the encoder's width ({self.width}) must be a multiple of heads ({self.heads})"
            )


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


class Encoder(nn.Module):
    """Word table and character CNN, then Transformer layers with relative positions."""

    def __init__(self, sizes: EncoderSizes, lexicon: Lexicon) -> None:
        super().__init__()
        self.sizes = sizes
        self.lexicon = lexicon
        self.input = WordInput(
            lexicon,
            word_width=sizes.word_width,
            character_width=sizes.character_width,
            character_filters=sizes.character_filters,
            width=sizes.width,
        )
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
    def for_text(cls, sizes: EncoderSizes, text: IndexedText) -> "Encoder":
        """Return an encoder with random weights and the lexicon of a text."""
        lexicon = Lexicon.from_text(
            text,
            size=sizes.lexicon_size,
            lowercase=sizes.lowercase,
            spelling_length=sizes.spelling_length,
        )
        return cls(sizes, lexicon)

    @property
    def device(self) -> torch.device:
        return self.start.device

    def forward(self, batch: WordBatch, positions: Tensor | None = None) -> Tensor:
        """Return ``(batch, n, width)`` states.

        ``positions`` is ``(batch, n)`` and counts from 0. It is all that the encoder
        learns of word order, so words that are given one index cannot be told apart by
        their places. By default the positions are the true ones.
        """
        batch_size, length = batch.words.shape
        if positions is None:
            positions = torch.arange(length, device=batch.words.device)[None]
        # A start symbol marks the left edge, and is where an idle head can rest.
        states = torch.cat([self.start.expand(batch_size, 1, -1), self.input(batch)], dim=1)
        buckets = torch.where(
            functional.pad(batch.is_word, (1, 0), value=True)[:, None, :],
            distance_buckets(functional.pad(positions, (1, 0), value=-1), self.sizes.max_distance),
            2 * self.sizes.max_distance + 1,
        )
        states = self.dropout(states)
        for layer in self.layers:
            states = layer(states, buckets)
        return self.norm(states[:, 1:])

"""The word encoder, which is pre-trained from scratch and then shared by the task heads."""

from collections.abc import Mapping, Sequence
from dataclasses import fields

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..corpus.indexed import IndexedText
from ..errors import InputError
from ..runtime.lexicon import FIRST_CHARACTER, UNKNOWN_CHARACTER, EncoderSizes, Lexicon
from .base_encoder import BaseEncoder
from .contexts import TransformerLayer, context_layers, distance_buckets
from .noise import Noise
from .randomness import Dropout
from .word_input import BatchingLexicon, EncodedText, WordBatch, WordInput


class Encoder(BaseEncoder):
    """Reads words and their characters, through a Transformer or another kind of context layer."""

    def __init__(self, sizes: EncoderSizes, lexicon: Lexicon) -> None:
        super().__init__()
        self.sizes = sizes
        self.lexicon = BatchingLexicon(
            **{field.name: getattr(lexicon, field.name) for field in fields(lexicon)}
        )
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

    @property
    def word_table(self) -> nn.Embedding:
        if not self.sizes.lexical:
            raise InputError("an encoder that is not lexical has no word table")
        return self.input.words

    def add_characters(self, forms: Mapping[str, int]) -> None:
        """Give rows to a new alphabet. They start as the unknown character, so no state changes."""
        old, new = self.lexicon, self.lexicon.with_characters_of(forms)
        if new is old or not self.sizes.lexical:
            return
        known = {character: row for row, character in enumerate(old.characters, FIRST_CHARACTER)}
        rows = [*range(FIRST_CHARACTER)]
        rows += [known.get(character, UNKNOWN_CHARACTER) for character in new.characters]
        table = self.input.characters.weight
        self.input.characters = nn.Embedding.from_pretrained(
            table.detach()[torch.tensor(rows)], freeze=not table.requires_grad
        )
        self.lexicon = new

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

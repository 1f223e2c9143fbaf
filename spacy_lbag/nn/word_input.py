"""A word's vector before any context: its row of a table, a CNN over its characters, its tag."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ..runtime.lexicon import FIRST_CHARACTER, FIRST_WORD, WINDOW, Lexicon
from .lexicon import WordBatch
from .lookups import look_up


class WordInput(nn.Module):
    """Without ``is_lexical`` it reads tags alone, and with a ``tag_width`` of 0 no tags."""

    def __init__(
        self,
        lexicon: Lexicon,
        *,
        word_width: int,
        character_width: int,
        character_filters: int,
        tag_width: int,
        is_lexical: bool,
        width: int | None,
    ) -> None:
        super().__init__()
        self.is_lexical = is_lexical
        if is_lexical:
            self.words = nn.Embedding(FIRST_WORD + len(lexicon.words), word_width)
            self.characters = nn.Embedding(
                FIRST_CHARACTER + len(lexicon.characters), character_width
            )
            self.filters = nn.Linear(WINDOW * character_width, character_filters)
        self.tags = nn.Embedding(1 + len(lexicon.tags), tag_width) if tag_width else None
        joined = is_lexical * (word_width + character_filters) + tag_width
        self.projection = nn.Linear(joined, width) if width else nn.Identity()
        self.width = width or joined

    def forward(self, batch: WordBatch) -> Tensor:
        """Return ``(batch, n, width)``."""
        parts = []
        if self.is_lexical:
            # Looking windows up directly is faster on a CPU than a convolution this small.
            windows = self.characters(batch.spellings.unfold(1, WINDOW, 1)).flatten(2)
            spellings = self.filters(windows).max(dim=1).values  # (spellings, filters)
            spelled = functional.embedding(batch.spelling_rows, spellings - 1)
            parts += [look_up(self.words.weight, batch.words), spelled]
        if self.tags is not None:
            parts.append(self.tags(batch.tags))
        return self.projection(torch.cat(parts, dim=-1))

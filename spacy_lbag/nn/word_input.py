"""A word's vector before any context: its row of a table, and a CNN over its characters."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from .lexicon import FIRST_CHARACTER, FIRST_WORD, Lexicon, WordBatch

_WINDOW = 4


class WordInput(nn.Module):
    def __init__(
        self,
        lexicon: Lexicon,
        *,
        word_width: int,
        character_width: int,
        character_filters: int,
        width: int,
    ) -> None:
        super().__init__()
        self.words = nn.Embedding(FIRST_WORD + len(lexicon.words), word_width)
        self.characters = nn.Embedding(FIRST_CHARACTER + len(lexicon.characters), character_width)
        self.filters = nn.Linear(_WINDOW * character_width, character_filters)
        self.projection = nn.Linear(word_width + character_filters, width)

    def forward(self, batch: WordBatch) -> Tensor:
        """Return ``(batch, n, width)``."""
        # Looking windows up directly is faster on a CPU than a convolution this small.
        windows = self.characters(batch.spellings.unfold(1, _WINDOW, 1)).flatten(2)
        spellings = self.filters(windows).max(dim=1).values  # (spellings, filters)
        spelled = functional.embedding(batch.spelling_rows, spellings - 1)
        return self.projection(torch.cat([self.words(batch.words), spelled], dim=-1))

"""The word encoder's input: padded batches of words, and each word's vector before any context."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..corpus.indexed import IndexedText
from ..runtime.lexicon import (
    FIRST_CHARACTER,
    FIRST_WORD,
    MASKED_CHARACTER,
    MASKED_WORD,
    WINDOW,
    Lexicon,
)
from .lookups import look_up

MASKED_SPELLING = 0
"""The row of every batch's spellings that hides a word's characters and its length."""


class WordBatch(NamedTuple):
    """Padded sentences. Each distinct spelling is stored, and later convolved, once."""

    words: Tensor  # (batch, n) rows of the word table
    spelling_rows: Tensor  # (batch, n) rows of `spellings`
    spellings: Tensor  # (distinct forms + 1, spelling length) character ids
    lengths: Tensor  # (batch,)
    tags: Tensor | None = None  # (batch, n) rows of the tag table, if the encoder has one

    @property
    def is_word(self) -> Tensor:
        """``(batch, n)``, false at padding."""
        return word_mask(self.lengths, self.words.shape[1])

    def to(self, device: torch.device | str) -> "WordBatch":
        tensors = (moved(tensor, device) for tensor in self if tensor is not None)
        return WordBatch(*tensors)

    def masked(self, chosen: Tensor) -> "WordBatch":
        """Hide the identity and the characters of the ``(batch, n)`` chosen words."""
        return self._replace(
            words=self.words.masked_fill(chosen, MASKED_WORD),
            spelling_rows=self.spelling_rows.masked_fill(chosen, MASKED_SPELLING),
        )


def moved(tensor: Tensor, device: torch.device | str) -> Tensor:
    """Copy to a device without making the host wait, which takes pinned memory."""
    if tensor.is_cpu and torch.device(device).type == "cuda":
        tensor = tensor.pin_memory()
    return tensor.to(device, non_blocking=True)


def word_mask(lengths: Tensor, longest: int) -> Tensor:
    """Return ``(batch, longest)``, false at padding."""
    return torch.arange(longest, device=lengths.device) < lengths[:, None]


class BatchingLexicon(Lexicon):
    """A lexicon that can also prepare a text for the padded batches that PyTorch reads."""

    def encode(self, text: IndexedText, tags: Sequence[str | None] | None = None) -> "EncodedText":
        tag_ids = None if tags is None else self.tag_ids(tags)
        return EncodedText(text, *self.look_up(text.forms), tag_ids)


class EncodedText(NamedTuple):
    """A text whose distinct forms have been looked up in a lexicon."""

    text: IndexedText
    word_ids: np.ndarray  # (forms,)
    spellings: np.ndarray  # (forms, spelling length)
    tags: np.ndarray | None = None  # (words,)

    @property
    def sizes(self) -> np.ndarray:
        return self.text.lengths

    def batch(self, sentences: np.ndarray) -> WordBatch:
        """Pad the sentences with the given numbers into one batch."""
        places = self.text.places(sentences)[0]
        tokens = self.text.tokens[places]
        forms, rows = np.unique(tokens, return_inverse=True)
        masked = np.full((1, self.spellings.shape[1]), MASKED_CHARACTER)
        arrays = (
            self.word_ids[tokens],
            rows.reshape(tokens.shape) + 1,
            np.concatenate([masked, self.spellings[forms]]),
            self.text.lengths[sentences],
            *([] if self.tags is None else [self.tags[places]]),
        )
        return WordBatch(*(torch.from_numpy(array).long() for array in arrays))


class WordInput(nn.Module):
    """Joins the vectors of a word's form, its characters and its tag.

    Without ``is_lexical`` it reads tags alone, and with a ``tag_width`` of 0 it reads no tags.
    """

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
        joined = tag_width + (word_width + character_filters if is_lexical else 0)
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

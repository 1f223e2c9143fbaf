"""The words and characters that an encoder knows, and the step from strings to tensors."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ..corpus.spelling import normalise
from .text import IndexedText

UNKNOWN_WORD, MASKED_WORD, FIRST_WORD = range(3)
NO_CHARACTER, UNKNOWN_CHARACTER, MASKED_CHARACTER, WORD_EDGE, FIRST_CHARACTER = range(5)
UNKNOWN_TAG = 0
MASKED_SPELLING = 0
"""The row of every batch's spellings that hides a word's characters and its length."""

_MOST_CHARACTERS = 4000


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


@dataclass(frozen=True)
class Lexicon:
    """Words, commonest first, and sorted characters, both in their normalised form; and tags."""

    words: list[str]
    characters: str
    tags: list[str]
    lowercase: bool
    folds_digits: bool
    spelling_length: int

    def with_words(self, words: list[str]) -> "Lexicon":
        return replace(self, words=words)

    def counted(self, forms: Mapping[str, int], size: int, least_count: int) -> "Lexicon":
        """Take the ``size`` commonest words. Rare words are left to their characters."""
        words: Counter[str] = Counter()
        for form, count in forms.items():
            words[self.key(form)] += count
        spelt = Counter("".join(normalise(form, self.folds_digits) for form in forms))
        characters = (each for each, count in spelt.most_common(_MOST_CHARACTERS) if count > 1)
        kept = [word for word, count in words.most_common(size) if count >= least_count]
        return replace(self, words=kept, characters="".join(sorted(characters)))

    def key(self, form: str) -> str:
        """Return a form as the word table knows it."""
        form = normalise(form, self.folds_digits)
        return form.lower() if self.lowercase else form

    @cached_property
    def _word_ids(self) -> dict[str, int]:
        return {word: index for index, word in enumerate(self.words, FIRST_WORD)}

    @cached_property
    def _code_points(self) -> np.ndarray:
        # The final entry matches nothing, and keeps every search inside the array.
        return np.array([*map(ord, self.characters), 2**32 - 1], np.uint32)

    def encode(self, text: IndexedText, tags: Sequence[str | None] | None = None) -> "EncodedText":
        forms = [normalise(form, self.folds_digits) for form in text.forms]
        keys, known = map(str.lower, forms) if self.lowercase else forms, self._word_ids
        word_ids = np.array([known.get(key, UNKNOWN_WORD) for key in keys], np.int32)
        tag_ids = None
        if tags is not None:
            rows: dict[str | None, int] = {tag: row for row, tag in enumerate(self.tags, 1)}
            tag_ids = np.array([rows.get(tag, UNKNOWN_TAG) for tag in tags], np.int64)
        return EncodedText(text, word_ids, self._spell(forms), tag_ids)

    def _spell(self, forms: list[str]) -> np.ndarray:
        """Return ``(forms, spelling length)`` ids. A long form loses its middle."""
        room = self.spelling_length - 2
        prefix = room // 2 - 1
        forms = [
            form if len(form) <= room else form[:prefix] + form[prefix - room :] for form in forms
        ]
        lengths = np.array([len(form) for form in forms], np.int64)
        points = np.frombuffer("".join(forms).encode("utf-32-le", "surrogatepass"), np.uint32)
        found = np.searchsorted(self._code_points, points)
        spellings = np.full((len(forms), self.spelling_length), NO_CHARACTER, np.int16)
        spellings[:, 1:-1][np.arange(room) < lengths[:, None]] = np.where(
            self._code_points[found] == points, found + FIRST_CHARACTER, UNKNOWN_CHARACTER
        )
        spellings[:, 0] = spellings[np.arange(len(forms)), lengths + 1] = WORD_EDGE
        return spellings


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

"""The words and characters that an encoder knows, and the step from strings to tensors."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from .text import IndexedText

UNKNOWN_WORD, MASKED_WORD, FIRST_WORD = range(3)
NO_CHARACTER, UNKNOWN_CHARACTER, MASKED_CHARACTER, WORD_EDGE, FIRST_CHARACTER = range(5)
MASKED_SPELLING = 0
"""The row of every batch's spellings that hides a word's characters and its length."""

_MOST_CHARACTERS = 4000
_DIGIT = re.compile(r"\d")
_PLAIN_QUOTES = str.maketrans("\u2018\u2019\u201c\u201d\u201e", '\'\'"""')


def normalise(form: str) -> str:
    """Fold what the model should not tell apart: Unicode form, digits, quote styles."""
    if not form.isascii():
        form = unicodedata.normalize("NFC", form).translate(_PLAIN_QUOTES)
    return form if form.isalpha() else _DIGIT.sub("0", form)


class WordBatch(NamedTuple):
    """Padded sentences. Each distinct spelling is stored, and later convolved, once."""

    words: Tensor  # (batch, n) rows of the word table
    spelling_rows: Tensor  # (batch, n) rows of `spellings`
    spellings: Tensor  # (distinct forms + 1, spelling length) character ids
    lengths: Tensor  # (batch,)

    @property
    def is_word(self) -> Tensor:
        """``(batch, n)``, false at padding."""
        return word_mask(self.lengths, self.words.shape[1])

    def to(self, device: torch.device | str) -> "WordBatch":
        return WordBatch(*(tensor.to(device, non_blocking=True) for tensor in self))

    def masked(self, chosen: Tensor) -> "WordBatch":
        """Hide the identity and the characters of the ``(batch, n)`` chosen words."""
        return self._replace(
            words=self.words.masked_fill(chosen, MASKED_WORD),
            spelling_rows=self.spelling_rows.masked_fill(chosen, MASKED_SPELLING),
        )


def word_mask(lengths: Tensor, longest: int) -> Tensor:
    """Return ``(batch, longest)``, false at padding."""
    return torch.arange(longest, device=lengths.device) < lengths[:, None]


class Lexicon:
    """Words, commonest first, and characters. Both are in their normalised form."""

    def __init__(
        self, words: Sequence[str], characters: str, *, lowercase: bool, spelling_length: int
    ) -> None:
        self.words = list(words)
        self.characters = "".join(sorted(characters))
        self.lowercase = lowercase
        self.spelling_length = spelling_length
        self._word_ids = {word: index for index, word in enumerate(self.words, FIRST_WORD)}
        # The final entry matches nothing, and keeps every search inside the array.
        self._code_points = np.array([*map(ord, self.characters), 2**32 - 1], np.uint32)

    @classmethod
    def from_text(
        cls, text: IndexedText, *, size: int, lowercase: bool, spelling_length: int
    ) -> "Lexicon":
        """Keep the ``size`` commonest words. Words seen once are left to their characters."""
        words: Counter[str] = Counter()
        forms = [normalise(form) for form in text.forms]
        for form, frequency in zip(forms, np.bincount(text.tokens).tolist(), strict=True):
            words[form.lower() if lowercase else form] += frequency
        characters = Counter("".join(forms)).most_common(_MOST_CHARACTERS)
        return cls(
            [word for word, frequency in words.most_common(size) if frequency > 1],
            "".join(character for character, frequency in characters if frequency > 1),
            lowercase=lowercase,
            spelling_length=spelling_length,
        )

    def encode(self, text: IndexedText) -> "EncodedText":
        forms = [normalise(form) for form in text.forms]
        keys = map(str.lower, forms) if self.lowercase else forms
        word_ids = np.array([self._word_ids.get(key, UNKNOWN_WORD) for key in keys], np.int32)
        return EncodedText(text, word_ids, self._spell(forms))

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

    def batch(self, sentences: np.ndarray) -> WordBatch:
        """Pad the sentences with the given numbers into one batch."""
        tokens = self.text.tokens[self.text.places(sentences)[0]]
        forms, rows = np.unique(tokens, return_inverse=True)
        masked = np.full((1, self.spellings.shape[1]), MASKED_CHARACTER)
        arrays = (
            self.word_ids[tokens],
            rows.reshape(tokens.shape) + 1,
            np.concatenate([masked, self.spellings[forms]]),
            self.text.lengths[sentences],
        )
        return WordBatch(*(torch.from_numpy(array).long() for array in arrays))

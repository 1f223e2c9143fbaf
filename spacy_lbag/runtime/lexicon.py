"""The words and characters that an encoder knows, and the step from strings to numbers."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ..corpus.spelling import normalise

UNKNOWN_WORD, MASKED_WORD, FIRST_WORD = range(3)
NO_CHARACTER, UNKNOWN_CHARACTER, MASKED_CHARACTER, WORD_EDGE, FIRST_CHARACTER = range(5)
UNKNOWN_TAG = 0
WINDOW = 4
"""The characters that a filter sees at once."""
STORED_FIELDS = ("words", "characters", "tags")

_MOST_CHARACTERS = 4000
_TOLERATED_UNKNOWN_SHARE = 0.01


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

    def with_characters_of(self, forms: Mapping[str, int]) -> Self:
        """Add a text's characters, unless so few are new that the unknown one can stand in."""
        known, counts = set(self.characters), np.array([*forms.values()])
        plain = [normalise(form, self.folds_digits) for form in forms]
        lacking = counts @ [sum(each not in known for each in form) for form in plain]
        if lacking <= _TOLERATED_UNKNOWN_SHARE * (counts @ [*map(len, plain)]):
            return self
        characters = known.union(self.counted(forms, 0, 1).characters)
        return replace(self, characters="".join(sorted(characters)))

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

    def look_up(self, forms: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Return the forms' ``(forms,)`` rows of the word table, and their spellings."""
        plain = [normalise(form, self.folds_digits) for form in forms]
        keys, known = map(str.lower, plain) if self.lowercase else plain, self._word_ids
        return np.array([known.get(key, UNKNOWN_WORD) for key in keys], np.int32), self._spell(
            plain
        )

    def tag_ids(self, tags: Sequence[str | None]) -> np.ndarray:
        rows: dict[str | None, int] = {tag: row for row, tag in enumerate(self.tags, 1)}
        return np.array([rows.get(tag, UNKNOWN_TAG) for tag in tags], np.int64)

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

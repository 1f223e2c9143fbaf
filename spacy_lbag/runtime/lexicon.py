"""The sizes of our word encoder, and the words and characters that it knows."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self

import numpy as np

from ..corpus.spelling import normalise
from ..errors import InputError

UNKNOWN_WORD, MASKED_WORD, FIRST_WORD = range(3)
NO_CHARACTER, UNKNOWN_CHARACTER, MASKED_CHARACTER, WORD_EDGE, FIRST_CHARACTER = range(5)
UNKNOWN_TAG = 0
WINDOW = 4
"""The characters that a filter sees at once."""
CONTEXTS = ("transformer", "bilstm", "cnn", "none")
STORED_FIELDS = ("words", "characters", "tags")

_MOST_CHARACTERS = 4000
_TOLERATED_UNKNOWN_SHARE = 0.01


@dataclass(frozen=True)
class Lexicon:
    """The words, characters and tags that an encoder has rows for.

    Words come commonest first, and characters are sorted. Both are in their normalised form.
    """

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
        characters = (
            character for character, count in spelt.most_common(_MOST_CHARACTERS) if count > 1
        )
        kept = [word for word, count in words.most_common(size) if count >= least_count]
        return replace(self, words=kept, characters="".join(sorted(characters)))

    def with_characters_of(self, forms: Mapping[str, int]) -> Self:
        """Add a text's characters, unless so few are new that the unknown one can stand in."""
        known, counts = set(self.characters), np.array([*forms.values()])
        plain = [normalise(form, self.folds_digits) for form in forms]
        lacking = counts @ [sum(character not in known for character in form) for form in plain]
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
        keys = map(str.lower, plain) if self.lowercase else plain
        known = self._word_ids
        word_ids = np.array([known.get(key, UNKNOWN_WORD) for key in keys], np.int32)
        return word_ids, self._spell(plain)

    def tag_ids(self, tags: Sequence[str | None]) -> np.ndarray:
        rows: dict[str | None, int] = {tag: row for row, tag in enumerate(self.tags, 1)}
        return np.array([rows.get(tag, UNKNOWN_TAG) for tag in tags], np.int64)

    def _spell(self, forms: list[str]) -> np.ndarray:
        """Return ``(forms, spelling length)`` ids. A long form loses its middle."""
        max_length = self.spelling_length - 2
        prefix = max_length // 2 - 1
        forms = [
            form if len(form) <= max_length else form[:prefix] + form[prefix - max_length :]
            for form in forms
        ]
        lengths = np.array([len(form) for form in forms], np.int64)
        points = np.frombuffer("".join(forms).encode("utf-32-le", "surrogatepass"), np.uint32)
        found = np.searchsorted(self._code_points, points)
        spellings = np.full((len(forms), self.spelling_length), NO_CHARACTER, np.int16)
        spellings[:, 1:-1][np.arange(max_length) < lengths[:, None]] = np.where(
            self._code_points[found] == points, found + FIRST_CHARACTER, UNKNOWN_CHARACTER
        )
        spellings[:, 0] = spellings[np.arange(len(forms)), lengths + 1] = WORD_EDGE
        return spellings


@dataclass(frozen=True)
class EncoderSizes:
    """The architecture of a word encoder. The defaults are those of ``small``."""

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

"""Sentences stored as integers: batching them by length, and folding their case."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count

import numpy as np

# Attention and arc scores grow with the square of the length. Sentences longer than
# this count for more than their words when a batch is filled.
_QUADRATIC_FROM = 128

_LEAST_WORDS_IN_CAPITALS, _LEAST_WORDS_IN_TITLE_CASE = 2, 4
# Headlines leave short words such as `of` in lower case.
_LONGEST_MINOR_WORD, _LEAST_SHARE_IN_TITLE_CASE = 3, 0.6


@dataclass(frozen=True)
class IndexedText:
    """Sentences as one flat array of indices into a list of distinct forms."""

    forms: list[str]
    tokens: np.ndarray  # (words,)
    lengths: np.ndarray  # (sentences,)

    @classmethod
    def from_sentences(cls, sentences: Iterable[Sequence[str]]) -> "IndexedText":
        indices: dict[str, int] = defaultdict(count().__next__)
        tokens, lengths = array("i"), array("q")
        for sentence in sentences:
            tokens.extend(map(indices.__getitem__, sentence))
            lengths.append(len(sentence))
        return cls(list(indices), np.asarray(tokens), np.asarray(lengths))

    def __len__(self) -> int:
        return len(self.lengths)

    def counts(self) -> Counter[str]:
        """Return how often each form occurs."""
        return Counter(
            dict(
                zip(
                    self.forms,
                    np.bincount(self.tokens, minlength=len(self.forms)).tolist(),
                    strict=True,
                )
            )
        )

    def sentence(self, number: int) -> list[str]:
        tokens = self.tokens[self.starts[number] :][: self.lengths[number]]
        return [self.forms[token] for token in tokens.tolist()]

    def followed_by(self, other: "IndexedText") -> "IndexedText":
        forms = list(dict.fromkeys([*self.forms, *other.forms]))
        indices = {form: index for index, form in enumerate(forms)}
        tokens = np.array([indices[form] for form in other.forms], np.int32)[other.tokens]
        lengths = np.concatenate([self.lengths, other.lengths])
        return IndexedText(forms, np.concatenate([self.tokens, tokens]), lengths)

    @cached_property
    def starts(self) -> np.ndarray:
        """Each sentence's first place in ``tokens``, ``(sentences,)``."""
        return np.cumsum(self.lengths) - self.lengths

    def places(self, sentences: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """See :func:`padded_places`."""
        return padded_places(self.starts[sentences], self.lengths[sentences])


def by_spelling(counts: Counter[str]) -> Counter[str]:
    """Sort counts of forms. A word list in the order of a text would give its sentences away."""
    return Counter(dict(sorted(counts.items())))


def padded_places(starts: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each word's place in a flat array and whether it is real, both ``(batch, n)``.

    Padding points at its sentence's first word, so that the places are always valid.
    """
    offsets = np.arange(lengths.max())
    is_word = offsets < lengths[:, None]
    return starts[:, None] + offsets * is_word, is_word


def batch_by_length(lengths: np.ndarray, batch_words: int) -> list[np.ndarray]:
    """Group sentence numbers, shortest first, into batches of bounded padded size."""
    order = np.argsort(lengths, kind="stable")
    costs = (lengths * np.maximum(1, lengths / _QUADRATIC_FROM))[order].tolist()
    batches, start = [], 0
    for end, cost in enumerate(costs):
        if end > start and (end - start + 1) * cost > batch_words:
            batches.append(order[start:end])
            start = end
    return [*batches, order[start:]] if costs else []


def lower_case(form: str) -> str:
    """Like ``str.lower``, but Turkish ``İ`` becomes a plain ``i``."""
    return form.replace("\u0130", "i").lower()


def case_folded(text: IndexedText) -> IndexedText:
    """Return the text with every sentence in capitals or in title case put in lower case.

    A subword model splits such words into pieces that it hardly knows. In title case, words such
    as ``IBM`` keep their capitals.
    """
    if not len(text):
        return text
    kinds = np.array([_case_of(form) for form in text.forms])[text.tokens]
    upper, title, minor, lower = (
        np.add.reduceat(kinds == kind, text.starts, dtype=np.int64) for kind in "UTml"
    )
    in_capitals = (upper >= _LEAST_WORDS_IN_CAPITALS) & (title + minor + lower == 0)
    in_title_case = (
        (title >= _LEAST_WORDS_IN_TITLE_CASE)
        & (lower == 0)
        & (title + upper >= _LEAST_SHARE_IN_TITLE_CASE * (title + upper + minor))
    )
    is_folded = (in_capitals.repeat(text.lengths) & (kinds == "U")) | (
        in_title_case.repeat(text.lengths) & (kinds == "T")
    )
    if not is_folded.any():
        return text
    folded, places = np.unique(text.tokens[is_folded], return_inverse=True)
    indices = {form: index for index, form in enumerate(text.forms)}
    lowered: Sequence[int] = [
        indices.setdefault(lower_case(text.forms[token]), len(indices)) for token in folded.tolist()
    ]
    tokens = text.tokens.copy()
    tokens[is_folded] = np.array(lowered)[places]
    return IndexedText([*indices], tokens, text.lengths)


def _case_of(form: str) -> str:
    """Return U for capitals, T for title case, m for a minor word, l for any other, or a dash."""
    if form.isupper():
        return "U"
    if form[:1].isupper():
        return "T"
    if not form[:1].islower():
        return "-"
    return "m" if len(form) <= _LONGEST_MINOR_WORD else "l"

"""Sentences stored as integers, and the length-sorted batches drawn from them."""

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
        return Counter(dict(zip(self.forms, np.bincount(self.tokens).tolist(), strict=True)))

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

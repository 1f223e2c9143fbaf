"""Cutting words into a subword model's pieces, and sentences into the windows that it reads."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from ..corpus.spelling import visible
from ..lexical.caching import Caching

_MOST_PIECES = 16
"""A word of more pieces loses its middle."""


class Symbols(NamedTuple):
    """The piece ids that are no text, and how many pieces of text fit between them."""

    opening: list[int]
    closing: list[int]
    padding: int
    unknown: int
    mask: int
    room: int


class Windows(NamedTuple):
    """A sentence takes one window, or several that overlap if it is too long for the model."""

    pieces: np.ndarray  # (pieces,) ids, window after window
    sizes: np.ndarray  # (windows,)
    owners: np.ndarray  # (pieces,), each one's word, or -1
    is_first: np.ndarray  # (pieces,), true at a word's first
    edges: np.ndarray  # (words, 2), each word's first and last piece

    @property
    def positions(self) -> np.ndarray:
        """``(pieces,)``, each one's place in its window."""
        return _ranks(self.sizes)


class PieceCutter(Caching):
    """``tokenizer`` is one of the `tokenizers` library. Its pieces ``skipped`` are left out."""

    def __init__(self, tokenizer: Any, symbols: Symbols, skipped: Iterable[int] = ()) -> None:
        self.tokenizer, self.symbols, self.skipped = tokenizer, symbols, frozenset(skipped)
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True  # `[SEP]` in a text is text

    def __reduce__(self) -> tuple:
        """A pickled tokenizer forgets its settings."""
        return type(self), (self.tokenizer, self.symbols, self.skipped)

    def cut(self, forms: Iterable[str]) -> list[list[int]]:
        return [*map(self.cached(self._cut), forms)]

    def _cut(self, form: str) -> list[int]:
        # The tokenizers refuse the lone surrogates that a Python string may hold.
        valid = form if form.isascii() else visible(form).encode(errors="replace").decode()
        ids, half = (
            [each for each in self._ids(valid) if each not in self.skipped],
            _MOST_PIECES // 2,
        )
        # A word such as a soft hyphen has no pieces at all.
        return ids[:half] + ids[half:][-half:] or [self.symbols.unknown]

    def _ids(self, form: str) -> list[int]:
        return self.tokenizer.encode(form, add_special_tokens=False).ids


def windows_of(words: Sequence[list[int]], lengths: np.ndarray, symbols: Symbols) -> Windows:
    """``words`` has the pieces of each word of sentences with these lengths."""
    opening, closing, *_, room = symbols
    counts = np.fromiter(map(len, words), np.int64, len(words))
    text, ends = np.fromiter(chain.from_iterable(words), np.int64), counts.cumsum()
    totals = np.add.reduceat(counts, lengths.cumsum() - lengths)
    offsets, overhang, stride = totals.cumsum() - totals, (totals - room).clip(0), max(1, room // 2)
    window_counts = -(-overhang // stride) + 1
    sentences = np.arange(len(lengths)).repeat(window_counts)
    firsts = np.minimum(_ranks(window_counts) * stride, overhang[sentences])
    spans = np.minimum(totals, room)[sentences]
    sizes = spans + len(opening) + len(closing)
    starts = sizes.cumsum() - sizes + len(opening)

    sources = (offsets[sentences] + firsts).repeat(spans) + (ranks := _ranks(spans))
    places = starts.repeat(spans) + ranks
    pieces, owners = np.empty(sizes.sum(), np.int64), np.full(sizes.sum(), -1)
    pieces[places], owners[places] = text[sources], np.arange(len(words)).repeat(counts)[sources]
    pieces[owners < 0] = [*opening, *closing] * len(sizes)
    is_first = np.zeros(len(pieces), bool)
    is_first[places] = sources == (ends - counts)[owners[places]]

    # A piece is read in the window where it lies nearest the middle.
    own = np.arange(len(lengths)).repeat(lengths)[:, None]
    edges = np.column_stack([ends - counts, ends - 1]) - offsets[own]
    chosen = (window_counts.cumsum() - window_counts)[own]
    if overhang.any():
        early, last = edges - (room - 1) / 2, chosen + window_counts[own] - 1
        chosen = np.minimum(chosen + (early // stride).astype(np.int64).clip(0), last)
        later = np.minimum(chosen + 1, last)
        chosen = np.where(abs(early - firsts[later]) < abs(early - firsts[chosen]), later, chosen)
    return Windows(pieces, sizes, owners, is_first, starts[chosen] + edges - firsts[chosen])


def _ranks(sizes: np.ndarray) -> np.ndarray:
    """Count from 0 in each of the runs with these sizes."""
    return np.arange(sizes.sum()) - (sizes.cumsum() - sizes).repeat(sizes)

"""A subword encoder's input, for PyTorch and for the runner alike.

- :class:`SubwordTokenizer` splits words into pieces, and :func:`pruned_tokenizer` makes it smaller.
- :func:`windows_of` lays the pieces of sentences out in windows that fit the model.
- :class:`Affixes` gives each word's prefixes and suffixes, as a further input.
"""

import json
import math
from array import array
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from tokenizers import Tokenizer

from ..corpus.spelling import visible
from ..errors import InputError
from ..text.caching import Caching

_MOST_PIECES = 16
"""A word of more pieces loses its middle."""


_COST_OF_UNKNOWN = 10.0  # how far an unknown character scores below the rarest piece

_LONGEST_PREFIX, _LONGEST_SUFFIX = 3, 5
SLOTS = _LONGEST_PREFIX + _LONGEST_SUFFIX + 2
"""The most affixes that a word has, with the whole word and its case."""
_LEAST_AFFIX_COUNT = 3


class Symbols(NamedTuple):
    """The ids of the special pieces, and how many pieces of text fit into one window."""

    opening: list[int]
    closing: list[int]
    padding: int
    unknown: int
    mask: int
    max_length: int


class SubwordTokenizer(Caching):
    """Splits words into piece ids, with a tokenizer of the `tokenizers` library.

    The pieces in ``skipped`` are left out.
    """

    def __init__(self, tokenizer: Any, symbols: Symbols, skipped: Iterable[int] = ()) -> None:
        self.tokenizer, self.symbols, self.skipped = tokenizer, symbols, frozenset(skipped)
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True  # `[SEP]` in a text is text

    def __reduce__(self) -> tuple:
        """Pickle the arguments, because a pickled tokenizer forgets its settings."""
        return type(self), (self.tokenizer, self.symbols, self.skipped)

    def tokenize(self, forms: Iterable[str]) -> list[list[int]]:
        """Return each form's piece ids. Every form has at least one."""
        return [*map(self.cached(self._tokenize), forms)]

    def _tokenize(self, form: str) -> list[int]:
        # The tokenizers refuse the lone surrogates that a Python string may hold.
        valid = form if form.isascii() else visible(form).encode(errors="replace").decode()
        ids = [piece for piece in self._ids(valid) if piece not in self.skipped]
        half = _MOST_PIECES // 2
        # A word such as a soft hyphen has no pieces at all.
        return ids[:half] + ids[half:][-half:] or [self.symbols.unknown]

    def _ids(self, form: str) -> list[int]:
        return self.tokenizer.encode(form, add_special_tokens=False).ids


def subword_tokenizer_of(text: str, symbols: Symbols, skipped: Iterable[int]) -> SubwordTokenizer:
    """Return a subword tokenizer for this JSON, in the form that takes the least memory."""
    stored = json.loads(text)
    model = stored["model"]
    if (
        model["type"] == "Unigram"
        and model["unk_id"] is not None
        and not model.get("byte_fallback")
        and all(token["special"] for token in stored["added_tokens"])
    ):
        return _UnigramTokenizer(stored, symbols, skipped)
    return SubwordTokenizer(Tokenizer.from_str(text), symbols, skipped)


class _UnigramTokenizer(SubwordTokenizer):
    """A Unigram model that finds its pieces in a dict, to save memory.

    The library's tree of pieces alone is 90 MB for the ready pipeline. The library still normalises
    the text.
    """

    def __init__(self, stored: dict[str, Any], symbols: Symbols, skipped: Iterable[int]) -> None:
        pieces, self.unknown = stored["model"]["vocab"], stored["model"]["unk_id"]
        self.numbers = {piece: number for number, (piece, _) in enumerate(pieces)}
        self.scores = array("d", (score for _, score in pieces))
        self.longest = max(map(len, self.numbers))
        self.unknown_score = min(self.scores) - _COST_OF_UNKNOWN
        empty = {"type": "Unigram", "unk_id": 0, "vocab": [pieces[self.unknown]]}
        bare: dict[str, Any] = {
            **stored,
            "model": empty,
            "added_tokens": [],
            "post_processor": None,
        }
        super().__init__(Tokenizer.from_str(json.dumps(bare)), symbols, skipped)

    def _ids(self, form: str) -> list[int]:
        normalizer, splitter = self.tokenizer.normalizer, self.tokenizer.pre_tokenizer
        text = normalizer.normalize_str(form) if normalizer else form
        parts = [part for part, _ in splitter.pre_tokenize_str(text)] if splitter else [text]
        return [number for part in parts for number in self._likeliest(part)]

    def _likeliest(self, text: str) -> list[int]:
        """Return the likeliest pieces, by Viterbi's algorithm. A run of unknowns is one piece."""
        totals, ways = [0.0] + [-math.inf] * len(text), [(0, 0)] * (len(text) + 1)
        for start in range(len(text)):
            total = totals[start]
            if text[start] not in self.numbers and total + self.unknown_score > totals[start + 1]:
                totals[start + 1] = total + self.unknown_score
                ways[start + 1] = start, self.unknown
            for end in range(start + 1, min(start + self.longest, len(text)) + 1):
                number = self.numbers.get(text[start:end])
                if number is not None and total + self.scores[number] > totals[end]:
                    totals[end], ways[end] = total + self.scores[number], (start, number)
        found: list[int] = []
        end = len(text)
        while end:
            end, number = ways[end]
            if number != self.unknown or found[-1:] != [number]:
                found.append(number)
        return found[::-1]


def pruned_tokenizer(
    text: str, counts: np.ndarray, size: int, needed: Iterable[int]
) -> tuple[str, list[int]]:
    """Return a tokenizer's JSON with at most ``size`` pieces, and the old id of each.

    After the ``needed`` ids and all single characters come the pieces by their ``(pieces,)``
    counts, and those of equal counts by the tokenizer's own order.
    """
    stored = json.loads(text)
    model = stored["model"]
    is_unigram = model["type"] == "Unigram"
    ids = (
        {entry[0]: at for at, entry in enumerate(model["vocab"])} if is_unigram else model["vocab"]
    )
    ids |= {token["content"]: token["id"] for token in stored["added_tokens"]}
    pieces, inner = {at: piece for piece, at in ids.items()}, model.get("continuing_subword_prefix")
    merges = [
        merge.split(" ") if isinstance(merge, str) else merge for merge in model.get("merges", ())
    ]
    parts = {left + right.removeprefix(inner or ""): (left, right) for left, right in merges[::-1]}

    def with_parts(piece: str) -> set[int]:
        return {ids[piece]}.union(*map(with_parts, parts.get(piece, ())))

    kept = {*needed, *(token["id"] for token in stored["added_tokens"])}
    kept |= {at for piece, at in ids.items() if len(piece.removeprefix(inner or "")) <= 1}
    if len(kept) > size:
        raise InputError(f"lexicon_size must be at least {len(kept):,}, for the single characters")
    scores = {at: entry[1] for at, entry in enumerate(model["vocab"])} if is_unigram else {}
    for at in sorted(pieces, key=lambda at: (-counts[at], -scores.get(at, 0), at)):
        if len(kept) + len(new := with_parts(pieces[at]) - kept) <= size:
            kept |= new
    rows = {old: row for row, old in enumerate(sorted(kept))}
    if is_unigram:
        model["vocab"] = [[pieces[old], scores.get(old, 0.0)] for old in rows]
        model["unk_id"] = rows.get(model["unk_id"])
    else:
        model["vocab"] = {pieces[old]: row for old, row in rows.items()}
    if merges:
        whole = ((left, right, left + right.removeprefix(inner or "")) for left, right in merges)
        model["merges"] = [merge[:2] for merge in whole if all(ids[part] in rows for part in merge)]
    for token in stored["added_tokens"]:
        token["id"] = rows[token["id"]]
    stored["post_processor"] = None  # It names old ids, and we add the symbols ourselves.
    return json.dumps(stored, ensure_ascii=False), list(rows)


class Windows(NamedTuple):
    """The pieces of several sentences, laid end to end in windows.

    A sentence takes one window, or several that overlap if it is too long for the model.
    """

    pieces: np.ndarray  # (pieces,) ids, window after window
    sizes: np.ndarray  # (windows,)
    owners: np.ndarray  # (pieces,), each one's word, or -1
    is_first: np.ndarray  # (pieces,), true at a word's first
    edges: np.ndarray  # (words, 2), each word's first and last piece

    @property
    def positions(self) -> np.ndarray:
        """``(pieces,)``, each one's place in its window."""
        return _ranks(self.sizes)


def windows_of(words: Sequence[list[int]], lengths: np.ndarray, symbols: Symbols) -> Windows:
    """Lay sentences of these lengths out in windows. ``words`` has each word's pieces."""
    opening, closing, *_, max_length = symbols
    counts = np.fromiter(map(len, words), np.int64, len(words))
    text, ends = np.fromiter(chain.from_iterable(words), np.int64), counts.cumsum()
    totals = np.add.reduceat(counts, lengths.cumsum() - lengths)
    offsets, overhang, stride = (
        totals.cumsum() - totals,
        (totals - max_length).clip(0),
        max(1, max_length // 2),
    )
    window_counts = -(-overhang // stride) + 1
    sentences = np.arange(len(lengths)).repeat(window_counts)
    firsts = np.minimum(_ranks(window_counts) * stride, overhang[sentences])
    spans = np.minimum(totals, max_length)[sentences]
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
    sentence_of = np.arange(len(lengths)).repeat(lengths)[:, None]
    edges = np.column_stack([ends - counts, ends - 1]) - offsets[sentence_of]
    chosen = (window_counts.cumsum() - window_counts)[sentence_of]
    if overhang.any():
        early, last = edges - (max_length - 1) / 2, chosen + window_counts[sentence_of] - 1
        chosen = np.minimum(chosen + (early // stride).astype(np.int64).clip(0), last)
        later = np.minimum(chosen + 1, last)
        chosen = np.where(abs(early - firsts[later]) < abs(early - firsts[chosen]), later, chosen)
    return Windows(pieces, sizes, owners, is_first, starts[chosen] + edges - firsts[chosen])


def _ranks(sizes: np.ndarray) -> np.ndarray:
    """Count from 0 in each of the runs with these sizes."""
    return np.arange(sizes.sum()) - (sizes.cumsum() - sizes).repeat(sizes)


class Affixes(Caching):
    """The affixes that have a row in a table. Row 0 stands for any other."""

    def __init__(self, names: Sequence[str] = ()) -> None:
        self.rows = {name: row for row, name in enumerate(names, 1)}

    def extended(self, forms: Mapping[str, int], size: int) -> "Affixes":
        """Add a text's commonest affixes, up to ``size`` in all. ``forms`` counts its words."""
        counts: Counter[str] = Counter()
        for form, count in forms.items():
            for name in affixes_of(form):
                counts[name] += count
        common = (name for name, count in counts.most_common() if count >= _LEAST_AFFIX_COUNT)
        new = [name for name in common if name not in self.rows]
        return Affixes([*self.rows, *new[: max(0, size - len(self.rows))]])

    def look_up(self, forms: Iterable[str]) -> np.ndarray:
        """Return ``(forms, SLOTS)`` rows."""
        return np.array([*map(self.cached(self._rows), forms)], np.int64).reshape(-1, SLOTS)

    def _rows(self, form: str) -> list[int]:
        rows = [self.rows.get(name, 0) for name in affixes_of(form)]
        return rows + [0] * (SLOTS - len(rows))


def affixes_of(form: str) -> list[str]:
    """Return a word's case, the whole word, its prefixes and its suffixes.

    A space marks the word's edge, so "Cat" gives "Aa", " cat ", " c", " ca", "t " and "at ".
    """
    word = visible(form).lower().replace("\u2019", "'")
    case = "AA" if form.isupper() else "Aa" if form[:1].isupper() else "aa"
    prefixes = (f" {word[:size]}" for size in range(1, min(_LONGEST_PREFIX + 1, len(word))))
    suffixes = (f"{word[-size:]} " for size in range(1, min(_LONGEST_SUFFIX + 1, len(word))))
    return [case, f" {word} ", *prefixes, *suffixes]

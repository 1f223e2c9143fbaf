"""Word lists and pointwise mutual information, for languages whose spaces do not show words."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .characters import points_and_kinds
from .linear import HashedTable

COLUMNS = "word_to word_from word_across bond best_to best_from regret rarity"
"""The lengths of the longest known words that end before a row, start at it, and run across its
start; the PMI of the letters or syllables on either side; and what the likeliest cut into a
dictionary's words says, as :func:`kernels.word_lists.cheapest_words` describes."""

_MULTIPLIER = np.uint32(0x9E3779B1)
_FOLDS = 8
_LEAST_PAIRS = 2


class WordLists:
    """The words of the training text and of any dictionary, and the PMI of neighbouring letters.

    A word's value has a bit for each eighth of the training text that it occurs in. In training a
    word is known only from the other eighths, so that as many words are new as will be in use.
    """

    def __init__(self) -> None:
        self.words, self.pmi, self.dictionary = HashedTable(), HashedTable(), HashedTable()
        self._is_compiled = False

    def compile_kernels(self) -> None:
        """Do so with a service's first text, so that its first Chinese one does not stall."""
        if not self._is_compiled and len(self.words.keys) > 1:
            self._is_compiled, nothing = True, np.zeros((0, 2), np.uint32)
            self.describe(nothing[:, 0], np.ones(1, bool), nothing, 0, False)

    def describe(
        self,
        letters: np.ndarray,
        may_cut: np.ndarray,
        pairs: np.ndarray,
        seed: int,
        in_training: bool,
    ) -> np.ndarray:
        """Return ``(rows, 8)`` cells, given ``(rows,)`` letters and ``(rows, 2)`` pairs.

        ``may_cut`` is ``(rows + 1,)``, true where a word can start or end.
        """
        from ..kernels.word_lists import LONGEST_WORD, cheapest_words, match_words

        count, letters = len(letters), np.ascontiguousarray(letters)
        known, listed = (np.zeros((count + 1, cells), np.int64) for cells in (3, 4))
        others = ~_fold_bits(count) if in_training else np.full(count, 255, np.uint8)
        match_words(letters, may_cut, seed, (self.words.keys, self.words.values), others, known)
        if self.dictionary[np.uint32(seed)] or not count:
            workspace = np.zeros((count + 1, 4 + LONGEST_WORD), np.int32)
            dictionary = self.dictionary.keys, self.dictionary.values
            cheapest_words(letters, seed, dictionary, workspace, listed)
        return np.column_stack([known[:-1], self.pmi[_keys(pairs, seed)], listed[:-1]])

    def add_words(self, letters: np.ndarray, spans: np.ndarray, seed: int) -> None:
        """``spans`` are the ``(words, 2)`` starts and ends of a training text's words."""
        values = dict(self.words.items())
        bits = _fold_bits(len(letters))
        for key, bit in zip(_hashes(letters, spans, seed), bits[spans[:, 0]].tolist(), strict=True):
            values[key] = values.get(key, 0) | bit
        self.words = HashedTable(values)

    def add_dictionary(self, counts: Mapping[str, int], seed: int) -> None:
        """Keep each word's cost, in nats. The empty word marks that the language has any."""
        sizes, total = np.array([*map(len, counts)]), sum(counts.values())
        spans = np.column_stack([sizes.cumsum() - sizes, sizes.cumsum()])
        keys = _hashes(points_and_kinds("".join(counts))[0], spans, seed)
        costs = np.log(total / np.array([*counts.values()])).round().clip(1).astype(int).tolist()
        added = dict(zip(keys, costs, strict=True))
        self.dictionary = HashedTable(dict(self.dictionary.items()) | added | {seed: 1})

    def add_pmi(self, pairs: np.ndarray, seed: int) -> None:
        """Learn from the ``(places, 2)`` neighbours in any text, by their mutual information."""
        keys, firsts, counts = np.unique(_keys(pairs, seed), return_index=True, return_counts=True)
        lefts, rights = (_counts(side)[firsts] for side in pairs.T)
        information = np.log(counts * len(pairs) / (lefts * rights)).clip(-1, 8)
        values = 1 + np.rint(information + 1) * 3 + np.log(counts / 2).clip(0, 2.9) // 1
        kept = counts >= _LEAST_PAIRS
        old = dict(self.pmi.items())
        self.pmi = HashedTable(
            old | dict(zip(keys[kept].tolist(), values[kept].astype(int).tolist(), strict=True))
        )

    def arrays(self) -> dict[str, np.ndarray]:
        return (
            self.words.arrays("words")
            | self.pmi.arrays("bonds")
            | self.dictionary.arrays("dictionary")
        )

    def restore(self, stored: Mapping[str, Any]) -> None:
        self.words, self.pmi = (HashedTable.stored(stored, name) for name in ("words", "bonds"))
        if "dictionary.values" in stored:
            self.dictionary = HashedTable.stored(stored, "dictionary")


def _hashes(letters: np.ndarray, spans: np.ndarray, seed: int) -> list[int]:
    """Return the hash of each of the ``(words, 2)`` spans of a text."""
    hashes, sizes = np.full(len(spans), seed, np.uint32), spans[:, 1] - spans[:, 0]
    for offset in range(sizes.max(initial=0)):
        (longer,) = (sizes > offset).nonzero()
        hashes[longer] = _extended(hashes[longer], letters[spans[longer, 0] + offset])
    return hashes.tolist()


def _extended(hashes: np.ndarray, letters: np.ndarray) -> np.ndarray:
    hashes = (hashes ^ letters) * _MULTIPLIER
    return hashes ^ (hashes >> 15)


def _keys(pairs: np.ndarray, seed: int) -> np.ndarray:
    return _extended(_extended(np.full(len(pairs), seed, np.uint32), pairs[:, 0]), pairs[:, 1])


def _counts(values: np.ndarray) -> np.ndarray:
    _, inverse, counts = np.unique(values, return_inverse=True, return_counts=True)
    return counts[inverse]


def _fold_bits(count: int) -> np.ndarray:
    return (1 << np.arange(count) * _FOLDS // max(1, count)).astype(np.uint8)

"""Word lists and pointwise mutual information, for languages whose spaces do not show words."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .linear import HashedTable

COLUMNS = "word_to word_from word_across bond"
"""The lengths of the longest known words that end before a row, start at it, and run across its
start; and the PMI of the letters or syllables on either side."""

_LONGEST_WORD, _LONGEST_TOLD = 20, 6
_MULTIPLIER = np.uint32(0x9E3779B1)
_FOLDS = 8
_LEAST_PAIRS = 2


class WordLists:
    """The known words of the training text, and the PMI of neighbouring letters or syllables.

    A word's value has a bit for each eighth of the training text that it occurs in. In training a
    word is known only from the other eighths, so that as many words are new as will be in use.
    """

    def __init__(self) -> None:
        self.words, self.pmi = HashedTable(), HashedTable()

    def describe(
        self,
        letters: np.ndarray,
        may_cut: np.ndarray,
        pairs: np.ndarray,
        seed: int,
        in_training: bool,
    ) -> np.ndarray:
        """Return ``(rows, 4)`` cells, given ``(rows,)`` letters and ``(rows, 2)`` pairs.

        ``may_cut`` is ``(rows + 1,)``, true where a word can start or end.
        """
        cells, count = np.zeros((len(letters) + 1, 4), np.uint32), len(letters)
        others = ~_fold_bits(count) if in_training else np.full(count, 255, np.uint8)
        hashes = np.full(count, seed, np.uint32)
        for size in range(1, min(_LONGEST_WORD, count) + 1):
            hashes = _extended(hashes[: count - size + 1], letters[size - 1 :])
            (starts,) = (may_cut[: count - size + 1] & may_cut[size:]).nonzero()
            starts = starts[self.words[hashes[starts]] & others[starts] != 0]
            cells[starts + size, 0] = cells[starts, 1] = min(size, _LONGEST_TOLD)
            cells[starts[:, None] + np.arange(1, size), 2] = min(size, _LONGEST_TOLD)
        cells[:-1, 3] = self.pmi[_keys(pairs, seed)]
        return cells[:-1]

    def add_words(self, letters: np.ndarray, spans: np.ndarray, seed: int) -> None:
        """``spans`` are the ``(words, 2)`` starts and ends of a training text's words."""
        values = dict(self.words.items())
        bits, sizes = _fold_bits(len(letters)), spans[:, 1] - spans[:, 0]
        for size in range(1, _LONGEST_WORD + 1):
            starts = spans[sizes == size, 0]
            hashes = np.full(len(starts), seed, np.uint32)
            for offset in range(size):
                hashes = _extended(hashes, letters[starts + offset])
            for key, bit in zip(hashes.tolist(), bits[starts].tolist(), strict=True):
                values[key] = values.get(key, 0) | bit
        self.words = HashedTable(values)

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
        return self.words.arrays("words") | self.pmi.arrays("bonds")

    def restore(self, stored: Mapping[str, Any]) -> None:
        self.words, self.pmi = (HashedTable.stored(stored, name) for name in ("words", "bonds"))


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

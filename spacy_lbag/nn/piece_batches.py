"""Padded batches of subword pieces."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..corpus.indexed import IndexedText, padded_places
from ..runtime.pieces import Symbols, windows_of
from .word_input import moved, word_mask


class PieceBatch(NamedTuple):
    """Padded windows of subword pieces, with the words that the pieces belong to.

    A sentence takes one window, or several that overlap if it is too long for the model.
    """

    pieces: Tensor  # (windows, m) ids
    is_piece: Tensor  # (windows, m), false at padding
    owners: Tensor  # (windows, m), each piece's word among the batch * n; that many for none
    edges: Tensor  # (batch, n, 2), each word's first and last piece among the windows * m
    lengths: Tensor  # (batch,)
    is_first: Tensor  # (windows, m), true at a word's first piece
    counts: Tensor  # (batch, n), each word's pieces
    words: Tensor  # (batch, n), equal where the forms are
    mask: Tensor  # (), the id of the piece that hides another
    affixes: Tensor  # (batch, n, slots) rows, without any slot if the encoder has no affixes

    @property
    def is_word(self) -> Tensor:
        return word_mask(self.lengths, self.edges.shape[1])

    def to(self, device: torch.device | str) -> "PieceBatch":
        return PieceBatch(*(moved(tensor, device) for tensor in self))

    def by_piece(self, values: Tensor) -> Tensor:
        """Map ``(batch, n)`` values of words to ``(windows, m)``, with 0 for a piece of none."""
        return functional.pad(values.flatten(), (0, 1))[self.owners]

    def masked(self, chosen: Tensor) -> "PieceBatch":
        """Hide the pieces of the ``(batch, n)`` chosen words."""
        pieces = torch.where(self.by_piece(chosen), self.mask, self.pieces)
        return self._replace(
            pieces=pieces, affixes=self.affixes * ~chosen.view_as(self.counts)[..., None]
        )


class PiecedText(NamedTuple):
    """A text whose distinct forms have been tokenized into subword pieces."""

    text: IndexedText
    pieces: list[list[int]]  # of each distinct form
    symbols: Symbols
    affixes: np.ndarray | None = None  # (distinct forms, slots)

    @property
    def sizes(self) -> np.ndarray:
        """The sentences' sizes by their pieces, which can differ threefold for as many words."""
        text, (opening, closing, *_) = self.text, self.symbols
        by_word = np.array([len(pieces) for pieces in self.pieces], np.int64)[text.tokens]
        counts = np.add.reduceat(by_word, text.starts) + len(opening + closing)
        return counts * len(text.tokens) / max(1, counts.sum())

    def batch(self, sentences: np.ndarray) -> PieceBatch:
        word_places, is_word = self.text.places(sentences)
        tokens, lengths = self.text.tokens[word_places], self.text.lengths[sentences]
        words = [self.pieces[token] for token in tokens[is_word].tolist()]
        windows = windows_of(words, lengths, self.symbols)
        places, is_piece = padded_places(windows.sizes.cumsum() - windows.sizes, windows.sizes)
        edges, counts = np.zeros((*is_word.shape, 2), np.int64), np.zeros(is_word.shape, np.int64)
        edges[is_word] = np.flatnonzero(is_piece)[windows.edges]
        counts[is_word] = [len(pieces) for pieces in words]
        no_affixes = np.zeros((*tokens.shape, 0), np.int64)
        owners = np.append(np.flatnonzero(is_word), is_word.size)[windows.owners]
        arrays = (
            np.where(is_piece, windows.pieces[places], self.symbols.padding),
            is_piece,
            np.where(is_piece, owners[places], is_word.size),
            edges,
            lengths,
            windows.is_first[places] & is_piece,
            counts,
            tokens.astype(np.int64),
            np.array(self.symbols.mask),
            no_affixes if self.affixes is None else self.affixes[tokens],
        )
        return PieceBatch(*map(torch.from_numpy, arrays))

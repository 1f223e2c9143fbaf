"""Word vectors from counts of neighbours: a few seconds' work that starts the word table."""

import numpy as np
import torch
from scipy import sparse

from ..nn.encoder import Encoder
from ..nn.lexicon import EncodedText

_CONTEXT_WORDS = 2000
_OFFSETS = (-2, -1, 1, 2)
_SENTENCES_AT_ONCE = 100_000
_POWER_ITERATIONS = 3


def start_from_counts(encoder: Encoder, encoded: EncodedText, seed: int) -> None:
    """Set the word table to the main directions of the words' neighbour counts.

    This is correspondence analysis on square-rooted counts (Stratos et al. 2015). Each
    offset is counted apart, which favours syntactic likeness over topic.
    """
    table = encoder.input.words.weight
    rows, width = table.shape
    roots = _count_neighbours(encoded, rows).sqrt()
    row_sums, column_sums = (np.asarray(roots.sum(axis)).ravel() for axis in (1, 0))
    scaled = (
        sparse.diags_array(np.maximum(row_sums, 1) ** -0.5)
        @ roots
        @ sparse.diags_array(np.maximum(column_sums, 1) ** -0.5)
    )
    # The first direction only says how frequent a word is.
    vectors = _main_directions(scaled, width + 1, seed)[:, 1:]
    vectors = torch.nn.functional.normalize(vectors, dim=1) * vectors.shape[1] ** 0.5
    seen = torch.from_numpy(row_sums > 0)
    with torch.no_grad():
        table[seen, : vectors.shape[1]] = vectors[seen].to(table)


def _count_neighbours(encoded: EncodedText, rows: int) -> sparse.csr_array:
    """Return ``(rows, offsets * contexts)`` counts. The last context is a sentence's edge."""
    text = encoded.text
    edge = min(rows, _CONTEXT_WORDS)
    margin = max(_OFFSETS)
    blocks = [sparse.csr_array((rows, edge + 1), dtype=np.float32) for _ in _OFFSETS]
    for first in range(0, len(text), _SENTENCES_AT_ONCE):
        lengths = text.lengths[first : first + _SENTENCES_AT_ONCE]
        start = text.starts[first]
        words = encoded.word_ids[text.tokens[start : start + lengths.sum()]]
        # Lay the sentences out with a margin of edge symbols around each.
        places = np.arange(len(words)) + margin * np.repeat(np.arange(len(lengths)) + 1, lengths)
        contexts = np.full(places[-1] + margin + 1, edge, np.int32)
        contexts[places] = np.where(words < edge, words, 0)
        ones = np.ones(len(words), np.float32)
        for index, offset in enumerate(_OFFSETS):
            pairs = (words, contexts[places + offset])
            blocks[index] += sparse.csr_array((ones, pairs), shape=blocks[index].shape)
    return sparse.hstack(blocks, format="csr")


def _main_directions(matrix: sparse.csr_array, count: int, seed: int) -> torch.Tensor:
    """Return up to ``count`` left singular vectors, ``(rows, count)``, by randomised SVD.

    SciPy's own solvers take several times as long, and need ``count`` below the rank.
    """
    random = np.random.default_rng(seed)
    right = random.standard_normal((matrix.shape[1], count + count // 2), np.float32)
    for _ in range(_POWER_ITERATIONS):
        right = torch.linalg.qr(torch.from_numpy(matrix.T @ (matrix @ right))).Q.numpy()
    return torch.linalg.svd(torch.from_numpy(matrix @ right), full_matrices=False).U[:, :count]

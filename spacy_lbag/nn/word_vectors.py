"""Starting a word table from counts of neighbours, or from static vectors."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import torch
from scipy import sparse

from ..corpus.indexed import IndexedText
from ..corpus.vectors import Vectors
from ..progress import activity
from ..runtime.lexicon import FIRST_WORD, EncoderSizes
from .word_encoder import Encoder
from .word_input import EncodedText

logger = logging.getLogger(__name__)

_CONTEXT_WORDS = 2000
_OFFSETS = (-2, -1, 1, 2)
# More would add little, and memory would grow with the corpus.
_MOST_WORDS = 16_000_000
_POWER_ITERATIONS = 3


@activity("Counting word vectors")
def start_from_counts(encoder: Encoder, texts: Iterable[IndexedText], seed: int) -> None:
    """Set the word table to the main directions of the words' neighbour counts.

    This is correspondence analysis on square-rooted counts (Stratos et al. 2015). Each
    offset is counted apart, which favours syntactic similarity over topic.
    """
    table = encoder.word_table.weight
    rows, width = table.shape
    roots = _count_neighbours(map(encoder.lexicon.encode, texts), rows).sqrt()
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


def _count_neighbours(texts: Iterable[EncodedText], rows: int) -> sparse.csr_array:
    """Return ``(rows, offsets * contexts)`` counts. The last context is a sentence's edge."""
    edge = min(rows, _CONTEXT_WORDS)
    margin = max(_OFFSETS)
    blocks = [sparse.csr_array((rows, edge + 1), dtype=np.float32) for _ in _OFFSETS]
    total = 0
    for encoded in texts:
        lengths, words = encoded.text.lengths, encoded.word_ids[encoded.text.tokens]
        # Lay the sentences out with a margin of edge symbols around each.
        places = np.arange(len(words)) + margin * np.repeat(np.arange(len(lengths)) + 1, lengths)
        contexts = np.full(places[-1] + margin + 1, edge, np.int32)
        contexts[places] = np.where(words < edge, words, 0)
        ones = np.ones(len(words), np.float32)
        for index, offset in enumerate(_OFFSETS):
            pairs = (words, contexts[places + offset])
            blocks[index] += sparse.csr_array((ones, pairs), shape=blocks[index].shape)
        if (total := total + len(words)) >= _MOST_WORDS:
            break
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


def encoder_from_vectors(
    sizes: EncoderSizes, counts: Counter[str], tags: Sequence[str], vectors: Vectors
) -> Encoder:
    """Return a new encoder whose word table starts from static vectors, and has their width.

    The table's words are those of the text, rare ones too if they have a vector, and then the first
    others that have one. Where it does not tell two spellings apart, the first one's vector is
    used.
    """
    lexicon = sizes.lexicon(counts, tags)
    in_text: Counter[str] = Counter()
    for form, count in counts.items():
        in_text[lexicon.key(form)] += count
    found: dict[str, np.ndarray] = {}
    for word, vector in vectors:
        key = lexicon.key(word)
        if key not in found and (key in in_text or len(found) < sizes.lexicon_size):
            found[key] = vector()
    covered = [key for key, _ in in_text.most_common() if key in found]
    words = list(dict.fromkeys([*lexicon.words, *covered, *found]))[: sizes.lexicon_size]
    rows = [row for row, word in enumerate(words) if word in found]
    width = len(next(iter(found.values())))
    encoder = Encoder(replace(sizes, word_width=width), lexicon.with_words(words))
    if rows:
        table = torch.from_numpy(np.stack([found[words[row]] for row in rows]))
        # Scaled as a whole, to the size of the random rows around them.
        scaled = table / table.square().mean().sqrt().clamp(min=1e-12)
        encoder.word_table.weight.data[torch.tensor(rows) + FIRST_WORD] = scaled
    share = sum(in_text[key] for key in covered) / max(1, in_text.total())
    logger.info("The vectors cover %.1f%% of the text's words", 100 * share)
    return encoder

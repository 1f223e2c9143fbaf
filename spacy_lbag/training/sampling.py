"""Endless, reproducible streams of batches."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..corpus.indexed import IndexedText, batch_by_length

_POOL_SENTENCES, _WEIGHTED_POOL_SENTENCES = 20_000, 200_000
# The sentences of one batch differ by about this factor in their subword pieces per word.
_BAND_OF_PIECES_A_WORD = 1.15
# How many occurrences it takes before a word's frequency in the sample is believed.
_SMOOTHING = 3.0
_MOST_DEVIATIONS = 2.5


class ShardSize(NamedTuple):
    """The size of a shard in ``words``, padding included, or else in ``sentences``."""

    words: int
    sentences: int | None = None

    def group(
        self, drawn: np.ndarray, lengths: np.ndarray, random: np.random.Generator
    ) -> list[np.ndarray]:
        """Group the drawn sentence numbers by length, and return the groups in random order."""
        if self.sentences:
            order = np.argsort(lengths[drawn], kind="stable")
            groups = np.array_split(order, math.ceil(len(order) / self.sentences))
        else:
            groups = batch_by_length(lengths[drawn], self.words)
        return [drawn[groups[index]] for index in random.permutation(len(groups))]


def batch_stream(lengths: np.ndarray, size: ShardSize, seed: int) -> Iterator[np.ndarray]:
    """Yield the sentence numbers of batches of like length. Every sentence comes once an epoch."""
    random = np.random.default_rng(seed)
    while True:
        order = random.permutation(len(lengths))
        for first in range(0, len(order), _POOL_SENTENCES):
            yield from size.group(order[first : first + _POOL_SENTENCES], lengths, random)


def mixed_stream(
    lengths: np.ndarray, corpus_sizes: Sequence[int], size: ShardSize, seed: int
) -> Iterator[np.ndarray]:
    """Yield batches from one corpus each, where the corpora's sentences follow one another.

    Each corpus is sampled in proportion to the square root of its words, so that a large one does
    not drown a small one.
    """
    firsts = np.cumsum(corpus_sizes) - corpus_sizes
    corpora = np.split(lengths, firsts[1:])
    streams = [batch_stream(corpus, size, seed) for corpus in corpora]
    shares, counts = np.sqrt([corpus.sum() for corpus in corpora]), np.zeros(len(corpora))
    while True:
        turn = (counts / shares).argmin()
        counts[turn] += 1
        yield firsts[turn] + next(streams[turn])


def weighted_stream(
    words: np.ndarray,
    lengths: np.ndarray,
    corpus_sizes: Sequence[int],
    weights: np.ndarray,
    size: ShardSize,
    seed: int,
) -> Iterator[np.ndarray]:
    """Yield batches from one corpus each, with every sentence as often as its weight says.

    ``words``, ``lengths`` and ``weights`` are ``(sentences,)``. Across languages a sentence's words
    tell little of its length in pieces, so a batch is alike in both.
    """
    random = np.random.default_rng(seed)
    corpora = np.arange(len(corpus_sizes)).repeat(corpus_sizes)
    bands = np.rint(np.log(lengths / words) / np.log(_BAND_OF_PIECES_A_WORD))
    groups, costs = corpora + len(corpus_sizes) * bands, (words + lengths) / 2
    while True:
        counts = (weights + random.random(len(weights))).astype(np.int64)
        order = random.permutation(np.arange(len(lengths)).repeat(counts))
        for first in range(0, len(order), _WEIGHTED_POOL_SENTENCES):
            pool = order[first : first + _WEIGHTED_POOL_SENTENCES]
            parts = (pool[groups[pool] == group] for group in np.unique(groups[pool]))
            batches = [batch for part in parts for batch in size.group(part, costs, random)]
            yield from (batches[index] for index in random.permutation(len(batches)))


def similarity_weights(text: IndexedText, sample: IndexedText, strength: float) -> np.ndarray:
    """Return ``(sentences,)`` probabilities that favour sentences like the sample's.

    A sentence scores the mean log-ratio of its words' frequencies in the sample and in
    the text (Moore and Lewis 2010). Each standard deviation of that score multiplies its
    weight by ``exp(strength)``, up to a limit.
    """
    if not strength:  # Counting a large sample would take a tenth of a teacher's time.
        return np.full(len(text), 1 / len(text))
    in_sample = sample.counts()
    observed = np.array([in_sample.get(form, 0) for form in text.forms])
    expected = np.bincount(text.tokens) * (len(sample.tokens) / len(text.tokens))
    ratios = np.log((observed + _SMOOTHING) / (expected + _SMOOTHING)).astype(np.float32)
    scores = np.add.reduceat(ratios[text.tokens], text.starts) / (text.lengths + 2)
    deviations = (scores - scores.mean()) / max(scores.std(), 1e-6)
    weights = np.exp(strength * deviations.clip(max=_MOST_DEVIATIONS))
    return weights / weights.sum()


def similarity_order(
    text: IndexedText, sample: IndexedText, strength: float, random: np.random.Generator
) -> np.ndarray:
    """Return all the sentence numbers, drawn by :func:`similarity_weights` without replacement."""
    # The key is that of Efraimidis and Spirakis (2006).
    return np.argsort(
        random.exponential(size=len(text)) / similarity_weights(text, sample, strength)
    )

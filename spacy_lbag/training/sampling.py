"""Endless, reproducible streams of batches."""

from collections.abc import Iterator, Sequence

import numpy as np

from ..nn.text import IndexedText, batch_by_length

_POOL_SENTENCES = 20_000
# How many occurrences it takes before a word's frequency in the sample is believed.
_SMOOTHING = 3.0
_MOST_DEVIATIONS = 2.5


def batch_stream(
    lengths: np.ndarray, batch_words: int, seed: int, weights: np.ndarray | None = None
) -> Iterator[np.ndarray]:
    """Yield the sentence numbers of batches of like length, in random order.

    Without ``weights`` every sentence comes once an epoch; with them, in proportion.
    """
    random = np.random.default_rng(seed)
    while True:
        if weights is None:
            order = random.permutation(len(lengths))
        else:
            order = random.choice(len(lengths), min(len(lengths), _POOL_SENTENCES), p=weights)
        for first in range(0, len(order), _POOL_SENTENCES):
            pool = order[first : first + _POOL_SENTENCES]
            batches = batch_by_length(lengths[pool], batch_words)
            for index in random.permutation(len(batches)):
                yield pool[batches[index]]


def mixed_stream(
    lengths: np.ndarray, corpus_sizes: Sequence[int], batch_words: int, seed: int
) -> Iterator[np.ndarray]:
    """Yield batches from one corpus each, where the corpora's sentences follow one another.

    A corpus's share goes with the root of its words, so that a small one is not drowned.
    """
    firsts = np.cumsum(corpus_sizes) - corpus_sizes
    corpora = np.split(lengths, firsts[1:])
    streams = [batch_stream(own, batch_words, seed) for own in corpora]
    shares, counts = np.sqrt([own.sum() for own in corpora]), np.zeros(len(corpora))
    while True:
        turn = (counts / shares).argmin()
        counts[turn] += 1
        yield firsts[turn] + next(streams[turn])


def likeness_weights(text: IndexedText, sample: IndexedText, strength: float) -> np.ndarray:
    """Return ``(sentences,)`` probabilities that favour sentences like the sample's.

    A sentence scores the mean log-ratio of its words' frequencies in the sample and in
    the text (Moore and Lewis 2010). Each standard deviation of that score multiplies its
    weight by ``exp(strength)``, up to a limit.
    """
    in_sample = dict(zip(sample.forms, np.bincount(sample.tokens).tolist(), strict=True))
    observed = np.array([in_sample.get(form, 0) for form in text.forms])
    expected = np.bincount(text.tokens) * (len(sample.tokens) / len(text.tokens))
    ratios = np.log((observed + _SMOOTHING) / (expected + _SMOOTHING)).astype(np.float32)
    scores = np.add.reduceat(ratios[text.tokens], text.starts) / (text.lengths + 2)
    deviations = (scores - scores.mean()) / max(scores.std(), 1e-6)
    weights = np.exp(strength * deviations.clip(max=_MOST_DEVIATIONS))
    return weights / weights.sum()

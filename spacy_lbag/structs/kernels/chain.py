"""Forward-backward and Viterbi for tag chains."""

import math

import numpy as np

from . import kernel


@kernel
def sum_chains(
    scores: np.ndarray, transitions: np.ndarray, lengths: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return log-partitions, tag marginals and expected transition counts.

    ``scores`` is ``(batch, n, tags)`` and ``transitions`` is ``(batch, tags, tags)``.
    """
    batch_size, longest, tag_count = scores.shape
    log_partition = np.empty(batch_size)
    marginals = np.zeros(scores.shape)
    counts = np.zeros(transitions.shape)
    forward = np.empty((longest, tag_count))
    # before[word, tag] is the distribution of the previous tag, given this one.
    before = np.empty((longest, tag_count, tag_count))
    for index in range(batch_size):
        last = lengths[index] - 1
        forward[0] = scores[index, 0]
        for word in range(1, last + 1):
            for tag in range(tag_count):
                for previous in range(tag_count):
                    before[word, tag, previous] = (
                        forward[word - 1, previous] + transitions[index, previous, tag]
                    )
                forward[word, tag] = scores[index, word, tag] + _normalise(before[word, tag])
        marginals[index, last] = forward[last]
        log_partition[index] = _normalise(marginals[index, last])
        for word in range(last, 0, -1):
            for tag in range(tag_count):
                for previous in range(tag_count):
                    pair = marginals[index, word, tag] * before[word, tag, previous]
                    counts[index, previous, tag] += pair
                    marginals[index, word - 1, previous] += pair
    return log_partition, marginals, counts


@kernel
def _normalise(values: np.ndarray) -> float:
    """Turn scores into probabilities in place, and return their log-sum-exp."""
    best = values.max()
    total = 0.0
    for index in range(len(values)):
        values[index] = math.exp(values[index] - best) if values[index] > -math.inf else 0.0
        total += values[index]
    if total == 0:
        return -math.inf
    values /= total
    return best + math.log(total)


@kernel
def best_chains(scores: np.ndarray, transitions: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Map ``(batch, n, tags)`` scores and ``(tags, tags)`` transitions to ``(batch, n)`` tags."""
    batch_size, longest, tag_count = scores.shape
    tags = np.zeros((batch_size, longest), np.int64)
    best = np.empty((longest, tag_count))
    back = np.zeros((longest, tag_count), np.int64)
    for index in range(batch_size):
        last = lengths[index] - 1
        best[0] = scores[index, 0]
        for word in range(1, last + 1):
            best[word] = -math.inf
            for previous in range(tag_count):
                for tag in range(tag_count):
                    score = best[word - 1, previous] + transitions[previous, tag]
                    if score > best[word, tag]:
                        best[word, tag] = score
                        back[word, tag] = previous
            best[word] += scores[index, word]
        if best[last].max() == -math.inf:
            raise ValueError("the forbidden tags and transitions leave no sequence")
        tags[index, last] = best[last].argmax()
        for word in range(last, 0, -1):
            tags[index, word - 1] = back[word, tags[index, word]]
    return tags

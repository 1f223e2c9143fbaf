"""Forward-backward, Viterbi and sampling for tag chains.

``scores`` is ``(batch, n, tags)``, and ``transitions`` is ``(batch, previous, next)``, or one
such matrix for the whole batch.
"""

import math

import numpy as np

from .compiling import kernel, lean_kernel
from .semirings import LOGARITHMIC, combine, pick, spread


@kernel
def sums(
    scores: np.ndarray, transitions: np.ndarray, lengths: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return log-partitions, tag marginals and expected transition counts."""
    log_partition = np.empty(len(scores))
    marginals = np.zeros(scores.shape)
    counts = np.zeros(transitions.shape)
    nothing = np.zeros(scores.shape[2])
    for index in range(len(scores)):
        last, mass = lengths[index] - 1, marginals[index]
        into = transitions[index % len(transitions)].T.copy()
        arriving, forward = _fill(scores[index], into, last, LOGARITHMIC)
        total = log_partition[index] = combine(forward[last], nothing, LOGARITHMIC)
        if total == -math.inf:
            continue
        for tag in range(len(into)):
            mass[last, tag] = math.exp(forward[last, tag] - total)
        counts_into = np.zeros(into.shape)
        for word in range(last, 0, -1):
            for tag in range(len(into)):
                spread(
                    forward[word - 1], into[tag], arriving[word, tag], mass[word, tag],
                    mass[word - 1], counts_into[tag], LOGARITHMIC,
                )  # fmt: skip
        for previous, tag in np.ndindex(into.shape):
            counts[index % len(counts), previous, tag] += counts_into[tag, previous]
    return log_partition, marginals, counts


def best(
    scores: np.ndarray, transitions: np.ndarray, lengths: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the best tags and their totals, by Viterbi's algorithm."""
    tags, totals = np.zeros(scores.shape[:2], np.int64), np.empty(len(scores))
    workspace = np.empty(scores.shape[1:]), np.empty(scores.shape[1:], np.int64)
    _viterbi(scores, transitions, lengths, workspace, tags, totals)
    return tags, totals


@lean_kernel
def _viterbi(
    scores: np.ndarray,
    transitions: np.ndarray,
    lengths: np.ndarray,
    workspace: tuple,
    tags: np.ndarray,
    totals: np.ndarray,
) -> None:
    (forward, before), count = workspace, scores.shape[2]
    for index in range(len(scores)):
        matrix, last = index % len(transitions), lengths[index] - 1
        for word in range(last + 1):
            for tag in range(count):
                choice, highest = 0, 0.0
                for previous in range(count * (word > 0)):
                    total = forward[word - 1, previous] + transitions[matrix, previous, tag]
                    if previous == 0 or total > highest:
                        choice, highest = previous, total
                forward[word, tag], before[word, tag] = highest + scores[index, word, tag], choice
        choice = 0
        for tag in range(count):
            choice = tag if forward[last, tag] > forward[last, choice] else choice
        totals[index] = forward[last, choice]
        for word in range(last, -1, -1):
            tags[index, word], choice = choice, before[word, choice]


@kernel
def samples(
    scores: np.ndarray, transitions: np.ndarray, lengths: np.ndarray, count: int, seed: int
) -> np.ndarray:
    """Return ``(count, batch, n)`` tags, drawn from the distribution."""
    np.random.seed(seed)
    tags = np.zeros((count, len(scores), scores.shape[1]), np.int64)
    for index in range(len(scores)):
        into = transitions[index % len(transitions)].T.copy()
        forward = _fill(scores[index], into, lengths[index] - 1, LOGARITHMIC)[1]
        for draw in range(count):
            _go_back(forward, into, LOGARITHMIC, tags[draw, index])
    return tags


@kernel
def _fill(
    scores: np.ndarray, into: np.ndarray, last: int, semiring: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the totals of the paths to each word and tag: without its own score, and with it."""
    arriving = np.zeros((last + 1, len(into)))
    forward = scores[: last + 1].copy()
    for word in range(1, last + 1):
        for tag in range(len(into)):
            arriving[word, tag] = combine(forward[word - 1], into[tag], semiring)
            forward[word, tag] += arriving[word, tag]
    return arriving, forward


@kernel
def _go_back(forward: np.ndarray, into: np.ndarray, semiring: int, tags: np.ndarray) -> None:
    onward = np.zeros(len(into))
    for word in range(len(forward) - 1, -1, -1):
        tags[word] = pick(forward[word], onward, semiring)
        onward = into[tags[word]]

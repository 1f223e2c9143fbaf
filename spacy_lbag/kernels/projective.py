"""Projective single-root trees: Eisner's chart (1996), for sums, best trees and draws.

The chart has four ``(size, size)`` tables. ``by_head[head, end]`` is a head with all its
descendants on one side, out to ``end``; ``by_end`` is its transpose, so that every sum runs
along rows. ``facing[left, right]`` is two such spans that meet, and ``arcs[head, dependent]``
adds the arc between their heads. The root joins only the whole sentence, so it has one child.
"""

import math

import numpy as np

from .compiling import kernel
from .semirings import LINEAR, LOGARITHMIC, MAXIMUM, combine, pick, shifted_arcs, spread, times

# No weight exceeds 1, so what underflows, below exp(-708), is magnified at most by the number
# of trees. That is under exp(1.91) a word. A total far above the product has lost nothing.
_LEAST_SAFE_LOG_TOTAL = -640.0
_LOG_TREES_PER_WORD = 1.91


@kernel
def sums(scores: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return log-partitions and arc marginals, by the inside-outside algorithm.

    It multiplies plain weights, and starts again with logarithms where float64 is too narrow.
    """
    log_partition = np.empty(len(scores))
    marginals = np.zeros(scores.shape)
    for index in range(len(scores)):
        last = lengths[index]
        shifted, shift = shifted_arcs(scores[index], last + 1)
        semiring = LINEAR
        chart = _fill(np.exp(shifted), last, semiring)
        total = np.log(chart[0, 0, last])
        if not _LEAST_SAFE_LOG_TOTAL + _LOG_TREES_PER_WORD * last < total < math.inf:
            semiring = LOGARITHMIC
            chart = _fill(shifted, last, semiring)
            total = chart[0, 0, last]
        log_partition[index] = total + shift
        if total > -math.inf:
            _share_out(chart, last, semiring, marginals[index])
    return log_partition, marginals


@kernel
def best(scores: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the best heads and their totals, by Eisner's algorithm."""
    heads = np.zeros(scores.shape[:2], np.int64)
    totals = np.empty(len(scores))
    for index in range(len(scores)):
        chart = _fill(scores[index], lengths[index], MAXIMUM)
        totals[index] = chart[0, 0, lengths[index]]
        _descend(chart, lengths[index], MAXIMUM, heads[index])
    return heads, totals


@kernel
def samples(scores: np.ndarray, lengths: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Return ``(count, batch, n + 1)`` heads, drawn from the distribution."""
    np.random.seed(seed)
    heads = np.zeros((count, len(scores), scores.shape[1]), np.int64)
    for index in range(len(scores)):
        last = lengths[index]
        chart = _fill(shifted_arcs(scores[index], last + 1)[0], last, LOGARITHMIC)
        for draw in range(count):
            _descend(chart, last, LOGARITHMIC, heads[draw, index])
    return heads


@kernel
def _fill(weights: np.ndarray, last: int, semiring: int) -> np.ndarray:
    chart = np.full((4, last + 1, last + 1), 1.0 if semiring == LINEAR else 0.0)
    by_head, by_end, facing, arcs = chart[0], chart[1], chart[2], chart[3]
    for width in range(1, last):
        for left in range(1, last + 1 - width):
            right = left + width
            low, high = slice(left, right), slice(left + 1, right + 1)
            facing[left, right] = combine(by_head[left, low], by_head[right, high], semiring)
            arcs[left, right] = times(facing[left, right], weights[right, left], semiring)
            arcs[right, left] = times(facing[left, right], weights[left, right], semiring)
            rightward = combine(arcs[left, high], by_end[right, high], semiring)
            leftward = combine(arcs[right, low], by_end[left, low], semiring)
            by_head[left, right] = by_end[right, left] = rightward
            by_head[right, left] = by_end[left, right] = leftward
    for word in range(1, last + 1):
        arcs[0, word] = times(by_head[word, 1], weights[word, 0], semiring)
    by_head[0, last] = combine(arcs[0, 1:], by_end[last, 1:], semiring)
    return chart


@kernel
def _share_out(chart: np.ndarray, last: int, semiring: int, marginals: np.ndarray) -> None:
    """The outside pass: hand each cell's probability down to the cells that it is made of."""
    by_head, by_end, facing, arcs = chart[0], chart[1], chart[2], chart[3]
    mass = np.zeros((3, last + 1, last + 1))
    head_mass, end_mass, arc_mass = mass[0], mass[1], mass[2]
    spread(
        arcs[0, 1:], by_end[last, 1:], by_head[0, last], 1.0,
        arc_mass[0, 1:], end_mass[last, 1:], semiring,
    )  # fmt: skip
    for word in range(1, last + 1):
        head_mass[word, 1] = marginals[word, 0] = arc_mass[0, word]
    for width in range(last - 1, 0, -1):
        for left in range(1, last + 1 - width):
            right = left + width
            low, high = slice(left, right), slice(left + 1, right + 1)
            for head, end, part in (left, right, high), (right, left, low):
                spread(
                    arcs[head, part], by_end[end, part], by_head[head, end],
                    head_mass[head, end] + end_mass[end, head],
                    arc_mass[head, part], end_mass[end, part], semiring,
                )  # fmt: skip
                marginals[end, head] = arc_mass[head, end]
            spread(
                by_head[left, low], by_head[right, high], facing[left, right],
                arc_mass[left, right] + arc_mass[right, left],
                head_mass[left, low], head_mass[right, high], semiring,
            )  # fmt: skip


@kernel
def _descend(chart: np.ndarray, last: int, semiring: int, heads: np.ndarray) -> None:
    """Take spans apart from the top. Each gives its head's outermost arc, and three spans."""
    by_head, by_end, arcs = chart[0], chart[1], chart[3]
    spans = [(0, last)]
    while spans:
        head, end = spans.pop()
        if head == end:
            continue
        part = slice(head + 1, end + 1) if head < end else slice(end, head)
        dependent = part.start + pick(arcs[head, part], by_end[end, part], semiring)
        heads[dependent] = head
        spans.append((dependent, end))
        if head == 0:
            spans.append((dependent, 1))
            continue
        left, right = min(head, dependent), max(head, dependent)
        split = left + pick(
            by_head[left, left:right], by_head[right, left + 1 : right + 1], semiring
        )
        spans.append((left, split))
        spans.append((right, split + 1))

"""The sum over single-root trees, and its arc marginals.

The matrix-tree theorem gives the sum as a determinant, whose subtractions cancel when
two words strongly prefer each other. We eliminate one word at a time instead, as
Grassmann, Taksar and Heyman (1985) do for Markov chains. A word's pivot is the total
weight of its arcs to the remaining words, and each arc to it is passed on to its heads:

    weight[dependent, head] += weight[dependent, word] * weight[word, head] / pivot

Only positive terms are ever added. Root arcs are passed on but count in no pivot, which
leaves the trees with exactly one of them. The sum is the product of the pivots and the
last word's root weight. Running the elimination backwards gives the marginals, in
O(n²) memory, since a word's row and column stop changing once it is eliminated.
"""

import math

import numpy as np

from . import kernel, log_add

# Weights start at 1 or below, and only pivots below 1 can magnify an error. While their
# product stays above this, whatever underflowed is too small to show in a float64 result.
_SMALLEST_SAFE_PRODUCT = 1e-120


@kernel
def sum_trees(scores: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Map ``(batch, n + 1, n + 1)`` scores to log-partitions and marginals."""
    log_partition = np.empty(len(scores))
    marginals = np.zeros(scores.shape)
    for index in range(len(scores)):
        size = lengths[index] + 1
        total = _eliminate(scores[index], size, marginals[index])
        if math.isnan(total):
            total = _eliminate_in_log_space(scores[index], size, marginals[index])
        log_partition[index] = total
    return log_partition, marginals


@kernel
def _eliminate(scores: np.ndarray, size: int, marginals: np.ndarray) -> float:
    """Eliminate words from last to first. Return NaN where float64 is too narrow."""
    start = np.zeros((size, size))
    shift = 0.0
    for dependent in range(1, size):
        best = -math.inf
        for head in range(size):
            if head != dependent:
                best = max(best, scores[dependent, head])
        if best == -math.inf:
            return best
        shift += best
        for head in range(size):
            if head != dependent and scores[dependent, head] > -math.inf:
                start[dependent, head] = math.exp(scores[dependent, head] - best)

    weights = start.copy()
    pivots = np.empty(size)
    product = 1.0
    for word in range(size - 1, 0, -1):
        pivots[word] = weights[word, 1:word].sum() if word > 1 else weights[1, 0]
        product *= min(1.0, pivots[word])
        if product < _SMALLEST_SAFE_PRODUCT:
            return math.nan
        for dependent in range(1, word):
            share = weights[dependent, word] / pivots[word]
            for head in range(word):
                weights[dependent, head] += share * weights[word, head]

    # gradient[dependent, head] is the log-partition's derivative by that weight.
    gradient = np.zeros((size, size))
    gradient[1, 0] = 1 / pivots[1]
    for word in range(2, size):
        passed_on = 0.0
        for dependent in range(1, word):
            share = weights[dependent, word] / pivots[word]
            total = 0.0
            for head in range(word):
                total += gradient[dependent, head] * weights[word, head]
                gradient[word, head] += gradient[dependent, head] * share
            gradient[dependent, word] = total / pivots[word]
            passed_on += total * share
        for head in range(1, word):
            gradient[word, head] += (1 - passed_on) / pivots[word]
    for dependent in range(1, size):
        for head in range(size):
            marginals[dependent, head] = start[dependent, head] * gradient[dependent, head]
    return shift + np.log(pivots[1:]).sum()


@kernel
def _eliminate_in_log_space(scores: np.ndarray, size: int, marginals: np.ndarray) -> float:
    """The same elimination for any scores, at the price of an exponential per term."""
    weights = scores[:size, :size].copy()
    for word in range(size):
        weights[word, word] = -math.inf
    # Words order[1:rank + 1] remain at each step; order[0] is the root.
    order = np.arange(size)
    pivots = np.zeros(size)
    for rank in range(size - 1, 1, -1):
        # A word that may hang only on the root has no pivot, and must wait until last.
        for candidate in range(rank, 0, -1):
            pivots[rank] = -math.inf
            for head in order[1 : rank + 1]:
                pivots[rank] = log_add(pivots[rank], weights[order[candidate], head])
            if pivots[rank] > -math.inf:
                order[candidate], order[rank] = order[rank], order[candidate]
                break
        else:
            return -math.inf
        word = order[rank]
        for dependent in order[1:rank]:
            share = weights[dependent, word] - pivots[rank]
            if share > -math.inf:
                for head in order[:rank]:
                    if head != dependent:
                        passed = share + weights[word, head]
                        weights[dependent, head] = log_add(weights[dependent, head], passed)
    pivots[1] = weights[order[1], 0]
    if pivots[1] == -math.inf:
        return -math.inf

    # gradient[dependent, head] is the log-partition's derivative by that final log-weight.
    gradient = np.zeros((size, size))
    gradient[order[1], 0] = 1.0
    for rank in range(2, size):
        word = order[rank]
        passed_on = 0.0
        for dependent in order[1:rank]:
            share = weights[dependent, word] - pivots[rank]
            if share > -math.inf:
                for head in order[:rank]:
                    if head != dependent and weights[word, head] > -math.inf:
                        fraction = share + weights[word, head] - weights[dependent, head]
                        flow = gradient[dependent, head] * math.exp(fraction)
                        gradient[dependent, word] += flow
                        gradient[word, head] += flow
                        passed_on += flow
        for head in order[1:rank]:
            gradient[word, head] += (1 - passed_on) * math.exp(weights[word, head] - pivots[rank])
    for dependent in range(1, size):
        for head in range(size):
            if head != dependent and scores[dependent, head] > -math.inf:
                fraction = scores[dependent, head] - weights[dependent, head]
                marginals[dependent, head] = gradient[dependent, head] * math.exp(fraction)
    return pivots.sum()

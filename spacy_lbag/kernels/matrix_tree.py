"""The sum over single-root trees, its arc marginals, and unbiased draws from it.

The matrix-tree theorem gives the sum as a determinant, whose subtractions cancel when
two words strongly prefer each other. We eliminate one word at a time instead, as
Grassmann, Taksar and Heyman (1985) do for Markov chains. A word's pivot is the total
weight of its arcs to the remaining words, and each arc to it is passed on to its heads:

    weight[dependent, head] += weight[dependent, word] * weight[word, head] / pivot

Only positive terms are ever added. Root arcs are passed on but count in no pivot, which
leaves the trees with exactly one of them. The sum is the product of the pivots and the
last word's root weight. Running the elimination backwards gives the marginals, in
O(n²) memory, since a word's row and column stop changing once it is eliminated.

The root's child is drawn from its marginals, and the rest by Wilson's loop-erased walks
(1996; Stanojević 2022). A strong cycle can trap a walk for ever. But the walks' length is
independent of the tree that they give, so they can be abandoned without bias. The word visited
most then draws its head from the exact marginals, and the walks start again.
"""

import math

import numpy as np

from .compiling import inlined, kernel
from .semirings import dot, log_add, shifted_arcs

# Weights start at 1 or below, and only pivots below 1 can magnify an error. While their
# product stays above this, whatever underflowed is too small to show in a float64 result.
_SMALLEST_SAFE_PRODUCT = 1e-120
# Eliminating a word that prefers the root by more would add a large term, only to cancel it.
_SAFE_ROOT_LEAD = 30.0


@kernel
def sum_trees(scores: np.ndarray, size: int, marginals: np.ndarray) -> float:
    """Return one sentence's log-partition, and fill in its marginals."""
    shifted, shift = shifted_arcs(scores, size)
    total = _eliminate(shifted, marginals)
    return shift + (_eliminate_in_log_space(shifted, marginals) if math.isnan(total) else total)


@kernel
def _eliminate(scores: np.ndarray, marginals: np.ndarray) -> float:
    """Eliminate words from last to first. Return NaN where float64 is too narrow."""
    size = len(scores)
    # A word that likes the root best has a small pivot, so it trades places with word 1.
    order = np.arange(size)
    likely_root = 1 + scores[1:, 0].argmax()
    order[1], order[likely_root] = likely_root, 1
    start = np.zeros((size, size))
    for dependent in range(1, size):
        for head in range(size):
            if scores[order[dependent], order[head]] > -math.inf:
                start[dependent, head] = math.exp(scores[order[dependent], order[head]])

    weights = start.copy()
    pivots = np.ones(size)
    product = 1.0
    for word in range(size - 1, 0, -1):
        pivots[word] = weights[word, 1:word].sum() if word > 1 else weights[1, 0]
        product *= min(1.0, pivots[word])
        if product < _SMALLEST_SAFE_PRODUCT:
            return math.nan
        for dependent in range(1, word):
            share = weights[dependent, word] / pivots[word]
            _add_scaled(weights[dependent], weights[word, :word], share)

    # gradient[dependent, head] is the log-partition's derivative by that weight.
    gradient = np.zeros((size, size))
    gradient[1, 0] = 1 / pivots[1]
    for word in range(2, size):
        passed_on = 0.0
        for dependent in range(1, word):
            share = weights[dependent, word] / pivots[word]
            total = dot(weights[word, :word], gradient[dependent])
            _add_scaled(gradient[word], gradient[dependent, :word], share)
            gradient[dependent, word] = total / pivots[word]
            passed_on += total * share
        for head in range(1, word):
            gradient[word, head] += (1 - passed_on) / pivots[word]
    for dependent in range(1, size):
        for head in range(size):
            # Rounding can leave a gradient of all but 0 just below it.
            marginal = start[dependent, head] * max(0.0, gradient[dependent, head])
            marginals[order[dependent], order[head]] = marginal
    return np.log(pivots).sum()


@inlined
def _add_scaled(target: np.ndarray, source: np.ndarray, factor: float) -> None:
    if factor != 0:
        for index in range(len(source)):
            target[index] += factor * source[index]


@kernel
def _eliminate_in_log_space(scores: np.ndarray, marginals: np.ndarray) -> float:
    """Eliminate words as :func:`_eliminate` does, for any scores, at an exponential per term."""
    size, weights = len(scores), scores.copy()
    # Words order[1:rank + 1] remain at each step; order[0] is the root.
    order = np.arange(size)
    pivots = np.zeros(size)
    for rank in range(size - 1, 1, -1):
        chosen, least_lead = 0, math.inf
        for candidate in range(rank, 0, -1):
            pivot = -math.inf
            for head in order[1 : rank + 1]:
                pivot = log_add(pivot, weights[order[candidate], head])
            if pivot > -math.inf and weights[order[candidate], 0] - pivot < least_lead:
                chosen, least_lead = candidate, weights[order[candidate], 0] - pivot
                pivots[rank] = pivot
                if least_lead < _SAFE_ROOT_LEAD:
                    break
        if chosen == 0:
            return -math.inf
        order[chosen], order[rank] = order[rank], order[chosen]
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
                marginals[dependent, head] = max(0.0, gradient[dependent, head]) * math.exp(
                    fraction
                )
    return pivots.sum()


@kernel
def draw_tree(scores: np.ndarray, root_marginals: np.ndarray, heads: np.ndarray) -> None:
    """Fill ``heads`` with one tree, drawn from the distribution."""
    size = len(root_marginals)
    scores = scores[:size, :size].copy()
    is_fixed = np.zeros(size, np.bool_)
    word, head = _draw(root_marginals.cumsum()), 0
    scores[:, 0] = -math.inf
    while True:
        scores[word] = -math.inf
        scores[word, head] = 0.0
        is_fixed[word] = True
        visits = np.zeros(size, np.int64)
        if _walk(shifted_arcs(scores, size)[0], visits, heads):
            return
        word = np.where(is_fixed, -1, visits)[1:].argmax() + 1
        marginals = np.zeros((size, size))
        sum_trees(scores, size, marginals)
        head = _draw(marginals[word].cumsum())


@kernel
def _walk(scores: np.ndarray, visits: np.ndarray, heads: np.ndarray) -> bool:
    """Walk from each word until the tree is met. Give up once marginals would be cheaper."""
    size = len(scores)
    totals = np.exp(scores)
    for word in range(size):
        for head in range(1, size):
            totals[word, head] += totals[word, head - 1]
    steps_left = 20 * size * size
    in_tree = np.arange(size) == 0
    for start in range(1, size):
        word = start
        while not in_tree[word]:
            if steps_left == 0:
                return False
            steps_left -= 1
            visits[word] += 1
            # Leaving a word again overwrites its head, which erases the loop.
            heads[word] = _draw(totals[word])
            word = heads[word]
        word = start
        while not in_tree[word]:
            in_tree[word] = True
            word = heads[word]
    return True


@kernel
def _draw(running_totals: np.ndarray) -> int:
    """Draw an index by its share of the total."""
    return np.searchsorted(running_totals, (1 - np.random.random()) * running_totals[-1])

"""An unbiased draw of a single-root tree, in bounded time.

The root's child is drawn from its marginals, and the rest by Wilson's loop-erased walks
(1996; Stanojević 2022). A strong cycle can trap a walk for ever. But the walks' length is
independent of the tree that they give, so they can be abandoned without bias. The word visited
most then draws its head from the exact marginals, and the walks start again.
"""

import math

import numpy as np

from .compiling import kernel
from .matrix_tree import sum_trees
from .semirings import shifted_arcs


@kernel
def draw_tree(scores: np.ndarray, root_marginals: np.ndarray, heads: np.ndarray) -> None:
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

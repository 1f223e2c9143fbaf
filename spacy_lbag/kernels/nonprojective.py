"""Single-root trees whose arcs may cross: sums, best trees and draws.

Cycles are contracted as if the root did not exist, until one node is left. The best
root arc into that node is then the only one, so the tree has a single root (Gabow and
Tarjan 1984).
"""

import math

import numpy as np

from .compiling import inlined, kernel, lean_helper, lean_kernel
from .matrix_tree import draw_tree, sum_trees

# The rows of the workspace, which has two columns for each word.
_LIVE, _NODE_IN_SLOT, _CYCLE_OF_NODE, _ARC_OF_NODE, _PATH, _PLACE_ON_PATH, _SEEN = range(7)
WORKSPACE_ROWS = _SEEN + 1


@lean_kernel
def find_best_trees(
    scores: np.ndarray, lengths: np.ndarray, workspace: tuple, heads: np.ndarray, totals: np.ndarray
) -> None:
    """Fill in heads, and add up totals. If no tree is allowed, they include a forbidden arc."""
    for index in range(len(scores)):
        arc_scores, size = scores[index], lengths[index] + 1
        if not _best_heads_form_a_tree(arc_scores, size, heads[index], workspace[2][_SEEN]):
            _contract_and_expand(arc_scores, size, heads[index], workspace)
        for word in range(1, size):
            head = heads[index, word]
            totals[index] += arc_scores[word, head] if head != word else -math.inf


@lean_helper
def _best_heads_form_a_tree(
    scores: np.ndarray, size: int, heads: np.ndarray, reached_from: np.ndarray
) -> bool:
    """Hang each word on its best other word, and on the root the one that gains most by it.

    No single-root tree can score more, and a trained model's heads seldom need more.
    """
    root, root_gain = 1, -math.inf
    for word in range(1, size):
        best, highest = word, -math.inf
        for head in range(1, size):
            is_better = (head != word) & (scores[word, head] > highest)
            best, highest = (head, scores[word, head]) if is_better else (best, highest)
        heads[word], reached_from[word] = best, 0
        if scores[word, 0] - highest > root_gain:
            root, root_gain = word, scores[word, 0] - highest
    heads[root] = 0
    for start in range(1, size):
        word = start
        while word and not reached_from[word]:
            reached_from[word] = start
            word = heads[word]
        if word and reached_from[word] == start:
            return False
    return True


@lean_helper
def _contract_and_expand(
    scores: np.ndarray, size: int, heads: np.ndarray, workspace: tuple
) -> None:
    # A contracted cycle takes over the row and column, the "slot", of one of its members.
    # arcs[slot, slot] is the original arc behind a weight, as dependent * size + head.
    weights, arcs, rows = workspace
    # The slots in use are the first `live_count` of `live`, with the root's first.
    live, live_count, node_in_slot = rows[_LIVE], size, rows[_NODE_IN_SLOT]
    # Nodes are the words, then the cycles in the order of their contraction.
    cycle_of_node, arc_of_node, node_count = rows[_CYCLE_OF_NODE], rows[_ARC_OF_NODE], size
    path, place_on_path, replaced = rows[_PATH], rows[_PLACE_ON_PATH], rows[_SEEN]
    for word in range(size):
        live[word] = node_in_slot[word] = word
        place_on_path[word] = -1
        replaced[word] = replaced[size + word] = 0
        for head in range(size):
            weights[word, head], arcs[word, head] = scores[word, head], word * size + head

    # Follow best arcs from word 1. Meeting the path again closes a cycle.
    path[0] = 1
    place_on_path[1] = end = 0
    while True:
        slot = path[end]
        best, highest = 0, -math.inf
        for rank in range(1, live_count):
            head = live[rank]
            weight = weights[slot, np.uint64(head)]  # An unsigned index is faster.
            is_better = (head != slot) & ((best == 0) | (weight > highest))
            best, highest = (head, weight) if is_better else (best, highest)
        arc_of_node[node_in_slot[slot]] = arcs[slot, best]
        if best == 0:
            break
        _rebase(weights, size, slot, highest)
        if place_on_path[best] < 0:
            end += 1
            path[end] = best
            place_on_path[best] = end
            continue
        for place in range(place_on_path[best], end + 1):
            member = path[place]
            cycle_of_node[node_in_slot[member]] = node_count
            if member != best:
                live_count -= 1
                for rank in range(live_count):
                    live[rank] = live[live_count] if live[rank] == member else live[rank]
                for rank in range(live_count):
                    _merge(weights, arcs, np.uint64(live[rank]), np.uint64(member), np.uint64(best))
        node_in_slot[best] = node_count
        node_count += 1
        end = place_on_path[best]

    # An arc into a cycle replaces the arcs of all the nodes that hold its dependent.
    for node in range(node_count - 1, 0, -1):
        if not replaced[node]:
            inner = arc_of_node[node] // size
            heads[inner] = arc_of_node[node] % size
            while inner != node:
                replaced[inner] = 1
                inner = cycle_of_node[inner]


@inlined
def _rebase(weights: np.ndarray, size: int, slot: int, chosen: float) -> None:
    """Make a node's weights relative to that of its chosen arc."""
    if chosen > -math.inf:
        for head in range(size):
            weights[slot, head] -= chosen
    elif weights[slot, 0] > -math.inf:
        # The node may hang on no word, so its root arc must win over all others.
        weights[slot, 0] = math.inf


@inlined
def _merge(
    weights: np.ndarray, arcs: np.ndarray, other: np.uint64, source: np.uint64, target: np.uint64
) -> None:
    """Copy from the better of the two slots, which costs less than an unpredictable branch."""
    better = source if weights[source, other] > weights[target, other] else target
    weights[target, other], arcs[target, other] = weights[better, other], arcs[better, other]
    better = source if weights[other, source] > weights[other, target] else target
    weights[other, target], arcs[other, target] = weights[other, better], arcs[other, better]


@kernel
def sums(scores: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return log-partitions and arc marginals, by the matrix-tree theorem."""
    log_partition = np.empty(len(scores))
    marginals = np.zeros(scores.shape)
    for index in range(len(scores)):
        log_partition[index] = sum_trees(scores[index], lengths[index] + 1, marginals[index])
    return log_partition, marginals


def best(scores: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the best heads and their totals, by the Chu-Liu-Edmonds algorithm."""
    heads, totals = np.zeros(scores.shape[:2], np.int64), np.zeros(len(scores))
    size = scores.shape[1]
    workspace = (
        np.empty((size, size)),
        np.empty((size, size), np.int64),
        np.empty((WORKSPACE_ROWS, 2 * size), np.int64),
    )
    find_best_trees(scores, lengths, workspace, heads, totals)
    return heads, totals


@kernel
def samples(scores: np.ndarray, lengths: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Return ``(count, batch, n + 1)`` heads, drawn from the distribution."""
    np.random.seed(seed)
    heads = np.zeros((count, len(scores), scores.shape[1]), np.int64)
    for index in range(len(scores)):
        size = lengths[index] + 1
        marginals = np.zeros((size, size))
        sum_trees(scores[index], size, marginals)
        for draw in range(count):
            draw_tree(scores[index], marginals[:, 0].copy(), heads[draw, index])
    return heads

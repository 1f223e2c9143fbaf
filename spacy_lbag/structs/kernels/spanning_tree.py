"""The best single-root tree: Chu-Liu-Edmonds in Tarjan's O(n²) form, without recursion.

Cycles are contracted as if the root did not exist, until one node is left. The best
root arc into that node is then the only one, so the tree has a single root (Gabow and
Tarjan 1984).
"""

import math

import numpy as np

from . import inlined, kernel


@kernel
def find_best_tree(scores: np.ndarray, size: int, heads: np.ndarray) -> None:
    """Fill in one sentence's heads. If no tree is allowed, they include a forbidden arc."""
    if not _best_heads_form_a_tree(scores, size, heads):
        _contract_and_expand(scores, size, heads)


@kernel
def _best_heads_form_a_tree(scores: np.ndarray, size: int, heads: np.ndarray) -> bool:
    """Hang each word on its best other word, and on the root the one that gains most by it.

    No single-root tree can score more, and a trained model's heads seldom need more.
    """
    root, root_gain = 1, -math.inf
    for word in range(1, size):
        best, highest = word, -math.inf
        for head in range(1, size):
            is_better = (head != word) & (scores[word, head] > highest)
            best, highest = (head, scores[word, head]) if is_better else (best, highest)
        heads[word] = best
        if scores[word, 0] - highest > root_gain:
            root, root_gain = word, scores[word, 0] - highest
    heads[root] = 0
    reached_from = np.zeros(size, np.int64)
    for start in range(1, size):
        word = start
        while word and not reached_from[word]:
            reached_from[word] = start
            word = heads[word]
        if word and reached_from[word] == start:
            return False
    return True


@kernel
def _contract_and_expand(scores: np.ndarray, size: int, heads: np.ndarray) -> None:
    # A contracted cycle takes over the row and column, the "slot", of one of its members.
    # arcs[slot, slot] is the original arc behind a weight, as dependent * size + head.
    weights, arcs = np.empty((size, size)), np.empty((size, size), np.int64)
    for word in range(size):
        for head in range(size):
            weights[word, head], arcs[word, head] = scores[word, head], word * size + head
    # The slots in use are live[:live_count], with the root's first. Unsigned indices are faster.
    live, live_count = np.arange(size).astype(np.uint32), size
    node_in_slot = np.arange(size)
    # Nodes are the words, then the cycles in the order of their contraction.
    cycle_of_node = np.zeros(2 * size, np.int64)
    arc_of_node = np.zeros(2 * size, np.int64)
    node_count = size

    # Follow best arcs from word 1. Meeting the path again closes a cycle.
    path = np.ones(size, np.int64)
    place_on_path = np.full(size, -1)
    place_on_path[1] = end = 0
    while True:
        slot = path[end]
        best, highest = 0, -math.inf
        for rank in range(1, live_count):
            head = live[rank]
            weight = weights[slot, head]
            is_better = (head != slot) & ((best == 0) | (weight > highest))
            best, highest = (head, weight) if is_better else (best, highest)
        arc_of_node[node_in_slot[slot]] = arcs[slot, best]
        if best == 0:
            break
        _rebase(weights, slot, highest)
        if place_on_path[best] < 0:
            end += 1
            path[end] = best
            place_on_path[best] = end
            continue
        for member in path[place_on_path[best] : end + 1]:
            cycle_of_node[node_in_slot[member]] = node_count
            if member != best:
                live_count -= 1
                for rank in range(live_count):
                    live[rank] = live[live_count] if live[rank] == member else live[rank]
                _merge_slots(weights, arcs, live[:live_count], np.uint32(member), np.uint32(best))
        node_in_slot[best] = node_count
        node_count += 1
        end = place_on_path[best]

    # An arc into a cycle replaces the arcs of all the nodes that hold its dependent.
    replaced = np.zeros(2 * size, np.bool_)
    for node in range(node_count - 1, 0, -1):
        if not replaced[node]:
            inner = arc_of_node[node] // size
            heads[inner] = arc_of_node[node] % size
            while inner != node:
                replaced[inner] = True
                inner = cycle_of_node[inner]


@inlined
def _rebase(weights: np.ndarray, slot: int, chosen: float) -> None:
    """Make a node's weights relative to that of its chosen arc."""
    if chosen > -math.inf:
        for head in range(len(weights)):
            weights[slot, head] -= chosen
    elif weights[slot, 0] > -math.inf:
        # The node may hang on no word, so its root arc must win over all others.
        weights[slot, 0] = math.inf


@inlined
def _merge_slots(
    weights: np.ndarray, arcs: np.ndarray, live: np.ndarray, source: np.uint32, target: np.uint32
) -> None:
    """Copy from the better of the two slots, which costs less than an unpredictable branch."""
    for other in live:
        better = source if weights[source, other] > weights[target, other] else target
        weights[target, other], arcs[target, other] = weights[better, other], arcs[better, other]
        better = source if weights[other, source] > weights[other, target] else target
        weights[other, target], arcs[other, target] = weights[other, better], arcs[other, better]

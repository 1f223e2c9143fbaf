"""The best single-root tree: Chu-Liu-Edmonds in Tarjan's O(n²) form, without recursion.

Cycles are contracted as if the root did not exist, until one node is left. The best
root arc into that node is then the only one, so the tree has a single root (Gabow and
Tarjan 1984).
"""

import math

import numpy as np

from . import kernel


@kernel
def find_best_tree(scores: np.ndarray, size: int, heads: np.ndarray) -> None:
    """Fill in one sentence's heads. If no tree is allowed, they include a forbidden arc."""
    if not _best_heads_form_a_tree(scores, size, heads):
        _contract_and_expand(scores[:size, :size].copy(), heads)


@kernel
def _best_heads_form_a_tree(scores: np.ndarray, size: int, heads: np.ndarray) -> bool:
    """Give each word its best head. A trained model's seldom need more."""
    roots = 0
    for word in range(1, size):
        best = 0
        for head in range(1, size):
            if head != word and scores[word, head] > scores[word, best]:
                best = head
        heads[word] = best
        roots += best == 0
    reached_from = np.zeros(size, np.int64)
    for start in range(1, size):
        word = start
        while word and not reached_from[word]:
            reached_from[word] = start
            word = heads[word]
        if word and reached_from[word] == start:
            return False
    return roots == 1


@kernel
def _contract_and_expand(weights: np.ndarray, heads: np.ndarray) -> None:
    size = len(weights)
    # A contracted cycle takes over the row and column, the "slot", of one of its members.
    # arcs[slot, slot] is the original arc behind a weight, as dependent * size + head.
    arcs = np.arange(size * size).reshape(size, size)
    in_use = np.ones(size, np.bool_)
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
        best = 0
        for head in range(1, size):
            is_candidate = in_use[head] and head != slot
            if is_candidate and (best == 0 or weights[slot, head] > weights[slot, best]):
                best = head
        arc_of_node[node_in_slot[slot]] = arcs[slot, best]
        if best == 0:
            break
        _rebase(weights[slot], weights[slot, best])
        if place_on_path[best] < 0:
            end += 1
            path[end] = best
            place_on_path[best] = end
            continue
        for member in path[place_on_path[best] : end + 1]:
            cycle_of_node[node_in_slot[member]] = node_count
            if member != best:
                in_use[member] = False
                _merge_slots(weights, arcs, member, best)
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


@kernel
def _rebase(weights: np.ndarray, chosen: float) -> None:
    """Make a node's weights relative to that of its chosen arc."""
    for head in range(len(weights)):
        if chosen > -math.inf:
            weights[head] -= chosen
        elif head == 0 and weights[0] > -math.inf:
            # The node may hang on no word, so its root arc must win over all others.
            weights[0] = math.inf


@kernel
def _merge_slots(weights: np.ndarray, arcs: np.ndarray, source: int, target: int) -> None:
    for other in range(len(weights)):
        if weights[source, other] > weights[target, other]:
            weights[target, other] = weights[source, other]
            arcs[target, other] = arcs[source, other]
        if weights[other, source] > weights[other, target]:
            weights[other, target] = weights[other, source]
            arcs[other, target] = arcs[other, source]

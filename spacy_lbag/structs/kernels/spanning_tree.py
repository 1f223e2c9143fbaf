"""The best single-root tree: Chu-Liu-Edmonds in Tarjan's O(n²) form, without recursion.

Cycles are contracted as if the root did not exist, until one node is left. The best
root arc into that node is then the only one, so the tree has a single root (Gabow and
Tarjan 1984).
"""

import math

import numpy as np

from . import kernel


@kernel
def best_trees(scores: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Map ``(batch, n + 1, n + 1)`` scores to ``(batch, n + 1)`` heads."""
    heads = np.zeros(scores.shape[:2], np.int64)
    for index in range(len(scores)):
        size = lengths[index] + 1
        _contract_and_expand(_finite_copy(scores[index], size), heads[index])
        for word in range(1, size):
            if scores[index, word, heads[index, word]] == -math.inf:
                raise ValueError("the forbidden arcs leave no single-root tree")
    return heads


@kernel
def _finite_copy(scores: np.ndarray, size: int) -> np.ndarray:
    """Give forbidden arcs a score so low that any tree without them is better."""
    weights = scores[:size, :size].copy()
    largest = 0.0
    for score in weights.ravel():
        if score > -math.inf:
            largest = max(largest, abs(score))
    return np.maximum(weights, -2 * size * largest - 1)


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
        weights[slot] -= weights[slot, best]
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
def _merge_slots(weights: np.ndarray, arcs: np.ndarray, source: int, target: int) -> None:
    for other in range(len(weights)):
        if weights[source, other] > weights[target, other]:
            weights[target, other] = weights[source, other]
            arcs[target, other] = arcs[source, other]
        if weights[other, source] > weights[other, target]:
            weights[other, target] = weights[other, source]
            arcs[other, target] = arcs[other, source]

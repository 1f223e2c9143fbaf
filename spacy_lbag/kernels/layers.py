"""The loops of attention, of a parser's arc scores and of an LSTM, without padding.

The caller brings the workspace: ``keys`` is ``(key width, longest + LANES)`` and finite, and
``logits`` is ``(longest, longest + LANES)``.
"""

import math
from typing import Any

import numpy as np

from .compiling import inlined, lean_helper, lean_kernel
from .products import multiply_blocks, multiply_panels
from .vectors import LANES, exponential, largest_lane, load, maximum, repeated, store, sum_of_lanes


@lean_helper
def _compare(
    queries: np.ndarray,
    sources: np.ndarray,
    places: tuple,
    reach: int,
    keys: np.ndarray,
    logits: np.ndarray,
) -> None:
    """Score one sentence's queries against its keys, and add the queries' scores for distances.

    ``places`` are its first row and its length, and the columns where its queries and keys start.
    The scores for the distances from ``-reach`` to ``reach`` follow a query.
    """
    first, length, queries_at, keys_at = places
    width = len(keys)
    for word in range(length):
        for column in range(width):
            keys[np.uint64(column), np.uint64(word)] = sources[
                np.uint64(first + word), np.uint64(keys_at + column)
            ]
    zero = first * 0  # A literal 0 would compile the product once more.
    left = queries, first * queries.shape[1] + queries_at
    multiply_blocks(left, (keys, zero), (logits, zero), (length, width, length))
    for word in range(length if reach >= 0 else 0):
        for other in range(length):
            distance = other - word
            distance = reach if distance > reach else -reach if distance < -reach else distance
            # An unsigned index spares the test for a negative one.
            at = np.uint64(queries_at + width + reach + distance)
            logits[np.uint64(word), np.uint64(other)] += queries[np.uint64(first + word), at]


@lean_kernel
def attend(
    projected: np.ndarray,
    lengths: np.ndarray,
    heads: int,
    buckets: int,
    workspace: tuple,
    mixed: np.ndarray,
) -> None:
    """Fill ``mixed``, ``(words, heads * padded head width)``, with the result of self-attention.

    For each head a projected row has its padded values, keys, queries, and distance scores.
    """
    keys, logits = workspace
    width, value_width, step = len(keys), mixed.shape[1] // heads, logits.shape[1]
    first = heads * 0
    for sentence in range(len(lengths)):
        length = lengths[sentence]
        for head in range(heads):
            values_at = head * (value_width + 2 * width + buckets)
            places = first, length, values_at + value_width + width, values_at + value_width
            _compare(projected, projected, places, (buckets - 1) // 2, keys, logits)
            for start in range(0, length * step, step):
                store(logits, start + length, repeated(-math.inf))
            for start in range(0, length * step, step):
                largest, total = repeated(-math.inf), repeated(0.0)
                for at in range(start, start + length, LANES):
                    largest = maximum(largest, load(logits, at))
                largest = repeated(largest_lane(largest))
                for at in range(start, start + length, LANES):
                    shares = exponential(load(logits, at) - largest)
                    store(logits, at, shares)
                    total = total + shares
                scale = repeated(1 / sum_of_lanes(total))
                for at in range(start, start + length, LANES):
                    store(logits, at, load(logits, at) * scale)
            values = projected, first * projected.shape[1] + values_at
            out = mixed, first * mixed.shape[1] + head * value_width
            multiply_blocks((logits, first * 0), values, out, (length, length, value_width))
        first += length


@lean_kernel
def score_arcs(
    queries: np.ndarray,
    roles: np.ndarray,
    sizes: np.ndarray,
    reach: int,
    workspace: tuple,
    arcs: np.ndarray,
) -> None:
    """Fill ``arcs``, ``(batch, n + 1, n + 1)``, with scores. A sentence's first row is its root.

    A row of ``roles`` has the keys after as many other columns. The root's arc has a distance
    score of its own, after the others.
    """
    keys, logits = workspace
    first, width = reach * 0, len(keys)
    for sentence in range(len(sizes)):
        size = sizes[sentence]
        _compare(queries, roles, (first, size, first * 0, width), reach, keys, logits)
        for word in range(size):
            for head in range(size):
                arcs[sentence, word, head] = logits[word, head]
            by_distance = queries[first + word, width + (reach - word if word < reach else 0)]
            to_root = queries[first + word, width + 2 * reach + 1]
            arcs[sentence, word, 0] += np.float64(to_root) - by_distance
        first += size


@inlined
def _sigmoid(values: Any) -> Any:
    return repeated(1.0) / (repeated(1.0) + exponential(repeated(0.0) - values))


@lean_kernel
def run_lstm(
    from_input: np.ndarray,
    product: tuple,
    firsts: np.ndarray,
    lengths: np.ndarray,
    step: int,
    memory: tuple,
    outputs: np.ndarray,
) -> None:
    """Step through sentences, which come longest first, from their ``firsts`` words.

    A row of ``from_input`` has four gates, each of whole vectors. ``product`` has the panels and
    columns of the recurrent matrix, and space for its result. ``memory`` has the cells and states.
    """
    (panels, by_column, gates), states, count = product, memory[1], len(lengths)
    for time in range(lengths[0]):
        while lengths[count - 1] <= time:
            count -= 1
        multiply_panels(states, count, by_column, panels, by_column, gates, np.float32(1))
        for sentence in range(count):
            _update(from_input, gates, firsts[sentence] + time * step, sentence, memory, outputs)


@inlined
def _update(
    from_input: np.ndarray,
    from_state: np.ndarray,
    word: int,
    sentence: int,
    memory: tuple,
    outputs: np.ndarray,
) -> None:
    cells, states = memory
    width, one, two = cells.shape[1], repeated(1.0), repeated(2.0)
    for column in range(0, width, LANES):
        left = word * from_input.shape[1] + column
        right, cell_at = sentence * from_state.shape[1] + column, sentence * width + column
        enter = load(from_input, left) + load(from_state, right)
        forget = load(from_input, left + width) + load(from_state, right + width)
        new = load(from_input, left + 2 * width) + load(from_state, right + 2 * width)
        leave = load(from_input, left + 3 * width) + load(from_state, right + 3 * width)
        # tanh(x) is 2 * sigmoid(2 * x) - 1.
        new = _sigmoid(enter) * (two * _sigmoid(new + new) - one)
        cell = _sigmoid(forget) * load(cells, cell_at) + new
        state = _sigmoid(leave) * (two * _sigmoid(cell + cell) - one)
        store(cells, cell_at, cell)
        store(states, cell_at, state)
        store(outputs, word * width + column, state)

"""The kernels of a Transformer layer that are no matrix products."""

import math

import numpy as np

from ..structs.kernels import kernel, summing_kernel
from .linear import block, multiply
from .vectors import (
    LANES,
    exponential,
    largest_lane,
    load,
    maximum,
    repeated,
    store,
    sum_of_lanes,
)

_NORM_EPSILON = 1e-5  # PyTorch's


@summing_kernel
def normalised(states: np.ndarray) -> np.ndarray:
    rows, width = states.shape
    result = np.empty((rows, width), np.float32)
    for row in range(rows):
        total = squares = np.float32(0)
        for column in range(width):
            total += states[row, column]
        mean = total / np.float32(width)
        for column in range(width):
            squares += (states[row, column] - mean) * (states[row, column] - mean)
        scale = np.float32(1 / math.sqrt(squares / width + _NORM_EPSILON))
        for column in range(width):
            result[row, column] = (states[row, column] - mean) * scale
    return result


@kernel
def attend(
    projected: np.ndarray, lengths: np.ndarray, heads: int, head_width: int, buckets: int
) -> np.ndarray:
    """Return ``(words, heads * padded head width)``. A row's parts come head by head."""
    value_width, reach = -(-head_width // LANES) * LANES, buckets // 2
    mixed = np.empty((len(projected), heads * value_width), np.float32)
    longest = 0
    for length in lengths:
        longest = max(longest, length)
    keys = np.zeros((head_width, longest + LANES), np.float32)
    weights = np.empty((longest, longest + LANES), np.float32)
    first = 0
    for length in lengths:
        for head in range(heads):
            values_at = head * (value_width + 2 * head_width + buckets)
            keys_at, queries_at = values_at + value_width, values_at + value_width + head_width
            transpose(projected[first : first + length], keys_at, keys)
            queries, logits = block(projected, first, queries_at), block(weights, 0, 0)
            multiply(queries, block(keys, 0, 0), logits, length, head_width, length)
            for query in range(length):
                by_distance = projected[first + query, queries_at + head_width :]
                add_distances(weights[query], by_distance, query, length, reach)
            _softmax(weights, length)
            values, out = (
                block(projected, first, values_at),
                block(mixed, first, head * value_width),
            )
            multiply(logits, values, out, length, length, value_width)
        first += length
    return mixed


@kernel
def transpose(matrix: np.ndarray, first_column: int, out: np.ndarray) -> None:
    """Copy as many of the matrix's columns as ``out`` has rows."""
    for row in range(len(matrix)):
        source = matrix[row, first_column:]
        for column in range(len(out)):
            out[column, row] = source[column]


@kernel
def add_distances(
    scores: np.ndarray, by_distance: np.ndarray, place: int, length: int, reach: int
) -> None:
    for other in range(length):
        # An unsigned index spares the test for a negative one.
        scores[other] += by_distance[np.uint64(min(max(other - place, -reach), reach) + reach)]


@kernel
def _softmax(weights: np.ndarray, length: int) -> None:
    """Over the first ``length`` rows and columns. A row has a vector's room after those."""
    for first in range(0, length * weights.shape[1], weights.shape[1]):
        store(weights, first + length, repeated(-math.inf))
    for first in range(0, length * weights.shape[1], weights.shape[1]):
        largest, total = repeated(-math.inf), repeated(0.0)
        for at in range(first, first + length, LANES):
            largest = maximum(largest, load(weights, at))
        largest = repeated(largest_lane(largest))
        for at in range(first, first + length, LANES):
            shares = exponential(load(weights, at) - largest)
            store(weights, at, shares)
            total = total + shares
        scale = repeated(1 / sum_of_lanes(total))
        for at in range(first, first + length, LANES):
            store(weights, at, load(weights, at) * scale)

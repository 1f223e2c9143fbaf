"""The steps of a dynamic programme, in which a cell is a sum of products of two rows' entries."""

import math
from functools import partial

import numpy as np

from .compiling import inlined, kernel, summing

MAXIMUM, LINEAR, LOGARITHMIC = range(3)
"""Cells hold the best log-weight, the total weight, or the total weight's logarithm."""


@kernel
def log_add(first: float, second: float) -> float:
    """Return ``log(exp(first) + exp(second))``."""
    high, low = max(first, second), min(first, second)
    return high if low == -math.inf else high + math.log1p(math.exp(low - high))


@inlined
def times(first: float, second: float, semiring: int) -> float:
    return first * second if semiring == LINEAR else first + second


@summing
def dot(first: np.ndarray, second: np.ndarray) -> float:
    total = 0.0
    for index in range(len(first)):
        total += first[index] * second[index]
    return total


@inlined
def combine(first: np.ndarray, second: np.ndarray, semiring: int) -> float:
    """Return the sum of the rows' products."""
    if semiring == LINEAR:
        return dot(first, second)
    best = -math.inf
    for index in range(len(first)):
        term = first[index] + second[index]
        best = term if term > best else best
    if semiring == MAXIMUM or best == -math.inf:
        return best
    total = 0.0
    for index in range(len(first)):
        term = first[index] + second[index]
        if term > -math.inf:
            total += math.exp(term - best)
    return best + math.log(total)


@inlined
def spread(
    first: np.ndarray,
    second: np.ndarray,
    total: float,
    mass: float,
    first_mass: np.ndarray,
    second_mass: np.ndarray,
    semiring: int,
) -> None:
    """Share the probability ``mass`` of a cell worth ``total`` among the terms of its sum."""
    if mass == 0:
        return
    if semiring == LINEAR:
        scale = mass / total
        for index in range(len(first)):
            share = first[index] * second[index] * scale
            first_mass[index] += share
            second_mass[index] += share
        return
    for index in range(len(first)):
        term = first[index] + second[index]
        if term > -math.inf:
            share = mass * math.exp(term - total)
            first_mass[index] += share
            second_mass[index] += share


@partial(kernel, forceinline=True)
def pick(first: np.ndarray, second: np.ndarray, semiring: int) -> int:
    """Return the best term's index, or among logarithmic totals one drawn by its weight."""
    choice, best = 0, -math.inf
    for index in range(len(first)):
        term = first[index] + second[index]
        if semiring == LOGARITHMIC and term > -math.inf:
            term += np.random.gumbel(0.0, 1.0)
        if term > best:
            choice, best = index, term
    return choice


@kernel
def shifted_arcs(scores: np.ndarray, size: int) -> tuple[np.ndarray, float]:
    """Return a sentence's scores less each word's best, and what that takes from every tree.

    Loops, and the root's own row, hold minus infinity.
    """
    shifted = np.full((size, size), -math.inf)
    shift = 0.0
    for dependent in range(1, size):
        best = -math.inf
        for head in range(size):
            if head != dependent:
                best = max(best, scores[dependent, head])
        shift += best
        for head in range(size):
            if head != dependent and best > -math.inf:
                shifted[dependent, head] = scores[dependent, head] - best
    return shifted, shift

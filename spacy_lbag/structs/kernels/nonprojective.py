"""Single-root trees whose arcs may cross: sums, best trees and draws."""

import math

import numpy as np

from . import kernel
from .matrix_tree import sum_trees
from .random_walks import draw_tree
from .spanning_tree import find_best_tree


@kernel
def sums(scores: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    log_partition = np.empty(len(scores))
    marginals = np.zeros(scores.shape)
    for index in range(len(scores)):
        log_partition[index] = sum_trees(scores[index], lengths[index] + 1, marginals[index])
    return log_partition, marginals


@kernel
def best(scores: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    heads = np.zeros(scores.shape[:2], np.int64)
    totals = np.zeros(len(scores))
    for index in range(len(scores)):
        find_best_tree(scores[index], lengths[index] + 1, heads[index])
        for word in range(1, lengths[index] + 1):
            head = heads[index, word]
            totals[index] += scores[index, word, head] if head != word else -math.inf
    return heads, totals


@kernel
def samples(scores: np.ndarray, lengths: np.ndarray, count: int, seed: int) -> np.ndarray:
    np.random.seed(seed)
    heads = np.zeros((count, len(scores), scores.shape[1]), np.int64)
    for index in range(len(scores)):
        size = lengths[index] + 1
        marginals = np.zeros((size, size))
        sum_trees(scores[index], size, marginals)
        for draw in range(count):
            draw_tree(scores[index], marginals[:, 0].copy(), heads[draw, index])
    return heads

"""Single-root trees whose arcs may cross: sums, best trees and draws."""

import numpy as np

from .compiling import kernel
from .matrix_tree import sum_trees
from .random_walks import draw_tree
from .spanning_tree import ROOM_ROWS, find_best_trees


@kernel
def sums(scores: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    log_partition = np.empty(len(scores))
    marginals = np.zeros(scores.shape)
    for index in range(len(scores)):
        log_partition[index] = sum_trees(scores[index], lengths[index] + 1, marginals[index])
    return log_partition, marginals


def best(scores: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    heads, totals = np.zeros(scores.shape[:2], np.int64), np.zeros(len(scores))
    size = scores.shape[1]
    room = (
        np.empty((size, size)),
        np.empty((size, size), np.int64),
        np.empty((ROOM_ROWS, 2 * size), np.int64),
    )
    find_best_trees(scores, lengths, room, heads, totals)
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

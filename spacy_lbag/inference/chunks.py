"""Sharing sentences among threads, in runs small enough to stay in a processor's cache."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import torch

_CHUNK_WORDS = 384


def by_chunks(
    function: Callable[[np.ndarray, np.ndarray], np.ndarray], words: np.ndarray, lengths: np.ndarray
) -> np.ndarray:
    """Apply a function of words' rows and sentence lengths, and join the rows that it returns."""
    if len(words) <= _CHUNK_WORDS:
        return function(words, lengths)
    starts = np.append(lengths.cumsum() - lengths, len(words))
    firsts = np.unique(starts[:-1] // _CHUNK_WORDS, return_index=True)[1].tolist()

    def apply(run: tuple[int, int]) -> np.ndarray:
        return function(words[starts[run[0]] : starts[run[1]]], lengths[run[0] : run[1]])

    runs = pairwise([*firsts, len(lengths)])
    if (threads := min(torch.get_num_threads(), len(firsts))) == 1:
        return np.concatenate([*map(apply, runs)])
    # A pool that outlived the call would be dead in a forked process.
    with ThreadPoolExecutor(threads) as pool:
        return np.concatenate([*pool.map(apply, runs)])


def with_openings(lengths: np.ndarray) -> np.ndarray:
    """Return the words' rows, ``(words,)``, where each sentence has one more row before it."""
    shifts = np.repeat(np.arange(1, len(lengths) + 1), lengths)
    return shifts + np.arange(len(shifts))

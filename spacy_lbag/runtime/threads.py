"""Sharing sentences among threads, in runs small enough to stay in a processor's cache."""

import os
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import TypeVar

import numpy as np

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

CHUNK_WORDS = 384
_IMPORTED_IN = os.getpid()


def is_forked() -> bool:
    """Say whether this process was forked after the module was imported."""
    return os.getpid() != _IMPORTED_IN


def thread_count() -> int:
    """Follow PyTorch's setting, or else ``OMP_NUM_THREADS``, or else the cores at hand."""
    if is_forked():
        return 1  # Its siblings have the other cores.
    if torch := sys.modules.get("torch"):
        return torch.get_num_threads()
    if (wanted := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        return max(1, int(wanted))
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_threads(function: Callable[[_Item], _Result], items: Sequence[_Item]) -> list[_Result]:
    """Map a function over items, in threads. Idle ones sleep, and so leave a busy machine alone."""
    if len(items) < 2 or (threads := min(thread_count(), len(items))) == 1:
        return [*map(function, items)]
    # A pool that outlived the call would be dead in a forked process.
    with ThreadPoolExecutor(threads) as pool:
        return [*pool.map(function, items)]


def by_chunks(
    function: Callable[[slice, np.ndarray], np.ndarray],
    lengths: np.ndarray,
    size: int = CHUNK_WORDS,
) -> np.ndarray:
    """Apply a function to runs of sentences of about ``size`` words, and join its rows.

    The function takes the slice of a run's words, and its sentences' lengths.
    """
    if (words := int(lengths.sum())) <= size:
        return function(slice(0, words), lengths)
    starts = np.append(lengths.cumsum() - lengths, words)
    firsts = np.unique(starts[:-1] // size, return_index=True)[1].tolist()

    def apply(run: tuple[int, int]) -> np.ndarray:
        return function(slice(starts[run[0]], starts[run[1]]), lengths[run[0] : run[1]])

    return np.concatenate(in_threads(apply, [*pairwise([*firsts, len(lengths)])]))


def with_openings(lengths: np.ndarray) -> np.ndarray:
    """Return the words' rows, ``(words,)``, where each sentence has one more row before it."""
    shifts = np.arange(1, len(lengths) + 1).repeat(lengths)
    return shifts + np.arange(len(shifts))

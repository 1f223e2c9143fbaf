"""Using every core on a model too small for PyTorch's own threads to share out well."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import torch

SHARDS = 2
"""Each step's batch is cut in this many shards, whose gradients are added.

The shards finish in any order. With two, that cannot change the sum, since
floating-point addition is commutative though not associative.
"""

Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


@contextmanager
def workers(device: torch.device) -> Iterator[Map]:
    """Yield a ``map`` that runs the shards side by side, each on its share of the threads."""
    if device.type != "cpu" or torch.get_num_threads() < SHARDS:
        yield map
        return
    with (
        shard_threads() as threads,
        ThreadPoolExecutor(SHARDS, initializer=_start_worker, initargs=(threads,)) as pool,
    ):
        yield pool.map


@contextmanager
def shard_threads() -> Iterator[int]:
    """Hold PyTorch to one shard's share of its threads, and yield their number.

    Its threads wait for each other by spinning. With one on every core, any other busy process
    makes small operations some ten times slower.
    """
    threads = torch.get_num_threads()
    torch.set_num_threads(max(1, threads // SHARDS))
    try:
        yield torch.get_num_threads()
    finally:
        torch.set_num_threads(threads)


def _start_worker(threads: int) -> None:
    torch.set_num_threads(threads)
    # Gradients of confident predictions underflow, and denormal numbers are slow.
    torch.set_flush_denormal(True)

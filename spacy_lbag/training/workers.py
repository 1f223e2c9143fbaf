"""Using every core on a model too small for PyTorch's own threads to share out well."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any

import torch

from ..nn.base_encoder import BaseEncoder
from ..nn.devices import multiplies_bfloat16

THREADS = 2
"""This many shards are worked on at once, each with its share of PyTorch's threads."""
# Below this many multiplications a word, converting costs more than bfloat16 saves.
_LEAST_COST_FOR_BFLOAT16 = 5e5

Map = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]


@contextmanager
def workers(encoder: BaseEncoder) -> Iterator[Map]:
    """Yield a ``map`` that runs the shards side by side, each on its share of the threads."""
    is_alone = encoder.device.type != "cpu" or encoder.uses_shared_randomness
    if is_alone or torch.get_num_threads() < THREADS:
        yield map
        return
    with (
        shard_threads() as threads,
        ThreadPoolExecutor(THREADS, initializer=_start_worker, initargs=(threads,)) as pool,
    ):
        yield pool.map


@contextmanager
def shard_threads() -> Iterator[int]:
    """Hold PyTorch to one shard's share of its threads, and yield their number.

    PyTorch's threads wait for each other by spinning. With one on every core, any other busy
    process makes small operations some ten times slower.
    """
    threads = torch.get_num_threads()
    torch.set_num_threads(max(1, threads // THREADS))
    try:
        yield torch.get_num_threads()
    finally:
        torch.set_num_threads(threads)


def _start_worker(threads: int) -> None:
    torch.set_num_threads(threads)
    # Gradients of confident predictions underflow, and denormal numbers are slow.
    torch.set_flush_denormal(True)


@cache
def has_bfloat16() -> bool:
    """Say whether the processor multiplies in bfloat16 itself."""
    checks = ("_is_avx512_bf16_supported", "_is_amx_tile_supported")
    return any(getattr(torch.cpu, check, bool)() for check in checks)


def prefers_bfloat16(encoder: BaseEncoder) -> bool:
    """Say whether bfloat16 is faster. A rule decides, not a timing, so that runs are repeatable."""
    if encoder.device.type == "cuda":
        return multiplies_bfloat16(encoder.device)
    is_able = encoder.device.type == "cpu" and has_bfloat16()
    return is_able and encoder.cost >= _LEAST_COST_FOR_BFLOAT16

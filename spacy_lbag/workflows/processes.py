"""One function on a stream of items, in several processes."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any, TypeVar

from ..errors import InputError

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_WAITING_FOR_A_PROCESS = 2
_function: Callable | None = None


def in_processes(
    function: Callable[[_Item], _Result], items: Iterable[_Item], count: int
) -> Iterator[_Result]:
    """Yield the results in order. Only a few items are read ahead, so memory stays flat."""
    if count == 1:
        yield from map(function, items)
        return
    waiting: deque[Future] = deque()
    pool = ProcessPoolExecutor(count, initializer=_start, initargs=(function,))
    try:
        for item in items:
            waiting.append(pool.submit(_apply, item))
            if len(waiting) > _WAITING_FOR_A_PROCESS * count:
                yield waiting.popleft().result()
        yield from (each.result() for each in waiting)
    except BrokenProcessPool:
        raise InputError(
            "a process died, perhaps for lack of memory; try fewer --processes"
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _start(function: Callable) -> None:
    """Each process has one core. The function, with its pipeline, comes over once."""
    global _function
    _function, os.environ["OMP_NUM_THREADS"] = function, "1"
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)


def _apply(item: Any) -> Any:
    assert _function is not None
    return _function(item)

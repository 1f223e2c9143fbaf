"""Where batches are annotated: in this process, in a pool of processes, or on a Dask cluster."""

import logging
import os
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import lru_cache, partial
from typing import Any

from spacy.language import Language

from ...errors import InputError
from ..loading import PipelineSource
from .batches import Annotator, Piece

logger = logging.getLogger(__name__)

Task = tuple[Annotator, list]
"""A file's annotator, and one of its batches."""
Outcome = list[Piece] | InputError
"""A fault is returned and not raised, so that the batches of other files go on."""
Workers = Callable[[Iterable[Task]], Iterator[Outcome]]
"""Yields the tasks' outcomes in order. Only a few tasks are read ahead, so memory stays flat."""

_BATCHES_AHEAD = 2  # for each process
_BATCHES_AHEAD_ON_CLUSTER = 8  # for each thread, since tasks take longer to arrive
_SECONDS_BETWEEN_COUNTS = 2
_process_pipeline: Language | None = None
# A pipeline is configured for each batch, so the threads of one Dask worker take turns.
_worker_turn = threading.Lock()


def local_workers(nlp: Language, processes: int) -> Workers:
    """Return this process, or a pool of so many."""
    if processes == 1:
        return lambda tasks: (_outcome(nlp, task) for task in tasks)
    return partial(_in_processes, nlp, processes)


def cluster_workers(address: str, source: PipelineSource, checksum: str) -> Workers:
    """Return a Dask cluster's workers. Each loads the pipeline, which must have this checksum."""
    return partial(_on_cluster, address, source, checksum)


def pieces_of(outcomes: Iterable[Outcome]) -> Iterator[Piece]:
    """Yield the pieces of one file, or raise its first fault."""
    for outcome in outcomes:
        if isinstance(outcome, InputError):
            raise outcome
        yield from outcome


def _outcome(nlp: Language, task: Task) -> Outcome:
    annotator, batch = task
    try:
        return annotator.annotate(nlp, batch)
    except InputError as error:
        return error if error.path else InputError(error.cause, annotator.file.path)


def _in_order(submit: Callable, tasks: Iterable[Task], ahead: Callable[[], int]) -> Iterator[Any]:
    """Yield each task with its future, once enough later ones have been submitted."""
    waiting: deque = deque()
    for task in tasks:
        waiting.append((task, submit(task)))
        while len(waiting) > ahead():
            yield waiting.popleft()
    while waiting:
        yield waiting.popleft()


def _in_processes(nlp: Language, count: int, tasks: Iterable[Task]) -> Iterator[Outcome]:
    pool = ProcessPoolExecutor(count, initializer=_start_process, initargs=(nlp,))
    ahead = _BATCHES_AHEAD * count
    try:
        futures = _in_order(lambda task: pool.submit(_run_in_process, task), tasks, lambda: ahead)
        for _, future in futures:
            yield future.result()
    except BrokenProcessPool:
        raise WorkersError(
            "a process died, perhaps for lack of memory; try fewer --processes"
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


class WorkersError(InputError):
    """The workers cannot go on, through no fault of the file at hand."""


def _start_process(nlp: Language) -> None:
    """Limit a process to one core, and keep the pipeline so that it is sent only once."""
    global _process_pipeline
    _process_pipeline = nlp
    os.environ["OMP_NUM_THREADS"] = "1"
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)


def _run_in_process(task: Task) -> Outcome:
    assert _process_pipeline is not None
    return _outcome(_process_pipeline, task)


def _on_cluster(
    address: str, source: PipelineSource, checksum: str, tasks: Iterable[Task]
) -> Iterator[Outcome]:
    """A task carries its text, so Dask can repeat it anywhere if its worker dies."""
    from distributed import Client, KilledWorker
    from distributed.comm import resolve_address

    try:
        resolve_address(address)  # A client with a malformed address takes a minute to close.
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise WorkersError(f"cannot reach a Dask scheduler: {error}", address) from None

    @lru_cache(1)
    def thread_count(period: float) -> int:
        """Count anew in each period, since workers come and go."""
        if not (count := sum(client.nthreads().values())):
            logger.warning("%s: the cluster has no workers, so the job waits for one", address)
        return count or 1

    def ahead() -> int:
        return _BATCHES_AHEAD_ON_CLUSTER * thread_count(time.monotonic() // _SECONDS_BETWEEN_COUNTS)

    def submit(task: Task) -> Any:
        # Inside a partial, Dask does not search the batch for keys, nor rebuild its tuples.
        run = partial(run_on_worker, source, checksum, task)
        return client.submit(run, pure=False, priority=-time.monotonic())

    with client:
        try:
            for (annotator, _), future in _in_order(submit, tasks, ahead):
                try:
                    outcome = future.result()
                except KilledWorker:
                    cause = "several workers died on this file, perhaps for lack of memory"
                    outcome = InputError(cause, annotator.file.path)
                yield outcome
        except (CancelledError, OSError) as error:
            raise WorkersError(f"the cluster was lost: {error}", address) from None
        except ModuleNotFoundError as error:
            raise WorkersError(f"a worker lacks a package: {error}", address) from None


def run_on_worker(source: PipelineSource, checksum: str, task: Task) -> Outcome:
    """Do a task on a Dask worker, which keeps the pipeline for the next."""
    with _worker_turn:
        return _outcome(_worker_pipeline(source, checksum), task)


@lru_cache(2)
def _worker_pipeline(source: PipelineSource, checksum: str) -> Language:
    try:
        nlp = source.load()
    except InputError as error:
        raise WorkersError(f"on a worker: {error}") from None
    if source.checksum(nlp) != checksum:
        cause = "a worker has another version of this pipeline, its lemmas or spacy-lbag"
        raise WorkersError(cause, source.name)
    return nlp

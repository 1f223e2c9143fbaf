"""The processes that train one model together, as ``torchrun`` starts them."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import TypeVar

import torch
from torch import Tensor, distributed

from ..errors import InputError

_Result = TypeVar("_Result")
# The other processes must wait while rank zero indexes the text.
_PATIENCE = timedelta(hours=12)


@dataclass(frozen=True)
class ProcessGroup:
    """The processes of a job, by default just one. Only rank zero writes files and reports."""

    rank: int = 0
    size: int = 1

    @property
    def is_rank_zero(self) -> bool:
        return self.rank == 0

    def add_up(self, tensors: Sequence[Tensor]) -> None:
        """Replace each tensor by its sum over the processes, in one exchange."""
        if self.size > 1:
            flat = torch.cat([tensor.ravel() for tensor in tensors])
            distributed.all_reduce(flat)
            totals = flat.split([tensor.numel() for tensor in tensors])
            for tensor, total in zip(tensors, totals, strict=True):
                tensor.copy_(total.view_as(tensor))

    def total(self, *values: float) -> list[float]:
        """Add numbers over the processes, on the host, so that no GPU is waited for."""
        if self.size == 1:
            return list(values)
        totals = torch.tensor(values, dtype=torch.float64)
        distributed.all_reduce(totals)
        return totals.tolist()

    def gathered(self, value: _Result) -> list[_Result]:
        """Return every process's value, in the order of their ranks."""
        if self.size == 1:
            return [value]
        return [self.on_rank_zero(lambda: value, rank) for rank in range(self.size)]

    def broadcast(self, tensors: Sequence[Tensor]) -> None:
        """Give every process the values that the tensors have on rank zero."""
        if self.size > 1:
            for tensor in tensors:
                distributed.broadcast(tensor.data, 0)

    def on_rank_zero(self, action: Callable[[], _Result], rank: int = 0) -> _Result:
        """Run an action on one rank alone. Every process gets its result, or its InputError."""
        if self.size == 1:
            return action()
        message: list = [None, None]
        if self.rank == rank:
            try:
                message[0] = action()
            except InputError as error:
                message[1] = str(error)
        distributed.broadcast_object_list(message, rank, device=torch.device("cpu"))
        if message[1] is not None:
            raise InputError(message[1])
        return message[0]


def launched_size() -> int:
    """Return the number of processes that were launched together."""
    return int(os.environ.get("WORLD_SIZE", 1))


def local_rank() -> int:
    return int(os.environ.get("LOCAL_RANK", 0))


def is_restarted() -> bool:
    """Say whether ``torchrun`` has started this job again after a failure."""
    return int(os.environ.get("TORCHELASTIC_RESTART_COUNT", 0)) > 0


@contextmanager
def joined(device: torch.device) -> Iterator[ProcessGroup]:
    """Join the other processes, if this one was launched with any."""
    if launched_size() == 1:
        yield ProcessGroup()
        return
    store, rank, size = next(distributed.rendezvous("env://", timeout=_PATIENCE))
    # The launcher's store outlives a restart, with the dead processes' addresses in it.
    attempt = distributed.PrefixStore(os.environ.get("TORCHELASTIC_RESTART_COUNT", "0"), store)
    backend = "cpu:gloo,cuda:nccl" if device.type == "cuda" else "gloo"
    distributed.init_process_group(
        backend, store=attempt, rank=rank, world_size=size, timeout=_PATIENCE
    )
    try:
        yield ProcessGroup(rank, size)
    finally:
        distributed.destroy_process_group()

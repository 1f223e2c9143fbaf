"""Reading a table that is also an output layer, without a second gradient of its whole size."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional


class Lookup(NamedTuple):
    """One read of a table, whose gradient is added to the table's afterwards."""

    table: Tensor
    rows: Tensor  # (...)
    vectors: Tensor  # (..., width), where the gradient stops


_recorded: ContextVar[list[Lookup] | None] = ContextVar("noted", default=None)


@contextmanager
def noting_lookups() -> Iterator[list[Lookup]]:
    """Record this thread's CPU lookups, whose gradients only :func:`gradients_of` passes on."""
    recorded: list[Lookup] = []
    token = _recorded.set(recorded)
    try:
        yield recorded
    finally:
        _recorded.reset(token)


def look_up(table: Tensor, rows: Tensor) -> Tensor:
    """Return a table's rows, and record the lookup if :func:`noting_lookups` is active."""
    recorded = _recorded.get()
    if recorded is None or not (table.is_cpu and table.requires_grad and torch.is_grad_enabled()):
        return functional.embedding(rows, table)
    recorded.append(
        Lookup(table, rows, functional.embedding(rows, table.detach()).requires_grad_())
    )
    return recorded[-1].vectors


def gradients_of(
    loss: Tensor, parameters: Sequence[Tensor], lookups: Sequence[Lookup]
) -> list[Tensor | None]:
    """Return each parameter's gradient, with the lookups' added in place to their tables'."""
    leaves = [*parameters, *(lookup.vectors for lookup in lookups)]
    found = dict(zip(leaves, torch.autograd.grad(loss, leaves, allow_unused=True), strict=True))
    for table, rows, vectors in lookups:
        if found[table] is None:
            found[table] = torch.zeros_like(table)
        found[table].index_add_(0, rows.flatten(), found[vectors].flatten(0, -2))
    return [found[parameter] for parameter in parameters]

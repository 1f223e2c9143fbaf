"""Random numbers that stay reproducible when several threads train one model."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch

_generator: ContextVar[torch.Generator | None] = ContextVar("generator", default=None)


def generator() -> torch.Generator | None:
    """Return this thread's generator, or None for PyTorch's shared one."""
    return _generator.get()


@contextmanager
def seeded(seed: int, device: torch.device) -> Iterator[None]:
    """Give this thread a generator of its own for dropout, noise and bags."""
    token = _generator.set(torch.Generator(device).manual_seed(seed))
    try:
        yield
    finally:
        _generator.reset(token)

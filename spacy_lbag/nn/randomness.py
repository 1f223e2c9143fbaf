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
def seeded(seed: int, device: torch.device, *, is_shared: bool = False) -> Iterator[None]:
    """Give this thread a generator of its own for dropout, noise and bags.

    With ``is_shared``, seed PyTorch's own instead, which draws the same numbers and reaches code
    that is not ours.
    """
    if not is_shared:
        token = _generator.set(torch.Generator(device).manual_seed(seed))
        try:
            yield
        finally:
            _generator.reset(token)
        return
    shared = (
        torch.cuda.default_generators[device.index]
        if device.type == "cuda"
        else torch.default_generator
    )
    state = shared.get_state()
    shared.manual_seed(seed)
    try:
        yield
    finally:
        shared.set_state(state)

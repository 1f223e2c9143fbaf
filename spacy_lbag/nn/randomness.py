"""Random numbers and dropout that stay reproducible when several threads train one model."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch
from torch import Tensor, nn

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


class Dropout(nn.Dropout):
    """``nn.Dropout``, drawing eight decisions from each random number on a CPU.

    PyTorch draws one number per element there, which costs as much as the matrix product
    beside it. The rate is rounded to a multiple of 1/256.
    """

    def __init__(self, p: float = 0.5, share: float = 1.0) -> None:
        """Set the rate. :func:`set_dropout` multiplies any later rate by ``share``."""
        super().__init__(p)
        self.share = share

    def forward(self, input: Tensor) -> Tensor:
        if not self.training or self.p == 0:
            return input
        if not input.is_cpu or torch.compiler.is_compiling():
            return super().forward(input)
        threshold = min(255, round(self.p * 256))
        bits = torch.empty(input.numel() // 8 + 1, dtype=torch.int64)
        bits.random_(-(2**63), None, generator=generator())
        draws = bits.view(torch.uint8)[: input.numel()].view(input.shape).to(input.dtype)
        return input * draws.ge_(threshold).mul_(256 / (256 - threshold))


def set_dropout(module: nn.Module, rate: float) -> None:
    """Set the rate of our dropout layers inside a module. A Hugging Face model keeps its own."""
    for layer in module.modules():
        if isinstance(layer, Dropout):
            layer.p = rate * layer.share


def rule_out_dropout(module: nn.Module) -> None:
    """Let :func:`set_dropout` pass over a module that learns nothing."""
    for layer in module.modules():
        if isinstance(layer, Dropout):
            layer.p = layer.share = 0.0

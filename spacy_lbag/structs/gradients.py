"""Autograd through a kernel that returns a log-partition and its gradients, the marginals."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

# Balances rounding against curvature in float64, for an error of about 1e-9.
_STEP = 1e-5


class Sums(torch.autograd.Function):
    """Maps float64 CPU scores, each ``(batch, rows, columns)``, to a log-partition and marginals.

    The marginals' own gradient is a product with the Hessian, which is symmetric. So it is
    how they move when the scores move along the incoming gradient, and two more runs of the
    kernel measure that (Domke 2010). Taping the kernel instead would take O(n³) memory.
    """

    @staticmethod
    def forward(
        context: Any, kernel: Callable[..., tuple[np.ndarray, ...]], *scores: Tensor
    ) -> tuple[Tensor, ...]:
        log_partition, *marginals = _run(kernel, scores)
        context.kernel = kernel
        context.save_for_backward(*scores, *marginals)
        context.set_materialize_grads(False)
        return log_partition, *marginals

    @staticmethod
    @once_differentiable
    def backward(
        context: Any, by_partition: Tensor | None, *by_marginals: Tensor | None
    ) -> tuple[Tensor | None, ...]:
        saved = context.saved_tensors
        scores, marginals = saved[: len(by_marginals)], saved[len(by_marginals) :]
        weight = 0.0 if by_partition is None else by_partition[:, None, None]
        gradients = [weight * each for each in marginals]
        if any(each is not None for each in by_marginals):
            # A part of probability 0 stays there, and must not set the step's size.
            directions = [
                torch.zeros_like(own) if given is None else given.masked_fill(own == 0, 0)
                for own, given in zip(marginals, by_marginals, strict=True)
            ]
            largest = torch.stack([each.abs().amax((1, 2)) for each in directions]).amax(0)
            step = _STEP / largest.clamp(min=1e-300)[:, None, None]
            pairs = list(zip(scores, directions, strict=True))
            ahead = _run(context.kernel, [own + step * way for own, way in pairs])[1:]
            behind = _run(context.kernel, [own - step * way for own, way in pairs])[1:]
            for gradient, high, low in zip(gradients, ahead, behind, strict=True):
                gradient += (high - low) / (2 * step)
        return None, *gradients


def _run(kernel: Callable[..., tuple[np.ndarray, ...]], scores: Any) -> list[Tensor]:
    arrays = (np.ascontiguousarray(each.detach().numpy()) for each in scores)
    return [torch.from_numpy(result) for result in kernel(*arrays)]

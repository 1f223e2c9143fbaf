"""What the distributions share: argument checks and the way to the CPU kernels."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

UNKNOWN = -1
"""A head or tag that is not given, and is summed over."""


def to_kernel(scores: Tensor) -> np.ndarray:
    """Return the scores as a contiguous float64 array, refusing NaN and +inf."""
    array = np.ascontiguousarray(scores.detach().cpu().double().numpy())
    if not (array < np.inf).all():
        raise ValueError("scores must be finite or minus infinity, but hold NaN or plus infinity")
    return array


def checked_lengths(lengths: Tensor, batch_size: int, longest: int) -> np.ndarray:
    """Return the lengths as an array, after checking their shape and range."""
    array = torch.as_tensor(lengths).cpu().numpy().astype(np.int64)
    if array.shape != (batch_size,):
        raise ValueError(f"lengths must have shape ({batch_size},), not {array.shape}")
    if ((array < 1) | (array > longest)).any():
        raise ValueError(f"lengths must lie between 1 and {longest}, but are {array.tolist()}")
    return array


class LogPartition(torch.autograd.Function):
    """A log-partition whose kernel also returns its gradients, the marginals.

    ``kernel`` maps the score arrays to ``(log_partition, *marginals)``. Every score
    tensor and every result has the batch as its first axis.
    """

    @staticmethod
    def forward(
        context: Any, kernel: Callable[..., tuple[np.ndarray, ...]], *scores: Tensor
    ) -> tuple[Tensor, ...]:
        results = kernel(*map(to_kernel, scores))
        log_partition, *marginals = (torch.from_numpy(array).to(scores[0]) for array in results)
        context.save_for_backward(*marginals)
        context.mark_non_differentiable(*marginals)
        return log_partition, *marginals

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor, *_: Tensor) -> tuple[Tensor | None, ...]:
        return None, *(gradient[:, None, None] * marginals for marginals in context.saved_tensors)

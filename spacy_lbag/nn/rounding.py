"""Matrices rounded to a byte a weight, with a scale for each row, at a quarter of the size."""

import torch
from torch import Tensor, nn

_LARGEST_BYTE = 127
_LEAST_WEIGHTS = 4096
_LEAST_SCALE = 2.0**-100


@torch.no_grad()
def round_matrices(module: nn.Module) -> None:
    """Move the weights of all large matrices to values that :func:`as_bytes` holds exactly."""
    for matrix in filter(_is_large_matrix, module.parameters()):
        # A scale of few digits survives being multiplied by 127 and divided again.
        scales = _scales(matrix).clamp(min=_LEAST_SCALE).bfloat16().float()
        steps = (matrix / scales).round().clamp(-_LARGEST_BYTE, _LARGEST_BYTE)
        matrix.copy_(steps * scales)


def as_bytes(matrix: Tensor) -> tuple[Tensor, Tensor] | None:
    """Return int8 weights and ``(rows, 1)`` scales whose product is the matrix, if any is."""
    if not _is_large_matrix(matrix):
        return None
    for rows in matrix[:2], matrix:  # Most matrices fail on their first rows.
        scales = _scales(rows)
        steps = (rows / scales.clamp(min=_LEAST_SCALE)).round().to(torch.int8)
        if not torch.equal(steps * scales, rows):
            return None
    return steps, scales


def _is_large_matrix(tensor: Tensor) -> bool:
    return tensor.dim() == 2 and tensor.dtype == torch.float32 and tensor.numel() >= _LEAST_WEIGHTS


def _scales(matrix: Tensor) -> Tensor:
    return matrix.abs().amax(1, keepdim=True) / _LARGEST_BYTE

"""Low-rank adapters (LoRA, Hu et al. 2022): a fixed matrix learns through two thin ones."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


def fix_weights(module: nn.Module) -> None:
    """Turn a module's parameters into buffers, which are neither trained nor stored."""
    for layer in module.modules():
        for name in [name for name, _ in layer.named_parameters(recurse=False)]:
            fix_weight(layer, name)


def fix_weight(module: nn.Module, name: str) -> None:
    tensor = getattr(module, name).detach()
    delattr(module, name)
    module.register_buffer(name, tensor, persistent=False)


def has_adapters(module: nn.Module) -> bool:
    """Say whether any layer inside a module has been fixed for adapters."""
    return any(isinstance(layer, AdaptedLinear) for layer in module.modules())


class AdaptedLinear(nn.Module):
    """A fixed linear layer with an adapter.

    ``inputs @ (weight + up @ down).T + bias``, where only ``up`` and ``down`` learn.

    ``up`` starts at zero, so a new adapter changes nothing. With a rank of 0 there is none.
    """

    weight: Tensor
    bias: Tensor

    def __init__(self, layer: nn.Linear, rank: int) -> None:
        super().__init__()
        self.register_buffer("weight", layer.weight.detach(), persistent=False)
        self.register_buffer("bias", layer.bias.detach(), persistent=False)
        self.rank = rank
        self._in_bfloat16: tuple[Tensor, Tensor] | None = None
        if rank:
            outputs, inputs = self.weight.shape
            bound, device = inputs**-0.5, self.weight.device
            self.down = nn.Parameter(torch.empty(rank, inputs).uniform_(-bound, bound).to(device))
            self.up = nn.Parameter(torch.zeros(outputs, rank, device=device))

    def forward(self, inputs: Tensor) -> Tensor:
        """Map ``(rows, inputs)`` to ``(rows, outputs)``."""
        if inputs.is_cpu and torch.is_autocast_enabled("cpu"):
            inputs = inputs.bfloat16()
            outputs = _FixedProduct.apply(inputs, *self._both_layouts(), self.bias.bfloat16())
        else:
            outputs = functional.linear(inputs, self.weight, self.bias)
        if not self.rank:
            return outputs
        return outputs.addmm_(inputs @ self.down.T, self.up.T.to(outputs.dtype))

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_in_bfloat16": None}

    def _both_layouts(self) -> tuple[Tensor, Tensor]:
        """Return the weight and its transpose, both contiguous, which a CPU multiplies fastest."""
        if self._in_bfloat16 is None:
            weight = self.weight.bfloat16()
            self._in_bfloat16 = weight, weight.T.contiguous()
        return self._in_bfloat16


class _FixedProduct(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, inputs: Tensor, weight: Tensor, transposed: Tensor, bias: Tensor
    ) -> Tensor:
        context.weight = weight
        return torch.addmm(bias, inputs, transposed)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        return gradient @ context.weight, None, None, None

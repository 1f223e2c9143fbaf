"""Muon for the hidden matrices, fused AdamW for the rest, and one clip over both."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import torch
from torch import Tensor, nn

from ..errors import InputError
from .workers import Map

_MOMENTUM = 0.9
_MATRICES_AT_ONCE = 4
# The quintic Newton-Schulz iteration of Jordan et al. (2024), "Muon".
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
_NEWTON_SCHULZ_STEPS = 4
# Layers that read or write a small set of symbols do better with Adam.
_SMALLEST_HIDDEN_SIDE = 32


def orthogonalise(matrices: Tensor) -> Tensor:
    """Move the singular values of ``(count, rows, columns)`` matrices close to 1.

    ``torch.optim.Muon`` does this in bfloat16, one matrix at a time, which takes longer
    than the whole training step on a processor without bfloat16 instructions.
    """
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalise(matrices.mT).mT
    linear, cubic, quintic = _NEWTON_SCHULZ
    result = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = result @ result.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic)
        result = torch.baddbmm(result, polynomial, result, beta=linear)
    return result


class Muon(torch.optim.Optimizer):
    """Nesterov momentum, orthogonalised and scaled to the size of an Adam update.

    It takes one group of matrices, all of the same shape.
    """

    def __init__(self, group: dict) -> None:
        super().__init__([group], {"lr": 0.0})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        matrices = [matrix for matrix in group["params"] if matrix.grad is not None]
        if matrices:
            updates = orthogonalise(torch.stack([self._direction(matrix) for matrix in matrices]))
            for matrix, update in zip(matrices, updates, strict=True):
                matrix.mul_(1 - group["lr"] * group["weight_decay"])
                matrix.add_(update, alpha=-group["lr"] * 0.2 * max(matrix.shape) ** 0.5)

    def _direction(self, matrix: Tensor) -> Tensor:
        state = self.state[matrix]
        if not state:
            state["momentum"] = torch.zeros_like(matrix)
        return matrix.grad + _MOMENTUM * state["momentum"].mul_(_MOMENTUM).add_(matrix.grad)


class Optimizer:
    """Steps the trainable parameters of several modules, each at its own share of the rate."""

    def __init__(
        self,
        rate_shares: Mapping[nn.Module, float],
        *,
        weight_decay: float,
        muon: bool = True,
        max_gradient_norm: float = 1.0,
    ) -> None:
        self.max_gradient_norm = max_gradient_norm
        self.parameters: list[Tensor] = []
        # Many small optimizers, so that several threads can share a step's work.
        self.optimizers: list[torch.optim.Optimizer] = []
        for module, share in rate_shares.items():
            trainable = [parameter for parameter in module.parameters() if parameter.requires_grad]
            self.parameters += trainable
            hidden = set(_hidden_matrices(module))
            others = [parameter for parameter in trainable if parameter not in hidden]
            self.optimizers.append(_adam({"params": others, "share": share, "weight_decay": 0.0}))
            by_shape = defaultdict(list)
            for parameter in trainable:
                if parameter in hidden:
                    by_shape[parameter.shape].append(parameter)
            for matrices in by_shape.values():
                for first in range(0, len(matrices), _MATRICES_AT_ONCE):
                    some = matrices[first : first + _MATRICES_AT_ONCE]
                    group = {"params": some, "share": share, "weight_decay": weight_decay}
                    self.optimizers.append(Muon(group) if muon else _adam(group))

    def step(self, rate: float, map_jobs: Map = map) -> None:
        """Apply the accumulated gradients, then clear them."""

        def step_one(optimizer: torch.optim.Optimizer) -> None:
            (group,) = optimizer.param_groups
            group["lr"] = rate * group["share"]
            optimizer.step()
            optimizer.zero_grad()

        if not nn.utils.clip_grad_norm_(self.parameters, self.max_gradient_norm).isfinite():
            raise InputError("training diverged: a gradient is not finite; lower learn_rate")
        list(map_jobs(step_one, self.optimizers))

    def state_dict(self) -> dict[str, Tensor]:
        """Return the moments, flat, for a checkpoint."""
        return {
            f"{number}.{index}.{name}": tensor
            for number, optimizer in enumerate(self.optimizers)
            for index, state in optimizer.state_dict()["state"].items()
            for name, tensor in state.items()
        }

    def load_state_dict(self, tensors: Mapping[str, Tensor]) -> None:
        states: list[dict] = [defaultdict(dict) for _ in self.optimizers]
        for key, tensor in tensors.items():
            number, index, name = key.split(".")
            states[int(number)][int(index)][name] = tensor
        for optimizer, state in zip(self.optimizers, states, strict=True):
            optimizer.load_state_dict({**optimizer.state_dict(), "state": state})


def _adam(group: dict) -> torch.optim.Optimizer:
    return torch.optim.AdamW([group], betas=(0.9, 0.98), fused=True)


def _hidden_matrices(module: nn.Module) -> Iterable[Tensor]:
    for layer in module.modules():
        if isinstance(layer, nn.Linear | nn.LSTM):
            for parameter in layer.parameters():
                if parameter.ndim == 2 and min(parameter.shape) >= _SMALLEST_HIDDEN_SIDE:
                    yield parameter

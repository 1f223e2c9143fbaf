"""Muon for the hidden matrices, fused AdamW for the rest, and one clip over both."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ..errors import InputError
from ..nn.devices import multiplies_bfloat16
from ..nn.low_rank import has_adapters
from .workers import Map, has_bfloat16

_MOMENTUM = 0.9
_MATRICES_AT_ONCE = 4
# A step of two thin factors moves their product far less than that step would move a matrix.
_RATE_FACTOR_FOR_ADAPTERS = 8
# The quintic Newton-Schulz iteration of Jordan et al. (2024), "Muon".
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
_NEWTON_SCHULZ_STEPS = 4
# Layers that read or write a small set of symbols do better with Adam.
_SMALLEST_HIDDEN_SIDE = 32
_SMALLEST_SIDE_FOR_BFLOAT16 = 128


def orthogonalise(matrices: Tensor) -> Tensor:
    """Move the singular values of ``(count, rows, columns)`` matrices close to 1.

    ``torch.optim.Muon`` always does this in bfloat16, one matrix at a time, which takes longer
    than the whole training step on a processor without bfloat16 instructions.
    """
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalise(matrices.mT).mT
    linear, cubic, quintic = _NEWTON_SCHULZ
    result = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    is_large = len(result[0]) >= _SMALLEST_SIDE_FOR_BFLOAT16
    if (has_bfloat16() and is_large) if result.is_cpu else multiplies_bfloat16(result.device):
        result = result.bfloat16()
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = result @ result.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic)
        result = torch.baddbmm(result, polynomial, result, beta=linear)
    return result.to(matrices.dtype)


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


@dataclass(frozen=True, kw_only=True)
class OptimizerSettings:
    """The optimizer's part of a stage's settings. Those that the configs omit have defaults."""

    weight_decay: float
    muon: bool
    betas: tuple[float, float] = (0.9, 0.98)
    epsilon: float = 1e-8
    max_gradient_norm: float = 1.0

    def __post_init__(self) -> None:
        if (
            not all(0 <= beta < 1 for beta in self.betas)
            or min(self.epsilon, self.max_gradient_norm) <= 0
        ):
            raise InputError("betas must lie in [0, 1), and epsilon and max_gradient_norm above 0")


class Optimizer:
    """An optimizer for several modules, each of which has its own share of the rate.

    A ``backbone`` module, pre-trained with Adam by others, stays with Adam. If it learns through
    adapters, its rate is raised to suit them. A parameter of several modules goes with the first.
    """

    def __init__(
        self,
        rate_shares: Mapping[nn.Module, float],
        settings: OptimizerSettings,
        backbone: nn.Module | None = None,
    ) -> None:
        self.settings = settings
        self.parameters: list[Tensor] = []
        # Many small optimizers, so that several threads can share a step's work.
        self.optimizers: list[torch.optim.Optimizer] = []
        self._norms: Tensor | None = None
        for module, share in rate_shares.items():
            if module is backbone and has_adapters(module):
                share *= _RATE_FACTOR_FOR_ADAPTERS
            taken = set(self.parameters)
            trainable: list[Tensor] = [
                parameter
                for parameter in module.parameters()
                if parameter.requires_grad and parameter not in taken
            ]
            self.parameters += trainable
            hidden = set(_hidden_matrices(module))
            if others := [parameter for parameter in trainable if parameter not in hidden]:
                self.optimizers.append(self._adam(others, share, 0.0))
            by_shape = defaultdict(list)
            for parameter in trainable:
                if parameter in hidden:
                    by_shape[parameter.shape].append(parameter)
            for matrices in by_shape.values():
                # A GPU wants few, large jobs.
                at_once = _MATRICES_AT_ONCE if matrices[0].is_cpu else len(matrices)
                for first in range(0, len(matrices), at_once):
                    arguments = matrices[first : first + at_once], share, settings.weight_decay
                    has_muon = settings.muon and module is not backbone
                    self.optimizers.append(
                        Muon(_group(*arguments)) if has_muon else self._adam(*arguments)
                    )

    def _adam(self, parameters: list[Tensor], share: float, decay: float) -> torch.optim.Optimizer:
        group, settings = _group(parameters, share, decay), self.settings
        is_fused = not parameters[0].is_meta
        return torch.optim.AdamW(
            [group], betas=settings.betas, eps=settings.epsilon, fused=is_fused
        )

    def step(self, rate: float, map_jobs: Map = map) -> None:
        """Apply the accumulated gradients, then clear them."""

        def step_one(optimizer: torch.optim.Optimizer) -> None:
            (group,) = optimizer.param_groups
            group["lr"] = rate * group["share"]
            optimizer.step()
            optimizer.zero_grad()

        norm = nn.utils.clip_grad_norm_(self.parameters, self.settings.max_gradient_norm)
        self._norms = norm if self._norms is None else self._norms + norm
        if norm.is_cpu:
            self.require_finite()
        list(map_jobs(step_one, self.optimizers))

    def require_finite(self) -> None:
        """Raise if any step has diverged. On a GPU this waits, so the caller chooses when."""
        norms, self._norms = self._norms, None
        if norms is not None and not norms.isfinite():
            raise InputError("training diverged: a gradient is not finite; lower learn_rate")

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


def _group(parameters: list[Tensor], share: float, weight_decay: float) -> dict:
    return {"params": parameters, "share": share, "weight_decay": weight_decay}


def _hidden_matrices(module: nn.Module) -> Iterable[Tensor]:
    for layer in module.modules():
        if isinstance(layer, nn.Linear | nn.LSTM):
            for parameter in layer.parameters():
                if parameter.ndim == 2 and min(parameter.shape) >= _SMALLEST_HIDDEN_SIDE:
                    yield parameter

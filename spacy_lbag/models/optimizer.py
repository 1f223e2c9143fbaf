"""Our PyTorch optimizer, in the shape that ``spacy train`` and ``spacy pretrain`` drive."""

from collections.abc import Iterable
from typing import Any

import thinc.api


class TorchOptimizer(thinc.api.Optimizer):
    """Steps our modules with Muon and AdamW, and stock components with Thinc's Adam."""

    def __init__(
        self,
        learn_rate: float | Iterable[float],
        *,
        encoder_share: float,
        weight_decay: float,
        muon: bool,
        head_share: float = 1.0,
    ) -> None:
        super().__init__(learn_rate, use_averages=False)  # type: ignore[arg-type]
        self._settings = encoder_share, head_share, weight_decay, muon
        self._optimizers: dict[Any, Any] = {}

    def step_module(self, module: Any) -> None:
        from ..nn.base_encoder import BaseEncoder
        from ..training.optimizer import Optimizer, OptimizerSettings

        if all(parameter.grad is None for parameter in module.parameters()):
            return
        if module not in self._optimizers:
            encoder_share, head_share, weight_decay, muon = self._settings
            share = encoder_share if isinstance(module, BaseEncoder) else head_share
            borrowed = module.borrowed if isinstance(module, BaseEncoder) else None
            shares = {module: share} if borrowed is None else {borrowed: share, module: 1.0}
            settings = OptimizerSettings(weight_decay=weight_decay, muon=muon)
            self._optimizers[module] = Optimizer(shares, settings, borrowed)
        self._optimizers[module].step(self.learn_rate)
        self._optimizers[module].require_finite()


def build_optimizer(
    learn_rate: float | Iterable[float] = 0.002,
    encoder_share: float = 1.0,
    weight_decay: float = 0.02,
    muon: bool = True,
    head_share: float = 1.0,
) -> thinc.api.Optimizer:
    """The shares scale our encoder's and heads' rates. Without ``muon``, AdamW steps all."""
    return TorchOptimizer(
        learn_rate,
        encoder_share=encoder_share,
        weight_decay=weight_decay,
        muon=muon,
        head_share=head_share,
    )


def build_schedule(
    initial_rate: float, warmup_steps: int, total_steps: int | str
) -> float | Iterable[float]:
    """A rate that rises and then falls to zero, or a low constant one where no end is known.

    ``nlp.update`` and ``nlp.resume_training`` build the optimizer without filling in the config's
    variables, so ``total_steps`` then arrives as the text ``${training.max_steps}``.
    """
    if isinstance(total_steps, str):
        return initial_rate / 10
    return thinc.api.warmup_linear(initial_rate, warmup_steps, total_steps)

"""Both papers' fine-tuning schedule: the rate falls whenever the dev score has stopped rising."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from ..errors import InputError


@dataclass(frozen=True)
class PlateauSettings:
    patience: int
    """Epochs without a gain before each decay."""
    factor: float
    decays: int
    """After so many, the next plateau ends the stage."""
    warmup_steps: int

    def __post_init__(self) -> None:
        if self.patience < 1 or not 0 < self.factor <= 1 or min(self.decays, self.warmup_steps) < 0:
            raise InputError("a plateau needs a patience of 1 or more, and a factor in (0, 1]")


class Plateau:
    """Follows the scores, and keeps the weights that had the best."""

    def __init__(self, settings: PlateauSettings, network: nn.Module) -> None:
        self.settings, self.network = settings, network
        self.best_score = self.last_score = -math.inf
        self.waited = self.decays = 0
        self.best_weights: dict[str, Tensor] = {}

    def factor(self, step: int) -> float:
        rising = min(1.0, (step + 1) / max(1, self.settings.warmup_steps))
        return rising * self.settings.factor**self.decays

    def note(self, score: float) -> bool:
        """Take an epoch's score, and say whether to stop."""
        self.waited, self.last_score = self.waited + 1, score
        if score > self.best_score:
            self.best_score, self.waited = score, 0
            self.best_weights = {
                name: own.clone() for name, own in self.network.state_dict().items()
            }
        elif self.waited >= self.settings.patience:
            self.decays, self.waited = self.decays + 1, 0
        return self.decays > self.settings.decays

    def state_dict(self) -> dict[str, Tensor]:
        numbers = self.best_score, self.last_score, self.waited, self.decays
        return {"": torch.tensor(numbers, dtype=torch.float64), **self.best_weights}

    def load_state_dict(self, tensors: Mapping[str, Tensor]) -> None:
        self.best_weights = dict(tensors)
        self.best_score, self.last_score, *counts = self.best_weights.pop("").tolist()
        self.waited, self.decays = map(int, counts)

"""The loop that every stage of training runs: shards, schedule, progress, checkpoints."""

import logging
import sys
import time
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any, Protocol

import torch
from torch import Tensor
from tqdm import tqdm

from ..errors import InputError
from ..nn.randomness import seeded
from .budget import Budget
from .checkpoints import Checkpoints, Position, Stateful
from .optimizer import Optimizer
from .workers import SHARDS, workers

logger = logging.getLogger(__name__)

_CHECKPOINT_SECONDS = 60.0
_LOSS_SMOOTHING = 0.02


@dataclass(frozen=True)
class StageSettings:
    """The rate rises over the first ``warmup`` of a stage, and falls over the last ``decay``."""

    learn_rate: float
    batch_words: int
    warmup: float
    decay: float
    weight_decay: float
    dropout: float
    muon: bool

    def __post_init__(self) -> None:
        if self.learn_rate <= 0 or self.batch_words < SHARDS:
            raise InputError(f"learn_rate must be positive, and batch_words at least {SHARDS}")
        if not (0 <= self.warmup <= 1 and 0 <= self.decay <= 1 and 0 <= self.dropout < 1):
            raise InputError("warmup, decay and dropout must lie between 0 and 1")

    def rate_at(self, progress: float) -> float:
        rising = 0.05 + progress / self.warmup if self.warmup else 1.0
        falling = (1 - progress) / self.decay if self.decay else 1.0
        return self.learn_rate * max(0.0, min(1.0, rising, falling))


class Stage(Protocol):
    """One kind of training."""

    name: str
    optimizer: Optimizer
    device: torch.device

    @property
    def settings(self) -> StageSettings: ...

    @property
    def modules(self) -> Mapping[str, Stateful]:
        """What a checkpoint must hold, beside the optimizer."""

    def shards(self, seed: int) -> Iterator[Any]:
        """Yield, without end, descriptions of the data for one shard each."""

    def loss(self, shard: Any) -> tuple[Tensor, int]:
        """Return a shard's loss and its number of words. Called from several threads."""

    def prepare_step(self, step: int) -> None:
        """Get ready for the step with this number, counted from 0."""


@dataclass(frozen=True)
class Run:
    """What the stages of one job share."""

    budget: Budget
    seed: int
    checkpoints: Checkpoints

    def train(self, stage: Stage, share: float = 1.0, max_steps: int | None = None) -> Position:
        """Train on a share of the remaining budget, or for ``max_steps`` if that ends sooner.

        The schedule is fitted to whichever does. At least one step is taken.
        """
        parts = {**stage.modules, "optimizer": stage.optimizer}
        position = self.checkpoints.restore(stage.name, parts)
        if position is None:
            position = Position(self.budget.spent, self.budget.mark(share), self.budget.spent)
        else:
            logger.info("Resuming %s after step %d", stage.name, position.steps)
            self.budget.catch_up(position.spent)
        # Data and noise depend only on the seed and the step, so no random state is saved.
        shards = islice(stage.shards(self._seed(stage.name)), SHARDS * position.steps, None)

        def learn(job: tuple[int, Any]) -> tuple[Tensor, int]:
            with seeded(self._seed(stage.name, position.steps, job[0]), stage.device):
                loss, words = stage.loss(job[1])
            (loss / SHARDS).backward()
            return loss.detach(), words

        saved_at = stepped_at = time.monotonic()
        with workers(stage.device) as map_jobs, _progress_bar(stage.name) as bar:
            while not position.is_finished:
                stage.prepare_step(position.steps)
                rate = stage.settings.rate_at(_progress(position, max_steps))
                results = list(map_jobs(learn, enumerate(islice(shards, SHARDS))))
                stage.optimizer.step(rate, map_jobs)
                self.budget.count_step()
                now = time.monotonic()
                self._advance(position, results, now - stepped_at)
                stepped_at = now
                position.is_finished = _progress(position, max_steps) >= 1
                if position.is_finished or now - saved_at > _CHECKPOINT_SECONDS:
                    self.checkpoints.save(stage.name, position, parts)
                    saved_at = now
                speed = position.words / position.seconds
                bar.set_postfix_str(
                    f"loss {position.loss:.3f}, {speed:,.0f} words/s", refresh=False
                )
                bar.update(_progress(position, max_steps) - bar.n)
        return position

    def _advance(
        self, position: Position, results: list[tuple[Tensor, int]], seconds: float
    ) -> None:
        position.steps += 1
        position.spent = self.budget.spent
        position.seconds += seconds
        position.words += sum(words for _, words in results)
        loss = float(sum(loss for loss, _ in results)) / SHARDS
        position.loss += (loss - position.loss) * max(_LOSS_SMOOTHING, 1 / position.steps)

    def _seed(self, *place: object) -> int:
        return zlib.crc32(repr((self.seed, *place)).encode())


def _progress(position: Position, max_steps: int | None) -> float:
    by_budget = (position.spent - position.start) / max(position.end - position.start, 1e-9)
    return min(1.0, max(by_budget, position.steps / max_steps if max_steps else 0.0))


def _progress_bar(name: str) -> tqdm:
    return tqdm(
        total=1.0,
        desc=name.capitalize(),
        bar_format="{desc}: {percentage:3.0f}%|{bar:20}| {elapsed}<{remaining}{postfix}",
        disable=not logger.isEnabledFor(logging.INFO),
        mininterval=0.5 if sys.stderr.isatty() else 30.0,
        maxinterval=60.0,
        miniters=0,
        smoothing=0,
    )

"""What every stage of training has: its settings, its batches and its loss."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from torch import Tensor

from ..errors import InputError
from ..nn.base_encoder import BaseEncoder
from .optimizer import Optimizer, OptimizerSettings
from .sampling import ShardSize
from .workers import THREADS, prefers_bfloat16

_TYPICAL_SENTENCE = 25
_CPU_SHARD_WORDS, _GPU_SHARD_WORDS = 2048, 65_536


class Stateful(Protocol):
    """Anything whose state a checkpoint can hold."""

    def state_dict(self) -> Mapping[str, Tensor]: ...

    def load_state_dict(self, tensors: Mapping[str, Tensor], /) -> Any: ...


@dataclass(frozen=True, kw_only=True)
class StageSettings(OptimizerSettings):
    """The settings that all stages have.

    The rate rises over the first share ``warmup`` of a stage, and falls over the last ``decay``.
    """

    learn_rate: float
    batch_words: int
    warmup: float
    decay: float
    dropout: float
    batch_sentences: int | None = None
    """A batch size that replaces ``batch_words``."""
    shards: int | None = None
    """The number of parts of a batch, whose gradients are added. With None it suits the device."""
    halvings: float | None = None
    """How often the rate halves during the decay. With None it falls straight to zero."""
    precision: Literal["auto", "float32", "bfloat16"] = "auto"

    def __post_init__(self) -> None:
        super().__post_init__()
        size = self.batch_words if self.batch_sentences is None else self.batch_sentences
        if self.learn_rate <= 0 or size < THREADS or not 1 <= (self.shards or 1) <= size:
            raise InputError(
                "learn_rate must be positive, a batch at least 2, and shards at most that"
            )
        if not (0 <= self.warmup <= 1 and 0 <= self.decay <= 1 and 0 <= self.dropout < 1):
            raise InputError("warmup, decay and dropout must lie between 0 and 1")

    def rate_at(self, progress: float) -> float:
        """Return the rate once this share of the stage is done."""
        rising = 0.05 + progress / self.warmup if self.warmup else 1.0
        falling = (1 - progress) / self.decay if self.decay else 1.0
        if self.halvings is not None:
            falling = 0.5 ** (self.halvings * max(0.0, 1 - falling))
        return self.learn_rate * max(0.0, min(1.0, rising, falling))

    def step_words(self, mean_length: float = _TYPICAL_SENTENCE) -> float:
        """Return the words in one step, for sentences of this mean length."""
        return self.batch_sentences * mean_length if self.batch_sentences else self.batch_words

    def shard_size(self, shards: int) -> ShardSize:
        sentences = self.batch_sentences and max(1, self.batch_sentences // shards)
        return ShardSize(max(1, self.batch_words // shards), sentences)


class Stage:
    """The base of pre-training, fine-tuning and self-training, as the loop sees them."""

    name: str
    optimizer: Optimizer

    def __init__(self, encoder: BaseEncoder, settings: StageSettings) -> None:
        self.encoder = encoder
        self.settings = settings

    @property
    def shard_count(self) -> int:
        words = self.settings.step_words()
        if self.encoder.device.type == "cpu":
            return self.settings.shards or THREADS * math.ceil(words / THREADS / _CPU_SHARD_WORDS)
        return self.settings.shards or math.ceil(words / _GPU_SHARD_WORDS)

    @property
    def uses_bfloat16(self) -> bool:
        if self.settings.precision != "auto":
            return self.settings.precision == "bfloat16"
        return prefers_bfloat16(self.encoder)

    @property
    def parts(self) -> Mapping[str, Stateful]:
        """What a checkpoint must hold, beside the optimizer."""
        raise NotImplementedError

    def shards(self, seed: int, per_step: int, steps_done: int) -> Iterator[Any]:
        """Yield, without end, descriptions of the data for one shard each."""
        raise NotImplementedError

    def loss(self, shard: Any) -> tuple[Tensor, int]:
        """Return a shard's loss per word and its number of words. Called from several threads."""
        raise NotImplementedError

    def prepare_step(self, step: int) -> None:
        """Get ready for the step with this number, counted from 0."""

    def rate(self, step: int, progress: float) -> float:
        return self.settings.rate_at(progress)

    def finish_step(self, steps_done: int) -> bool:
        """Say whether the stage has nothing more to gain."""
        return False

    def measure(self) -> dict[str, float]:
        """Return figures for the log, leaving no trace in the training."""
        return {}
